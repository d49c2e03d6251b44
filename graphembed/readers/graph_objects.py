"""Edges from any object in memory that is no table: a library's graph, a matrix, an array or pairs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from graphembed.options.reading import GraphInput
from graphembed.readers import graph_libraries as libraries
from graphembed.readers.edges import Edges, edges_of, halved_if_symmetric
from graphembed.readers.kinds import kind_names
from graphembed.tables.clues import looks_like_times
from graphembed.tables.pairs import TIMES_HINT
from walks.graph import Graph, check_size
from walks.support.buffers import as_arrow
from walks.support.errors import InputError
from walks.support.keys import Keys
from walks.support.numbering import number_keys


def from_object(data: Any, options: GraphInput) -> Edges:
    if libraries.is_geometric(data):
        return libraries.from_geometric(data, options)
    if isinstance(data, Mapping) and not sp.issparse(data):
        data = _as_networkx(data, options)
    if hasattr(data, "is_multigraph"):
        return libraries.from_networkx(data, options)
    if hasattr(data, "get_edgelist"):
        return libraries.from_igraph(data, options)
    options.refuse_columns(f"this {type(data).__name__}")
    if isinstance(data, Graph):
        return edges_of(data)
    if sp.issparse(data):
        return from_matrix(data, options)
    if libraries.is_sparse_tensor(data):
        return from_matrix(libraries.sparse_tensor_entries(data), options)
    if hasattr(data, "__array__"):
        return _from_array(data, options)
    if isinstance(data, Iterable) and not isinstance(data, str | bytes) and not hasattr(data, "read"):
        return _from_pairs(list(data), options)
    raise InputError(f"expected a path, a graph, a sparse matrix, a table or pairs, not {type(data).__name__}")


def _as_networkx(neighbours: Mapping[Any, Any], options: GraphInput) -> Any:
    import networkx

    try:
        return networkx.DiGraph(neighbours) if options.directed else networkx.Graph(neighbours)
    except (TypeError, networkx.NetworkXError):
        raise InputError("a dictionary must hold each node's neighbours, or the columns source and target") from None


def from_matrix(matrix: Any, options: GraphInput, keys: Keys | None = None) -> Edges:
    """An adjacency matrix is directed unless symmetric, and weighted unless every entry is 1.

    With two kinds, its rows are one and its columns the other. `keys` then serve both.
    """
    kinds = kind_names(options.kinds)
    two_sides = len(kinds) == 2 and kinds[0] != kinds[1]
    if len(matrix.shape) != 2 or (matrix.shape[0] != matrix.shape[1] and not two_sides):
        shape = " x ".join(f"{size:,}" for size in matrix.shape)
        ways = "if its rows are one kind of node and its columns another, name them, as in kinds='user,item'"
        raise InputError(f"an adjacency matrix must be square, not {shape}; {ways}")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"an adjacency matrix must hold real numbers, not {matrix.dtype}")
    check_size(max(matrix.shape), 0)
    rows = sp.csr_array(matrix.astype(bool if matrix.dtype == bool else np.float64))
    rows.sum_duplicates()
    rows.eliminate_zeros()
    weights = rows.data.astype(np.float64, copy=False) if options.weighted or (rows.data != 1).any() else None
    keys = Keys(np.arange(max(rows.shape))) if keys is None else keys
    sources = np.repeat(np.arange(rows.shape[0], dtype=np.int32), np.diff(rows.indptr))
    edges = Edges(keys, sources, rows.indices, weights)
    if not two_sides:
        return halved_if_symmetric(edges, rows)
    keys = Keys.of_kinds({kind: keys.take(np.arange(size)) for kind, size in zip(kinds, rows.shape, strict=True)})
    return replace(edges, keys=keys, targets=rows.indices + rows.shape[0])


def _from_array(data: Any, options: GraphInput) -> Edges:
    array = libraries.on_host(data)
    if array.ndim == 1:
        return _from_pairs(array.tolist(), options)
    rows, columns = array.shape if array.ndim == 2 else (0, 0)
    numeric = array.dtype.kind in "biuf"
    edge_index = rows == 2 and (columns > 3 or (hasattr(data, "detach") and array.dtype.kind in "iu"))
    if numeric and rows == columns and rows > 3:
        return from_matrix(array, options)
    if not edge_index and numeric and (rows, columns) in ((2, 2), (2, 3), (3, 3)):
        raise InputError(
            f"a {rows} x {columns} array can be read in several ways: pass array.tolist() if each row is an edge, "
            "array.T.tolist() if each column is, or scipy.sparse.csr_array(array) if it is an adjacency matrix"
        )
    array = array.T if edge_index else array
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise InputError(f"an array of edges has the shape (edges, 2), (edges, 3) or (2, edges), not {array.shape}")
    if not numeric or not len(array):
        return _from_pairs(array.tolist(), options)
    with np.errstate(invalid="ignore"):
        ends = array[:, :2].astype(np.uint64 if array.dtype == np.uint64 else np.int64)
    if (broken := (ends != array[:, :2]).any(axis=1)).any():
        raise InputError(f"the ends of edge {broken.argmax()} are not whole numbers: {array[broken.argmax(), :2]}")
    values, (sources, targets) = number_keys([pa.chunked_array([as_arrow(end)]) for end in ends.T])
    edges = Edges(Keys(values), sources, targets)
    return _with_third(edges, array[:, 2].astype(np.float64), options) if array.shape[1] == 3 else edges


def _from_pairs(pairs: list[Any], options: GraphInput) -> Edges:
    for at, pair in enumerate(pairs):
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) not in (2, 3):
            raise InputError(f"edge {at} is {pair!r:.60}, not (source, target) or (source, target, weight)")
    row_of: dict[Any, int] = {}
    try:
        ends = np.array([row_of.setdefault(key, len(row_of)) for pair in pairs for key in pair[:2]], np.int32)
    except TypeError as error:
        raise InputError(f"a key must be text, a number or another hashable object: {error}") from None
    for key, row in row_of.items():
        if key is None or (isinstance(key, float) and np.isnan(key)):
            raise InputError(f"edge {(ends == row).argmax() // 2} has {key} for an end; fill it in or remove the edge")
    edges = Edges(Keys(list(row_of)), ends[::2], ends[1::2])
    extras: list[Any] = [pair[2] if len(pair) == 3 else {} for pair in pairs]
    if all(isinstance(extra, dict) and "weight" not in extra for extra in extras):
        return edges
    values = [extra.get("weight") if isinstance(extra, dict) else extra for extra in extras]
    try:
        third = libraries.as_weights(values, edges)
    except InputError:
        if options.weighted is False:  # which needs only their signs
            return edges
        raise
    return _with_third(edges, third, options)


def _with_third(edges: Edges, third: np.ndarray, options: GraphInput) -> Edges:
    if options.time:
        return replace(edges, times=third)
    if options.weighted is None and looks_like_times(third):
        raise InputError(f"the edges' third values look like times; {TIMES_HINT.format('weighted=True')}")
    return replace(edges, weights=third)
