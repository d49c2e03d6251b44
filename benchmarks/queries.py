"""Look-up, search, recommendation, hand-over and vector files, each beside its fastest peer, on random vectors."""

import os
import shutil

from pairings import OURS, compare

VECTORS = """
import numpy as np
rng = np.random.default_rng(0)
keys = [f"key{row}" for row in range(size)]
vectors, contexts = rng.standard_normal((2, size, 128), np.float32) * np.float32(0.1)
some, pairs = keys[:: size // 1000], list(zip(keys, keys[::-1]))[:10_000]
path = lambda suffix: str(work / f"queries-{library}{suffix}")
"""
EMBEDDING = """
import graphembed as ge
library = "ours"
model = ge.Embedding(keys, vectors)
whole = ge.Embedding(keys, vectors, None, None, vectors, contexts, {"loss": "softmax"})
for key in keys[:100]:  # a model indexes its keys once it has been asked for a few
    model[key], whole[key]
"""
GENSIM = """
import os
from gensim.models import KeyedVectors, Word2Vec
library = "gensim"
def keyed():
    model = KeyedVectors(128)
    model.add_vectors(keys, vectors)
    return model
model, whole = keyed(), Word2Vec(vector_size=128)
whole.wv, whole.syn1neg = model, contexts
def safely(save, name):
    with open(name + ".new", "wb") as file:
        save(file)
        file.flush()
        os.fsync(file.fileno())
    os.replace(name + ".new", name)
"""
FAISS = """
import faiss
units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
index, row_of = faiss.IndexFlatIP(128), {key: row for row, key in enumerate(keys)}
index.add(units)
def similar(asked):
    scores, rows = index.search(units[[row_of[key] for key in asked]], 11)
    return [[(keys[row], score) for row, score in zip(*found)][1:] for found in zip(rows.tolist(), scores.tolist())]
"""
FRAMES = """
library = "frames"
columns = lambda: {"key": keys, **{f"v{column}": values for column, values in enumerate(vectors.T)}}
split = lambda frame: (frame["key"], frame[frame.columns[1:]].to_numpy())
"""
TORCH = """
import itertools, torch
from torch.utils.tensorboard import SummaryWriter
library = "torch"
writer, steps = SummaryWriter(path(".projector")), itertools.count()
"""
SETUPS = {
    None: VECTORS,
    OURS: EMBEDDING,
    "gensim": GENSIM,
    "Faiss": FAISS,
    "Polars": FRAMES + "import polars as pl\nframe = pl.DataFrame(columns())",
    "pandas": FRAMES + "import pandas as pd",
    "NumPy": "library = 'numpy'",
    "PyTorch": TORCH,
}
FIRST = " => it[0][0]"
SEARCHES = {
    "`model[key]`": {OURS: "model['key7']", "gensim": "model['key7']"},
    "`key in model`": {OURS: "'key7' in model", "gensim": "'key7' in model"},
    "`model[keys]`, 1,000": {OURS: "model[some]", "gensim": "model[some]"},
    "`similarity`": dict.fromkeys((OURS, "gensim"), "model.similarity('key1', 'key2') => float(it)"),
    "`similar`": {
        OURS: "model.similar('key7')" + FIRST,
        "gensim": "model.most_similar('key7')" + FIRST,
        "Faiss": "similar(['key7'])[0]" + FIRST,
    },
    "`similar_to_vector`": {
        OURS: "model.similar_to_vector(contexts[0])" + FIRST,
        "gensim": "model.similar_by_vector(contexts[0])" + FIRST,
    },
    "`analogy`": {
        OURS: "model.analogy('key1', 'key2', 'key3')" + FIRST,
        "gensim": "model.most_similar(['key2', 'key3'], ['key1'])" + FIRST,
    },
    "`predict_context`": {
        OURS: "whole.predict_context('key7')" + FIRST,
        "gensim": "whole.predict_output_word(['key7'])" + FIRST,
    },
    "`similar_batch`, 1,000": {
        OURS: "model.similar_batch(some) => it[0][0][0]",
        "Faiss": "similar(some) => it[0][0][0]",
    },
    "`edge_features`, up to 10,000": {
        OURS: "model.edge_features(pairs)",
        "gensim": "model[[a for a, _ in pairs]] * model[[b for _, b in pairs]]",
    },
}
EVERY_KEY = {
    "`all_neighbours`, as in `similar --all`": {
        OURS: "list(model.all_neighbours()) => int(it[0][1][0, 0])",
        "Faiss": "index.search(units, 11) => int(it[1][0, 1])",
    },
}
FILES = {
    "save `.arrow`": {
        OURS: "model.save(path('.arrow'))",
        "gensim": "model.save(path('.kv'))",
        "Polars": "frame.write_ipc(path('.arrow'))",
    },
    "the same, where the peer also waits for the disk": {
        OURS: "model.save(path('.arrow'))",
        "gensim": "safely(model.save, path('.kv'))",
    },
    "load `.arrow`, and read every vector": {
        OURS: "ge.load(path('.arrow')).vectors",
        "gensim": "KeyedVectors.load(path('.kv'))",
    },
    "save `.bin`": {
        OURS: "model.save(path('.bin'))",
        "gensim": "model.save_word2vec_format(path('.bin'), binary=True)",
    },
    "load `.bin`": {
        OURS: "ge.load(path('.bin'))",
        "gensim": "KeyedVectors.load_word2vec_format(path('.bin'), binary=True)",
    },
    "save `.parquet`": {
        OURS: "model.save(path('.parquet'))",
        "Polars": "pl.DataFrame(columns()).write_parquet(path('.parquet'))",
    },
    "load `.parquet`": {OURS: "ge.load(path('.parquet'))", "Polars": "split(pl.read_parquet(path('.parquet')))"},
    "save `.csv`": {OURS: "model.save(path('.csv'))", "Polars": "pl.DataFrame(columns()).write_csv(path('.csv'))"},
    "load `.csv`": {OURS: "ge.load(path('.csv'))", "Polars": "split(pl.read_csv(path('.csv')))"},
    "save `.npz`": {OURS: "model.save(path('.npz'))", "NumPy": "np.savez(path('.npz'), keys=keys, vectors=vectors)"},
    "load `.npz`": {OURS: "ge.load(path('.npz'))", "NumPy": "dict(np.load(path('.npz')))"},
    "save for TensorBoard's projector": {
        OURS: "model.save(path('.projector'))",
        "PyTorch": "writer.add_embedding(vectors, keys, global_step=next(steps))",
    },
    "`to_gensim`": {OURS: "model.to_gensim()", "gensim": "keyed()"},
    "`to_pandas`": {
        OURS: "model.to_pandas()",
        "pandas": "pd.DataFrame(vectors, keys, [f'v{n}' for n in range(128)], copy=True)",
    },
    "`to_torch`": {
        OURS: "model.to_torch()",
        "PyTorch": "torch.nn.Embedding.from_pretrained(torch.tensor(vectors)), dict(zip(keys, range(size)))",
    },
}

SHOP = """
import scipy.sparse as sp
users, items, owned = vectors[:1000], contexts, rng.integers(size, size=20_000)
seen = sp.csr_matrix((np.ones(len(owned), np.float32), (np.arange(len(owned)) // 20, owned)), (len(users), size))
"""
RECOMMENDER = """
import graphembed as ge
everyone = ge.Keys.of_kinds({"user": ge.Keys(range(len(users))), "item": ge.Keys(range(size))})
starts = np.pad(seen.indptr, (0, size), "edge")
links = sp.csr_array((seen.data, seen.indices + len(users), starts), (len(everyone), len(everyone)))
columns = {"links": links, "popularity": np.zeros(len(everyone), np.float32)}
model = ge.Recommender(everyone, np.vstack([users, items]), columns=columns)
for user in range(100):
    model.user_row(user)
"""
IMPLICIT = """
from implicit.cpu.als import AlternatingLeastSquares
model = AlternatingLeastSquares(128, num_threads=workers)
model.user_factors, model.item_factors = users, items
basket = sp.csr_matrix(([1.0] * 3, ([0] * 3, [1, 2, 3])), (1, size))
"""
RECOMMENDATIONS = {
    "`recommend`": {OURS: "model.recommend(7)" + FIRST, "implicit": "model.recommend(7, seen[7]) => int(it[0][0])"},
    "`recommend`, 100 denied": {
        OURS: "model.recommend(7, deny=range(100))" + FIRST,
        "implicit": "model.recommend(7, seen[7], filter_items=np.arange(100)) => int(it[0][0])",
    },
    "`recommend` for a basket": {
        OURS: "model.recommend(basket=[1, 2, 3])",
        "implicit": "model.recommend(0, basket, recalculate_user=True)",
    },
    "`top_items`, 1,000 users": {
        OURS: "model.top_items(np.arange(1000)) => model.keys[it[0][0, 0]]",
        "implicit": "model.recommend(np.arange(1000), seen) => int(it[0][0, 0])",
    },
    "`similar` items": {
        OURS: "model.similar(7, kind='item')" + FIRST,
        "implicit": "model.similar_items(7, 11) => int(it[0][1])",
    },
    "`explain`": {OURS: "model.explain(7, 7)", "implicit": "model.explain(7, seen, 7)"},
}


def run(bench):
    compare(bench, "Look-up and exact search, 128 dimensions", "keys", [1000, 200_000], SETUPS, SEARCHES)
    compare(bench, "The ten nearest of every key, 128 dimensions", "keys", [1000, 20_000], SETUPS, EVERY_KEY)
    setups = {None: VECTORS + SHOP, OURS: RECOMMENDER, "implicit": IMPLICIT}
    compare(bench, "Recommending ten items, 128 dimensions", "items", [1000, 100_000], setups, RECOMMENDATIONS)
    compare(bench, "Saving, loading and handing over, 128 dimensions", "keys", [1000, 100_000], SETUPS, FILES)
    for path in bench.work.glob("queries-*"):
        (shutil.rmtree if path.is_dir() else os.unlink)(path)
