"""Listing vectors on simulated logs: each term's worth, and speed beside gensim.

It reads sessions-0, sessions-1, ... of the work folder, and writes those that are missing with datasets/simulate.py.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from graphs import GENSIM
from pyarrow import csv

import graphembed as ge
from graphembed.formats.sequences import write_sequences
from walks.paths import Paths

SIMULATE = [Path(__file__).parents[1] / "datasets" / "simulate.py", "--regions", 40, "--listings", 200]
STEPS = {
    "plain": {"booked_weight": 0, "oversample": 1, "region_weight": 0, "impression_weight": 0},
    "+ booked listing, oversampled": {"region_weight": 0, "impression_weight": 0},
    "+ region negatives": {"impression_weight": 0},
    "+ impressions (the default)": {},
    "the same with the sampled softmax": {"loss": "sampled-softmax"},
}
READING = """
import graphembed as ge
start = time.perf_counter()
sessions = ge.read_sessions(args["log"])
report(seconds=time.perf_counter() - start)
"""


def run(bench):
    ge.embed_sessions(folder(bench, 0) / "clicks.csv", regions=folder(bench, 0) / "listings.csv", epochs=1)
    means = np.mean([list(one_log(bench, folder(bench, seed))) for seed in range(bench.seeds)], axis=0)
    rows = (
        [name, f"{rank:.2f}", f"{seconds:.2f}"] for name, (rank, seconds) in zip(["gensim", *STEPS], means, strict=True)
    )
    bench.table(f"Simulated sessions, mean of {bench.seeds} logs", ["terms", "mean rank of 50", "training s"], rows)

    events, rng, log = int(1e7 * bench.scale), np.random.default_rng(0), bench.work / "events.csv"
    columns = {"user": rng.integers(events // 30, size=events), "item": rng.integers(100_000, size=events)}
    columns["time"] = 1_700_000_000 + rng.integers(20_000, size=events)
    columns["event"] = pa.array(["click", "book", "impression"]).take(rng.choice(3, events, p=[0.7, 0.02, 0.28]))
    csv.write_csv(pa.table(columns), log, csv.WriteOptions(quoting_style="none"))
    seconds = bench.script(READING, log=log)["seconds"]
    bench.table("Reading and cutting a shuffled log", ["events", "s"], [[f"{events:,}", f"{seconds:.1f}"]])


def folder(bench, seed):
    if not (path := bench.work / f"sessions-{seed}").exists():
        bench.process(sys.executable, *SIMULATE, path, "--seed", seed, "--sessions", 60_000, "--held-out", 3000)
    return path


def one_log(bench, path):
    def rank(model):
        return bench.evaluate("bookings", model, "--test", path / "test.jsonl")["mean_rank"]

    log, corpus, out = ge.read_sessions(path / "clicks.csv"), path / "sessions.txt", path / "vectors.emb"
    write_sequences(corpus, Paths(log.keys, log.rows, log.offsets))
    options = {"vector_size": 32, "window": 5, "epochs": 10, "sg": 1, "min_count": 1}
    seconds = bench.script(GENSIM, "gensim", corpus=corpus, out=out, options=options)["seconds"]
    yield rank(out), seconds
    for options in STEPS.values():
        model = ge.embed_sessions(log, regions=path / "listings.csv", output=out, workers=bench.workers, **options)
        yield rank(out), model.report["seconds"]
