"""The columns that logs and catalogues have in common."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.tables.columns import Choice, Role, plain
from graphembed.tables.layout import MISSING
from graphembed.tables.table import Table, read_table
from graphembed.tables.times import parse_times
from walks.support.errors import InputError
from walks.support.keys import Keys

USER = Role("user", "user uid customer visitor guest member client account shopper buyer reviewer person username")
ITEM = Role(
    "item",
    "item iid listing product sku asin stockcode isbn movie film track song artist article video hotel property "
    "venue business game reference productname itemname",
)
TIME = Role(
    "time",
    "timestamp time datetime ts eventtime eventtimestamp createdat unixtime epoch timeframe "
    "date eventdate orderdate invoicedate purchasedate",
)
BLANKS = [*MISSING, "nan", "NaN"]
TELLING_ROWS = 20


def read_times(table: Table, at: int, time_format: str | None) -> np.ndarray:
    """A column as seconds. A column of clock times is joined to the column of dates beside it."""
    column = table.columns[at]
    if (
        pa.types.is_time(column.type)
        or pc.match_substring_regex(column[:1].cast(pa.string()), r"^\d\d?:\d\d")[0].as_py()
    ):
        day_at = table.find(Role("date", "date day eventdate"))
        if day_at is not None:
            column = pc.binary_join_element_wise(table.text(day_at), table.text(at), " ")
    return parse_times(column.combine_chunks(), table.error, time_format)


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
