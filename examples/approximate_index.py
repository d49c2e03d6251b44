"""Hand a model to a Faiss index, a block at a time, and measure its recall. Needs `pip install faiss-cpu`.

python examples/approximate_index.py [MODEL]
"""

import sys
from pathlib import Path

import faiss
import numpy as np

import graphembed as ge

BLOCK, K = 100_000, 10
sample = Path(__file__).parent.parent / "datasets" / "friends.csv"
model = ge.load(sys.argv[1]) if len(sys.argv) > 1 else ge.embed_nodes(sample, seed=0)


def units(rows):
    block = model.vectors[rows]  # a copy of these rows alone; the model stays on disk
    faiss.normalize_L2(block)  # so that the inner product is the cosine
    return block


trained = np.flatnonzero(model.trained)
index = faiss.index_factory(model.dimensions, "IDMap,HNSW32", faiss.METRIC_INNER_PRODUCT)
for start in range(0, len(trained), BLOCK):
    rows = trained[start : start + BLOCK]
    index.add_with_ids(units(rows), rows)

asked = np.random.default_rng(0).choice(trained, min(100, len(trained)), replace=False)
_, found = index.search(units(asked), K + 1, params=faiss.SearchParametersHNSW(efSearch=128))
exact = model.similar_batch([model.keys.name(row) for row in asked], K)
hits = [key in model.keys.take(rows[rows >= 0]) for rows, best in zip(found, exact, strict=True) for key, _ in best]
print(f"indexed {index.ntotal:,} keys; recall of the {K} exact neighbours: {np.mean(hits):.2f}")
