"""Unrefined node vectors beside gensim's, on the same walks, over several seeds."""

import numpy as np
from graphs import LABELS, f1, gensim, ours, shown


def run(bench):
    title = f"Micro / macro F1 without refinement, mean of {bench.seeds} seeds"
    bench.table(title, ["graph", "gensim", "ours", "difference"], (row(bench, name) for name in LABELS))


def row(bench, name):
    scores = []
    for seed in range(bench.seeds):
        trained = bench.work / f"{name}-gensim-{seed}.emb"  # from an earlier run, on the same walks
        theirs = trained if trained.exists() else gensim(bench, name, seed)["out"]
        scores.append([f1(bench, name, vectors) for vectors in (theirs, ours(bench, name, seed)["out"])])
    theirs, mine = np.mean(scores, axis=0)
    return name, shown(theirs), shown(mine), " / ".join(f"{gap:+.3f}" for gap in mine - theirs)
