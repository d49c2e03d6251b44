"""Recommendation beside implicit."""

import numpy as np

IMPLICIT = """
import numpy as np, scipy.sparse as sp, threadpoolctl
from implicit import als, bpr, nearest_neighbours
threadpoolctl.threadpool_limits(1, "blas")
log = np.loadtxt(args["train"], int, skiprows=1)
(users, rows), (items, columns) = (np.unique(log[:, at], return_inverse=True) for at in (0, 1))
matrix = sp.csr_matrix((np.ones(len(log), np.float32), (rows, columns)))
kinds = {"ALS": als.AlternatingLeastSquares, "BPR": bpr.BayesianPersonalizedRanking}
kinds["cosine"] = nearest_neighbours.CosineRecommender
model = kinds[args["kind"]](num_threads=args["workers"], **args["options"])
start = time.perf_counter()
model.fit(matrix, show_progress=False)
fitted = time.perf_counter()
top, _ = model.recommend(np.arange(len(users)), matrix, N=20)
done = time.perf_counter()
valid = (top >= 0) & (matrix[np.arange(len(users))[:, None], top.clip(0)].toarray() == 0)
pairs = np.c_[users.repeat(20), items[top.ravel()]][valid.ravel()]
np.savetxt(args["out"], pairs, "%d", "\\t", header="user\\titem", comments="")
report(seconds=fitted - start, recommending=done - fitted)
"""
OURS = """
import graphembed as ge
ge.embed_items([(0, 1, 1), (0, 2, 2)])
log = ge.read_interactions(args["train"])
start = time.perf_counter()
ge.embed_items(log, workers=args["workers"], output=args["out"], **args["options"])
report(seconds=time.perf_counter() - start)
"""
HEADER = ["tool", "training s", "top 20 for all, s", "recall", "NDCG"]


def run(bench):
    gowalla = [bench.data / "gowalla_checkins" / f"{part}.tsv.gz" for part in ("train", "test")]
    als = {"factors": 128, "alpha": 40, "regularization": 60, "iterations": 15}
    bench.table("gowalla_checkins", HEADER, rows(bench, *gowalla, [("ALS", als)], {"temperature": 0.12, "epochs": 5}))

    log = np.loadtxt(bench.data / "lastfm_hetrec" / "user_artists.dat.gz", int, skiprows=1)
    hidden, lastfm = (
        np.random.default_rng(0).random(len(log)) < 0.2,
        [bench.work / f"lastfm-{n}.tsv" for n in ("train", "test")],
    )
    for path, part in zip(lastfm, (~hidden, hidden), strict=True):
        np.savetxt(path, log[part], "%d", "\t", header="user\titem\tplays", comments="")
    peers = [("ALS", {"factors": 128, "alpha": 10, "regularization": strength}) for strength in (30, 60, 100)]
    peers += [("BPR", {"factors": 128, "iterations": 300}), ("cosine", {"K": 200})]
    bench.table("lastfm_hetrec, a random fifth held out", HEADER, rows(bench, *lastfm, peers))


def rows(bench, train, test, peers, quick=None):
    model, recs = bench.work / "items.arrow", bench.work / f"recs-{train.name.partition('.')[0]}.tsv"

    def row(name, seconds, recommending):
        scores = bench.evaluate("recs", recs, "--train", train, "--test", test)
        return name, f"{seconds:.1f}", f"{recommending:.1f}", f"{scores['recall']:.4f}", f"{scores['ndcg']:.4f}"

    def recommend():
        return bench.graphembed("recommend", model, "--all", "-k", 20, "-o", recs)[0]

    for kind, options in peers:
        run = bench.script(IMPLICIT, "implicit", train=train, out=recs, kind=kind, options=options)
        yield row(f"implicit {kind}, {described(options)}", run["seconds"], run["recommending"])
    if quick:
        yield row(
            f"graphembed, {described(quick)}",
            bench.script(OURS, train=train, out=model, options=quick)["seconds"],
            recommend(),
        )
    seconds, _ = bench.graphembed("items", train, "-o", model, "--workers", bench.workers)
    yield row("graphembed, defaults, whole command", seconds, recommend())


def described(options):
    return ", ".join(f"{name} {value}" for name, value in options.items())
