"""The names of rows."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from walks.errors import UnknownKeyError


class Keys:
    """One key for each row, and optionally a kind for each, so that user 1 and item 1 differ.

    `values` is an Arrow array of text or integers, or a list of any hashable objects.
    `kinds` holds an index into `kind_names` for each row.
    """

    def __init__(
        self, values: pa.Array | Iterable[Hashable], kinds: np.ndarray | None = None, kind_names: Iterable[str] = ()
    ) -> None:
        self._values = values.to_pylist() if isinstance(values, pa.Array) else list(values)
        self.kinds, self.kind_names = kinds, tuple(kind_names)

    def __len__(self) -> int:
        return len(self._values)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._values)

    def __getitem__(self, row: int) -> Any:
        return self._values[row]

    def find(self, keys: pa.Array | Iterable[Hashable], kind: str | None = None) -> np.ndarray:
        """The int32 row of each key, or -1."""
        wanted = keys.to_pylist() if isinstance(keys, pa.Array) else keys
        index = {key: row for row, key in enumerate(self._values)}
        return np.array([index.get(key, -1) for key in wanted], np.int32)

    def row(self, key: Hashable, kind: str | None = None) -> int:
        row = int(self.find([key], kind)[0])
        if row < 0:
            raise UnknownKeyError(f"{key!r} is not among the keys")
        return row

    def take(self, rows: np.ndarray) -> "Keys":
        return Keys([self._values[row] for row in rows], None if self.kinds is None else self.kinds[rows], self.kind_names)

    def union(self, other: "Keys") -> tuple["Keys", np.ndarray]:
        """These keys followed by the other's new ones, and the row there of each of the other's keys."""
        raise NotImplementedError

    def to_arrow(self) -> pa.Array:
        """The keys as text, without their kinds."""
        return pa.array([str(key) for key in self._values], pa.large_string())
