"""From the two trained tables to node vectors. Everything works in place, a block at a time."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from graphembed.model.embedding import Embedding
from graphembed.model.search import inverse_norms
from walks.graph import Graph
from walks.support.threads import thread_map

ROWS_AT_ONCE = 8192
EDGES_AT_ONCE = 1 << 18
# Propagation copies a block of columns. It has at least one cache line of every row, and else this many floats.
FEWEST_COLUMNS, BLOCK_FLOATS = 16, 1 << 23
# Directions are evened out by this power of their singular values: 0 leaves them, and 1 makes them all equal.
WHITENING = 0.5

ColumnMap = Callable[[Callable[[np.ndarray], np.ndarray], Iterable[np.ndarray]], Iterable[np.ndarray]]


def _row_blocks(count: int) -> list[slice]:
    return [slice(start, start + ROWS_AT_ONCE) for start in range(0, count, ROWS_AT_ONCE)]


def merge_tables(model: Embedding) -> None:
    """Set the vectors to input + context, centred, after turning the contexts to face the inputs (Procrustes).

    The sum averages out noise. Without the turn it would also cancel whatever sets a node apart from its neighbours,
    since there the two tables point opposite ways.
    """
    inputs, contexts, trained = model.input_vectors, model.context_vectors, model.trained
    assert inputs is not None and contexts is not None and trained is not None
    cross, sums = np.zeros((model.dimensions, model.dimensions)), np.zeros((2, model.dimensions))
    for block in _row_blocks(len(model)):
        x, y = inputs[block][trained[block]], contexts[block][trained[block]]
        cross += y.T @ x
        sums += x.sum(axis=0, dtype=float), y.sum(axis=0, dtype=float)
    means = sums / (trained.sum() + 1)  # one more, so that a graph's only node is not centred to nothing
    left, _, right = np.linalg.svd(cross - np.outer(means[1], sums[0]))
    turn = (left @ right).astype(np.float32)
    centre = (means[0] + means[1] @ turn).astype(np.float32)
    for block in _row_blocks(len(model)):
        model.vectors[block] = (inputs[block] + contexts[block] @ turn - centre) * trained[block, None]


def undirected(graph: Graph) -> Graph:
    if not graph.directed:
        return graph
    edges = graph.to_scipy().tocoo()
    return Graph.from_edges(graph.keys, edges.row, edges.col, None if graph.weights is None else edges.data / 2)


def neighbourhood_means(graph: Graph, rows: slice, table: np.ndarray) -> np.ndarray:
    """Each row's weighted mean over its neighbours and itself. It weighs as much as its mean edge."""
    indptr = graph.indptr[rows.start : rows.stop + 1]
    edges, degrees = slice(indptr[0], indptr[-1]), np.diff(indptr)
    weights = np.ones(edges.stop - edges.start) if graph.weights is None else graph.weights[edges].astype(float)
    owners = np.repeat(np.arange(len(degrees)), degrees)
    shares = (weights / np.bincount(owners, weights)[owners] * degrees[owners]).astype(np.float32)
    matrix = sp.csr_array(
        (shares, graph.indices[edges], (indptr - indptr[0]).astype(np.int32)), (len(degrees), len(graph))
    )
    return (matrix @ table + table[rows]) / (degrees + 1).astype(np.float32)[:, None]


def propagate(graph: Graph, workers: int, columns: np.ndarray) -> np.ndarray:
    """The low-pass filter P + P², in place, where P takes neighbourhood means. Each column is treated alone."""
    cuts = np.unique(
        [
            *np.searchsorted(
                graph.indptr + np.arange(len(graph) + 1), range(0, len(graph.indices) + len(graph), EDGES_AT_ONCE)
            ),
            len(graph),
        ]
    )
    blocks = [slice(*ends) for ends in pairwise(cuts)]
    before = np.empty(columns.shape, np.float32)

    def first(rows: slice) -> None:
        columns[rows] = neighbourhood_means(graph, rows, before)

    def second(rows: slice) -> None:
        columns[rows] += neighbourhood_means(graph, rows, before)

    for step in (first, second):
        before[:] = columns
        thread_map(step, blocks, workers)
    return columns


def refine(vectors: np.ndarray, graph: Graph, workers: int, column_map: ColumnMap = map) -> None:
    """Spectral propagation after ProNE (Zhang et al., 2019): filter over the graph, whiten, and make rows unit."""
    graph = undirected(graph)
    width = max(FEWEST_COLUMNS, BLOCK_FLOATS // len(graph))
    blocks = [vectors[:, start : start + width] for start in range(0, vectors.shape[1], width)]
    results = iter(column_map(partial(propagate, graph, workers), blocks))
    for block in blocks:
        block[:] = next(results)

    gram, degrees = np.zeros((vectors.shape[1],) * 2), graph.degrees
    for rows in _row_blocks(len(vectors)):
        # A mean over many neighbours is short, so rows count by their degree.
        weighted = vectors[rows] * np.sqrt(degrees[rows, None] + 1, dtype=np.float32)
        gram += weighted.T @ weighted
    squares, axes = (values[..., ::-1] for values in np.linalg.eigh(gram))
    # With fewer nodes than dimensions, the last directions hold only rounding errors.
    whiten = (axes * np.maximum(squares / max(squares[0], 1e-300), 1e-6) ** (-WHITENING / 2)).astype(np.float32)
    for rows in _row_blocks(len(vectors)):
        whitened = vectors[rows] @ whiten
        vectors[rows] = whitened * inverse_norms(whitened)[:, None]
