"""A simulated graph of more than 2^31 edges. It needs 11 GB."""

# Cliques of one size, so that the last rows' edges lie past 2^31.
MANY_EDGES = """
import graphembed as ge, numpy as np
from graphembed.recipes.refinement import refine
size, cliques = 2048, 520
rows = np.arange(size * cliques, dtype=np.int32)
indices = np.repeat(rows.reshape(cliques, 1, size), size, axis=1).ravel()
graph = ge.Graph(ge.Keys(rows), np.arange(len(rows) + 1) * size, indices)
model = ge.train(ge.random_walks(graph, q=0.5, num_walks=1), dimensions=16, epochs=2, workers=args["workers"])
refine(model.vectors, graph, args["workers"])
last = rows[-4 * size :: 8]
found = [ranking[0][0] for ranking in model.similar_batch(last.tolist(), 1)]
report(entries=len(indices), right=np.mean(np.array(found) // size == last // size))
"""


def run(bench):
    found = bench.script(MANY_EDGES)
    header = ["entries", "peak GB", "nearest key in own clique, last rows"]
    row = f"{found['entries']:,}", f"{found['peak_mb'] / 1024:.1f}", f"{found['right']:.3f}"
    bench.table(
        "Past 2^31 edges: biased walks, training and refining on simulated cliques, 16 dimensions", header, [row]
    )
