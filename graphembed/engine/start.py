"""Tables that a run starts from, in place of random ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Start:
    """Values for the corpus's first rows. The other rows start at random."""

    inputs: np.ndarray
    contexts: np.ndarray
    known: np.ndarray | None = None  # marks the rows to take, which then count as trained; by default all are taken
    rate_multipliers: np.ndarray | None = None  # for each row of the corpus
    identity: Sequence[Any] = ()  # the arrays by which a checkpoint recognises this start
    counts: np.ndarray | None = None  # how often each row occurred in earlier data
    biases: np.ndarray | None = None  # NCE's, as a model publishes them
    in_place: bool = False  # the tables are an earlier run's, whole and padded, and may be overwritten

    @classmethod
    def of(cls, model: Any, rates: np.ndarray) -> "Start":
        """Go on from a model, on new data."""
        tables = model.input_vectors, model.context_vectors
        return cls(*tables, model.trained, rates, [model.vectors, rates], model.counts, model.biases)

    def places(self, rows: np.ndarray) -> np.ndarray:
        """The places among these rows of those that have values here."""
        places = np.flatnonzero(rows < len(self.inputs))
        return places if self.known is None else places[self.known[rows[places]]]
