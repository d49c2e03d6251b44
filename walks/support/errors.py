"""The errors that users can cause, and the range checks that raise them."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real


class InputError(ValueError):
    """Input or an option that cannot be used. The message is one line that names the cause and the way out."""


class UnknownKeyError(KeyError):
    """A key that the model or graph does not hold.

    `hint` gives the end of the message. It searches for near matches, so it runs only if the message is shown.
    """

    def __init__(self, message: str, hint: Callable[[], str] = str) -> None:
        super().__init__(message)
        self._hint = hint

    def __str__(self) -> str:
        return f"{self.args[0]}{self._hint()}"

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (str(self),)


@contextmanager
def checked_characters() -> Iterator[None]:
    """For code that encodes the user's text. A Python string can hold half of a surrogate pair, which UTF-8 cannot."""
    try:
        yield
    except UnicodeEncodeError as error:
        raise InputError(f"a key or value holds {error.object[error.start]!r}, which is no character") from None


def check_count(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")


def check_number(name: str, value: object, low: float, high: float = math.inf) -> None:
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        bounds = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
        raise InputError(f"{name} must be a number {bounds}, not {value!r}")
