"""Calls that train and do more, and the calls of `Listings`, each beside a peer, on simulated inputs."""

from calls import GRAPH, GRAPHEMBED
from pairings import OURS, compare

LABELLED = """
keys, group_of = [f"n{row}" for row in range(size)], np.arange(size) % 10
def quick_accuracy(table):
    fitted = np.linalg.lstsq(table[: size // 2], np.eye(10)[group_of[: size // 2]], rcond=None)[0]
    return float(np.mean((table[size // 2 :] @ fitted).argmax(axis=1) == group_of[size // 2 :]))
"""
OUR_NODES = """
labels, paper = dict(zip(keys, group_of.tolist())), {"window_size": 10, "num_walks": 2, "workers": workers}
"""
FASTNODE2VEC = """
from fastnode2vec import Graph, Node2Vec
def embedded(*settings):
    graph = Graph([line.split() for line in open(edges)], directed=False, weighted=False, verbose=False)
    for p, q in settings:
        model = Node2Vec(graph, dim=128, walk_length=80, window=10, p=p, q=q, workers=workers)
        model.train(epochs=2, verbose=False)
        yield model.wv[keys]
"""
NODES = {
    "`NodeTransformer.fit_transform`": {
        OURS: "ge.NodeTransformer(edges, **paper).fit_transform(keys) => quick_accuracy(it)",
        "fastnode2vec": "next(embedded((1, 1))) => quick_accuracy(it)",
    },
    "`tune`, four settings": {
        OURS: "ge.tune(edges, labels=labels, p=[1, 0.5], q=[1, 2], **paper) => quick_accuracy(it[0][keys])",
        "fastnode2vec": "max(map(quick_accuracy, embedded((1, 1), (1, 2), (0.5, 1), (0.5, 2)))) => it",
    },
}

# Each user has 20 items, all of one of ten groups. The last tenth of the users come later.
PURCHASES = """
import numpy as np, scipy.sparse as sp
rng, users = np.random.default_rng(0), np.arange(20 * size) // 20
items, old = users % 10 + 10 * rng.integers(size // 10, size=len(users)), size - size // 10
bought, new = sp.csr_matrix((np.ones(len(users), np.float32), (users, items)), (size, size)), np.arange(old, size)
in_own_group = lambda offered: float(np.mean(np.asarray(offered) % 10 == new[:, None] % 10))
"""
OUR_SHOP = """
model = ge.embed_items(bought[:old], temperature=0.19, workers=workers)
added = {"user": users[20 * old :], "item": items[20 * old :]}
offers = lambda model: [[item for item, _ in ranking] for ranking in model.recommend_batch(new)]
"""
IMPLICIT = """
from copy import deepcopy
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits
threadpool_limits(1, "blas")
model = AlternatingLeastSquares(128, regularization=100, alpha=10, num_threads=workers)
model.fit(bought[:old], show_progress=False)
def updated():
    later, touched = deepcopy(model), np.unique(items[20 * old :])
    later.partial_fit_users(new, bought[new])
    later.partial_fit_items(touched, bought.T.tocsr()[touched])
    return later
"""
SHOPS = {
    "`update` with a tenth more users": {
        OURS: "ge.update(model, added, workers=workers) => in_own_group(offers(it))",
        "implicit": "updated() => in_own_group(it.recommend(new, bought[new])[0])",
    },
}

HOMES = """
import numpy as np
rng, keys = np.random.default_rng(0), [f"home{row}" for row in range(size + size // 10)]
vectors, regions = rng.standard_normal((size, 32), np.float32), np.array([f"r{row % 20}" for row in range(len(keys))])
table = {"item": keys, "region": regions, "price": rng.random(len(keys)), "rooms": rng.random(len(keys))}
candidates, clicks = keys[100:150], keys[:5]
"""
OUR_HOMES = """
from graphembed.model.listings import with_listings
known = with_listings(ge.Embedding(keys[:size], vectors), {name: column[:size] for name, column in table.items()})
for key in keys[:100]:
    known[key]
"""
PLAIN_HOMES = """
from sklearn.neighbors import NearestNeighbors
row_of, units = {key: row for row, key in enumerate(keys)}, vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
def in_region(key):
    rows = np.flatnonzero(regions[:size] == regions[row_of[key]])
    scores = units[rows] @ units[row_of[key]]
    return [(keys[rows[at]], float(scores[at])) for at in np.argsort(-scores)[1:11]]
def ranked():
    scores = units[[row_of[key] for key in candidates]] @ units[[row_of[key] for key in clicks]].mean(axis=0)
    return [(candidates[at], float(scores[at])) for at in np.argsort(-scores)]
def cold_start():
    features, result = np.column_stack([table["price"], table["rooms"]]), np.pad(vectors, ((0, size // 10), (0, 0)))
    for region in np.unique(regions):
        old, new = np.split(rows := np.flatnonzero(regions == region), [rows.searchsorted(size)])
        _, nearest = NearestNeighbors(n_neighbors=3).fit(features[old]).kneighbors(features[new])
        result[new] = units[old[nearest]].mean(axis=1)
    return result
"""
LISTINGS = {
    "`similar` in the same region": {
        OURS: "known.similar('home7', same_region=True) => it[0][0]",
        "NumPy": "in_region('home7') => it[0][0]",
    },
    "`rank`, 50 candidates": {
        OURS: "known.rank(candidates, clicks=clicks) => it[0][0]",
        "NumPy": "ranked() => it[0][0]",
    },
    "`with_listings`, a tenth more": {OURS: "known.with_listings(table)", "scikit-learn": "cold_start()"},
}

# Sentences of 20 words, all from one of 20 topics.
SENTENCES = """
import numpy as np
rng = np.random.default_rng(0)
rows = 20 * rng.integers(size // 20, size=(2 * size, 20)) + rng.integers(20, size=(2 * size, 1))
def in_own_topic(table, words):
    units = table / np.linalg.norm(table, axis=1, keepdims=True)
    return float(np.mean(words[np.argsort(units @ units.T)[:, -2]] % 20 == words % 20))
"""
TORCH = """
import torch
def softmax(rate=0.1):
    inputs, contexts = (torch.nn.Parameter(torch.randn(size, 128) * scale) for scale in (0.01, 0))
    near = torch.arange(20)[:, None].sub(torch.arange(20)).abs()
    near = ((6 - near).clamp(0) / 5 * (near > 0)).float()
    optimizer = torch.optim.SGD([inputs, contexts], rate)
    for step, batch in enumerate(batches := torch.from_numpy(rows).split(16)):
        optimizer.param_groups[0]["lr"] = rate * (1 - step / len(batches))
        optimizer.zero_grad()
        logs = (torch.nn.functional.embedding(batch, inputs, sparse=True) @ contexts.T).log_softmax(2)
        (-logs.gather(2, batch[:, None].expand(-1, 20, -1)) * near).sum().backward()
        optimizer.step()
    return (inputs + contexts).detach().numpy()
"""
SOFTMAX = {
    "`train` with the full softmax, 40 tokens a word": {
        OURS: "ge.train(ge.path_walks(rows.tolist()), loss='softmax', window_size=5, sample=0, learning_rate=0.1)"
        " => in_own_topic(it.vectors, np.array(list(it)))",
        "PyTorch": "softmax() => in_own_topic(it, np.arange(size))",
    },
}


def run(bench):
    setups = {None: GRAPH + LABELLED, OURS: GRAPHEMBED + OUR_NODES, "fastnode2vec": FASTNODE2VEC}
    compare(bench, "Node vectors from 2 walks, and a classifier's accuracy", "nodes", [1000, 5000], setups, NODES)
    setups = {None: PURCHASES, OURS: GRAPHEMBED + OUR_SHOP, "implicit": IMPLICIT}
    compare(bench, "New users, and the share of their offers in their group", "users", [1000, 20_000], setups, SHOPS)
    setups = {None: HOMES, OURS: GRAPHEMBED + OUR_HOMES, "NumPy": PLAIN_HOMES, "scikit-learn": PLAIN_HOMES}
    compare(bench, "Listings, 32 dimensions", "listings", [1000, 200_000], setups, LISTINGS)
    setups = {None: SENTENCES, OURS: GRAPHEMBED, "PyTorch": TORCH}
    title = "The full softmax, and the share of nearest words in the same topic"
    compare(bench, title, "words", [500, 3000], setups, SOFTMAX)
    for path in bench.work.glob("calls-*"):
        path.unlink()
