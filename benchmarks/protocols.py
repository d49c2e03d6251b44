"""Scoring and plotting simulated vectors, beside the same protocol in scikit-learn, gensim, implicit or NumPy."""

from pairings import OURS, compare

# Ten groups of vectors. A link, a purchase or a booking is mostly within a group.
GROUPS = """
import json
import numpy as np, scipy.sparse as sp
rng = np.random.default_rng(0)
keys, group_of = [f"key{row}" for row in range(size)], np.arange(size) % 10
vectors = (rng.standard_normal((size, 128)) + 0.3 * rng.standard_normal((10, 128))[group_of]).astype(np.float32)
vectors *= 2.5 / np.linalg.norm(vectors, axis=1).mean()
def alike(rows):
    return rows % 10 + 10 * rng.integers(size // 10, size=np.shape(rows))
"""
MODEL = """
import graphembed as ge
model = ge.Embedding(keys, vectors)
"""

LINKS = """
sources = np.arange(5 * size) % size
edges = np.column_stack([sources, alike(sources)])
pairs = np.vstack([edges[:size], rng.integers(size, size=(size, 2))])
linked = np.arange(len(pairs)) < size
"""
OUR_GRAPH = """
from graphembed.evaluation.link_split import LinkSplit
graph = ge.Graph.from_edges(model.keys, *edges.T)
split = LinkSplit(ge.Graph.from_edges(model.keys, *edges[size:].T), pairs, linked)
labels = dict(zip(keys, group_of.tolist()))
"""
CLASSIFIERS = """
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsRestClassifier
def nodes(seed):
    known, asked, labels, truth = train_test_split(vectors, group_of, test_size=0.5, random_state=seed)
    guesses = OneVsRestClassifier(LogisticRegression(max_iter=200)).fit(known, labels).predict(asked)
    return [f1_score(truth, guesses, average=way) for way in ("micro", "macro")]
def links(operator):
    features = operator(vectors[pairs[:, 0]], vectors[pairs[:, 1]])
    known, asked, labels, truth = train_test_split(features, linked, test_size=0.5, random_state=0)
    odds = LogisticRegression(max_iter=300).fit(known, labels).decision_function(asked)
    return roc_auc_score(truth, odds), average_precision_score(truth, odds)
operators = np.multiply, lambda a, b: (a + b) / 2, lambda a, b: abs(a - b), lambda a, b: (a - b) ** 2
"""
NETWORKX = """
import networkx as nx, random
graph = nx.Graph(edges.tolist())
def split():
    train = graph.copy()
    hidden = random.sample(list(nx.difference(graph, nx.minimum_spanning_tree(graph)).edges), len(graph.edges) // 2)
    train.remove_edges_from(hidden)
    drawn = rng.integers(size, size=(2 * len(hidden), 2)).tolist()
    return train, hidden, [pair for pair in drawn if not graph.has_edge(*pair)][: len(hidden)]
"""
GRAPHS = {
    "`evaluate_nodes`": {
        OURS: "ge.evaluate_nodes(model, labels) => it['micro_f1']",
        "scikit-learn": "[nodes(seed) for seed in range(5)] => np.mean(it, axis=0)[0]",
    },
    "`split_links`": {OURS: "ge.split_links(graph)", "NetworkX": "split()"},
    "`score_links`": {
        OURS: "ge.score_links(model, split) => it['auc']",
        "scikit-learn": "list(map(links, operators)) => it[0][0]",
    },
}

LOGS = """
def bought(count):
    users = np.arange(count * size) % size
    return sp.csr_matrix((np.ones(len(users), np.float32), (users, alike(users))), (size, size))
train, test = bought(20), bought(5)
test = test > train.astype(bool).multiply(test)
clicks = np.arange(3 * size).reshape(3, size).T * 10 % size + group_of[:, None]
candidates = np.column_stack([alike(group_of), rng.integers(size, size=(size, 49))])
questions, ratings, bookings = (str(work / f"protocols-{name}") for name in ("questions", "ratings", "bookings"))
with open(bookings, "w") as file:
    for seen, offered in zip(np.take(keys, clicks).tolist(), np.take(keys, candidates).tolist()):
        print(json.dumps({"clicks": seen, "candidates": offered}), file=file)
asked = rng.permuted(np.arange(2000) % size).reshape(-1, 4)
asked[:, 3] = ((vectors[asked[:, 1]] - vectors[asked[:, 0]] + vectors[asked[:, 2]]) @ vectors.T).argsort()[:, -3]
with open(questions, "w") as file:
    file.write(": all\\n" + "".join(" ".join(keys[row] for row in four) + "\\n" for four in asked))
with open(ratings, "w") as file:
    for a, b in rng.integers(size, size=(1000, 2)):
        print(keys[a], keys[b], int(a % 10 == b % 10), sep="\\t", file=file)
"""
OUR_SHOP = """
numbers = ge.Keys(range(size))
shop = ge.Embedding(ge.Keys.of_kinds({"user": numbers, "item": numbers}), np.vstack([vectors, vectors]))
"""
IMPLICIT = """
from implicit.cpu.als import AlternatingLeastSquares
from implicit.evaluation import ranking_metrics_at_k
model = AlternatingLeastSquares(128, num_threads=workers)
model.user_factors = model.item_factors = vectors
"""
GENSIM = """
from gensim.models import KeyedVectors
model = KeyedVectors(128)
model.add_vectors(keys, vectors)
"""
RANKS = """
row_of = {key: row for row, key in enumerate(keys)}
def mean_rank():
    units, ranks = vectors / np.linalg.norm(vectors, axis=1, keepdims=True), []
    for case in map(json.loads, open(bookings)):
        seen, offered = (units[[row_of[key] for key in case[name]]] for name in ("clicks", "candidates"))
        cosines = seen @ offered.T
        ranks.append((cosines >= cosines[:, :1]).sum(axis=1))
    return np.concatenate(ranks).mean()
"""
RANKINGS = {
    "`score_recs`": {
        OURS: "ge.score_recs(shop, train, test) => it['ndcg']",
        "implicit": "ranking_metrics_at_k(model, train, test, 20, False, workers) => it['ndcg']",
    },
    "`score_bookings`": {OURS: "ge.score_bookings(model, bookings) => it['mean_rank']", "NumPy": "mean_rank() => it"},
    "`evaluate_words`, 500 analogies": {
        OURS: "ge.evaluate_words(model, questions) => it['analogy']",
        "gensim": "model.evaluate_word_analogies(questions, 30_000) => it[0]",
    },
    "`evaluate_words`, 1,000 pairs": {
        OURS: "ge.evaluate_words(model, ratings) => it['protocols-ratings']",
        "gensim": "model.evaluate_word_pairs(ratings) => it[1].statistic",
    },
}

TRUST = """
from sklearn.manifold import trustworthiness
units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
trust = lambda places: float(trustworthiness(units, places))
"""
DRAWING = """
from matplotlib.figure import Figure
from plotly.graph_objects import Figure as Page, Scattergl
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
def picture(places):
    figure = Figure(figsize=(10, 6.5), dpi=110)
    axes = figure.subplots()
    axes.legend(*axes.scatter(*places.T, c=KMeans(8).fit_predict(units)).legend_elements())
    figure.savefig(work / "protocols-map.png")
    return places
def page(places):
    clusters = KMeans(8).fit_predict(units)
    dots = Scattergl(x=places[:, 0], y=places[:, 1], text=keys, mode="markers", marker_color=clusters)
    Page(dots).write_html(work / "protocols-map.html")
    return places
"""
MAPS = {
    "`plot`, t-SNE to a picture": {
        OURS: "ge.plot(model, work / 'protocols-map.png') => trust(it.places)",
        "scikit-learn": "picture(TSNE(n_jobs=workers).fit_transform(units)) => trust(it)",
    },
    "`plot`, PCA to a page": {
        OURS: "ge.plot(model, work / 'protocols-map.html', projection='pca') => trust(it.places)",
        "scikit-learn": "page(PCA(2).fit_transform(units)) => trust(it)",
    },
}


def run(bench):
    setups = {None: GROUPS + LINKS, OURS: MODEL + OUR_GRAPH, "scikit-learn": CLASSIFIERS, "NetworkX": NETWORKX}
    compare(bench, "Scoring node vectors: micro F1 and AUC", "nodes", [1000, 50_000], setups, GRAPHS)
    setups = {None: GROUPS + LOGS, OURS: MODEL + OUR_SHOP, "implicit": IMPLICIT, "gensim": GENSIM, "NumPy": RANKS}
    compare(
        bench, "Scoring rankings: NDCG, mean rank, accuracy and correlation", "keys", [1000, 20_000], setups, RANKINGS
    )
    setups = {None: GROUPS + TRUST, OURS: MODEL, "scikit-learn": DRAWING}
    compare(bench, "Drawing a map, and its trustworthiness", "keys", [200, 2000], setups, MAPS)
    for path in bench.work.glob("protocols-*"):
        path.unlink()
