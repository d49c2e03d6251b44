"""The columns that logs and catalogues have in common."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.tables.columns import Choice, Role, plain
from graphembed.tables.layout import BLANKS, TELLING_ROWS
from graphembed.tables.table import Table, read_table
from graphembed.tables.times import UNITS, parse_times
from graphembed.tables.vocabulary import DAY, ITEM
from graphembed.tables.vocabulary import TIME as TIME
from graphembed.tables.vocabulary import USER as USER
from walks.support.errors import InputError
from walks.support.keys import Keys

UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds", "days": "days"}


def read_times(table: Table, at: int, time_format: str | None) -> np.ndarray:
    """A column as seconds. A column of clock times is joined to the column of dates beside it."""
    column = table.columns[at]
    if (
        pa.types.is_time(column.type)
        or pc.match_substring_regex(column[:1].cast(pa.string()), r"^\d\d?:\d\d")[0].as_py()
    ):
        day_at = table.find(DAY)
        if day_at is not None:
            column = pc.binary_join_element_wise(table.text(day_at), table.text(at), " ")
    times = parse_times(column.combine_chunks(), table.error, time_format)
    latest = int(np.abs(times).argmax())
    if re.fullmatch(r"-?\d+([.,]\d+)?", number := str(column[latest])):
        units = (
            name
            for unit, name in UNIT_NAMES.items()
            if np.isclose(float(number.replace(",", ".")) * UNITS[unit], times[latest])
        )
        table.notes += [f"times in {name}" for name in units][:1]
    return times


def check_named(table: Table, at: int, keys: Keys, rows: np.ndarray) -> None:
    """`NA` may be someone's name, but where it is the busiest of all it stands for everyone unknown."""
    counts = np.bincount(rows)
    busiest = int(counts.argmax())
    if counts[busiest] >= TELLING_ROWS and keys[busiest] in BLANKS:
        complaint = f"would join strangers in {counts[busiest]:,} rows; fill it in or remove those rows"
        raise table.bad_cell(int(np.argmax(rows == busiest)), at, complaint)


def read_catalogue(data: object, item: Choice, *roles: Role, **layout: bool | str | None) -> tuple[Table, int]:
    """A table about items, and its item column: the one named as in the log, a usual one, or the first."""
    role = Role("item", f"{plain(item) if isinstance(item, str) else ''} {ITEM.usual} id key")
    table = read_table(data, roles=[role, *roles], **layout)  # type: ignore[arg-type]
    # In `id, name, artist` the first column is the item, though `artist` is one in a log.
    first = table.unused[0]
    leads = table.names is not None and item not in table.names and plain(table.names[first]) in role.names
    at = table.take(role, first) if leads else table.require(role, spare=len(table.columns))[0]
    if not table.unused:
        raise InputError(f"{table.name} needs a column of items and at least one more; {table.listing()}")
    return table, at


def filled(values: pa.Array) -> pa.Array:
    """Text with null for every spelling of a missing value."""
    return pc.if_else(pc.is_in(values, pa.array(BLANKS)), None, values)


def is_label(values: pa.Array) -> bool:
    """Whether a column names or describes each item by itself, as titles and links do, and so likens no two."""
    return len(values) >= TELLING_ROWS and pc.count_distinct(values).as_py() > 0.9 * len(values)
