"""Features that are not in a table: mappings, matrices, and the nodes of NetworkX and PyTorch Geometric graphs."""

from collections.abc import Iterable, Mapping
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from graphembed.tables.columns import Role, plain
from graphembed.tables.streams import is_path
from walks.support.errors import InputError
from walks.support.keys import Keys


def sources_of(features: Any, graph: Any = None) -> list[tuple[str | None, Any]]:
    """Each thing to read, after its kind of node if that is known.

    True stands for the graph's own features, and for a NetworkX graph so do the names of its nodes' attributes.
    """
    several = isinstance(features, list | tuple) and features and all(map(is_path, features))
    listed = list(features) if several else [features]
    if _is_networkx(graph) and is_path(listed[0]) and any(listed[0] in each for each in graph.nodes.values()):
        if unknown := [name for name in listed if not any(name in each for each in graph.nodes.values())]:
            raise InputError(f"no node of the graph has the attribute {unknown[0]!r}")
        return [(None, {node: {name: each.get(name) for name in listed} for node, each in graph.nodes.items()})]
    source = graph if features is True else features
    if _is_networkx(source):
        return [(None, dict(source.nodes.items()))]
    if hasattr(source, "node_stores"):
        kinds = getattr(source, "node_types", [None])
        if found := [(kind, store["x"]) for kind, store in zip(kinds, source.node_stores, strict=True) if "x" in store]:
            return found
    elif features is not True:
        return [(None, _in_node_order(each, graph)) for each in listed]
    raise InputError("features=True needs a NetworkX graph, or a PyTorch Geometric one that has x")


def as_matrix(data: Any) -> tuple[Keys, Any] | None:
    """Keys and a dense or sparse row of numbers for each, if that is what the data is. Rows count from 0."""
    keys = None
    if hasattr(data, "vectors") and hasattr(data, "keys"):
        keys, data = data.keys, data.vectors
    elif hasattr(data, "detach"):
        data = _from_torch(data.detach().cpu())
    if not (sp.issparse(data) or isinstance(data, np.ndarray)) or data.dtype.kind not in "biuf":
        return None
    if data.ndim > 2 or not data.ndim:
        raise InputError(f"a matrix of features has a row for each key, so its shape cannot be {data.shape}")
    data = data.reshape(data.shape[0], -1).astype(np.float32)
    return Keys(pa.array(np.arange(data.shape[0]))) if keys is None else keys, data.tocsr() if sp.issparse(
        data
    ) else data


def as_columns(traits_of: Mapping[Any, Any]) -> dict[str, pa.Array]:
    """A mapping from keys to a value, a list or a mapping by name, as a column for each name."""
    columns: dict[str, dict[int, Any]] = {}
    for row, traits in enumerate(traits_of.values()):
        for name, value in traits.items() if isinstance(traits, Mapping) else [("", traits)]:
            columns.setdefault(str(name).lower(), {})[row] = _plain_value(value)
    return {name: _array(cells, len(traits_of)) for name, cells in columns.items()}


def with_index(data: Any, role: Role) -> Any:
    """A pandas frame whose keys are in an unnamed index, with them as its first column. Other data stays as it is."""
    if not hasattr(data, "iloc") or data.ndim != 2 or any(data.index.names):
        return data
    named = any(plain(str(name)) in role.names for name in data.columns)
    all_numbers = all(dtype.kind in "biuf" for dtype in data.dtypes)
    return data if named or (data.index.dtype.kind in "iu" and not all_numbers) else data.rename_axis(role.name)


def _is_networkx(data: Any) -> bool:
    return hasattr(data, "is_multigraph")


def _in_node_order(features: Any, graph: Any) -> Any:
    """A matrix for a NetworkX graph whose nodes are not its row numbers follows the order of the nodes."""
    if not _is_networkx(graph) or hasattr(features, "keys") or (matrix := as_matrix(features)) is None:
        return features
    if len(graph) != len(matrix[0]) or set(graph) == set(range(len(graph))):
        return features
    return SimpleNamespace(keys=Keys(list(graph)), vectors=matrix[1])


def _from_torch(tensor: Any) -> Any:
    if str(tensor.layout) == "torch.strided":
        return tensor.float().numpy()
    tensor = tensor.to_sparse_coo().coalesce()
    return sp.csr_array((tensor.values().float().numpy(), tuple(tensor.indices().numpy())), tuple(tensor.shape))


def _plain_value(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str):
        return sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)
    return value


def _array(cells: dict[int, Any], length: int) -> pa.Array:
    """Numbers, text, or lists of either."""
    cells = {row: cell for row, cell in cells.items() if cell is not None and cell == cell}
    if any(isinstance(cell, list) for cell in cells.values()):
        cells = {row: cell if isinstance(cell, list) else [cell] for row, cell in cells.items()}
        if not all(isinstance(part, Real) for cell in cells.values() for part in cell):
            cells = {row: list(map(str, cell)) for row, cell in cells.items()}
    else:
        cells = {row: str(cell) for row, cell in cells.items()}
    return pa.array([cells.get(row) for row in range(length)], None if cells else pa.string())
