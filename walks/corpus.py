"""What the engine trains on: numbered sequences of rows, handed over a chunk at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from walks.support.keys import Keys

GOLDEN_SECTION = (math.sqrt(5) - 1) / 2


class Chunk(NamedTuple):
    """Sequences end to end: number `sequences[i]` of the corpus is `rows[offsets[i]:offsets[i + 1]]`."""

    rows: np.ndarray  # int32
    offsets: np.ndarray  # int64
    sequences: np.ndarray  # int64


class Corpus(ABC):
    """A fixed collection of sequences, served in parts. A part is a sequence, or a stretch of a very long one."""

    keys: Keys
    # Whether only the first entry of each sequence is a centre, and all the others are its contexts.
    stars = False
    # How many times each sequence counts, if not all once. The mean over tokens is 1.
    weights: np.ndarray | None = None

    @abstractmethod
    def __len__(self) -> int:
        """The number of sequences."""

    @property
    def parts(self) -> int:
        """The number of parts in one epoch."""
        return len(self)

    @abstractmethod
    def take(self, parts: np.ndarray, epoch: int = 0) -> Chunk:
        """The parts with these numbers. A sampled corpus draws them anew for each epoch. Safe on threads."""

    @abstractmethod
    def counts(self, workers: int = 1) -> np.ndarray:
        """How often each row occurs in one epoch, as float64. It may be an estimate."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """The options, and under "data" the arrays, by which a checkpoint recognises its corpus."""

    def can_be_context(self) -> np.ndarray:
        """For each row, whether it may be drawn as noise."""
        return np.ones(len(self.keys), bool)

    def shuffled(self, start: int, stop: int, offset: int = 0) -> np.ndarray:
        """A stretch of an order that visits each part once. A stride near the golden section needs no memory."""
        parts = self.parts
        stride = next(step for step in range(int(parts * GOLDEN_SECTION), parts + 2) if math.gcd(step, parts) == 1)
        return ((start * stride + offset) % parts + np.arange(stop - start) * stride) % parts

    def __iter__(self) -> Iterator[list[Any]]:
        """Every part in turn, as a list of keys."""
        keys = list(self.keys)
        for start in range(0, self.parts, 1024):
            chunk = self.take(np.arange(start, min(start + 1024, self.parts)))
            for rows in np.split(chunk.rows, chunk.offsets[1:-1]):
                yield [keys[row] for row in rows.tolist()]
