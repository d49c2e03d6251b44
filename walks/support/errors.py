"""The errors that users can cause, and the range checks that raise them."""

import math
from numbers import Integral, Real


class InputError(ValueError):
    """Input or an option that cannot be used. The message is one line that names the cause and the way out."""


class UnknownKeyError(KeyError):
    """A key that the model or graph does not hold."""

    def __str__(self) -> str:
        return str(self.args[0])


def check_count(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")


def check_number(name: str, value: object, low: float, high: float = math.inf) -> None:
    if not isinstance(value, Real) or not math.isfinite(value) or not low <= float(value) <= high:
        bounds = f"from {low:g} to {high:g}" if math.isfinite(high) else f"of at least {low:g}"
        raise InputError(f"{name} must be a number {bounds}, not {value!r}")
