"""Fields of a model that are checked or built on first use, so that opening a large file stays quick."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T", bound=type)


class Deferred(NamedTuple):
    read: Callable[[], Any]
    unchecked: Any = None  # for those who want a row or the shape, and not the whole


def deferrable(*names: str) -> Callable[[T], T]:
    """Let these fields of a dataclass be given a `Deferred`, and read as its value."""

    def field(name: str) -> property:
        def get(self: Any) -> Any:
            if isinstance(value := vars(self)[name], Deferred):
                value = vars(self)[name] = value.read()
            return value

        return property(get, lambda self, value: vars(self).update({name: value}))

    def decorate(cls: T) -> T:
        for name in names:
            setattr(cls, name, field(name))
        return cls

    return decorate


def peek(owner: object, name: str) -> Any:
    value = vars(owner)[name]
    return value.unchecked if isinstance(value, Deferred) else value
