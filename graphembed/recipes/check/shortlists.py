"""Examples as the fits see them: each query's shortlist, and what every signal says of it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphembed.ranking.scores import Scores, Weights, distinct, weighted
from graphembed.ranking.task import Task, even_blocks
from graphembed.recipes.check.examples import Examples
from graphembed.recipes.check.metrics import hits_in
from graphembed.support.sparse import gathered


class Shortlists(NamedTuple):
    """Only the queries whose shortlist holds an answer. The 2-D arrays are queries by candidates."""

    values: dict[str, np.ndarray]  # by the score's name
    counts: frozenset[str]  # the names of those that are counts
    sums: np.ndarray  # by the weights that picked the shortlist; -inf pads it
    is_answer: np.ndarray
    relevant_counts: np.ndarray  # for each query, all its answers
    numbers: np.ndarray  # of the queries, among their examples

    @classmethod
    def joined(cls, parts: list["Shortlists"]) -> "Shortlists":
        """A score that some parts lack is 0 there."""
        names = dict.fromkeys(name for part in parts for name in part.values)
        values = {
            name: np.concatenate([part.values.get(name, np.zeros_like(part.sums)) for part in parts]) for name in names
        }
        counts = frozenset().union(*(part.counts for part in parts))
        return cls(values, counts, *map(np.concatenate, zip(*(part[2:] for part in parts), strict=True)))


class Block:
    """Some examples that share their candidates, with what the signals say of them."""

    def __init__(self, task: Task, examples: Examples, numbers: np.ndarray, candidates: np.ndarray) -> None:
        self.numbers = numbers
        self.candidates = candidates
        self.relevant = examples.relevant[numbers]
        self.scores: Scores = task.scores(examples.queries.take(numbers))
        self.fixed = task.fixed_weights.keys()

    def top(self, weights: Weights, k: int) -> np.ndarray:
        return self.scores.top(weights, k, self.candidates)[0]

    def at_random(self, count: int) -> np.ndarray:
        """Candidates that keep a fit sane far from the top, where a filter or `link_scores` may ask."""
        rng = np.random.default_rng(self.numbers[0])
        rows = rng.choice(np.flatnonzero(self.candidates), (len(self.numbers), count)).astype(np.int32)
        return np.where((gathered(self.scores.excluded, rows) == 0) & ~hits_in(rows, self.relevant), rows, -1)

    def shortlists(self, rows: np.ndarray, weights: Weights, *, details: bool) -> Shortlists:
        """`rows` is queries by candidates, and may have repeats and -1."""
        rows = distinct(rows)
        is_answer = hits_in(rows, self.relevant)
        answered = is_answer.any(axis=1)
        values = self.scores.values(rows.clip(0), details=details)
        values = {name: each[answered].astype(np.float32) for name, each in values.items() if name not in self.fixed}
        sums = np.where(rows[answered] >= 0, weighted_sum(values, weights), np.float32(-np.inf))
        counts = np.diff(self.relevant.indptr)[answered]
        return Shortlists(
            values, frozenset(self.scores.counts), sums, is_answer[answered], counts, self.numbers[answered]
        )


def block_numbers(task: Task, examples: Examples, numbers: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """These examples in blocks, each with the mask of its candidates."""
    for group, candidates in task.groups(examples.queries):
        if candidates.any():
            for block in even_blocks(np.intersect1d(group, numbers)):
                yield block, candidates


def weighted_sum(values: dict[str, np.ndarray], weights: Weights) -> np.ndarray:
    total = np.zeros_like(next(iter(values.values())))
    for name, each in values.items():
        if weights.get(name):
            total += weighted(each, weights[name])
    return total
