"""Reading each listing's region, attributes and coordinates."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.io.columns import Choice, Role, plain
from graphembed.io.log_columns import ITEM, filled, is_label, read_catalogue
from graphembed.io.tables import Table
from walks.errors import InputError
from walks.keys import Keys

REGION = Role("region", "region market city destination town area location neighbourhood neighborhood district group")
LATITUDE = Role("latitude", "latitude lat")
LONGITUDE = Role("longitude", "longitude lon lng long")
CURRENCY = r"^\p{Sc}\s*|\s*\p{Sc}$"


@dataclass(frozen=True, eq=False)
class ListingTable:
    """One row for each listing. Missing text is null, and a missing number is NaN."""

    keys: Keys
    regions: pa.Array
    categories: dict[str, pa.Array]
    numbers: dict[str, np.ndarray]
    coordinates: np.ndarray | None  # latitude and longitude, in degrees
    layout: str = ""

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
    region_at, coordinates = table.find(role), _coordinates(table)
    if region_at is None and coordinates is None:
        if table.names and len(table.unused) > 1:
            raise InputError(f"{table.name} has no region column; name it with --region; {table.listing()}")
        region_at = table.take(role, table.unused[0])

    keys, (rows,) = table.keys(item_at)
    first = np.unique(rows, return_index=True)[1]
    regions = pa.nulls(len(keys), pa.string())
    if region_at is not None:
        regions = _regions(table, region_at, rows, len(keys))
    categories, numbers = {}, {}
    for at in table.unused:
        if pa.types.is_nested(table.columns[at].type):
            continue
        values = filled(table.text(at).combine_chunks()).take(first)
        if (measured := _measures(table, at)) is not None:
            numbers[table.label(at)] = measured[first]
        elif not is_label(values.drop_null()):
            categories[table.label(at)] = values
        else:
            continue
        table.roles[at] = "category" if measured is None else "number"
    places = None if coordinates is None else coordinates[first]
    return ListingTable(keys, regions, categories, numbers, places, table.summary())


def _regions(table: Table, at: int, rows: np.ndarray, count: int) -> pa.Array:
    column = table.text(at).combine_chunks()
    encoded = pc.if_else(pc.equal(column, "NA"), column, filled(column)).dictionary_encode()  # NA is North America
    codes = pc.fill_null(encoded.indices, -1).to_numpy()
    given = np.flatnonzero(codes >= 0)[::-1]
    chosen = np.full(count, -1)
    chosen[rows[given]] = codes[given]
    if len(clashes := given[chosen[rows[given]] != codes[given]]):
        row = int(clashes[-1])
        earlier = encoded.dictionary[chosen[rows[row]]].as_py()
        raise table.bad_cell(row, at, f"is this listing's second, after {earlier!r}; keep one row for each listing")
    return encoded.dictionary.take(pa.array(chosen, mask=chosen < 0))


def _coordinates(table: Table) -> np.ndarray | None:
    north, east = table.find(LATITUDE), table.find(LONGITUDE)
    if north is None or east is None:
        return None
    degrees = np.column_stack([table.numbers(at, missing=np.nan) for at in (north, east)])
    if (beyond := np.abs(degrees) > (90, 360)).any():
        row, axis = np.argwhere(beyond)[0]
        raise table.bad_cell(int(row), (north, east)[axis], "is not an angle in degrees on the globe")
    return degrees


def _measures(table: Table, at: int) -> np.ndarray | None:
    """A column of amounts, such as prices. Codes are numbers too, but near ones are not alike."""
    name = table.names[at] if table.names else ""
    if name.endswith(("_id", " id", "Id", "ID")) or plain(name).endswith(("code", "zip")):
        return None
    bare = filled(pc.replace_substring_regex(table.text(at).combine_chunks(), CURRENCY, ""))
    column = Table(table.name, [pa.chunked_array([bare])], [name], table.layout, table.lines, {0: name or "cell"})
    return column.numbers(0, missing=np.nan) if column.is_numeric(0) else None
