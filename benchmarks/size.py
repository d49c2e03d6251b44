"""A simulated power-law graph of 5M nodes and 50M edges. `--scale` shrinks the number of walks, not the graph."""

import numpy as np
import pyarrow as pa
from generated import power_law_communities
from graphs import EDGES
from pyarrow import csv
from sklearn.linear_model import LogisticRegression

import graphembed as ge

COMMUNITIES, SCORED = 50, 20_000
NODES = """
import graphembed as ge
ge.embed_nodes([(0, 1), (1, 2)])
model = ge.embed_nodes(args["edges"], output=args["out"], workers=args["workers"], **args["options"])
links = model.columns["links"]
held = 3 * model.vectors.nbytes + 8 * len(model) + links.indices.nbytes
report(speed=model.report["tokens"] / model.report["seconds"], held_mb=held / 2**20)
"""
LOOK_UP = """
import graphembed as ge
ge.load(args["model"])["4242"]
report()
"""


def run(bench):
    options = {} if bench.scale == 1 else {"num_walks": max(1, round(10 * bench.scale))}
    header = [
        "graph",
        "whole s",
        "M tokens a second",
        "MB over three tables + graph",
        "accuracy",
        "open and look up, s",
    ]
    bench.table(f"Large graphs, options {options}", header, rows(bench, options))


def rows(bench, options):
    edges, out = bench.work / "large.csv", bench.work / "large.arrow"

    def cells(path):
        run = bench.script(NODES, edges=path, out=out, options=options)
        return f"{run['wall']:.0f}", f"{run['speed'] / 1e6:.2f}", f"{run['peak_mb'] - run['held_mb']:.0f}"

    yield "gowalla_friends", *cells(bench.data / EDGES["gowalla_friends"]), "", ""
    for nodes in (50_000, 5_000_000):
        sources, targets, community_of = power_law_communities(nodes, 10 * nodes, COMMUNITIES, 0)
        csv.write_csv(pa.table({"source": sources, "target": targets}), edges)
        figures = cells(edges)
        vectors, truth, half = ge.load(out)[list(map(str, range(SCORED)))], community_of[:SCORED], SCORED // 2
        guesses = LogisticRegression(C=6, max_iter=200).fit(vectors[:half], truth[:half]).predict(vectors[half:])
        opening = bench.script(LOOK_UP, model=out)["wall"]
        yield f"simulated, {nodes:,} nodes", *figures, f"{np.mean(guesses == truth[half:]):.3f}", f"{opening:.2f}"
    edges.unlink()
    out.unlink()
