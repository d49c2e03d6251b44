"""Reading each listing's region, attributes and coordinates."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.readers.log_columns import ITEM, filled, is_label, read_catalogue
from graphembed.tables.columns import Choice, Role, plain
from graphembed.tables.table import Table
from walks.support.buffers import as_indices
from walks.support.errors import InputError
from walks.support.keys import Keys

REGION = Role("region", "region market city destination town area location neighbourhood neighborhood district group")
LATITUDE = Role("latitude", "latitude lat")
LONGITUDE = Role("longitude", "longitude lon lng long")
ATTRIBUTE = "attribute:"
CURRENCY = r"^\p{Sc}\s*|\s*\p{Sc}$"


@dataclass(frozen=True, eq=False)
class ListingTable:
    """One row for each listing. Columns are text or float64, with nulls.

    They are "region", maybe "latitude" and "longitude", and others whose names begin with "attribute:".
    """

    keys: Keys
    columns: dict[str, pa.Array]
    layout: str = ""

    @property
    def regions(self) -> pa.Array:
        return self.columns["region"]

    def regions_of(self, keys: Keys) -> pa.Array:
        """The region of each of these keys, or null."""
        rows = self.keys.find_text(keys)
        return self.regions.take(pa.array(rows, mask=rows < 0))

    def summary(self) -> str:
        return f"{len(self.keys):,} listings in {pc.count_distinct(self.regions).as_py():,} regions ({self.layout})"


def read_listings(
    data: Any, *, item: Choice = None, region: Choice = None, header: bool | None = None, delimiter: str | None = None
) -> ListingTable:
    """A table with a row for each listing, or a mapping from listing to region. `item` is the log's name for them."""
    if isinstance(data, ListingTable):
        return data
    if isinstance(data, Mapping) and not any(np.ndim(value) for value in data.values()):
        data = {ITEM.name: list(data), REGION.name: list(data.values())}
    role = REGION.chosen(region)
    table, item_at = read_catalogue(data, item, role, LATITUDE, LONGITUDE, header=header, delimiter=delimiter)
    region_at, columns = table.find(role), _coordinates(table)
    if region_at is None and not columns:
        if table.names and len(table.unused) > 1:
            raise InputError(f"{table.name} has no region column; name it with region=; {table.listing()}")
        region_at = table.take(role, table.unused[0])

    keys, (rows,) = table.keys(item_at)
    first = np.unique(rows, return_index=True)[1]
    regions = pa.nulls(len(keys), pa.string()) if region_at is None else _regions(table, region_at, rows, len(keys))
    for at in table.unused:
        if not pa.types.is_nested(table.columns[at].type) and (values := _attribute(table, at)) is not None:
            name = table.names[at].casefold() if table.names else at + 1
            columns[f"{ATTRIBUTE}{name}"] = values
            table.roles[at] = "category" if values.type == pa.string() else "amount"
    columns = {name: values.take(first) for name, values in columns.items()}
    return ListingTable(keys, {"region": regions, **columns}, table.summary())


def _regions(table: Table, at: int, rows: np.ndarray, count: int) -> pa.Array:
    column = table.text(at).combine_chunks()
    encoded = pc.if_else(pc.equal(column, "NA"), column, filled(column)).dictionary_encode()  # NA is North America
    codes = as_indices(encoded.indices)
    given = np.flatnonzero(codes >= 0)[::-1]
    chosen = np.full(count, -1)
    chosen[rows[given]] = codes[given]
    if len(clashes := given[chosen[rows[given]] != codes[given]]):
        row = int(clashes[-1])
        earlier = encoded.dictionary[chosen[rows[row]]].as_py()
        raise table.bad_cell(row, at, f"is this listing's second, after {earlier!r}; keep one row for each listing")
    return encoded.dictionary.take(pa.array(chosen, mask=chosen < 0))


def _coordinates(table: Table) -> dict[str, pa.Array]:
    north, east = table.find(LATITUDE), table.find(LONGITUDE)
    if north is None or east is None:
        return {}
    columns = {}
    for at, most in ((north, 90), (east, 360)):
        degrees = _numbers(table, at, filled(table.text(at).combine_chunks()))
        if (beyond := np.abs(degrees) > most).any():
            raise table.bad_cell(int(beyond.argmax()), at, f"is not between -{most} and {most} degrees")
        columns[table.roles[at]] = pa.array(degrees, from_pandas=True)
    return columns


def _attribute(table: Table, at: int) -> pa.Array | None:
    """Amounts such as prices, or categories. Codes are categories, since near ones are not alike."""
    name = table.names[at] if table.names else "cell"
    text = filled(table.text(at).combine_chunks())
    is_code = name.endswith(("_id", " id", "Id", "ID")) or plain(name).endswith(("code", "zip"))
    priced = pc.any(pc.match_substring_regex(text[:1000], CURRENCY)).as_py()
    if priced or (table.is_numeric(at) and not is_code):
        with contextlib.suppress(InputError):  # a column of numbers and words is a category, as the summary says
            return pa.array(_numbers(table, at, pc.replace_substring_regex(text, CURRENCY, "")), from_pandas=True)
    return None if is_label(text.drop_null()) or text.null_count == len(text) else text


def _numbers(table: Table, at: int, text: pa.Array) -> np.ndarray:
    """The table's reading of numbers, for a column's cleaned text."""
    columns = [*table.columns[:at], pa.chunked_array([text]), *table.columns[at + 1 :]]
    return replace(table, columns=columns).numbers(at, missing=np.nan)
