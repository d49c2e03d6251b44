"""Edges from NetworkX, igraph and PyTorch Geometric, none of which is imported for it."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from graphembed.options.reading import GraphInput
from graphembed.readers.edges import Edges, closeness, halved_if_symmetric
from graphembed.readers.kinds import joined, kind_names, with_node_kinds
from walks.graph import WEIGHT_HINT
from walks.support.buffers import as_arrow, as_numpy
from walks.support.errors import InputError
from walks.support.keys import Keys

WEIGHT_ATTRIBUTES = (
    "weight",
    "Weight",
    "WEIGHT",
    "weights",
    "value",
    "edge_weight",
    "sign",
    "rating",
    "score",
    "count",
)
RELATION_ATTRIBUTES = ("relation", "edge_type", "type")
KIND_ATTRIBUTES = ("kind", "node_type", "type", "ntype", "bipartite")

Attribute = Callable[[Any], Any]  # its value for each edge or node, or None where it is lacking


def as_weights(values: Sequence[Any] | np.ndarray, edges: Edges) -> np.ndarray:
    """None stands for 1."""
    if isinstance(values, np.ndarray):
        return values.astype(np.float64)
    try:
        weights = np.fromiter(values, np.float64, len(values))
    except (TypeError, ValueError, OverflowError):
        for value, source, target in zip(values, edges.sources.tolist(), edges.targets.tolist(), strict=True):
            try:
                float(1 if value is None else value)
            except (TypeError, ValueError, OverflowError):
                edge = f"the edge from {edges.keys[source]!r} to {edges.keys[target]!r}"
                raise InputError(f"the weight {value!r:.60} of {edge} is not a number; {WEIGHT_HINT}") from None
        raise
    weights[[at for at in np.flatnonzero(np.isnan(weights)).tolist() if values[at] is None]] = 1
    return weights


def _attribute(option: str, options: GraphInput, usual: Sequence[str], names: Iterable[Any]) -> Any:
    """The edge attribute that an option names, or else a usual one."""
    names, choice = set(names), getattr(options, option)
    wanted = [choice] if options.demands(option) else [choice, *usual]
    found = next((name for name in wanted if name in names), None)
    if found is None and (options.demands(option) or (option == "weight" and options.weighted)):
        known = f"they have {', '.join(sorted(map(repr, names)))}; choose with {option}=" if names else "they have none"
        raise InputError(f"the edges have no attribute {choice or option!r}: {known}")
    return found


def _with_attributes(edges: Edges, names: Iterable[Any], values: Attribute, options: GraphInput) -> Edges:
    names = set(names)
    usual = ("distance",) if names.isdisjoint(WEIGHT_ATTRIBUTES) and not options.weight else ()
    if options.weighted is not False and (name := _attribute("distance", options, usual, names)) is not None:
        edges = replace(edges, weights=as_weights(values(name), edges)).noting(f"distance {name!r}")
        edges = replace(edges, weights=closeness(edges.weights, edges.blame))  # type: ignore[arg-type]
    elif (name := _attribute("weight", options, WEIGHT_ATTRIBUTES, names)) is not None:
        try:
            edges = replace(edges, weights=as_weights(values(name), edges))
        except InputError:
            if options.weighted is not False:  # which needs only their signs
                raise
        edges = edges if options.weighted is False else edges.noting(f"weight {name!r}")
    if (name := _attribute("relation", options, RELATION_ATTRIBUTES, names)) is not None:
        code_of: dict[str, int] = {}
        codes = np.array([code_of.setdefault(str(value), len(code_of)) for value in values(name)], np.int32)
        edges = replace(edges, relation_names=tuple(code_of), relations=codes).noting(f"relation {name!r}")
    return edges


def _with_kinds(edges: Edges, values: Attribute, options: GraphInput) -> Edges:
    """One name in `kinds` is a node attribute. Two name the sides that an attribute marks with 0 and 1."""
    if not options.kinds:
        return edges
    given = kind_names(options.kinds)
    for name in given if len(given) == 1 else KIND_ATTRIBUTES:
        kinds = values(name)
        if len(kinds) and all(kind is not None for kind in kinds):
            if {*kinds} <= {0, 1} and (len(given) == 2 or name in ("bipartite", "type")):
                kinds = [(given if len(given) == 2 else ("left", "right"))[int(kind)] for kind in kinds]
            return with_node_kinds(edges, kinds).noting(f"kind {name!r}")
    if len(given) == 2 and edges.one_way is True:  # from one kind to the other
        return edges
    wanted = repr(given[0]) if len(given) == 1 else "such as 'kind' or 'bipartite'"
    raise InputError(f"kinds= needs an attribute {wanted} on every node")


def _rows_of(neighbours: Iterator[Any], nodes: list[Any]) -> np.ndarray:
    """Where the nodes' hashes all differ they stand for the nodes, which spares comparing scattered objects."""
    hashes = np.fromiter(map(hash, nodes), np.int64, len(nodes))
    if pc.count_distinct(as_arrow(hashes)).as_py() == len(nodes):
        return as_numpy(pc.index_in(as_arrow(np.fromiter(map(hash, neighbours), np.int64)), as_arrow(hashes)))
    return np.fromiter(map({node: row for row, node in enumerate(nodes)}.__getitem__, neighbours), np.int32)


def from_networkx(graph: Any, options: GraphInput, keys: Keys | None = None) -> Edges:
    """Rows follow the graph's order of nodes."""
    nodes = list(graph)
    adjacency = dict(graph.adjacency())
    rows = [adjacency[node] for node in nodes]
    sources = np.repeat(np.arange(len(rows), dtype=np.int32), np.fromiter(map(len, rows), np.int64, len(rows)))
    targets = _rows_of(chain.from_iterable(rows), nodes)
    once = np.ones(len(sources), bool) if graph.is_directed() else sources <= targets
    sources, targets, values = sources[once], targets[once], operator.methodcaller("values")

    def entries() -> Iterator[Any]:  # the attributes are scattered over memory, so each pass is dear
        return compress(chain.from_iterable(map(values, rows)), once.tobytes())

    def details() -> Iterator[Any]:
        return chain.from_iterable(map(values, entries())) if graph.is_multigraph() else entries()

    def attribute(name: Any) -> list[Any]:
        try:
            return list(map(operator.itemgetter(name), details()))
        except KeyError:
            return [detail.get(name, defaults.get(name)) for detail in details()]

    if graph.is_multigraph():
        copies = np.fromiter(map(len, entries()), np.int64, len(sources))
        sources, targets = np.repeat(sources, copies), np.repeat(targets, copies)
    defaults, names = graph.graph.get("edge_default", {}), next(details(), ())  # defaults of a GraphML file
    if (options.weight or WEIGHT_ATTRIBUTES[0]) not in names or options.relation or options.distance:
        names = chain(defaults, chain.from_iterable(filter(None, details())))
    edges = Edges(Keys(nodes) if keys is None else keys, sources, targets, one_way=graph.is_directed())
    edges = _with_attributes(edges, names, attribute, options)
    return _with_kinds(edges, lambda name: [kind for _, kind in graph.nodes(data=name)], options)


def from_igraph(graph: Any, options: GraphInput) -> Edges:
    names = graph.vs["name"] if "name" in graph.vs.attributes() else range(graph.vcount())
    if len(set(names)) < len(names):
        raise InputError("the vertices' names repeat; make them differ, or delete the attribute `name`")
    sources, targets = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int32).reshape(-1, 2).T
    edges = Edges(Keys(names), sources, targets, one_way=graph.is_directed())
    edges = _with_attributes(edges, graph.es.attributes(), graph.es.__getitem__, options)
    return _with_kinds(edges, lambda name: graph.vs[name] if name in graph.vs.attributes() else [], options)


def on_host(array: Any) -> np.ndarray:
    return np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)


def is_sparse_tensor(data: Any) -> bool:
    return (hasattr(data, "to_scipy") and hasattr(data, "coo")) or "sparse" in str(getattr(data, "layout", ""))


def sparse_tensor_entries(tensor: Any) -> sp.coo_array:
    """Of PyTorch, or of torch_sparse."""
    if hasattr(tensor, "coo"):
        return sp.coo_array(tensor.to_scipy())
    entries = tensor.to_sparse_coo().coalesce()
    if entries.ndim != 2 or entries.values().ndim != 1:
        raise InputError(f"a sparse tensor must be a matrix of numbers, not of shape {tuple(tensor.shape)}")
    return sp.coo_array((on_host(entries.values().double()), tuple(on_host(entries.indices()))), tuple(entries.shape))


def is_geometric(data: Any) -> bool:
    """Whether this is a graph or a data set of PyTorch Geometric."""
    return hasattr(type(data), "processed_dir") or hasattr(type(data), "edge_stores") or hasattr(data, "edge_index")


def from_geometric(data: Any, options: GraphInput) -> Edges:
    """PyTorch Geometric lists an undirected edge both ways, as a symmetric matrix does."""
    if hasattr(type(data), "processed_dir"):
        if len(data) != 1:
            raise InputError(f"the data set holds {len(data):,} graphs; pass one of them, such as dataset[0]")
        data = data[0]
    if hasattr(type(data), "edge_types"):
        return _from_heterogeneous(data, options)
    edges = halved_if_symmetric(_stored_edges(data, Keys(np.arange(data.num_nodes or 0)), options))
    return _with_kinds(edges, lambda name: np.asarray(getattr(data, name, [])).tolist(), options)


def _from_heterogeneous(data: Any, options: GraphInput) -> Edges:
    """Each kind is numbered from 0. The `rev_` copies that `ToUndirected` adds are left out."""
    types = [
        (first, name, last)
        for first, name, last in data.edge_types
        if (last, name.removeprefix("rev_"), first) not in data.edge_types or not name.startswith("rev_")
    ]
    if not types:
        raise InputError("the HeteroData has no edges")
    sizes = _sizes(data)
    keys = Keys.of_kinds({kind: Keys(np.arange(sizes[kind])) for kind in kind_names([*sizes])})
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    # One option serves every type of edge, and not each of them has that attribute.
    held = any(options.weight in data[each] for each in types) if options.demands("weight") else True
    lenient = replace(options, weight=None, weighted=options.weighted and None) if held else options
    parts = []
    for first, name, last in types:
        store = data[first, name, last]
        edges = _stored_edges(store, keys, options if options.weight in store.keys() else lenient)  # noqa: SIM118
        if (edges.sources >= sizes[first]).any() or (edges.targets >= sizes[last]).any():
            raise InputError(f"an edge of {(first, name, last)} names a node beyond num_nodes")
        edges = replace(edges, sources=edges.sources + starts[first], targets=edges.targets + starts[last])
        one_way = False if (last, f"rev_{name}", first) in data.edge_types else None
        halved = halved_if_symmetric(edges) if first == last else edges
        parts.append(halved if halved.one_way is False else replace(edges, one_way=one_way))
    plain = [name for _, name, _ in types]
    return joined(parts, [each[1] if plain.count(each[1]) == 1 else "_".join(each) for each in types], options.directed)


def _sizes(data: Any) -> dict[str, int]:
    """A kind that does not say how many nodes it has goes up to the last that an edge names."""
    stated = {kind: size for kind in data.node_types if (size := data[kind].num_nodes) is not None}
    named: dict[str, int] = {}
    for (first, _, last), store in data.edge_items():
        for kind, end in zip((first, last), on_host(store.get("edge_index", [])), strict=False):
            named[kind] = max(named.get(kind, 0), int(end.max(initial=-1)) + 1)
    return stated | {kind: size for kind, size in named.items() if kind not in stated}


def _stored_edges(store: Any, keys: Keys, options: GraphInput) -> Edges:
    names = set(store.keys() if hasattr(store, "keys") else vars(store))
    if "edge_index" in names:
        sources, targets = on_host(store.edge_index)
        edges = Edges(keys, sources, targets)
    elif found := names & {"adj_t", "adj"}:
        entries = sparse_tensor_entries(store[max(found)])
        ends = entries.coords[::-1] if "adj_t" in found else entries.coords
        edges = Edges(keys, ends[0], ends[1], None if (entries.data == 1).all() else entries.data)
    else:
        raise InputError("the graph has neither edge_index nor adj_t")
    if any(end.min(initial=0) < 0 or end.max(initial=-1) >= len(keys) for end in (edges.sources, edges.targets)):
        raise InputError(f"the ends of edges must be row numbers from 0 to {len(keys) - 1:,}")
    count = len(edges.sources)
    of_edges = {name for name in names if getattr(getattr(store, name), "shape", None) in ((count,), (count, 1))}
    if edges.weights is not None and not options.demands("weight"):
        return edges
    return _with_attributes(edges, of_edges, lambda name: on_host(getattr(store, name)).reshape(-1), options)
