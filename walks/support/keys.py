"""The names of rows."""

import contextlib
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walks.support.buffers import as_arrow, text_array
from walks.support.errors import InputError, UnknownKeyError
from walks.support.key_values import (
    INTEGER,
    TEXT,
    HashIndex,
    as_values,
    each,
    joined,
    near_rows,
    positions,
    same_type,
    taken,
    where,
)

SCANS_BEFORE_INDEX = 32  # building the index costs about as much as this many scans
MOST_IN_DICT = 1_000_000  # a dict is ten times as quick as the index, and takes ten times the memory
FEW = 256  # up to this many keys are looked up one by one


class Keys:
    """One key for each row, and optionally a kind for each, so that user 1 and item 1 differ.

    `values` is an Arrow array of text or integers, or a list of any hashable objects.
    `kinds` holds an index into `kind_names` for each row. A key of one kind is named by `kind=` or as "item:1".
    """

    def __init__(
        self, values: pa.Array | Iterable[Hashable], kinds: np.ndarray | None = None, kind_names: Iterable[str] = ()
    ) -> None:
        self.values: Any = as_values(values)
        self.kinds = None if kinds is None else np.asarray(kinds)
        self.kind_names = tuple(kind_names)
        self._scans = 0
        self._objects = self.values if isinstance(self.values, list) else None  # Arrow's too, once they are in dicts
        self._row_of: dict[str | None, dict[Hashable, int]] = {}  # by kind, once the scans are used up

    @classmethod
    def of_kinds(cls, parts: dict[str, "Keys"]) -> "Keys":
        """The parts end to end, each as the kind that names it."""
        values: Any = []
        for part in parts.values():
            values = joined(values, part.values)
        codes = np.arange(len(parts), dtype=np.min_scalar_type(-len(parts)))
        return cls(values, np.repeat(codes, [len(part) for part in parts.values()]), parts)

    def __reduce__(self) -> tuple[Any, ...]:
        return Keys, (self.values, self.kinds, self.kind_names)  # the index holds this process's hashes

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        return each(self.values)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return list(each(self.values[row]))
        return self.values[row].as_py() if self._objects is None else self._objects[row]

    def __contains__(self, key: Hashable) -> bool:
        return key in self._row_of[None] if None in self._row_of else bool(self._matches(key, None))

    def __repr__(self) -> str:
        shown = [repr(self.name(row)) for row in range(min(len(self), 5))] + ["..."] * (len(self) > 5)
        return f"<{len(self):,} keys: {', '.join(shown)}>"

    @property
    def is_text(self) -> bool:
        return not isinstance(self.values, list) and self.values.type == TEXT

    def kind_of(self, row: int) -> str | None:
        return None if self.kinds is None else self.kind_names[self.kinds[row]]

    def is_kind(self, kind: str | None) -> np.ndarray:
        """Whether each row is of this kind. Every row is of kind None."""
        self._check_kind(kind)
        return np.ones(len(self), bool) if kind is None else np.asarray(self.kinds) == self.kind_names.index(kind)

    def name(self, row: int) -> Any:
        """What looks this row up without `kind=`: its key, or "item:1" where there are kinds."""
        return self[row] if self.kinds is None else f"{self.kind_of(row)}:{self[row]}"

    def row(self, key: Hashable, kind: str | None = None, *, prefer: str | None = None) -> int:
        """The key's row. `prefer` is the kind to take if several hold the key."""
        if (row_of := self._row_of.get(kind)) and key in row_of:
            return row_of[key]
        row = self._find_one(key, kind, prefer)
        if row < 0:
            raise self._unknown(key, kind)
        return row

    def row_of_text(self, text: str, kind: str | None = None, *, prefer: str | None = None) -> int:
        """As `row`, for a key that was typed or read: "2" finds the integer 2."""
        return self._as_text.row(text, kind, prefer=prefer)

    def rows(self, keys: pa.Array | Iterable[Hashable], kind: str | None = None) -> np.ndarray:
        """As `find`, but every key must be there."""
        wanted = as_values(keys)
        rows = self.find(wanted, kind)
        if (rows < 0).any():
            raise self._unknown(Keys(wanted)[int(rows.argmin())], kind)
        return rows

    def find(self, keys: pa.Array | Iterable[Hashable], kind: str | None = None) -> np.ndarray:
        """The int32 row of each key, or -1. Keys compare as in a dict: "2" is not 2."""
        few = isinstance(keys, list) and len(keys) <= FEW
        wanted: Any = keys if few else as_values(keys.values if isinstance(keys, Keys) else keys)
        row_of = self._row_of.get(kind, {})
        if len(wanted) <= max(FEW, len(row_of) / 20) or (self.kinds is not None and kind is None):
            found = [row_of[key] if key in row_of else self._find_one(key, kind) for key in each(wanted)]
            return np.array(found, np.int32)
        rows = self._find_bare(wanted, kind)
        if kind is not None and isinstance(wanted, pa.Array) and wanted.type == TEXT:
            for place in where(pc.starts_with(wanted, f"{kind}:")).tolist():
                rows[place] = self._find_one(wanted[place].as_py(), kind)
        return rows

    def find_text(self, texts: pa.Array | Iterable[Hashable], kind: str | None = None) -> np.ndarray:
        """As `find`, for keys that were typed or read from a file: both sides are compared as text."""
        if isinstance(texts, list) and len(texts) <= FEW:
            return self._as_text.find(list(map(str, texts)), kind)
        return self._as_text.find((texts if isinstance(texts, Keys) else Keys(texts)).to_arrow(), kind)

    def take(self, rows: np.ndarray) -> "Keys":
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.int64, copy=False)
        return Keys(taken(self.values, rows), None if self.kinds is None else self.kinds[rows], self.kind_names)

    def union(self, other: "Keys", *, as_text: bool = False) -> tuple["Keys", np.ndarray]:
        """These keys followed by the other's new ones, and the row there of each of the other's keys.

        `as_text` is for keys read from a file: "2" then matches 2, and a new "3" joins integer keys as 3.
        """
        if (self.kinds is None) != (other.kinds is None):
            raise InputError("keys that have kinds cannot be joined to keys that have none")
        mine, theirs = (self._as_text, other._as_text) if as_text else (self, other)
        rows = np.full(len(other), -1, np.int32)
        for kind in [None] if other.kinds is None else [name for name in other.kind_names if name in self.kind_names]:
            places = np.flatnonzero(other.is_kind(kind))
            rows[places] = mine._find_bare(taken(theirs.values, places), kind)
        fresh = np.flatnonzero(rows < 0)
        rows[fresh] = len(self) + np.arange(len(fresh))
        added: Any = taken(other.values, fresh)
        if as_text and self.is_text:
            added = taken(theirs.values, fresh)
        elif as_text and other.is_text and not isinstance(self.values, list):
            with contextlib.suppress(pa.ArrowInvalid):
                added = numbers if (numbers := added.cast(INTEGER)).cast(TEXT).equals(added) else added
        if self.kinds is None or other.kinds is None:
            return Keys(joined(self.values, added)), rows
        names = list(dict.fromkeys(self.kind_names + other.kind_names))
        codes = np.array([names.index(name) for name in other.kind_names], np.min_scalar_type(-len(names)))
        return Keys(joined(self.values, added), np.concatenate([self.kinds, codes[other.kinds[fresh]]]), names), rows

    def to_arrow(self) -> pa.Array:
        """The keys as text, without their kinds."""
        return text_array(list(map(str, self.values))) if isinstance(self.values, list) else self.values.cast(TEXT)

    def kind_texts(self) -> pa.Array:
        """The name of each row's kind, or "" where there are no kinds."""
        codes = np.zeros(len(self), np.int8) if self.kinds is None else self.kinds
        return text_array(self.kind_names or [""]).take(as_arrow(codes))

    def names(self) -> pa.Array:
        """The keys as text, as "item:1" where there are kinds."""
        if self.kinds is None:
            return self.to_arrow()
        return pc.binary_join_element_wise(self.kind_texts(), self.to_arrow(), text_array([":"])[0])

    @property
    def _as_text(self) -> "Keys":
        return self if self.is_text else self._text_copy

    @cached_property
    def _text_copy(self) -> "Keys":
        return Keys(self.to_arrow(), self.kinds, self.kind_names)

    @cached_property
    def _index(self) -> HashIndex | None:
        """None where `_row_of` holds every row instead."""
        if len(self) <= MOST_IN_DICT:
            parts = {kind: np.flatnonzero(self.is_kind(kind)) for kind in self.kind_names or [None]}
            self._objects = objects = list(self)
            dicts = {kind: {objects[row]: row for row in rows.tolist()} for kind, rows in parts.items()}
            if sum(map(len, dicts.values())) == len(self):
                self._row_of = dicts
                return None
        return HashIndex(self.values)

    def _check_kind(self, kind: str | None) -> None:
        if kind is not None and kind not in self.kind_names:
            known = f"the kinds are {', '.join(self.kind_names)}" if self.kind_names else "these keys have no kinds"
            raise InputError(f"there is no kind {kind!r}: {known}")

    def _find_bare(self, wanted: Any, kind: str | None) -> np.ndarray:
        if kind is None:
            return positions(wanted, self.values)
        rows = np.flatnonzero(self.is_kind(kind))
        return np.append(rows, -1).astype(np.int32)[positions(wanted, taken(self.values, rows))]

    def _equal(self, key: Hashable, kind: str | None) -> list[int]:
        if self.is_text != isinstance(key, str) and not isinstance(self.values, list):
            return []
        if self._scans < SCANS_BEFORE_INDEX and same_type(wanted := as_values([key]), self.values):
            self._scans += 1
            rows = where(pc.equal(self.values, wanted[0])).tolist()
        elif self._index is None:
            return [row_of[key] for name, row_of in self._row_of.items() if kind in (None, name) and key in row_of]
        else:
            rows = [row for row in self._index.candidates(key) if self[row] == key]
        return rows if kind is None else [row for row in rows if self.kind_of(row) == kind]

    def _matches(self, key: Hashable, kind: str | None) -> list[int]:
        """A prefix names the kind, unless `kind` is given and holds the key as it stands."""
        self._check_kind(kind)
        bare = self._equal(key, kind)
        if self.kinds is None or not isinstance(key, str) or (bare and kind):
            return bare
        prefixes = [name for name in ([kind] if kind else self.kind_names) if key.startswith(f"{name}:")]
        return [row for name in prefixes for row in self._as_text._equal(key[len(name) + 1 :], name)] or bare

    def _find_one(self, key: Hashable, kind: str | None, prefer: str | None = None) -> int:
        rows = self._matches(key, kind)
        if len(rows) > 1:
            rows = [row for row in rows if self.kind_of(row) == prefer] or rows
        if len(rows) > 1:
            names = list(dict.fromkeys(repr(self.name(row)) for row in sorted(rows)))
            way_out = f"write {' or '.join(names)}" if len(names) > 1 else "several keys are spelled so"
            raise InputError(f"the key {key!r} is ambiguous: {way_out}")
        return rows[0] if rows else -1

    def _unknown(self, key: Hashable, kind: str | None) -> UnknownKeyError:
        prefix, _, rest = str(key).partition(":")
        texts, rows = self._as_text.values, np.flatnonzero(self.is_kind(kind))
        near = rows[near_rows(rest if prefix in self.kind_names else str(key), taken(texts, rows) if kind else texts)]
        hint = f"; did you mean {', '.join(f'{self.name(row)!r:.100}' for row in near)}?" if len(near) else ""
        return UnknownKeyError(f"there is no {kind or 'key'} {key!r:.100}{hint}")
