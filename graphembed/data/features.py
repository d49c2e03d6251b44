"""What is known about keys: a sparse table of keys by features for training, and the columns as they were written."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from graphembed.data.column_types import CATEGORIES, DATES, NUMBERS, YEAR_SECONDS, YES_OR_NO
from graphembed.data.growth import with_rows
from graphembed.data.written import WrittenColumn, iso_dates, written_from_arrays, written_to_arrays
from walks.support.buffers import as_arrow, as_indices, as_numpy, codes_of, text_array
from walks.support.errors import InputError
from walks.support.keys import Keys

# The types of feature. A category ("genre=jazz") or a word has a count, and a key without an entry lacks it.
# A number ("year") or a coordinate of a ready-made vector has a value, 0 included, and is missing without an entry.
CATEGORY, WORD, NUMBER, COORDINATE = range(4)
NAMELESS = "attribute"  # the column of features such as "jazz", which came without a column's name
DATE_ROUNDING = 3600  # seconds: float32 holds a number of years no better
SUMMARISED = 12  # columns


class Entries(NamedTuple):
    """Row `rows[i]` has the feature `names[codes[i]]`, with `values[i]`. No pair comes twice."""

    rows: np.ndarray
    codes: np.ndarray
    values: np.ndarray
    names: pa.Array
    feature_type: int  # the type of these features


@dataclass(frozen=True, eq=False)
class Features:
    keys: Keys
    values: sp.csr_array  # float32, keys by features
    names: pa.Array  # of each feature
    feature_types: np.ndarray  # int8
    column_types: dict[str, str] = field(default_factory=dict)  # so that later files read alike
    source: str = "the features"
    holder: str = ""  # the name of the column of keys, which may be a kind's
    numbered: bool = False  # the keys are only the numbers of a matrix's rows
    written: dict[str, WrittenColumn] = field(default_factory=dict)  # by the column's name in lower case

    @classmethod
    def of(
        cls, keys: Keys, parts: Sequence[Entries], column_types: dict[str, str], source: str, holder: str = ""
    ) -> "Features":
        """The parts side by side, with a row for each key."""
        blocks = [_as_block(part, len(keys)) for part in parts]
        values = sp.hstack(blocks, "csr") if blocks else sp.csr_array((len(keys), 0), dtype=np.float32)
        names = pa.chunked_array([part.names.cast(pa.large_string()) for part in parts], pa.large_string())
        feature_types = np.array([part.feature_type for part in parts], np.int8).repeat(
            [len(part.names) for part in parts]
        )
        return cls(keys, values, names.combine_chunks(), feature_types, column_types, source, holder)

    @classmethod
    def from_arrays(cls, keys: Keys, arrays: Mapping[str, Any]) -> "Features":
        """The features that `to_arrays` took apart, for keys that begin with theirs."""
        values = with_rows(arrays["values"], len(keys))
        column_types = json.loads(arrays["ways"][0].as_py())
        return cls(keys, values, arrays["names"], arrays["forms"], column_types, written=written_from_arrays(arrays))

    def to_arrays(self) -> dict[str, Any]:
        """All that a model file keeps of these features, as NumPy, flat Arrow and CSR arrays."""
        used = self._without_unused_names()
        column_types = text_array([json.dumps(self.column_types)])
        encoding = {"values": used.values, "names": used.names, "forms": used.feature_types, "ways": column_types}
        return encoding | written_to_arrays(self.written)

    @property
    def described(self) -> np.ndarray:
        """Whether each key has a feature that training can use."""
        return np.diff(self.values.indptr) > 0

    def take(self, rows: np.ndarray) -> "Features":
        """The features of these rows. Stored, they hold no value of any other row."""
        written = {name: column.take(rows, len(self.keys)).compacted() for name, column in self.written.items()}
        return replace(self, keys=self.keys.take(rows), values=self.values[rows], written=written)

    def compacted(self) -> "Features":
        """The same features without the names and written values that no key has."""
        written = {name: column.compacted() for name, column in self.written.items()}
        return replace(self._without_unused_names(), written=written)

    def padded(self, keys: Keys) -> "Features":
        """The same features for keys that begin with these."""
        return replace(self, keys=keys, values=with_rows(self.values, len(keys)))

    def rows_in(self, keys: Keys, kind: str | None = None, *, must_match: bool = True) -> np.ndarray:
        """The row of each described key among these, or -1."""
        rows = self.joined(keys, kind)[1]
        matched = (rows >= 0) & (rows < len(keys))
        if must_match and not matched.any():
            other = keys.name(int(keys.is_kind(kind).argmax()))
            raise InputError(
                f"no key of {self.source}, such as {self.keys[0]!r}, is in the data, which has {other!r}; "
                f"{self._key_advice(keys, kind)}"
            )
        if must_match and self.numbered and matched.sum() < keys.is_kind(kind or self._kind_in(keys)).sum():
            raise InputError(
                f"a matrix of features needs a row for each key, counted from 0, but its {len(rows):,} rows match only "
                f"{matched.sum():,}; for other keys, give a mapping or a data frame"
            )
        return np.where(matched, rows, -1)

    def joined(self, keys: Keys, kind: str | None = None) -> tuple[Keys, np.ndarray]:
        """These keys followed by the new ones, and the row there of each described key."""
        return keys.union(self._with_kinds(keys, kind))

    def placed(self, keys: Keys, rows: np.ndarray) -> "Features":
        """The same features with a row for each of `keys`. Row i moves to `rows[i]`, or is dropped for -1."""
        empty_row = len(self.keys)
        sources = np.full(len(keys) + 1, empty_row)  # the last place takes the dropped rows
        sources[rows] = np.arange(len(rows))
        sources = sources[:-1]
        values = with_rows(self.values, empty_row + 1)[sources]
        written = {name: column.take(sources, empty_row + 1) for name, column in self.written.items()}
        return replace(self, keys=keys, values=values, written=written)

    def overlaid(self, newer: "Features") -> "Features":
        """Features of the same rows and maybe more. What `newer` says of a key in a column replaces the old."""
        _check_width(self, newer)
        written = {name: _overlaid_column(self, newer, name) for name in self.written | newer.written}
        fresh = ~as_numpy(pc.is_in(newer.names, self.names))
        names = pa.concat_arrays([self.names, newer.names.filter(as_arrow(fresh))])
        feature_types = np.concatenate([self.feature_types, newer.feature_types[fresh]])
        old = self.values.tocoo()
        new = newer.values.tocoo()
        new_features = as_indices(pc.index_in(newer.names, names))[new.col]

        # A cell is a key in a column. "No" fills a cell too, though training has no entry for it.
        column_names = pc.if_else(
            pc.is_in(names, text_array(list(written))), names, _column_names(names, feature_types)
        )
        columns = codes_of(pa.concat_arrays([column_names, text_array(list(newer.written))]))
        width = np.int64(len(columns))
        filled = [new.row * width + columns[new_features]]
        for column, code in zip(newer.written.values(), columns[len(names) :], strict=True):
            filled.append(column.rows * width + code)
        kept = ~np.isin(old.row * width + columns[old.col], np.concatenate(filled))

        data = np.concatenate([old.data[kept], new.data])
        rows = np.concatenate([old.row[kept], new.row])
        features = np.concatenate([old.col[kept], new_features])
        values = sp.csr_array((data, (rows, features)), (len(newer.keys), len(names)))
        return replace(
            newer,
            values=values,
            names=names,
            feature_types=feature_types,
            column_types=self.column_types | newer.column_types,
            written=written,
        )

    def summary(self) -> str:
        """How each column was taken: `'genres' as lists with bars, 'year' as numbers`."""
        parts = [f"{name!r} as {taken}" if name else f"as {taken}" for name, taken in self.column_types.items()]
        if len(parts) > SUMMARISED:
            parts[SUMMARISED:] = ["..."]
        return ", ".join(parts)

    @cached_property
    def column_names(self) -> list[str]:
        """The columns that `column` gives."""
        encoded = self._columns.filter(as_arrow(self.feature_types != COORDINATE)).unique().to_pylist()
        flags = [name for name, column_type in self.column_types.items() if name and column_type == YES_OR_NO]
        return list(dict.fromkeys([*self.written, *encoded, *flags]))

    def column(self, name: str) -> WrittenColumn | None:
        """A column as it was written, or else as far as its encoding tells.

        Only the encoding is kept of matrices and nameless categories, and by models of formats 1 and 2.
        """
        if name in self.written:
            return self.written[name]
        if name not in self.column_names:
            return None
        features = np.flatnonzero(as_numpy(pc.is_in(self._columns, text_array([name]))))
        entries = self.values[:, features].tocoo()
        column_type = self.column_types.get(name, CATEGORIES)
        if column_type == YES_OR_NO:
            return self._decoded_flags(entries.row)
        if self.feature_types[features[0]] == NUMBER:
            return _decoded_numbers(entries.row, entries.data, column_type)
        texts = pc.replace_substring_regex(self.names.take(as_arrow(features)), r"^[^=]*=", "", max_replacements=1)
        return WrittenColumn.of(entries.row, texts.take(as_arrow(entries.col)), column_type)

    @cached_property
    def _columns(self) -> pa.Array:
        return _column_names(self.names, self.feature_types)

    def _decoded_flags(self, yes_rows: np.ndarray) -> WrittenColumn:
        """The encoding has only the yeses, so every other key of a described kind has a no."""
        rows = np.arange(len(self.keys))
        if self.keys.kinds is not None:
            rows = rows[np.isin(self.keys.kinds, self.keys.kinds[self.described])]
        codes = np.isin(rows, yes_rows).astype(np.int32)
        return WrittenColumn(rows.astype(np.int32), codes, text_array(["no", "yes"]), YES_OR_NO)

    def _without_unused_names(self) -> "Features":
        used = np.bincount(self.values.indices, minlength=len(self.names)) > 0
        used |= self.feature_types == COORDINATE  # these say how wide the vectors are
        if used.all():
            return self
        names = self.names.filter(as_arrow(used))
        return replace(self, values=self.values[:, used], names=names, feature_types=self.feature_types[used])

    def _key_advice(self, keys: Keys, kind: str | None) -> str:
        """The way out where no key matches: the column that does hold the data's keys, if there is one."""
        texts = keys.take(keys.is_kind(kind)).to_arrow()
        found = {name: as_numpy(pc.is_in(column.texts, texts)).sum() for name, column in self.written.items()}
        best = max(found, key=found.__getitem__, default=None)
        if best is None or 2 * found[best] < min(len(texts), len(self.keys)):
            return f"put the data's {kind or 'key'}s in its first column"
        return f"its column {best!r} has {found[best]:,} of them, so pass key={best!r}"

    def _kind_in(self, keys: Keys) -> str | None:
        return next((name for name in keys.kind_names if name.casefold() == self.holder), None)

    def _with_kinds(self, keys: Keys, kind: str | None) -> Keys:
        """The described keys with their kinds: the one given, their column's name, or a prefix as in "paper:7"."""
        if keys.kinds is None or self.keys.kinds is not None:
            return self.keys
        kind = kind or self._kind_in(keys)
        if kind:
            return Keys.of_kinds({kind: self.keys})
        parts = pc.extract_regex(self.keys.to_arrow(), r"(?s)^(?P<kind>[^:]*):(?P<key>.*)")
        kinds = as_indices(pc.index_in(pc.struct_field(parts, "kind"), text_array(keys.kind_names)))
        if kinds.min() < 0:
            raise InputError(
                f"{self.source} does not say which kind of key it describes: name its column of keys after one "
                f"({', '.join(keys.kind_names)}), or write keys as {keys.kind_names[0]}:{self.keys[0]}"
            )
        return Keys(pc.struct_field(parts, "key"), kinds.astype(keys.kinds.dtype), keys.kind_names)


def column_codes(names: pa.Array, feature_types: np.ndarray) -> np.ndarray:
    """A number for each feature that it shares with the others of its column: "genre=jazz" with "genre=soul"."""
    return codes_of(_column_names(names, feature_types))


def _as_block(part: Entries, height: int) -> sp.csr_array:
    places = (part.rows.astype(np.int32), part.codes.astype(np.int32))
    return sp.csr_array((part.values.astype(np.float32), places), (height, len(part.names)))


def _column_names(names: pa.Array, feature_types: np.ndarray) -> pa.Array:
    """The column of each feature, in lower case: "genre" for "genre=jazz", and "year" for the number "year"."""
    prefixes = pc.replace_substring_regex(names, r"(?s)=.*", "")
    prefixes = pc.if_else(pc.match_substring(names, "="), prefixes, text_array([NAMELESS])[0])
    return pc.utf8_lower(pc.if_else(as_arrow(feature_types == NUMBER), names, prefixes))


def _decoded_numbers(rows: np.ndarray, numbers: np.ndarray, column_type: str) -> WrittenColumn:
    """A column from its float32 encoding. Dates that all lie about midnight were days, so they come out exact."""
    if column_type != DATES:
        return WrittenColumn.of(rows, as_arrow(numbers), NUMBERS, rounded=True)
    seconds = (numbers.astype(float) - 1970) * YEAR_SECONDS
    midnights = np.round(seconds / 86_400) * 86_400
    if (np.abs(seconds - midnights) < DATE_ROUNDING).all():
        return WrittenColumn.of(rows, iso_dates(midnights), DATES)
    return WrittenColumn.of(rows, iso_dates(seconds.round()), DATES, rounded=True)


def _overlaid_column(older: Features, newer: Features, name: str) -> WrittenColumn:
    old = older.column(name)
    new = newer.column(name)
    if old is None:
        return newer.written[name]
    return old if new is None else old.overlaid(new)


def _check_width(old: Features, new: Features) -> None:
    """Later vectors must be as wide as the first, unless they are sparse and name only some coordinates."""
    old_columns = old._columns.filter(as_arrow(old.feature_types == COORDINATE)).to_pylist()
    new_columns = new._columns.filter(as_arrow(new.feature_types == COORDINATE)).to_pylist()
    if not new_columns or np.diff(new.values.indptr).max() < len(new_columns):
        return
    before = old_columns.count(new_columns[-1])
    now = new_columns.count(new_columns[-1])
    if before and before != now:
        raise InputError(f"the vectors of {new.source} have {now} numbers, but the model's features have {before}")
