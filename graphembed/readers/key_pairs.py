"""A table of pairs of keys, such as users and the items that they have been shown."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphembed.tables.columns import Role, plain
from graphembed.tables.streams import is_path
from graphembed.tables.table import Table, read_table
from graphembed.tables.vocabulary import ITEM, SESSION, SOURCE, TARGET, USER
from walks.support.errors import InputError
from walks.support.keys import Keys

USUAL_ROLES = {"user": [USER], "item": [ITEM], "session": [SESSION, USER], "node": [SOURCE], "other": [TARGET]}


def is_table(given: Any) -> bool:
    """A path or a data frame, unlike a list of keys."""
    return is_path(given) or hasattr(given, "columns") or hasattr(given, "column_names")


def is_pair(entry: Any, keys: Keys) -> bool:
    """A tuple may also be one of a model's keys."""
    return isinstance(entry, list) or (isinstance(entry, tuple) and entry not in keys)


def read_key_table(
    data: Any, header: tuple[str, str], first_reading: Mapping[str, Any], encoding: str | None
) -> tuple[Table, list[int | None]]:
    """The table, and the column for each name in `header`: by that name, a usual one, or the first table's."""
    roles = []
    for name in header:
        as_before = [first_reading.get(role.name) for role in USUAL_ROLES[name]]
        names = [name, *(plain(str(each)) for each in as_before if isinstance(each, str))]
        roles.append(Role(name, " ".join([*names, *(usual for role in USUAL_ROLES[name] for usual in role.names)])))
    table = read_table(data, roles=roles, encoding=encoding)
    headings = [plain(name) for name in table.names or ()]
    return table, [next((headings.index(name) for name in role.names if name in headings), None) for role in roles]


def read_pairs(
    data: Any, header: tuple[str, str], first_reading: Mapping[str, Any], encoding: str | None
) -> tuple[Keys, np.ndarray, list[Any]]:
    """The distinct first keys; then each pair's number among those, and its second key.

    Without a header, the pairs are the first two columns. What `recommend -o` writes is such a table.
    """
    table, (first, second) = read_key_table(data, header, first_reading, encoding)
    if len(table.columns) < 2:
        raise InputError(f"{table.name} needs two columns, {' and '.join(header)}; deny= takes a list for everyone")
    if first is None or second is None or first == second:
        if table.names is not None and len(table.columns) > 2:
            raise InputError(f"{table.name} needs columns headed {' and '.join(header)}; {table.listing()}")
        first, second = (1, 0) if first == 1 or second == 0 else (0, 1)
    askers, (numbers,) = table.keys(first)
    results, (rows,) = table.keys(second)
    return askers, numbers, list(results.take(rows))
