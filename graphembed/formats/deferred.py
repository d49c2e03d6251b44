"""Fields of a model that are checked or built on first use, so that opening a large file stays quick."""

from collections import UserDict
from collections.abc import Callable
from dataclasses import fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T", bound=type)


class Deferred:
    def __init__(self, read: Callable[[], Any]) -> None:
        self._read = read

    @cached_property
    def _value(self) -> Any:
        return self._read()

    def get(self) -> Any:
        return self._value


class MappedTable(Deferred):
    """A matrix that stays in its file. `guard` raises if the file has changed, and `check_rows` if rows are damaged."""

    def __init__(
        self,
        read: Callable[[], np.ndarray],
        unchecked: np.ndarray,
        guard: Callable[[], None],
        check_rows: Callable[[Any, np.ndarray], None] | None,
        checksum: int,
    ) -> None:
        super().__init__(read)
        self.checksum = checksum
        self.shape = unchecked.shape
        self._unchecked = unchecked
        self._guard = guard
        self._check_rows = check_rows

    def get(self) -> np.ndarray:
        self._guard()
        return self._value

    def __getitem__(self, rows: Any) -> np.ndarray:
        """Some rows, without reading the whole table if they can be checked alone."""
        if self._check_rows is None or "_value" in vars(self):
            return self.get()[rows]
        self._guard()
        found = self._unchecked[rows]
        self._check_rows(rows, found)
        return found


class DeferredArrays(UserDict[str, Any]):
    """Named arrays, each read on its own first use."""

    def __getitem__(self, name: str) -> Any:
        value = self.data[name]
        return value.get() if isinstance(value, Deferred) else value

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def deferrable(cls: T) -> T:
    """Let each field of a dataclass be given a `Deferred`, and read as its value."""

    def field(name: str) -> property:
        def get(self: Any) -> Any:
            value = vars(self)[name]
            return value.get() if isinstance(value, Deferred) else value

        return property(get, lambda self, value: vars(self).update({name: value}))

    for each in fields(cls):
        setattr(cls, each.name, field(each.name))
    return cls


def peek(owner: object, name: str) -> Any:
    """A table, for those who want its shape or a few rows and not the whole."""
    return vars(owner)[name]
