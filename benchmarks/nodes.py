"""Node vectors: speed beside gensim and fastnode2vec, memory and start-up."""

import os
import tempfile
from statistics import geometric_mean, median
from unittest.mock import patch

from graphs import EDGES, LABELS, f1, gensim, median_run, score, shown
from page import CHARTED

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
    start = list(start_up(bench))  # which also compiles
    header = ["graph", "gensim s", "ours s", "share of pairs", "times as fast", "times as fast, every pair"]
    header += ["gensim's score", "ours", "ours, every pair", "MB over tables + graph"]
    bench.table(CHARTED, header, training(bench))
    bench.table("Other widths, ppi", ["dimensions", "gensim s", "ours s", "times as fast"], widths(bench))
    bench.table("The whole command, blogcatalog, p = q = 0.25", ["tool", "s", "F1"], whole_command(bench))
    bench.table("Start-up", ["what", "s"], start)


def training(bench):
    ratios = []
    for name in TIMED:
        walks = 10 if name in LABELS else max(1, round(10 * bench.scale))
        peer = gensim(bench, name, 1, num_walks=walks)
        usual, whole = (median_run(bench, name, 1, num_walks=walks, pair_share=share) for share in (None, 1))
        ratios.append([peer["seconds"] / run["seconds"] for run in (usual, whole)])
        yield [
            name if walks == 10 else f"{name}, {walks} walks",
            f"{peer['seconds']:.1f}",
            f"{usual['seconds']:.2f}",
            f"{usual['pair_share']:g}",
            *(f"{ratio:.1f}" for ratio in ratios[-1]),
            *(score(bench, name, run["out"]) for run in (peer, usual, whole)),
            f"{usual['peak_mb'] - usual['held_mb']:.0f}",
        ]
    means = (f"{geometric_mean(column):.1f}" for column in zip(*ratios, strict=True))
    yield "geometric mean", "", "", "", *means, "", "", "", ""


def widths(bench):
    for dimensions in (64, 100, 128, 300):
        peer = gensim(bench, "ppi", 9, dimensions)["seconds"]
        seconds = median_run(bench, "ppi", 9, dimensions=dimensions)["seconds"]
        yield dimensions, f"{peer:.1f}", f"{seconds:.2f}", f"{peer / seconds:.1f}"


def whole_command(bench):
    edges, out = bench.data / EDGES["blogcatalog"], bench.work / "whole.emb"
    seconds = bench.script(FASTNODE2VEC, "fastnode2vec", edges=edges, out=out)["wall"]
    yield "fastnode2vec", f"{seconds:.1f}", shown(f1(bench, "blogcatalog", out))
    command = ["nodes", edges, "-o", out, "--p", 0.25, "--q", 0.25, "--window-size", 10, "--workers", bench.workers]
    for flag in ("--no-refine", "--refine"):
        seconds = median(bench.graphembed(*command, flag)[0] for _ in range(3))
        yield f"graphembed {flag}", f"{seconds:.2f}", shown(f1(bench, "blogcatalog", out))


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
