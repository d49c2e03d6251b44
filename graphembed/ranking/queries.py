"""Whom to recommend for. A user, a node, a basket and a session are each some liked and disliked rows."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.data.event_log import pair_codes
from graphembed.ranking.ranker import LATER, NEXT
from graphembed.support.sparse import csr, empty, lengths_of, marks, only, rows_of, runs, scaled, with_values

NOBODY = -1  # asks in place of a row of the model, for a basket or a session


@dataclass(frozen=True)
class Histories:
    """Lists of rows that lie end to end, each oldest first. A row may repeat."""

    offsets: np.ndarray  # where each history starts, and where the last ends
    rows: np.ndarray  # int32
    size: int  # the number of the model's rows
    moments: np.ndarray | None = None  # for each entry, as a `Clock` gives them
    strengths: np.ndarray | None = None  # float32, for each entry; by default 1

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @cached_property
    def owners(self) -> np.ndarray:
        """For each entry, the number of its history."""
        return np.arange(len(self), dtype=np.int32).repeat(self.lengths)

    @cached_property
    def steps_back(self) -> np.ndarray:
        """For each entry, how many follow it in its history."""
        steps = (self.offsets[1:] - 1).astype(np.int32).repeat(self.lengths)
        steps -= np.arange(len(self.rows), dtype=np.int32)
        return steps

    @cached_property
    def latest(self) -> np.ndarray:
        """The moment of each history's last entry, or 0."""
        moments = np.zeros(len(self), np.float32)
        if self.moments is not None:
            moments[self.lengths > 0] = self.moments[self.offsets[1:][self.lengths > 0] - 1]
        return moments

    def latest_entries(self, most: int) -> "Histories":
        """The same histories with about `most` entries in all: the latest, or without times each history's last."""
        if len(self.rows) <= most:
            return self
        lateness = -self.steps_back if self.moments is None else self.moments
        return self.only(lateness >= np.quantile(lateness[:: len(lateness) // 100_000 + 1], 1 - most / len(lateness)))

    def take(self, histories: Any, longest: int | np.ndarray | None = None) -> "Histories":
        """These histories, by number, each with at most its latest `longest` entries."""
        stops = self.offsets[1:][histories]
        starts = self.offsets[:-1][histories]
        return self.stretches(starts if longest is None else np.maximum(starts, stops - longest), stops)

    def stretches(self, starts: np.ndarray, stops: np.ndarray) -> "Histories":
        """A history of the entries from each start up to its stop."""
        return self._of_entries(*runs(starts, stops - starts))

    def only(self, marked: np.ndarray) -> "Histories":
        """The same histories with just the marked entries."""
        return self._of_entries(marked, np.concatenate([[0], marked.cumsum()])[self.offsets])

    def firsts_and_lasts(self) -> tuple[np.ndarray, np.ndarray]:
        """For each entry, whether it is its history's first of that row, and whether its last."""
        codes = pair_codes(self.owners, self.rows)
        order = np.argsort(codes, kind="stable")
        changes = np.diff(codes[order], prepend=-1, append=-1) != 0
        firsts, lasts = np.empty((2, len(codes)), bool)
        firsts[order] = changes[:-1]
        lasts[order] = changes[1:]
        return firsts, lasts

    def distinct(self) -> "Histories":
        """The same histories with only the latest entry of each row."""
        return self.only(self.firsts_and_lasts()[1])

    def matrix(self, values: Any = 1) -> sp.csr_array:
        """Histories by rows, from a value for each entry. Repeats add up, and zeros go."""
        data = np.full(len(self.rows), values, np.float32)
        matrix = csr(data, self.rows.astype(np.int32), self.offsets.astype(np.int32), (len(self), self.size))
        matrix.sum_duplicates()
        return matrix if matrix.data.all() else only(matrix, matrix.data != 0)

    def weighted(self, values: Any = 1) -> sp.csr_array:
        """`matrix`, with each value times its entry's strength."""
        return self.matrix(values if self.strengths is None else self.strengths * values)

    def _of_entries(self, entries: np.ndarray, offsets: np.ndarray) -> "Histories":
        moments = None if self.moments is None else self.moments[entries]
        strengths = None if self.strengths is None else self.strengths[entries]
        return Histories(offsets, self.rows[entries], self.size, moments, strengths)


@dataclass(frozen=True)
class Queries:
    """Some queries that all ask the same question."""

    rows: np.ndarray  # who asks: a row of the model, or NOBODY
    liked: sp.csr_array  # queries by rows, with strengths above 0
    disliked: sp.csr_array  # the same
    histories: Histories | None = None  # the liked rows in order, where they have one
    question: str = LATER
    repeats: bool = False  # whether what they like already may be offered again
    barred: sp.csr_array | None = None  # queries by rows: what is not to be offered, though it is not disliked
    by_items: bool = False  # whether items ask for users, so that `liked` holds users
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of_rows(cls, links: sp.csr_array, dislikes: sp.csr_array | None, rows: np.ndarray) -> "Queries":
        """Rows of a model, with their links and their dislikes."""
        disliked = empty(len(rows), links.shape[1]) if dislikes is None else scaled(rows_of(dislikes, rows))
        return cls(rows, scaled(rows_of(links, rows)), disliked)

    @classmethod
    def of_entries(cls, entries: Histories, question: str = LATER, *, ordered: bool = True) -> "Queries":
        """Baskets or sessions. An entry of -1 is an unknown key, and one of strength 0 or less is a dislike."""
        entries = entries.only(entries.rows >= 0)
        strengths = np.ones(len(entries.rows), np.float32) if entries.strengths is None else entries.strengths
        likes = entries.only(strengths > 0)
        dislikes = entries.only(strengths <= 0).matrix(np.maximum(-strengths[strengths <= 0], 1e-30))
        nobody = np.full(len(entries), NOBODY)
        return cls(nobody, likes.weighted(), dislikes, likes if ordered else None, question)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def size(self) -> int:
        return int(self.liked.shape[1])

    @property
    def like_counts(self) -> np.ndarray:
        return lengths_of(self.liked)

    @property
    def moments(self) -> np.ndarray:
        """When each query is asked: right after its last event for what comes next, and else now."""
        if self.question == NEXT and self.histories is not None:
            return self.histories.latest
        return np.zeros(len(self), np.float32)

    @cached_property
    def ages(self) -> np.ndarray:
        """For each entry of the histories, the spans from it to its query's moment."""
        assert self.histories is not None and self.histories.moments is not None
        return (self.moments[self.histories.owners] - self.histories.moments).clip(0)

    def derived(self, name: Hashable, work_out: Callable[[], sp.csr_array]) -> sp.csr_array:
        """A matrix that several signals need."""
        if name not in self._derived:
            self._derived[name] = work_out()
        return self._derived[name]

    def take(self, queries: Any) -> "Queries":
        """These queries, by number or as a slice."""
        return replace(
            self,
            rows=self.rows[queries],
            liked=self.liked[queries],
            disliked=self.disliked[queries] if self.disliked.nnz else empty(len(self.rows[queries]), self.size),
            histories=None if self.histories is None else self.histories.take(queries),
            barred=None if self.barred is None else self.barred[queries],
        )

    def barring(self, pairs: sp.csr_array) -> "Queries":
        """The same queries, which are also not to be offered the rows that a matrix of queries by rows marks."""
        return replace(self, barred=marks(pairs) if self.barred is None else self.barred + marks(pairs))

    def excluded(self) -> sp.csr_array:
        """Queries by rows: what each is never offered. Even with repeats, that holds what it dislikes."""
        parts = [self.disliked, self.barred, None if self.repeats else self.liked]
        return sum((marks(part) for part in parts if part is not None and part.nnz), self.selves())

    def among_strangers(self, known: np.ndarray) -> "Queries":
        """A query for each mark: these for the true ones, in order, and one that says nothing for the others."""
        before = np.concatenate([[0], known.cumsum()])
        rows = np.full(len(known), NOBODY)
        rows[known] = self.rows

        def with_gaps(matrix: sp.csr_array) -> sp.csr_array:
            return csr(matrix.data, matrix.indices, matrix.indptr[before], (len(known), self.size))

        histories = None if self.histories is None else replace(self.histories, offsets=self.histories.offsets[before])
        return replace(
            self, rows=rows, liked=with_gaps(self.liked), disliked=with_gaps(self.disliked), histories=histories
        )

    def selves(self) -> sp.csr_array:
        """Queries by rows, with a 1 at the row that asks."""
        asks = self.rows >= 0
        indptr = np.concatenate([[0], asks.cumsum()])
        ones = np.ones(indptr[-1], np.float32)
        return csr(ones, self.rows[asks].astype(np.int32), indptr, (len(self), self.size))

    def without_selves(self, counts: sp.csr_array) -> sp.csr_array:
        """A matrix of queries by rows, with 0 at the row that asks."""
        is_other = counts.indices != self.rows.repeat(lengths_of(counts))
        return with_values(counts, counts.data * is_other)
