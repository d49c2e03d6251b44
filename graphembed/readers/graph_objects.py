"""Graphs from the objects of other libraries, none of which is imported for it."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from walks.graph import WEIGHT_HINT, Graph, check_size
from walks.support.buffers import as_arrow, as_numpy
from walks.support.errors import InputError
from walks.support.keys import Keys
from walks.support.numbering import number_keys

WEIGHT_ATTRIBUTES = ("weight", "Weight", "WEIGHT", "weights", "value")
TIMES_HINT = "pass weighted=False to ignore them, or {} if they are weights"


def looks_like_times(values: np.ndarray) -> bool:
    """Whether most values are Unix times since 1973, in any unit, dates such as 20240131, or years."""
    sample = values[:: max(1, len(values) // 10_000)]
    years, dates = (sample >= 1900) & (sample <= 2100), (sample >= 19000101) & (sample <= 21001231)
    calendar = (sample == np.round(sample)).all() and (dates.all() or years.all())
    return bool(len(sample) and (calendar or np.mean((sample >= 1e8) & (sample < 1e19)) > 0.5))


def as_graph(data: Any, *, directed: bool | None = None, weighted: bool | None = None, weight: Any = None) -> Graph:
    """A Graph, a NetworkX, igraph or PyTorch Geometric graph, a sparse matrix, an array of edges, or pairs.

    `weight` names an edge attribute. Where `directed` or `weighted` is None, the source decides.
    """
    if isinstance(data, Mapping):
        import networkx

        try:
            data = networkx.DiGraph(data) if directed else networkx.Graph(data)
        except (TypeError, networkx.NetworkXError):
            raise InputError(
                "a dictionary must hold each node's neighbours, or the columns source and target"
            ) from None
    if hasattr(data, "is_multigraph"):
        return from_networkx(data, directed=directed, weighted=weighted, weight=weight)
    if hasattr(data, "get_edgelist"):
        return _from_igraph(data, directed, weighted, weight)
    if hasattr(data, "edge_index"):
        return _from_geometric(data, directed, weighted, weight)
    if weight is not None:
        raise InputError(f"weight names a column or an edge attribute, and this {type(data).__name__} has neither")
    if isinstance(data, Graph):
        return _converted(data, directed, weighted)
    if sp.issparse(data):
        return from_matrix(data, directed=directed, weighted=weighted)
    if hasattr(data, "__array__"):
        return _from_array(data, directed, weighted)
    if isinstance(data, Iterable) and not isinstance(data, str | bytes) and not hasattr(data, "read"):
        return _from_pairs(list(data), directed, weighted)
    raise InputError(f"expected a path, a graph, a sparse matrix, a table or pairs, not {type(data).__name__}")


def _converted(graph: Graph, directed: bool | None, weighted: bool | None) -> Graph:
    """A graph with its own direction and weights, as the options want it. An undirected edge leads both ways."""
    if weighted and graph.weights is None:
        raise InputError("weighted=True was given, but the graph has no weights")
    if weighted is False and graph.weights is not None:
        graph = replace(graph, weights=None)
    if directed is None or directed == graph.directed:
        return graph
    if directed:
        return replace(graph, directed=True)
    sources = np.repeat(np.arange(len(graph), dtype=np.int32), graph.degrees)
    merged = Graph.from_edges(graph.keys, sources, graph.indices, graph.weights)
    return replace(merged, repeats=merged.repeats + graph.repeats, zeros=graph.zeros, reading=graph.reading)


def from_matrix(
    matrix: Any, keys: Keys | None = None, *, directed: bool | None = None, weighted: bool | None = None
) -> Graph:
    """An adjacency matrix. It is directed unless symmetric, and weighted unless every entry is 1."""
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        shape = " x ".join(f"{size:,}" for size in matrix.shape)
        raise InputError(f"an adjacency matrix must be square, not {shape}; users by items are for `graphembed items`")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"an adjacency matrix must hold real numbers, not {matrix.dtype}")
    check_size(matrix.shape[0], 0)
    entries = sp.coo_array(matrix, dtype=np.float64)
    stored = entries.data != 0
    keys = Keys(np.arange(matrix.shape[0])) if keys is None else keys
    weights = None if weighted is False else entries.data[stored]
    graph = Graph.from_edges(keys, entries.row[stored], entries.col[stored], weights, directed=True)
    if weighted is None and graph.weights is not None and (graph.weights == 1).all():
        graph = replace(graph, weights=None)
    canonical = graph.to_scipy()
    return _converted(replace(graph, directed=bool((canonical != canonical.T).nnz)), directed, weighted)


def _weight_attribute(names: Iterable[Any], weighted: bool | None, weight: Any) -> Any:
    if weighted is False:
        return None
    names = set(names)
    found = next((name for name in (WEIGHT_ATTRIBUTES if weight is None else [weight]) if name in names), None)
    if found is None and (weighted or weight is not None):
        known = f"they have {', '.join(sorted(map(repr, names)))}; choose with weight=" if names else "they have none"
        raise InputError(f"the edges have no attribute {weight or 'weight'!r}: {known}")
    return found


def _as_weights(values: Sequence[Any], keys: Keys, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    try:
        return np.fromiter(values, np.float64, len(values))
    except (TypeError, ValueError, OverflowError):
        for value, source, target in zip(values, sources.tolist(), targets.tolist(), strict=True):
            try:
                float(value)
            except (TypeError, ValueError, OverflowError):
                edge = f"the edge from {keys[source]!r} to {keys[target]!r}"
                raise InputError(f"the weight {value!r:.60} of {edge} is not a number; {WEIGHT_HINT}") from None
        raise


def _attributed(graph: Graph, attribute: Any) -> Graph:
    return graph if attribute is None else replace(graph, reading=f"weight {attribute!r}")


def _rows_of(neighbours: Iterator[Any], nodes: list[Any]) -> np.ndarray:
    """Where the nodes' hashes all differ they stand for the nodes, which spares comparing scattered objects."""
    hashes = np.fromiter(map(hash, nodes), np.int64, len(nodes))
    if pc.count_distinct(as_arrow(hashes)).as_py() == len(nodes):
        return as_numpy(pc.index_in(as_arrow(np.fromiter(map(hash, neighbours), np.int64)), as_arrow(hashes)))
    return np.fromiter(map({node: row for row, node in enumerate(nodes)}.__getitem__, neighbours), np.int32)


def from_networkx(
    graph: Any,
    keys: Keys | None = None,
    *,
    directed: bool | None = None,
    weighted: bool | None = None,
    weight: Any = None,
) -> Graph:
    """Rows follow the graph's order of nodes. An edge without the weight attribute weighs 1."""
    nodes = list(graph)
    keys = Keys(nodes) if keys is None else keys
    adjacency = dict(graph.adjacency())
    rows = [adjacency[node] for node in nodes]
    sources = np.repeat(np.arange(len(rows), dtype=np.int32), np.fromiter(map(len, rows), np.int64, len(rows)))
    targets = _rows_of(chain.from_iterable(rows), nodes)
    once = np.ones(len(sources), bool) if graph.is_directed() else sources <= targets
    sources, targets, values = sources[once], targets[once], operator.methodcaller("values")

    def entries() -> Iterator[Any]:  # the attributes are scattered over memory, so each pass is dear
        return compress(chain.from_iterable(map(values, rows)), once.tobytes())

    def edges() -> Iterator[Any]:
        return chain.from_iterable(map(values, entries())) if graph.is_multigraph() else entries()

    if graph.is_multigraph():
        copies = np.fromiter(map(len, entries()), np.int64, len(sources))
        sources, targets = np.repeat(sources, copies), np.repeat(targets, copies)
    defaults = graph.graph.get("edge_default", {})  # of a GraphML file
    attribute, weights = WEIGHT_ATTRIBUTES[0] if weight is None else weight, None
    if weighted is False or attribute not in next(edges(), ()):
        attribute = _weight_attribute(chain(defaults, chain.from_iterable(filter(None, edges()))), weighted, weight)
    if attribute is not None:
        try:
            given = list(map(operator.itemgetter(attribute), edges()))
        except KeyError:
            given = [edge.get(attribute, defaults.get(attribute, 1)) for edge in edges()]
        weights = _as_weights(given, keys, sources, targets)
    built = Graph.from_edges(keys, sources, targets, weights, directed=graph.is_directed())
    return _converted(_attributed(built, attribute), directed, weighted)


def _from_igraph(graph: Any, directed: bool | None, weighted: bool | None, weight: Any) -> Graph:
    names = graph.vs["name"] if "name" in graph.vs.attributes() else range(graph.vcount())
    if len(set(names)) < len(names):
        raise InputError("the vertices' names repeat; make them differ, or delete the attribute `name`")
    keys = Keys(names)
    sources, targets = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32).reshape(-1, 2).T
    attribute = _weight_attribute(graph.es.attributes(), weighted, weight)
    weights = None
    if attribute is not None:
        weights = _as_weights([1 if value is None else value for value in graph.es[attribute]], keys, sources, targets)
    built = Graph.from_edges(keys, sources, targets, weights, directed=graph.is_directed())
    return _converted(_attributed(built, attribute), directed, weighted)


def _on_host(array: Any) -> np.ndarray:
    return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)


def _from_geometric(data: Any, directed: bool | None, weighted: bool | None, weight: Any) -> Graph:
    """PyTorch Geometric lists an undirected edge both ways, as a symmetric matrix does."""
    name = weight or "edge_weight"
    given = getattr(data, name, None) if weighted is not False else None
    if given is None and (weighted or weight):
        raise InputError(f"the graph has no attribute {name!r}")
    sources, targets = _on_host(data.edge_index)
    weights = None if given is None else _on_host(given).reshape(-1)
    graph = Graph.from_edges(Keys(np.arange(data.num_nodes)), sources, targets, weights, directed=True)
    matrix = graph.to_scipy()
    return _converted(replace(graph, directed=bool((matrix != matrix.T).nnz)), directed, weighted)


def _from_array(data: Any, directed: bool | None, weighted: bool | None) -> Graph:
    array = _on_host(data)
    if array.ndim == 1:
        return _from_pairs(array.tolist(), directed, weighted)
    rows, columns = array.shape if array.ndim == 2 else (0, 0)
    numeric = array.dtype.kind in "biuf"
    edge_index = rows == 2 and (columns > 3 or (hasattr(data, "detach") and array.dtype.kind in "iu"))
    if numeric and rows == columns and rows > 3:
        return from_matrix(array, directed=directed, weighted=weighted)
    if not edge_index and numeric and (rows, columns) in ((2, 2), (2, 3), (3, 3)):
        raise InputError(
            f"a {rows} x {columns} array can be read in several ways: pass array.tolist() if each row is an edge, "
            "array.T.tolist() if each column is, or scipy.sparse.csr_array(array) if it is an adjacency matrix"
        )
    array = array.T if edge_index else array
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise InputError(f"an array of edges has the shape (edges, 2), (edges, 3) or (2, edges), not {array.shape}")
    if not numeric or not len(array):
        return _from_pairs(array.tolist(), directed, weighted)
    with np.errstate(invalid="ignore"):
        ends = array[:, :2].astype(np.uint64 if array.dtype == np.uint64 else np.int64)
    if (broken := (ends != array[:, :2]).any(axis=1)).any():
        raise InputError(f"the ends of edge {broken.argmax()} are not whole numbers: {array[broken.argmax(), :2]}")
    values, (sources, targets) = number_keys([pa.chunked_array([as_arrow(end)]) for end in ends.T])
    third = array[:, 2].astype(np.float64) if array.shape[1] == 3 else None
    return _listed(Keys(values), sources, targets, third, directed, weighted)


def _from_pairs(edges: list[Any], directed: bool | None, weighted: bool | None) -> Graph:
    for at, edge in enumerate(edges):
        if not isinstance(edge, tuple | list | np.ndarray) or len(edge) not in (2, 3):
            raise InputError(f"edge {at} is {edge!r:.60}, not (source, target) or (source, target, weight)")
    row_of: dict[Any, int] = {}
    try:
        ends = np.array([row_of.setdefault(key, len(row_of)) for edge in edges for key in edge[:2]], np.int32)
    except TypeError as error:
        raise InputError(f"a key must be text, a number or another hashable object: {error}") from None
    for key, row in row_of.items():
        if key is None or (isinstance(key, float) and np.isnan(key)):
            raise InputError(f"edge {(ends == row).argmax() // 2} has {key} for an end; fill it in or remove the edge")
    keys, sources, targets, third = Keys(list(row_of)), ends[::2], ends[1::2], None
    extras: list[Any] = [] if weighted is False else [edge[2] if len(edge) == 3 else {} for edge in edges]
    if any(not isinstance(extra, dict) or "weight" in extra for extra in extras):
        values = [extra.get("weight", 1) if isinstance(extra, dict) else extra for extra in extras]
        third = _as_weights(values, keys, sources, targets)
    return _listed(keys, sources, targets, third, directed, weighted)


def _listed(
    keys: Keys,
    sources: np.ndarray,
    targets: np.ndarray,
    third: np.ndarray | None,
    directed: bool | None,
    weighted: bool | None,
) -> Graph:
    if weighted is None and third is not None and looks_like_times(third):
        raise InputError(f"the edges' third values look like times; {TIMES_HINT.format('weighted=True')}")
    graph = Graph.from_edges(keys, sources, targets, None if weighted is False else third, directed=bool(directed))
    return _converted(graph, None, weighted)
