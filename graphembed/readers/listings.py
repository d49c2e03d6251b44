"""Reading each listing's region, and its other attributes as features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.data.column_types import NO, NUMBERS, YES
from graphembed.data.features import Features
from graphembed.options.reading import Values
from graphembed.readers.features.keyed import KeyChoice
from graphembed.readers.features.reader import features_of, numbers_with_gaps
from graphembed.tables.columns import Choice, Role
from graphembed.tables.layout import BLANKS
from graphembed.tables.table import Table
from graphembed.tables.vocabulary import ITEM
from walks.support.buffers import as_indices
from walks.support.errors import InputError
from walks.support.keys import Keys

REGION = Role("region", "region market city destination town area location neighbourhood neighborhood district group")
LATITUDE = Role("latitude", "latitude lat")
LONGITUDE = Role("longitude", "longitude lon lng long")


@dataclass(frozen=True, eq=False)
class ListingTable:
    features: Features
    regions: pa.Array  # text or null for each listing

    @property
    def keys(self) -> Keys:
        return self.features.keys

    def regions_of(self, keys: Keys) -> pa.Array:
        """The region of each of these keys, or null."""
        rows = self.keys.find(keys)
        return self.regions.take(pa.array(rows, mask=rows < 0))

    def summary(self) -> str:
        attributes = f" [{self.features.summary()}]" if self.features.column_types else ""
        return f"{len(self.keys):,} listings in {pc.count_distinct(self.regions).as_py():,} regions{attributes}"


def read_listings(
    data: Any,
    *,
    item: Choice = None,
    key_column: Values = None,
    region: Choice = None,
    column_types: Mapping[str, str] | None = None,
    **layout: Any,
) -> ListingTable:
    """A table with a row for each listing, or a mapping from listing to region.

    `item` is the log's name for them. The other options are those of `read_features`.
    """
    if isinstance(data, ListingTable):
        return data
    if isinstance(data, Mapping) and not any(np.ndim(value) for value in data.values()):
        data = _as_rows(data)
    known_types = dict(column_types or {})
    choice = KeyChoice.of(ITEM.name, item, key_column, known_types)
    role = REGION.chosen(region)
    table, item_at = choice.read(data, role, LATITUDE, LONGITUDE, **layout)
    region_at = table.find(role)
    coordinates = _coordinates(table)
    if region_at is None and not coordinates and not _has_only_attributes(table, known_types):
        if table.names and len(table.unused) > 1:
            raise InputError(f"{table.name} has no region column; name it with region=; {table.listing()}")
        region_at = table.take(role, table.unused[0])
    keys, (rows,) = table.keys(item_at)
    regions = pa.nulls(len(keys), pa.string()) if region_at is None else _regions(table, region_at, rows, len(keys))

    # Coordinates are numbers like any other, under the names by which they are later known for a place.
    names = table.names and [coordinates.get(at, name) for at, name in enumerate(table.names)]
    roles = {at: name for at, name in table.roles.items() if at not in coordinates}
    with_coordinates = dict.fromkeys(coordinates.values(), NUMBERS) | known_types
    features = features_of(replace(table, names=names, roles=roles), item_at, with_coordinates, choice)
    return ListingTable(features, regions)


def _as_rows(by_listing: Mapping[Any, Any]) -> list[dict[str, Any]]:
    """A mapping from each listing to its region, or to a mapping of its attributes."""
    return [
        {ITEM.name: listing, **(value if isinstance(value, Mapping) else {REGION.name: value})}
        for listing, value in by_listing.items()
    ]


def _has_only_attributes(table: Table, known_types: Mapping[str, str]) -> bool:
    """Whether a table without a region's usual name has a column that the model knows, or just one of yes and no."""
    if not table.names:
        return False
    if any(table.names[at].lower() in known_types for at in table.unused):
        return True
    cells = {cell.lower() for cell in table.sample(table.unused[0]) if cell}
    return len(table.unused) == 1 and cells <= {*YES, *NO}


def _regions(table: Table, at: int, rows: np.ndarray, count: int) -> pa.Array:
    """The region, or null, of each of `count` listings. Row i of the table describes listing `rows[i]`."""
    column = table.text(at).combine_chunks().cast(pa.string())
    blank = pc.is_in(column, pa.array([text for text in BLANKS if text != "NA"]))  # NA is North America
    encoded = pc.if_else(blank, None, column).dictionary_encode()
    codes = as_indices(encoded.indices)
    given = np.flatnonzero(codes >= 0)[::-1]  # backwards, so that a listing's first row is written last
    chosen = np.full(count, -1)
    chosen[rows[given]] = codes[given]
    clashes = given[chosen[rows[given]] != codes[given]]
    if len(clashes):
        row = int(clashes[-1])
        earlier = encoded.dictionary[chosen[rows[row]]].as_py()
        raise table.bad_cell(row, at, f"is this listing's second, after {earlier!r}; keep one row for each listing")
    return encoded.dictionary.take(pa.array(chosen, mask=chosen < 0))


def _coordinates(table: Table) -> dict[int, str]:
    """The columns that hold degrees, each with the name of its role."""
    found = {}
    for role, most in ((LATITUDE, 90), (LONGITUDE, 360)):
        at = table.find(role)
        if at is None:
            continue
        beyond = np.abs(numbers_with_gaps(table, at)) > most
        if beyond.any():
            raise table.bad_cell(int(beyond.argmax()), at, f"is not between -{most} and {most} degrees")
        found[at] = role.name
    return found
