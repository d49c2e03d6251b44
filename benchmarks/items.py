"""Recommending items, beside counting, implicit's ALS and EASE."""

from functools import partial

import numpy as np
import pandas as pd
from harness import median_milliseconds

import graphembed as ge

ALS = """
import numpy as np, scipy.sparse as sp, threadpoolctl
from implicit.als import AlternatingLeastSquares
threadpoolctl.threadpool_limits(1, "blas")
log = np.loadtxt(args["train"], int, skiprows=1, usecols=(0, 1))
(users, rows), (items, columns) = (np.unique(log[:, at], return_inverse=True) for at in (0, 1))
matrix = sp.csr_matrix((np.ones(len(log), np.float32), (rows, columns)))
for number, options in enumerate(args["grid"]):
    model = AlternatingLeastSquares(num_threads=args["workers"], random_state=0, **options)
    start = time.perf_counter()
    model.fit(matrix, show_progress=False)
    fitted = time.perf_counter()
    top, _ = model.recommend(np.arange(len(users)), matrix, N=20)
    done = time.perf_counter()
    np.save(f"{args['out']}-{number}.npy", np.c_[users.repeat(20), items[top.ravel()]])
report(seconds=fitted - start, recommending=done - fitted)
"""
OURS = """
import graphembed as ge
ge.embed_items([(0, 1, 1), (0, 2, 2)])
log = ge.read_interactions(args["train"])
start = time.perf_counter()
model = ge.embed_items(log, seed=args["seed"], workers=args["workers"])
seconds = time.perf_counter() - start
model.save(args["out"])
report(seconds=seconds)
"""
GOWALLA_ALS = {"factors": 128, "alpha": 40, "regularization": 60, "iterations": 15}
ALS_GRID = [
    {"factors": 64, "alpha": alpha, "regularization": strength, "iterations": 10}
    for alpha, strength in ((2, 10), (2, 25), (5, 25), (5, 50), (10, 30), (10, 60))
]
EASE_GRID = (30, 70, 150, 300, 600)
NIGHTS = 10


def run(bench):
    header = ["tool", "training s", "top 20 for all, s", "one query, ms", "recall / NDCG"]
    bench.table("gowalla_checkins", header, gowalla(bench))

    films = pd.read_csv(bench.data / "movielens_small" / "ratings.csv.gz")
    films.columns = ["user", "item", "rating", "time"]
    artists = pd.read_csv(bench.data / "lastfm_hetrec" / "user_artists.dat.gz", sep="\t")
    artists.columns = ["user", "item", "plays"]
    viewings = films[["user", "item"]]
    logs = {
        "lastfm_hetrec": artists,
        "movielens_small, without ratings": viewings,
        "its films with 20 viewers or more": viewings[viewings.groupby("item").user.transform("size") >= 20],
    }
    header = ["log", "counting", "ALS, tuned", "EASE, tuned", "vectors only", "graphembed"]
    bench.table("Recall / NDCG of a random fifth", header, ([name, *small(bench, log)] for name, log in logs.items()))
    bench.table("movielens_small", ["trained on", "recall / NDCG"], [*ratings(bench, films), *nightly(bench, films)])


def gowalla(bench):
    train, test = (bench.data / "gowalla_checkins" / f"{part}.tsv.gz" for part in ("train", "test"))
    path = bench.work / "items.arrow"
    out = bench.work / "recs.tsv"
    als = bench.script(ALS, "implicit", train=train, out=out, grid=[GOWALLA_ALS])
    scores = ge.score_recs(np.load(f"{out}-0.npy"), train, test)
    yield "counting what alike users have", "", "", "", both(scores["counting"])
    yield "implicit ALS", f"{als['seconds']:.1f}", f"{als['recommending']:.1f}", "", both(scores)

    figures = []
    for seed in range(bench.seeds):
        seconds = bench.script(OURS, train=train, out=path, seed=seed)["seconds"]
        for_all = bench.graphembed("recommend", path, "--all", "-k", 20, "-o", out)[0]
        scores = ge.score_recs(out, train, test)
        query = median_milliseconds(ge.load(path).recommend, map(str, range(200)))
        figures.append([seconds, for_all, query, scores["recall"], scores["ndcg"]])
    *costs, recall, ndcg = np.mean(figures, axis=0)
    yield "graphembed", *(f"{cost:.1f}" for cost in costs), both({"recall": recall, "ndcg": ndcg})


def small(bench, log):
    """The peers get the pairs without strengths, and their best setting on the test itself."""
    train, test = parted(log)
    path = bench.work / "train.tsv"
    train.to_csv(path, sep="\t", index=False)
    bench.script(ALS, "implicit", train=path, out=path, grid=ALS_GRID)
    als = (np.load(f"{path}-{number}.npy") for number in range(len(ALS_GRID)))
    models = [ge.embed_items(train, seed=seed, workers=bench.workers) for seed in range(bench.seeds)]
    tuned = [max((ge.score_recs(each, train, test) for each in tries), key=overall) for tries in (als, ease(train))]
    counting = ge.score_recs(models[0], train, test)["counting"]
    served = [model.for_serving() for model in models]
    return map(both, [counting, *tuned, mean_scores(served, train, test), mean_scores(models, train, test)])


def mean_scores(models, train, test):
    scores = [ge.score_recs(model, train, test) for model in models]
    return {name: np.mean([each[name] for each in scores]) for name in ("recall", "ndcg")}


def ease(train):
    """Steck's closed form, through the users' side, which is the smaller here."""
    users, rows = np.unique(train.user, return_inverse=True)
    items, columns = np.unique(train.item, return_inverse=True)
    seen = np.zeros((len(users), len(items)), np.float32)
    seen[rows, columns] = 1
    values, axes = np.linalg.eigh(seen @ seen.T)
    rotated = axes.T @ seen
    for ridge in EASE_GRID:
        diagonal = 1 - (1 / (values + ridge)) @ rotated**2
        scores = np.where(seen, -np.inf, (axes * (values / (values + ridge))) @ rotated / diagonal)
        top = np.argpartition(scores, -20)[:, -20:]
        top = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1)), 1)
        yield np.c_[users.repeat(20), items[top.ravel()]]


def ratings(bench, films):
    films = films.drop(columns="time")  # the test is random, and so no future
    likes, test = parted(films[films.rating >= 4])
    for name, log in (("the likes alone", likes), ("all other ratings", films.drop(test.index))):
        models = (ge.embed_items(log, seed=seed, workers=bench.workers) for seed in range(bench.seeds))
        yield f"{name}; a fifth of the likes held out", both(mean_scores(models, log, test))


def nightly(bench, films):
    train, test = parted(films.sort_values("time", kind="stable")[["user", "item"]])

    def updated(**options):
        model = ge.embed_items(train[: len(train) // 2], **options)
        for night in np.array_split(np.arange(len(train) // 2, len(train)), NIGHTS):
            model = model.update(train.iloc[night], **options)
        return model

    ways = {
        f"the earlier half, then {NIGHTS} updates; a fifth held out": updated,
        "all of that at once": partial(ge.embed_items, train),
    }
    for name, way in ways.items():
        models = (way(seed=seed, workers=bench.workers) for seed in range(bench.seeds))
        yield name, both(mean_scores(models, train, test))


def parted(log):
    hidden = np.random.default_rng(0).random(len(log)) < 0.2
    return log[~hidden], log[hidden]


def overall(scores):
    return scores["recall"] + scores["ndcg"]


def both(scores):
    return f"{scores['recall']:.4f} / {scores['ndcg']:.4f}"
