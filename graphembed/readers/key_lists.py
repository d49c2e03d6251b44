"""The keys that `allow` or `deny` lists, in any form. A list either takes effect or is refused."""

import os
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphembed.support.console import Console
from graphembed.tables.columns import Role, plain
from graphembed.tables.frames import TYPED_SUFFIXES
from graphembed.tables.streams import format_suffix
from graphembed.tables.table import Table, read_table
from graphembed.tables.vocabulary import ITEM, USER
from walks.support.errors import InputError, UnknownKeyError
from walks.support.keys import Keys

QUIET = Console()
SHORT_FILE = 100  # bytes
BLANK_BYTES = b" \r\n\xef\xbb\xbf"  # all that a spreadsheet or `echo` writes for an empty list


def listed_rows(
    keys: Keys,
    listed: Any,
    kind: str | None,
    option: str,
    encoding: str | None = None,
    console: Console = QUIET,
    *,
    typed: bool = False,
) -> np.ndarray:
    """The distinct rows, ascending, of the keys of this kind that `listed` names. `option` is its name in messages.

    listed: Text, which is a known key, known keys with commas between, or a file with a key on each line. Or a path,
        a frame, a list, a set, an array, a Series, a mask with an entry for each row, or a list of any of these.
        Files and collections may name keys that the model lacks.
    typed: `listed` holds the texts of a repeated flag, and each is as strict as a text on its own.
    """
    reader = _ListReader(keys, kind, option, encoding, console)
    parts = [reader.rows_of(each) for each in (listed if typed else [listed])]
    rows = np.concatenate([np.empty(0, np.int32), *parts])
    return np.unique(rows[rows >= 0])


class _ListReader:
    """Each method gives a row for each listed key, or -1."""

    def __init__(self, keys: Keys, kind: str | None, option: str, encoding: str | None, console: Console) -> None:
        self.keys = keys
        self.kind = kind
        self.noun = kind or "key"
        self.option = option
        self.encoding = encoding
        self.console = console

    def rows_of(self, listed: Any) -> np.ndarray:
        if isinstance(listed, str):
            return self._of_text(listed)
        if isinstance(listed, os.PathLike):
            return self._of_file(os.fspath(listed))
        if isinstance(listed, tuple) and self._is_object_key(listed):
            return self._of_one(listed)
        if isinstance(listed, Mapping):
            raise InputError(
                f"{self.option}= takes one list of {self.noun}s for all queries, not a mapping; pass its keys or its "
                f"values as a list, or give pairs of query and {self.noun} as exclude="
            )
        if hasattr(listed, "columns") or hasattr(listed, "column_names"):
            return self._of_table(read_table(listed)) if len(listed) else np.empty(0, np.int32)
        if isinstance(listed, bytes) or not isinstance(listed, Iterable) or getattr(listed, "ndim", 1) == 0:
            return self._of_one(listed)
        if hasattr(listed, "iloc") and str(getattr(listed, "dtype", "")).startswith("bool"):
            raise InputError(
                f"{self.option}= takes {self.noun}s, not a Series of True and False; select its keys first"
            )
        if isinstance(listed, np.ndarray) and listed.dtype.kind in "iu" and listed.ndim == 1:
            return self.keys.find(listed, self.kind)
        return self._of_entries(_python_values(listed))

    def _of_one(self, key: Any) -> np.ndarray:
        if isinstance(key, bool | np.bool_ | bytes) or callable(key):
            raise InputError(f"{self.option}= takes a list of {self.noun}s, not {key!r:.60}")
        return self.keys.find([key.item() if hasattr(key, "item") else key], self.kind)

    def _of_text(self, text: str) -> np.ndarray:
        """Typed keys must be in the model, so that a misspelt file name is not taken for one."""
        whole = self.keys.find([text], self.kind)
        if whole[0] >= 0:
            return whole
        try:
            return np.array([self.keys.row(part.strip(), self.kind) for part in text.split(",")])
        except UnknownKeyError as error:
            if text == "-" or os.path.exists(text):  # noqa: PTH110 (`Path.exists` raises for a long text)
                return self._of_file(text)
            way_out = "; filter on a feature with where=" if "=" in text else ""
            raise InputError(f"{self.option}={text!r:.100} is not a file, and {error}{way_out}") from None

    def _of_entries(self, entries: list[Any]) -> np.ndarray:
        types = set(map(type, entries))
        if types and types <= {bool, np.bool_}:
            return self._of_mask(np.array(entries))
        if types <= {str, int, float, np.str_}:
            singles = entries
            collections = []
        else:
            singles = [each for each in entries if not self._is_collection(each)]
            collections = [each for each in entries if self._is_collection(each)]
        if bytes in types:
            raise InputError(f"{self.option}= holds bytes; decode them, as the model's {self.noun}s are not")
        rows = self.keys.find(singles, self.kind)
        unknown = [singles[at] for at in np.flatnonzero(rows < 0).tolist()]
        found = [rows, *map(self.rows_of, collections)]
        found += [self._of_unknown_text(each, len(unknown) == len(rows)) for each in unknown if isinstance(each, str)]
        return np.concatenate(found)

    def _is_object_key(self, entry: tuple[Any, ...]) -> bool:
        hashable = all(isinstance(part, Hashable) for part in entry)
        return isinstance(self.keys.values, list) and hashable and entry in self.keys

    def _is_collection(self, entry: Any) -> bool:
        """A tuple is one key where the model's keys are objects."""
        if isinstance(entry, tuple | frozenset) and isinstance(self.keys.values, list):
            return False
        if isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], float):
            raise InputError(
                f"{self.option}= takes {self.noun}s, not pairs such as {entry!r:.60}; leave out the scores"
            )
        return isinstance(entry, Iterable | os.PathLike) and not isinstance(entry, str | bytes)

    def _of_unknown_text(self, text: str, none_known: bool) -> np.ndarray:
        """An entry of a list that is no key. It may be one that the model lacks, but is never taken for a file.

        A list may come from a request to a server, which must not learn what files there are.
        """
        if text != text.strip() or "," in text:
            rows = self.keys.find([part.strip() for part in text.split(",")], self.kind)
            if (rows >= 0).all():
                return rows
        if none_known and "=" in text:
            raise InputError(f"{self.option}= takes a list of {self.noun}s; filter on {text!r:.60} with where=")
        if none_known and text.endswith((".txt", ".csv", ".tsv", *TYPED_SUFFIXES)):
            raise InputError(f"{self.option}= takes a file on its own, or in a list as a pathlib.Path: {text!r:.60}")
        return np.empty(0, np.int32)

    def _of_mask(self, mask: np.ndarray) -> np.ndarray:
        if len(mask) != len(self.keys):
            raise InputError(
                f"as a mask, {self.option}= needs an entry for each of the model's {len(self.keys):,} rows, "
                f"not {len(mask):,}; or give the {self.noun}s themselves"
            )
        return np.flatnonzero(mask & self.keys.is_kind(self.kind))

    def _of_file(self, path: str) -> np.ndarray:
        if _is_blank_file(path):
            return np.empty(0, np.int32)
        # The separator is not guessed, since a lone column of keys with spaces would be split.
        is_csv = format_suffix(path) == ".csv"
        table = read_table(path, header=False, delimiter="," if is_csv else "\t", encoding=self.encoding)
        first_row = [str(column[0]) for column in table.columns]
        known = self.keys.find(first_row, self.kind) >= 0
        if is_csv and ";" in first_row[0] and not known[0]:
            table = read_table(path, header=False, delimiter=";", encoding=self.encoding)
        elif table.layout and len(table) == 1 and known[1:].any():
            raise InputError(f"{table.name} has several {self.noun}s on its only line; write one a line")
        return self._of_table(table)

    def _of_table(self, table: Table) -> np.ndarray:
        """The first column, or the one that is headed as such keys are. A header is a line that names no key."""
        at, has_header = self._key_column(table)
        texts = table.text(at).combine_chunks().cast(pa.large_string())[has_header:]
        rows = self.keys.find(texts.to_pylist(), self.kind)
        unknown = int((rows < 0).sum())
        if unknown and unknown == len(rows):
            raise InputError(
                f"{table.name} names no {self.noun} of the model; write one a line, not {texts[-1].as_py()!r:.60}"
            )
        if unknown:
            self.console.say(f"{unknown:,} of the {len(rows):,} lines of {table.name} name no {self.noun} of the model")
        return rows

    def _key_column(self, table: Table) -> tuple[int, bool]:
        """The column of keys, and whether its first cell is its name."""
        names = table.names or [str(column[0].as_py()) for column in table.columns]
        role = {"item": ITEM, "user": USER}.get(self.noun, Role(self.noun, f"{self.noun} node vertex item"))
        plain_names = [plain(name) for name in names]
        headed = [plain_names.index(usual) for usual in (*role.names, "id", "key") if usual in plain_names]
        if table.names is None and headed and self.keys.find([names[headed[0]]], self.kind)[0] >= 0:
            headed = []
        other = ITEM if role is USER else USER
        if self.kind in ("item", "user") and any(name in other.names for name in plain_names) and len(names) > 1:
            raise InputError(
                f"{table.name} has a column of {other.name}s, but {self.option}= holds for every query alike; "
                f"give only the {self.noun}s, or give pairs that are not to be offered as exclude="
            )
        if not headed:
            has_index = names[0] == "" and len(names) > 1  # as pandas saves a Series
            return int(has_index), has_index and table.names is None
        # In `id, name, artist` the first column is the item, though `artist` is one in a log.
        return 0 if 0 in headed else headed[0], table.names is None


def _is_blank_file(path: str) -> bool:
    file = Path(path)
    return file.is_file() and file.stat().st_size < SHORT_FILE and not file.read_bytes().strip(BLANK_BYTES)


def _python_values(values: Any) -> list[Any]:
    """The entries of a NumPy, Arrow, pandas, Polars or PyTorch array, or of any iterable."""
    for method in ("to_pylist", "tolist", "to_list"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)
