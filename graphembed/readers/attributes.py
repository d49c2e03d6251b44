"""Reading what is known about items: genres, brands, tags."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.readers.log_columns import ITEM, filled, is_label, read_catalogue
from graphembed.tables.columns import Choice, Role, plain
from graphembed.tables.table import Table
from walks.support.errors import InputError

NAME = Role("attribute", "attribute attr property feature field key name type")
VALUE = Role("value", "value attributevalue")
NO, YES = ["0", "0.0", "false", "no"], ["1", "1.0", "true", "yes"]


class Attributes(NamedTuple):
    """Item `items[i]` has the attribute `values[i]`, such as "genre=jazz"."""

    items: pa.Array
    values: pa.Array


def read_attributes(
    data: Any, *, item: Choice = None, header: bool | None = None, delimiter: str | None = None
) -> Attributes:
    """A table with a column for each attribute, one of item, attribute and value, or a mapping by item.

    `item` is the log's name for the item column.
    """
    if isinstance(data, Attributes):
        return data
    if isinstance(data, Mapping) and not any(plain(str(name)) in ITEM.names or name == item for name in data):
        pairs = [(key, value) for key, values in data.items() for value in _listed(values, "")]
        whole = all(isinstance(key, int) for key, _ in pairs)
        items = pa.array([key if whole else str(key) for key, _ in pairs])
        values = pa.array([value for _, value in pairs], pa.string())
    else:
        table, item_at = read_catalogue(data, item, NAME, VALUE, header=header, delimiter=delimiter)
        keys, (rows,) = table.keys(item_at)
        parts = list(_columns(table))
        items = keys.values.take(rows[np.concatenate([np.zeros(0, np.int64), *(places for places, _ in parts)])])
        values = pa.chunked_array([texts for _, texts in parts], pa.string()).combine_chunks()
    if not len(values):
        raise InputError("the attributes hold no value that two items could share, such as a genre or a brand")
    return Attributes(items, values)


def _listed(values: Any, prefix: str) -> Iterator[str]:
    if isinstance(values, Mapping):
        for name, value in values.items():
            yield from _listed(value, f"{name}=")
    elif isinstance(values, Iterable) and not isinstance(values, str):
        for value in sorted(values, key=str) if isinstance(values, set | frozenset) else values:
            yield from _listed(value, prefix)
    elif values is not None and values == values and values != "":
        yield f"{prefix}{values}"


def _columns(table: Table) -> Iterator[tuple[np.ndarray, pa.Array]]:
    """For each column that describes items: rows of the table, and an attribute for each."""
    free = table.unused
    names = {at: table.names[at].lower() if table.names else "" for at in free}
    spelled = [plain(name) for name in names.values()]
    if len(free) == 2 and spelled[0] in NAME.names and spelled[1] in VALUE.names:
        rows, values = _cells(table, free[1], "")
        yield rows, pc.binary_join_element_wise(table.text(free[0]).combine_chunks().take(rows), values, "=")
        return
    for at, name in names.items():
        rows, values = _cells(table, at, name)
        if len(free) > 1 and is_label(values):
            continue
        lower = pc.utf8_lower(values)
        if len(free) > 1 and pc.all(pc.is_in(lower, pa.array(NO + YES))).as_py():  # lacking a trait likens nothing
            rows = rows[np.asarray(pc.is_in(lower, pa.array(YES)))]
            values = pa.repeat("yes", len(rows))
        name = name or f"column{at + 1}"
        bare = len(free) == 1 and (not table.names or plain(name) in ("attribute", "value"))
        yield rows, values if bare else pc.binary_join_element_wise(name, values, "=")


def _cells(table: Table, at: int, name: str) -> tuple[np.ndarray, pa.Array]:
    """Every value in a column, with its row."""
    lists = table.columns[at].combine_chunks()
    if not hasattr(lists, "flatten") or pa.types.is_struct(lists.type):
        lists = _split(table.text(at).combine_chunks(), name)
    values = filled(pc.utf8_trim_whitespace(lists.flatten().cast(pa.string())))
    return pc.list_parent_indices(lists).filter(values.is_valid()).to_numpy(), values.drop_null()


def _split(cells: pa.Array, name: str) -> pa.Array:
    """Bars always part values. Commas and semicolons do under a plural name, or where the parts recur."""
    if pc.all(pc.match_substring_regex(cells, r"^(\[.*\])?$")).as_py():  # lists, as a data frame saves them
        return pc.split_pattern_regex(pc.utf8_trim(cells, "[]'\""), r"""['"]?, *['"]?""")
    parts = pc.split_pattern_regex(cells, r"\s*[|;,]\s*")
    recur = pc.count_distinct(parts.flatten()).as_py() <= pc.count_distinct(cells).as_py()
    has_bars = pc.any(pc.match_substring(cells, "|")).as_py()
    return parts if not has_bars and (recur or name.endswith("s")) else pc.split_pattern(cells, "|")
