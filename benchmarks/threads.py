"""What a seed costs: speed beside an unseeded run, and CPU time as the workers grow."""

import numpy as np
from graphs import f1, median_run, ours, shown

WORKERS = [1, 2, 8, 16]


def run(bench):
    header = ["graph", "seeded s", "unseeded s", "share of the speed", "seeded F1", "unseeded F1"]
    names = ["blogcatalog", "pubmed", "citeseer"]
    bench.table(f"With a seed and without, mean of {bench.seeds} runs", header, seeded(bench, names))
    header = ["graph", "workers", "share of pairs", "CPU s", "times one worker's", "F1"]
    bench.table("Seeded runs by workers", header, (row for name in names[:2] for row in by_workers(bench, name)))


def seeded(bench, names):
    def measured(name, seed):
        run = ours(bench, name, seed)
        return run["seconds"], *f1(bench, name, run["out"])

    def cells(fixed, free):
        return f"{fixed:.2f}", f"{free:.2f}", f"{free / fixed:.0%}"

    for name in names:
        fixed, free = np.mean([[measured(name, seed), measured(name, None)] for seed in range(bench.seeds)], axis=0)
        yield name, *cells(fixed[0], free[0]), shown(fixed[1:]), shown(free[1:])
    yield "gowalla_friends", *cells(*(ours(bench, "gowalla_friends", seed)["seconds"] for seed in (0, None))), "", ""


def by_workers(bench, name):
    runs = []
    for workers in WORKERS:
        runs.append(run := (median_run if workers == 1 else ours)(bench, name, 9, workers))
        cpu = f"{run['cpu']:.1f}", f"{run['cpu'] / runs[0]['cpu']:.2f}"
        yield name, workers, f"{run['pair_share']:.2g}", *cpu, shown(f1(bench, name, run["out"]))
