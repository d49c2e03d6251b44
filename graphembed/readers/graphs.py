"""A Graph from any file or object that holds one."""

from collections.abc import Mapping
from typing import Any

from graphembed.readers.edge_lists import SOURCE, read_edge_list
from graphembed.readers.graph_formats import READERS
from graphembed.readers.graph_objects import as_graph, from_matrix
from graphembed.tables.columns import Choice, plain
from graphembed.tables.frames import is_frame
from graphembed.tables.streams import format_suffix, input_name, is_path
from walks.graph import Graph
from walks.support.errors import InputError
from walks.support.keys import Keys


def read_graph(
    data: Any,
    *,
    directed: bool | None = None,
    weighted: bool | None = None,
    source: Choice = None,
    target: Choice = None,
    weight: Choice = None,
    header: bool | None = None,
    delimiter: str | None = None,
) -> Graph:
    """Read a path, "-", a data frame, a graph of another library, a sparse matrix, an array of edges, or pairs.

    `source`, `target` and `weight` choose columns by name or by number from 1; `weight` also names an edge attribute.
    The source decides whatever is left None, and `Graph.summary()` tells what was decided.
    """
    for name, value in (("directed", directed), ("weighted", weighted), ("header", header)):
        if value not in (None, True, False):
            raise InputError(f"{name} must be True, False or None, not {value!r}")
    if weighted is False and weight is not None:
        raise InputError("weight= chooses weights and weighted=False ignores them; pass one of the two")
    name = input_name(data) if is_path(data) else f"the {type(data).__name__}"
    reader = READERS.get(format_suffix(data)) if is_path(data) else None
    if source is None and target is None and _is_adjacency_frame(data):
        graph = from_matrix(data.to_numpy(), Keys(list(data.index)), directed=directed, weighted=weighted)
    elif reader is None and _is_table(data, source):
        graph = read_edge_list(
            data,
            directed=directed,
            weighted=weighted,
            source=source,
            target=target,
            weight=weight,
            header=header,
            delimiter=delimiter,
        )
    elif source is not None or target is not None:
        raise InputError(f"source= and target= choose columns of a table, which {name} is not")
    elif reader:
        graph = reader(data, directed, weighted, weight)
    else:
        graph = as_graph(data, directed=directed, weighted=weighted, weight=weight)
    if not len(graph.indices):
        raise InputError(
            f"{name} has no edges" + " of weight above 0; pass weighted=False to keep them" * (graph.zeros > 0)
        )
    return graph


def _is_adjacency_frame(data: Any) -> bool:
    """A pandas frame whose rows and columns bear the same names. Two or three that are merely numbered hold edges."""
    if not hasattr(data, "iloc") or data.ndim != 2 or not data.index.equals(data.columns):
        return False
    return len(data) > 3 or list(data.index) != list(range(len(data)))


def _is_table(data: Any, source: Choice) -> bool:
    if isinstance(data, list) and data and isinstance(data[0], Mapping):
        return True
    if isinstance(data, Mapping):  # of columns, rather than of each node's neighbours
        lengths = {len(value) if hasattr(value, "__len__") else 0 for value in data.values()}
        named = source is not None or any(plain(str(name)) in SOURCE.names for name in data)
        if len(lengths) > 1 or any(isinstance(value, Mapping) for value in data.values()):
            return source is not None
        if not named and len(data) in (2, 3) and min(lengths) > 2:
            raise InputError(
                "the dictionary may hold columns or neighbours; pass source= and target=, or a NetworkX graph"
            )
        return named
    return is_path(data) or is_frame(data)
