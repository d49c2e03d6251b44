"""Node vectors at default settings, and the time of a search."""

import numpy as np
from graphs import EDGES, LABELS, f1, shown


def run(bench):
    bench.table(
        f"Default settings, mean of {bench.seeds} seeds", ["graph", "micro / macro F1, or link AUC"], scores(bench)
    )
    edges, labels = (bench.data / files["blogcatalog"] for files in (EDGES, LABELS))
    seconds, _ = bench.graphembed(
        "tune", edges, "--labels", labels, "--window-size", 10, "-o", bench.work / "tuned.arrow"
    )
    bench.table("`tune`", ["search", "s"], [["25 pairs of p and q on blogcatalog", f"{seconds:.0f}"]])


def scores(bench):
    for name in LABELS:
        runs = []
        for seed in range(bench.seeds):
            out = bench.work / f"{name}-default-{seed}.emb"
            bench.graphembed("nodes", bench.data / EDGES[name], "-o", out, "--seed", seed, "--workers", bench.workers)
            runs.append(f1(bench, name, out))
        yield name, shown(np.mean(runs, axis=0))
    edges = bench.data / EDGES["ego_facebook"]
    areas = [bench.evaluate("links", edges, "--seed", seed)["auc"] for seed in range(bench.seeds)]
    yield "ego_facebook", f"{np.mean(areas):.4f}"
