"""The node2vec paper's four ways to make one vector for a pair of nodes."""

from collections.abc import Callable

import numpy as np

from walks.support.errors import InputError

Operator = Callable[[np.ndarray, np.ndarray], np.ndarray]

OPERATORS: dict[str, Operator] = {
    "average": lambda first, second: (first + second) / 2,
    "hadamard": lambda first, second: first * second,
    "l1": lambda first, second: np.abs(first - second),
    "l2": lambda first, second: np.square(first - second),
}


def edge_operator(name: str) -> Operator:
    if name not in OPERATORS:
        raise InputError(f"operator must be one of {', '.join(OPERATORS)}, not {name!r}")
    return OPERATORS[name]
