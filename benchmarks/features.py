"""Features: node accuracy, vectors for new nodes and films, and growth with the size of the graph."""

import time
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from graphs import LABELS
from sklearn.linear_model import LogisticRegression

import graphembed as ge
from graphembed.models.ranking_model import task_of

# Accuracy published for unsupervised graph networks: MVGRL on the first two, BGRL on the others.
PUBLISHED = {"cora": 0.835, "citeseer": 0.737, "amazon_photo": 0.932, "coauthor_cs": 0.933}
FILM_SPLITS = 3
SIZES, FEATURES_EACH = (25_000, 100_000), 20  # --scale 10 reaches 1M nodes with 100,000 features
LIGHTFM = """
import numpy as np, scipy.sparse as sp
from lightfm import LightFM
likes, genres = sp.load_npz(args["likes"]), sp.load_npz(args["genres"])
model = LightFM(32, loss="warp", random_state=0).fit(likes, item_features=genres, epochs=20)
biases, vectors = model.get_item_representations(genres)
np.save(args["out"], model.user_embeddings @ vectors.T + biases)
report()
"""
GROWTH = """
import numpy as np, scipy.sparse as sp, graphembed as ge
size, rng = args["size"], np.random.default_rng(0)
ends, owners = np.arange(size).repeat(5), np.arange(size).repeat(args["each"])
edges = np.column_stack([ends, (ends + 100 * rng.integers(1, size // 100, len(ends))) % size])
columns = (owners % 100 * (rng.random(len(owners)) < 0.7) + 100 * rng.integers(size // 1000, size=len(owners)))
features = sp.csr_array((np.ones(len(owners), np.float32), (owners, columns))) if args["described"] else None
start = time.process_time()
ge.embed_nodes(edges, features=features, num_walks=1, walk_length=5, check=False, workers=args["workers"])
report(seconds=time.process_time() - start)
"""


def run(bench):
    header = ["graph", "no features", "features", "published", "shuffled", "new nodes", "retrained", "added CPU s"]
    bench.table("Node accuracy from few labels", header, (node_row(bench, name) for name in PUBLISHED))
    films = np.mean([film_scores(bench, seed) for seed in range(FILM_SPLITS)], axis=0)
    names = ["LightFM, genres", "graphembed, genres", "graphembed, genres and titles"]
    rows = ([name, *(f"{score:.3f}" for score in scores)] for name, scores in zip(names, films, strict=True))
    bench.table("A tenth of movielens_small's films hidden", ["tool", "AUC", "recall at 20"], rows)
    header = ["nodes", "features", "added CPU s", "added MB"]
    bench.table("Features on a simulated graph", header, (growth_row(bench, int(size * bench.scale)) for size in SIZES))


def accuracy(model, splits):
    """Logistic regression on the vectors, as in the DGI and BGRL papers, with one fixed penalty."""
    scale = 2.5 / np.linalg.norm(model.vectors, axis=1).mean()

    def data(labels):
        return model[labels.index.tolist()] * scale, labels

    return np.mean([LogisticRegression(max_iter=300).fit(*data(train)).score(*data(test)) for train, test in splits])


def label_splits(bench, name):
    """The published split where there is one, and else random tenths."""
    folder = bench.data / name
    keys, classes = (column.cast("int64").to_numpy() for column in ge.read_labels(bench.data / LABELS[name]))
    labels = pd.Series(classes, keys)
    if (folder / "split.txt").exists():
        parts = pd.read_csv(folder / "split.txt", sep=r"\s+", header=None, index_col=0)[1]
        return labels, [[labels[parts.index[parts == side]] for side in ("train", "test")]]
    orders = (labels.sample(frac=1, random_state=seed) for seed in range(3))
    return labels, [(order.iloc[: len(order) // 10], order.iloc[len(order) // 10 :]) for order in orders]


def timed(function, **options):
    start = time.process_time()
    return function(**options), time.process_time() - start


def node_row(bench, name):
    means = np.mean([node_scores(bench, name, seed) for seed in range(bench.seeds)], axis=0)
    plain, described, shuffled, seconds, new, retrained = means
    scores = (f"{score:.3f}" for score in (plain, described, PUBLISHED[name], shuffled, new, retrained))
    return name, *scores, f"{seconds:.1f}"


def node_scores(bench, name, seed):
    folder = bench.data / name
    rng = np.random.default_rng(seed)
    labels, splits = label_splits(bench, name)
    edges = np.loadtxt(folder / "edges.txt", int)
    table = pd.read_csv(folder / "features.tsv.gz", sep="\t")
    size = max(edges.max(), labels.index.max()) + 1
    embed = partial(
        ge.embed_nodes,
        ge.read_graph(sp.coo_array(([1] * len(edges), edges.T), (size, size)), directed=False),
        seed=seed,
        workers=1,
    )
    embed(num_walks=1)  # loads the kernels
    plain, before = timed(embed)
    full, after = timed(embed, features=folder / "features.tsv.gz")
    shuffled = embed(features=table.assign(node=rng.permutation(size)[table.node]))

    # One classifier's training nodes for both, and the hidden nodes as its test.
    hidden = rng.choice(np.setdiff1d(labels.index, splits[0][0].index), len(labels) // 10, replace=False)
    touched = np.isin(edges, hidden).any(axis=1)
    described = table.node.isin(hidden)
    without = ge.embed_nodes(edges[~touched], features=table[~described], seed=seed, workers=1)
    added = without.with_new(table[described], edges=edges[touched])
    test = [(splits[0][0], labels[hidden])]
    scores = [accuracy(model, splits) for model in (plain, full, shuffled)]
    return *scores, after - before, accuracy(added, test), accuracy(full, test)


def film_scores(bench, seed):
    """How the hidden films alone are ranked for each user who gave one of them 4 stars or more."""
    ratings, films = (pd.read_csv(bench.data / "movielens_small" / f"{name}.csv.gz") for name in ("ratings", "movies"))
    hidden = np.sort(np.random.default_rng(seed).choice(len(films), len(films) // 10, replace=False))
    columns = pd.Index(films.movieId).get_indexer(ratings.movieId)
    liked = ratings.rating >= 4
    likes = sp.csr_matrix(
        (np.ones(liked.sum()), (ratings.userId[liked], columns[liked])), (ratings.userId.max() + 1, len(films))
    )
    kept = likes.multiply(~np.isin(np.arange(len(films)), hidden)).tocsr()
    kept.eliminate_zeros()
    users = np.flatnonzero((kept.getnnz(axis=1) > 0) & (likes[:, hidden].getnnz(axis=1) > 0))

    files = {name: bench.work / f"films-{name}.npz" for name in ("likes", "genres")} | {"out": bench.work / "films.npy"}
    sp.save_npz(files["likes"], kept)
    sp.save_npz(files["genres"], sp.csr_matrix(films.genres.str.get_dummies("|").to_numpy(np.float32)))
    bench.script(LIGHTFM, "lightfm", **files)
    scores = [np.load(files["out"])[users][:, hidden]]
    for attributes in (films[["movieId", "genres"]], films):
        shop = ge.embed_items(ratings[~np.isin(columns, hidden)], attributes=attributes, seed=seed, workers=1)
        rows = np.tile(shop.keys.rows(films.movieId[hidden].tolist(), "item"), (len(users), 1))
        task = task_of(shop)
        scores.append(task.scores_at(task.queries_of(shop.keys.rows(users.tolist(), "user")), rows))
    return [ranked(each, likes[users][:, hidden].toarray() > 0) for each in scores]


def ranked(scores, wanted):
    """AUC and recall at 20. Films with the same genres tie, and go in random order."""
    shuffle = np.random.default_rng(0).permutation(scores.shape[1])
    order = np.argsort(-scores[:, shuffle].round(4), axis=1, kind="stable")
    hits = np.take_along_axis(wanted[:, shuffle], order, 1)
    counts = wanted.sum(axis=1)
    passed = hits @ np.arange(hits.shape[1]) - counts * (counts - 1) / 2
    return np.mean(1 - passed / counts / (hits.shape[1] - counts)), np.mean(hits[:, :20].sum(axis=1) / counts)


def growth_row(bench, size):
    plain, full = (bench.script(GROWTH, size=size, each=FEATURES_EACH, described=each) for each in (False, True))
    return f"{size:,}", f"{size // 10:,}", *(f"{full[name] - plain[name]:.1f}" for name in ("seconds", "peak_mb"))
