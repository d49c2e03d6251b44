"""Trained vectors: look-up and search. Imports no Numba."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from walks.keys import Keys


@dataclass(eq=False, repr=False)
class Embedding:
    keys: Keys
    vectors: np.ndarray  # float32, a row for each key
    counts: np.ndarray | None = None  # int64
    trained: np.ndarray | None = None  # bool
    input_vectors: np.ndarray | None = None  # float32; may be a view of a wider, padded table
    context_vectors: np.ndarray | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # JSON
    report: dict[str, Any] = field(default_factory=dict)  # JSON
    columns: dict[str, Any] = field(default_factory=dict)  # more data for each row
