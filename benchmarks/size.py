"""A simulated power-law graph of 5M nodes and 50M edges. `--scale` shrinks the number of walks, not the graph."""

import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pyarrow as pa
from generated import power_law_communities
from graphs import EDGES
from pyarrow import csv
from sklearn.linear_model import LogisticRegression

import graphembed as ge

COMMUNITIES, SCORED, LISTED = 50, 20_000, 20_000
NODES = """
import graphembed as ge
from graphembed.engine.checkpoint import Checkpoints
ge.embed_nodes([(0, 1), (1, 2)])
spent = []
def timed(method):
    def call(*arguments):
        start = time.perf_counter()
        method(*arguments)
        spent.append(time.perf_counter() - start)
    return call
Checkpoints.__init__, Checkpoints.save_if_due = timed(Checkpoints.__init__), timed(Checkpoints.save_if_due)
model = ge.embed_nodes(args["edges"], output=args["out"], workers=args["workers"], **args["options"])
links = model.columns["links"]
held = 3 * model.vectors.nbytes + 8 * len(model) + links.indices.nbytes
training = model.report["seconds"] - sum(spent)
report(tokens=model.report["tokens"], seconds=training, saving=sum(spent), held_mb=held / 2**20)
"""
LOOK_UP = """
import graphembed as ge
ge.load(args["model"])["4242"]
report()
"""


def run(bench):
    edges, out = bench.work / "large.csv", bench.work / "large.arrow"
    header = ["graph", "whole s", "M tokens", "M tokens a second", "checkpoints add", "accuracy"]
    bench.table("Default settings, with checkpoints", header, training(bench, edges, out))
    header = ["open and look up a key, s", f"`similar --all`, first {LISTED:,} lines, s", "its own memory, MB"]
    bench.table("The model of 5M nodes", header, [[f"{bench.script(LOOK_UP, model=out)['wall']:.2f}", *listing(out)]])
    brief = bench.script(NODES, edges=edges, out=out, options={"num_walks": 1, "walk_length": 4})
    row = [f"{size:,.0f}" for size in (brief["held_mb"], brief["peak_mb"], brief["peak_mb"] - brief["held_mb"])]
    title = "Memory at 5M nodes, from reading to the written model, with one short walk from each node"
    bench.table(title, ["three tables + graph, MB", "peak MB", "over"], [row])
    edges.unlink()
    out.unlink()


def training(bench, edges, out):
    options = {"checkpoint": bench.work / "checkpoint"}
    options |= {} if bench.scale == 1 else {"num_walks": max(1, round(10 * bench.scale))}

    def cells(path):
        shutil.rmtree(options["checkpoint"], ignore_errors=True)
        run = bench.script(NODES, edges=path, out=out, options=options)
        shutil.rmtree(options["checkpoint"])
        speed = f"{run['tokens'] / 1e6:,.0f}", f"{run['tokens'] / run['seconds'] / 1e6:.2f}"
        saving = run["saving"] / (run["wall"] - run["saving"])
        return f"{run['wall']:.0f}", *speed, f"{saving:.1%}"

    yield "gowalla_friends", *cells(bench.data / EDGES["gowalla_friends"]), ""
    for nodes in (50_000, 5_000_000):
        sources, targets, community_of = power_law_communities(nodes, 10 * nodes, COMMUNITIES, 0)
        csv.write_csv(pa.table({"source": sources, "target": targets}), edges)
        figures = cells(edges)
        vectors, truth, half = ge.load(out)[list(map(str, range(SCORED)))], community_of[:SCORED], SCORED // 2
        guesses = LogisticRegression(C=6, max_iter=200).fit(vectors[:half], truth[:half]).predict(vectors[half:])
        yield f"simulated, {nodes:,} nodes", *figures, f"{np.mean(guesses == truth[half:]):.3f}"


def listing(model):
    """An exact search for all 5M keys takes many hours, so it is stopped. The file's mapped pages do not count."""
    start, command = time.perf_counter(), [sys.executable, "-m", "graphembed", "similar", model, "--all"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        for _ in range(LISTED):
            process.stdout.readline()
        memory = psutil.Process(process.pid).memory_info()
        process.kill()
    return f"{time.perf_counter() - start:.0f}", f"{(memory.rss - memory.shared) / 2**20:.0f}"
