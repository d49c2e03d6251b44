"""Queries whose right answers a model has not seen."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphembed.data.event_log import EventLog
from graphembed.ranking.queries import Histories, Queries
from graphembed.ranking.task import LONGEST_HISTORY, Task
from graphembed.signals.weightings import LATEST_ENTRIES
from graphembed.support.sparse import gathered, marks, without

# With fewer hidden pairs, or so few candidates that a top 20 takes in most, a check would only measure noise.
FEWEST_PAIRS, FEWEST_CANDIDATES = 200, 60
FEWEST_REPEATS = 0.03  # the share of the hidden pairs from which repeats get a fit of their own
BASKET_SIZES = (1, 1, 2, 3, 5, 10, 30)
MOST_ENTRIES = 1_000_000  # in the histories of one set of queries
MOST_LIKES = 250_000  # that the signals work through for one question


class Observed(NamedTuple):
    """What a ranking model is told, as its fields of the same names."""

    links: sp.csr_array | None
    dislikes: sp.csr_array | None
    events: EventLog | None


class Examples(NamedTuple):
    """Queries in a random order, which all ask the same question."""

    queries: Queries
    relevant: sp.csr_array  # queries by rows: the hidden answers, also those that no model could offer
    owners: np.ndarray  # for each query, a number for its user. No user is both fitted on and scored

    def take(self, numbers: np.ndarray) -> "Examples":
        return Examples(self.queries.take(numbers), self.relevant[numbers], self.owners[numbers])


class Fold(NamedTuple):
    """Data with a part hidden, and the examples that a model of the rest is to answer."""

    kept: Observed
    examples: Callable[[Task], Iterator[Examples]]
    hidden: str  # in words, such as "the latest 8% of the events"


def affordable(examples: Examples) -> Examples:
    """The first examples, up to a bound on their cost, which grows with the length of each query."""
    spent = examples.queries.like_counts.clip(max=LATEST_ENTRIES).cumsum()
    return examples.take(np.flatnonzero(spent <= MOST_LIKES))


def later_examples(task: Task, askers: np.ndarray, later: sp.csr_array) -> Iterator[Examples]:
    """What these users or nodes took next, given as keys by keys: first the new pairs, then all if many are repeats."""
    queries = task.queries_of(askers)
    relevant = marks(later[askers])
    had = queries.excluded()
    had.resize(relevant.shape)  # an update's answers may be keys that the model lacks
    new = without(relevant, had)
    yield Examples(queries, new, askers).take(np.flatnonzero(np.diff(new.indptr)))
    if queries.histories is not None and new.nnz < (1 - FEWEST_REPEATS) * relevant.nnz:
        yield Examples(replace(queries, repeats=True), relevant, askers)


def next_examples(task: Task, histories: Histories, places: np.ndarray) -> Iterator[Examples]:
    """The entries at these places, each to be foretold from those before it: first the new ones, then all."""
    examples, answerable, is_repeat = next_questions(task, histories, places)
    yield examples.take(np.flatnonzero(answerable & ~is_repeat))
    if np.count_nonzero(answerable & is_repeat) > FEWEST_REPEATS * len(is_repeat):
        yield examples._replace(queries=replace(examples.queries, repeats=True)).take(np.flatnonzero(answerable))


def next_questions(task: Task, histories: Histories, places: np.ndarray) -> tuple[Examples, np.ndarray, np.ndarray]:
    """An example for as many of the places as fit in memory; whether the model could answer each; which are repeats."""
    owners = np.searchsorted(histories.offsets, places, "right") - 1
    starts = np.maximum(histories.offsets[owners], places - LONGEST_HISTORY)
    count = np.count_nonzero(np.cumsum(places - starts) <= MOST_ENTRIES)
    earlier = histories.stretches(starts[:count], places[:count])
    offered = np.append(task.candidates, np.zeros(histories.size - len(task), bool))
    earlier = replace(earlier, rows=np.where(offered[earlier.rows], earlier.rows, -1), size=len(task))
    queries = task.queries_of_histories(earlier)
    if task.is_graph:  # a node is never offered itself
        queries = queries.barring(replace(queries, rows=owners[:count]).selves())
    answers = histories.rows[places[:count]]
    relevant = Histories(np.arange(count + 1), answers, histories.size).matrix()
    answerable = offered[answers] & (queries.like_counts > 0)
    is_repeat = answerable & (gathered(queries.liked, np.where(answerable, answers, 0)[:, None])[:, 0] > 0)
    return Examples(queries, relevant, owners[:count]), answerable, is_repeat


def basket_examples(task: Task, users: np.ndarray, hidden: sp.csr_array, count: int) -> Examples:
    """About `count` random baskets of these users' items, each to be completed by what its user lost."""
    rng = np.random.default_rng(0)
    owners = np.resize(users, min(count, len(BASKET_SIZES) * len(users)))
    owned = task.evidence.owned[owners]
    lengths = np.diff(owned.indptr)
    sizes = np.minimum(rng.choice(BASKET_SIZES, len(owners)), lengths)
    places = owned.indptr[:-1].repeat(sizes) + rng.integers(lengths.repeat(sizes))
    baskets = Histories(np.append(0, sizes.cumsum()), owned.indices[places], len(task))
    return Examples(task.queries_of_baskets(baskets).barring(owned), marks(hidden[owners]), owners)
