"""The next click on real logs, beside counting, and what each further term is worth on a simulated one."""

import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import graphembed as ge
from graphembed.models.ranking_model import task_of
from graphembed.support.blas import one_blas_thread

SIMULATE = [Path(__file__).parents[1] / "datasets" / "simulate.py", "--regions", 40, "--listings", 200]
OFF = {"booked_weight": 0, "region_weight": 0, "impression_weight": 0}
TERMS = {
    "clicks alone": OFF,
    "with bookings": OFF | {"booked_weight": 1},
    "with regions": OFF | {"region_weight": 1},
    "with skips": OFF | {"impression_weight": 1},
    "with all three (the default)": {},
    "the default, oversampled 5 times": {"oversample": 5},
}
SMALL_LOGS = {
    "diginetica/sample_train-item-views.csv.gz": {},
    "trivago/trivago_val_100k.parquet": {"click": "*item*", "ignore": "*"},
}
PAPERS_LOSS = {"loss": "negative", "dimensions": 32}
CUTOFF = 20
METRICS = ("hit_rate", "mrr")


def run(bench):
    ge.embed_sessions(SIMULATE[0].with_name("clicks.csv"), regions=SIMULATE[0].with_name("listings.csv"), epochs=1)
    published_split(bench, bench.data / "diginetica_next")
    header = ["log", "repeats", "clicks scored", "hit rate", "MRR", "counting's hit rate", "counting's MRR"]
    bench.table("Small real logs, tested on their latest fifth", header, small_logs(bench))
    header = ["loss", "ranking", "hit rate / MRR without the booked term", "with it", "gain ± standard error"]
    bench.table("The first purchase on retailrocket, among all items", header, purchases(bench))
    bench.table("Simulated bookings", ["training", "the booking's mean rank of 50"], terms(bench))


def published_split(bench, folder):
    queries = pd.read_csv(folder / "queries.tsv.gz", sep="\t")
    answers = pd.read_csv(folder / "answers.tsv.gz", sep="\t", index_col=0).iloc[:, 0]
    scores = {"graphembed": [], "its vectors alone, with popularity": []}
    seconds = []
    for seed in range(bench.seeds):
        cpu = time.process_time()
        model = ge.embed_sessions(folder / "train.tsv.gz", seed=seed, workers=bench.workers)
        seconds.append(time.process_time() - cpu)
        for by_seed, vectors_only in zip(scores.values(), (False, True), strict=True):
            by_seed.append(hits(offered(model, queries, repeats=True, vectors_only=vectors_only), answers))
    scores["counting"] = [hits(counted(model, queries), answers)]
    lines = ([name, *(f"{mean:.3f}" for mean in np.mean(each, axis=(0, 2)))] for name, each in scores.items())
    bench.table("The next click on diginetica_next, with repeats", ["ranking", "hit rate at 20", "MRR at 20"], lines)

    began = time.process_time()
    with one_blas_thread():  # or the time of its waiting threads would count
        for row in range(200):
            model.recommend(basket=model.keys.take(range(row, row + 3)))
    query = (time.process_time() - began) / 200
    cost = [f"{np.median(seconds):.0f}", f"{1000 * query:.1f}"]
    bench.table("Its cost", ["the whole run, CPU s", "one query, CPU ms"], [cost])


def offered(model, clicks, **rules):
    """Each session's items, best first."""
    rankings = model.recommend_history(clicks, CUTOFF, **rules)
    sessions = map(int, rankings.queries)
    return {session: [int(item) for item, _ in ranking] for session, ranking in zip(sessions, rankings, strict=True)}


def counted(model, clicks):
    """The same, by the baseline that counts the items that were clicked together."""
    task = task_of(model)
    simple = task.ranked_by(task.baselines(repeats=True)["counting"])
    return offered(replace(model, signals=simple.signals, ranker=simple.ranker), clicks, repeats=True)


def hits(offers, answers):
    """Two by sessions: whether each was offered its answer, and the reciprocal rank."""
    ranks = [
        offers[session].index(item) + 1 if item in offers[session] else np.inf for session, item in answers.items()
    ]
    return np.array([np.isfinite(ranks), 1 / np.array(ranks)])


def purchases(bench):
    """A quarter of the visitors are asked for their first purchase, from their earlier clicks on other items."""
    log = pd.read_csv(bench.data / "retailrocket" / "events.tsv.gz", sep="\t")
    log = log[log.event != "cart"]  # a cart gives the purchase away
    is_tested = np.random.default_rng(0).integers(4, size=log.session.max() + 1)[log.session] == 0
    train = log[~is_tested]
    first = log[is_tested & (log.event == "purchase")].groupby("session").first()
    clicks = log[is_tested & (log.event == "click")].join(first, "session", rsuffix="_bought")
    clicks = clicks[(clicks.time < clicks.time_bought) & (clicks.item != clicks.item_bought)]
    clicks = clicks[clicks.item.isin(train.item) & clicks.item_bought.isin(train.item)]
    answers = clicks.groupby("session").item_bought.first()
    clicks = clicks[["session", "item", "time"]]

    def scores(**options):
        """By the vectors and then by the whole ranker, as `hits` gives them, each a mean over the seeds."""
        models = (ge.embed_sessions(train, seed=seed, workers=1, **options) for seed in range(bench.seeds))
        found = [
            [hits(offered(each, clicks, vectors_only=alone), answers) for alone in (True, False)] for each in models
        ]
        return np.mean(found, axis=0)

    def both(figures):
        return " / ".join(f"{figure:.3f}" for figure in figures)

    for loss, options in (("the default", {}), ("the paper's", PAPERS_LOSS)):
        compared = zip(("vectors alone", "whole"), scores(booked_weight=0, **options), scores(**options), strict=True)
        for ranking, without, with_it in compared:
            gains = with_it - without
            gain = f"{both(gains.mean(axis=1))} ± {both(gains.std(axis=1, ddof=1) / np.sqrt(len(answers)))}"
            yield loss, ranking, both(without.mean(axis=1)), both(with_it.mean(axis=1)), gain


def small_logs(bench):
    for name, reading in SMALL_LOGS.items():
        for repeats in (False, True):
            options = {"held_out": 0.2, "repeats": repeats, "workers": 1, **reading}
            runs = [ge.evaluate_sessions(bench.data / name, seed=seed, **options) for seed in range(bench.seeds)]
            by_seed = [[each[metric] for each in (run, run["counting"]) for metric in METRICS] for run in runs]
            figures = (f"{mean:.3f}" for mean in np.mean(by_seed, axis=0))
            yield [Path(name).parent, "yes" if repeats else "no", f"{runs[0]['scored']:,}", *figures]


def terms(bench):
    folder = bench.work / "bookings"
    if not folder.exists():
        bench.process(sys.executable, *SIMULATE, folder, "--sessions", 60_000, "--held-out", 3000)
    log = ge.read_sessions(folder / "clicks.csv")
    for name, options in TERMS.items():
        embed = partial(ge.embed_sessions, log, regions=folder / "listings.csv", workers=1, **options)
        ranks = [ge.score_bookings(embed(seed=seed), folder)["mean_rank"] for seed in range(bench.seeds)]
        yield [name, f"{np.mean(ranks):.2f}"]
