"""Titles to show beside keys."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.tables.columns import Role, plain
from graphembed.tables.streams import is_path
from graphembed.tables.table import read_table
from walks.support.buffers import as_arrow, as_numpy
from walks.support.errors import InputError
from walks.support.key_values import TEXT, positions
from walks.support.keys import Keys

KEY = Role("key", "key id item node vertex movie product listing user")
TITLE = Role("title", "title name display_name full_name label caption description")


class Names(NamedTuple):
    source: str
    heading: str  # of the keys' column, which may name their kind
    keys: pa.Array
    titles: pa.Array

    def of(self, keys: Keys) -> pa.Array:
        """The title of each key, whatever its kind, or null."""
        return self._at(positions(keys.to_arrow(), self.keys))

    def of_model(self, keys: Keys, usual_kind: str | None) -> pa.Array:
        """The title of each row, or null. Keys without a prefix are of the kind that heads them, or else are items."""
        kinds = {plain(kind): kind for kind in keys.kind_names}
        kind = kinds.get(plain(self.heading)) or kinds.get("item") or usual_kind
        places = positions(keys.names(), self.keys)
        if keys.kinds is not None:
            bare = np.where(keys.is_kind(kind), positions(keys.to_arrow(), self.keys), -1)
            if len(bare[bare >= 0]) > len(np.unique(bare[bare >= 0])):
                raise InputError(
                    f"the keys in {self.source} could be of several kinds; "
                    f"head their column with one of {', '.join(keys.kind_names)}"
                )
            places = np.where(places < 0, bare, places)
        if places.max() < 0:
            raise InputError(
                f"the model has none of the keys in {self.source}, such as {self.keys[0].as_py()!r}; "
                f"it has {keys.name(int(keys.is_kind(kind).argmax()))!r}"
            )
        return self._at(places)

    def _at(self, places: np.ndarray) -> pa.Array:
        with_null = pa.concat_arrays([self.titles, pa.nulls(1, TEXT)])
        return with_null.take(as_arrow(np.where(places < 0, len(self.titles), places)))


def read_names(data: Any, encoding: str | None = None) -> Names:
    """A table or a mapping of keys and titles. Columns without a usual name are taken in that order."""
    if hasattr(data, "items") and not hasattr(data, "columns"):
        data = [(str(key), title) for key, title in data.items()]
    table = read_table(data, roles=(KEY, TITLE), encoding=encoding, skip_incomplete=True)
    found = [table.find(TITLE), table.find(KEY)]
    if len(table.unused) < found.count(None):
        raise InputError(f"{table.name} needs a column of keys and a column of titles; {table.listing()}")
    free = iter(table.unused)
    key_at, title_at = (next(free) if at is None else at for at in found[::-1])
    table.drop_incomplete(key_at)
    keys, titles = (each.cast(TEXT).combine_chunks() for each in (table.key_column(key_at), table.text(title_at)))
    filled = pc.binary_length(titles).cast(pa.bool_())
    if not as_numpy(filled).any():
        raise InputError(f"{table.name}: {table.label(title_at)} holds no titles")
    return Names(table.name, table.names[key_at] if table.names else "", keys.filter(filled), titles.filter(filled))


def titles_of(keys: Keys, names: Any, usual_kind: str | None, encoding: str | None) -> pa.Array | None:
    """The title of each row, or null. None if no names are given."""
    found = [read_names(table, encoding).of_model(keys, usual_kind) for table in name_tables(names)]
    return pc.coalesce(*found) if found else None


def name_tables(names: Any) -> list[Any]:
    """`names` is None, one table, or a list of files, such as one for each kind."""
    several = isinstance(names, list | tuple) and all(map(is_path, names))
    return list(names) if several else [] if names is None else [names]
