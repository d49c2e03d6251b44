"""The labels of nodes or items."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from graphembed.readers.graph_formats import read_matlab
from graphembed.tables.columns import Choice, Role
from graphembed.tables.streams import format_suffix, is_path
from graphembed.tables.table import read_table
from walks.support.buffers import as_arrow, as_numpy
from walks.support.errors import InputError

KEY = Role("key", "key id node vertex node_name item user name")
LABEL = Role("label", "label labels class category community group club cluster target y")


def read_labels(
    data: Any, *, key: Choice = None, label: Choice = None, header: bool | None = None, delimiter: str | None = None
) -> tuple[pa.Array, pa.Array]:
    """Keys and labels as text, one pair a row, so a key with several labels has several rows.

    `data` is a table, a mapping from key to label or labels, or DeepWalk's .mat file. A row with no label is left out.
    """
    if is_path(data) and format_suffix(data) == ".mat":
        nodes, groups = sp.csr_array(read_matlab(data, "group")).nonzero()
        return as_arrow(nodes).cast(pa.string()), as_arrow(groups).cast(pa.string())
    if hasattr(data, "items") and not hasattr(data, "columns"):
        several = list | tuple | set | frozenset | np.ndarray
        data = [
            (str(one), each)
            for one, value in data.items()
            for each in (value if isinstance(value, several) else [value])
        ]
    roles = KEY.chosen(key), LABEL.chosen(label)
    table = read_table(data, roles=roles, header=header, delimiter=delimiter)
    found = [table.find(role) for role in roles]
    if None in found and len(table.unused) > found.count(None):
        way_out = "give one key and one label a row, or head two columns `id` and `label`"
        raise InputError(f"{table.name}: {way_out}; {table.listing()}")
    key_at, label_at = table.require(*roles)
    keys, labels = table.key_column(key_at).cast(pa.string()).combine_chunks(), table.text(label_at).combine_chunks()
    labelled = as_numpy(pc.binary_length(labels)) > 0
    if not labelled.any():
        raise InputError(f"{table.name}: {table.label(label_at)} holds no labels")
    if labelled.all():
        return keys, labels
    return keys.filter(as_arrow(labelled)), labels.filter(as_arrow(labelled))
