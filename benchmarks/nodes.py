"""Node vectors: speed beside gensim and fastnode2vec, memory, threads and start-up."""

import os
import tempfile
from statistics import geometric_mean, median
from unittest.mock import patch

from graphs import EDGES, LABELS, f1, gensim, ours, shown

TIMED = ["blogcatalog", "ppi", "pubmed", "github_musae", "gowalla_friends"]
FASTNODE2VEC = """
from fastnode2vec import Graph, Node2Vec
graph = Graph([line.split() for line in open(args["edges"])], directed=False, weighted=False, verbose=False)
model = Node2Vec(graph, dim=128, walk_length=80, window=10, p=0.25, q=0.25, workers=args["workers"])
model.train(epochs=10, verbose=False)
model.wv.save_word2vec_format(args["out"])
report()
"""


def run(bench):
    bench.table("Start-up", ["what", "s"], start_up(bench))
    header = [
        "graph",
        "gensim s",
        "ours s",
        "ratio",
        "no seed s",
        "ratio",
        "gensim F1",
        "our F1",
        "MB over tables + graph",
    ]
    bench.table("Training on the same walks", header, training(bench))
    bench.table("Other widths, ppi", ["dimensions", "gensim s", "ours s", "ratio"], widths(bench))
    bench.table("The whole command, blogcatalog, p = q = 0.25", ["tool", "s", "F1"], whole_command(bench))
    bench.table("Seeded runs by workers, blogcatalog", ["workers", "CPU s", "F1"], threads(bench))


def training(bench):
    ratios = []
    for name in TIMED:
        walks = 10 if name in LABELS else max(1, round(10 * bench.scale))
        peer = gensim(bench, name, 1, num_walks=walks)
        runs = [
            [ours(bench, name, seed, num_walks=walks) for _ in range(3 if name in LABELS else 1)] for seed in (1, None)
        ]
        seconds = [median(run["seconds"] for run in same) for same in runs]
        ratios.append([peer["seconds"] / each for each in seconds])
        first = runs[0][0]
        yield [
            name if walks == 10 else f"{name}, {walks} walks",
            f"{peer['seconds']:.1f}",
            *(cell for each in seconds for cell in (f"{each:.2f}", f"{peer['seconds'] / each:.1f}")),
            *(shown(f1(bench, name, run["out"])) if name in LABELS else "" for run in (peer, first)),
            f"{first['peak_mb'] - first['held_mb']:.0f}",
        ]
    seeded, unseeded = (f"{geometric_mean(column):.1f}" for column in zip(*ratios, strict=True))
    yield "geometric mean", "", "", seeded, "", unseeded, "", "", ""


def widths(bench):
    for dimensions in (64, 100, 128, 300):
        peer = gensim(bench, "ppi", 9, dimensions)["seconds"]
        seconds = median(ours(bench, "ppi", 9, dimensions=dimensions)["seconds"] for _ in range(3))
        yield dimensions, f"{peer:.1f}", f"{seconds:.2f}", f"{peer / seconds:.1f}"


def whole_command(bench):
    edges, out = bench.data / EDGES["blogcatalog"], bench.work / "whole.emb"
    seconds = bench.script(FASTNODE2VEC, "fastnode2vec", edges=edges, out=out)["wall"]
    yield "fastnode2vec", f"{seconds:.1f}", shown(f1(bench, "blogcatalog", out))
    command = ["nodes", edges, "-o", out, "--p", 0.25, "--q", 0.25, "--window-size", 10, "--workers", bench.workers]
    for flag in ("--no-refine", "--refine"):
        seconds = median(bench.graphembed(*command, flag)[0] for _ in range(3))
        yield f"graphembed {flag}", f"{seconds:.2f}", shown(f1(bench, "blogcatalog", out))


def threads(bench):
    for workers in (1, 2, 8, 16):
        run = ours(bench, "blogcatalog", 9, workers)
        yield workers, f"{run['cpu']:.1f}", shown(f1(bench, "blogcatalog", run["out"]))


def start_up(bench):
    edges, model = bench.work / "tiny.txt", bench.work / "tiny.arrow"
    edges.write_text("a b\nb c\nc a\nc d\n")
    nodes = ["nodes", edges, "-o", model]
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        yield "first `nodes`, which compiles", f"{bench.graphembed(*nodes)[0]:.1f}"
        for name, command in {
            "`--help`": ["--help"],
            "`similar`": ["similar", model, "a"],
            "`nodes` on 4 edges": nodes,
            "the same at a new width": [*nodes, "--dimensions", 77],
        }.items():
            yield name, f"{median(bench.graphembed(*command)[0] for _ in range(3)):.2f}"
