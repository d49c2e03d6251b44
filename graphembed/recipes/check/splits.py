"""Ways to hide a part of the data, for the check and for `evaluate`."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from graphembed.data.event_log import EventLog, pair_codes
from graphembed.ranking.clock import Clock
from graphembed.ranking.evidence import histories_of
from graphembed.ranking.task import Task
from graphembed.recipes.check.examples import FEWEST_PAIRS, Examples, Fold, Observed, later_examples, next_examples
from graphembed.support.sparse import entry_rows, marks, without

LATEST_SHARE = 0.08  # of the events. Older periods mislead, since tastes move
MOST_CUTS, ASKERS = 4, 8000  # small data is cut several times within that share, to have about this many queries
EVENTS_IN_ALL_CUTS = 1_000_000  # each cut costs a fit of every signal
MOST_ASKERS = 0.8  # of the users, so that some are left for the other questions
FEWEST_ASKERS = 30
FRESH_EVENTS = 2000  # after a cut, which are each foretold from those before them

Observe = Callable[[EventLog], Observed]


def time_of_cut(times: np.ndarray, share: float) -> float:
    """The time after which about this share of the events came, and at least the last instant's."""
    cut = float(np.quantile(times, 1 - share, method="lower"))
    return cut if cut < times.max() else float(times.max(where=times < cut, initial=-np.inf))


def later_pairs(events: EventLog, cut: float, directed: bool = True) -> sp.csr_array:
    """Keys by keys: the pairs that were liked after the cut."""
    assert events.times is not None
    later = events.select(events.times > cut).likes
    return marks((later if directed else later.both_ways()).to_scipy())


class TimeSplit:
    """The cuts of a log or a graph that has times. Without `is_graph`, a user may take an item that is new."""

    def __init__(self, events: EventLog, observe: Observe, *, directed: bool = True, is_graph: bool = False) -> None:
        assert events.times is not None
        self.events = events
        self.observe = observe
        self.directed = directed
        self.is_graph = is_graph
        self.cuts = [time_of_cut(events.times, LATEST_SHARE)]
        self.askers, later = self._later(self.cuts[0])
        count = int(np.clip(round(ASKERS / max(len(self.askers), 1)), 1, MOST_CUTS))
        count = min(count, max(EVENTS_IN_ALL_CUTS // events.size, 1))
        shares = (LATEST_SHARE * (count - number) / count for number in range(count))
        self.cuts = sorted({time_of_cut(events.times, share) for share in shares})
        self.large_enough = len(self.askers) >= FEWEST_ASKERS and later[self.askers].nnz >= FEWEST_PAIRS

    @classmethod
    def of(cls, events: EventLog | None, observe: Observe, **kind: bool) -> "TimeSplit | None":
        """None where there are no times, or too little came after the cut."""
        if events is None or Clock.of(events.times) is None:
            return None
        split = cls(events, observe, **kind)
        return split if split.large_enough else None

    def folds(
        self, also_hidden: np.ndarray | None = None, more: Callable[[Task], Iterator[Examples]] | None = None
    ) -> Iterator[Fold]:
        """One for each cut, earliest first. The first also lacks the marked events, which `more` asks about."""
        assert self.events.times is not None
        for number, cut in enumerate(self.cuts):
            kept = self.events.times <= cut
            if number == 0 and also_hidden is not None:
                kept &= ~also_hidden
            examples = partial(self._examples, cut=cut, more=more if number == 0 else None)
            yield Fold(self.observe(self.events.select(kept)), examples, f"the latest {LATEST_SHARE:.0%} of the events")

    def fresh_examples(self, task: Task, other_places: np.ndarray | None = None) -> Iterator[Examples]:
        """Events after the first cut, and those at other places in the whole histories, as next items."""
        likes = self.events.likes if self.directed else self.events.likes.both_ways()
        histories = histories_of(likes, len(task), task.evidence.clock, with_strengths=not self.is_graph)
        rng = np.random.default_rng(0)
        assert likes.times is not None
        later = np.flatnonzero(likes.times > self.cuts[0])
        follows_another = later > histories.offsets[likes.user_rows[later]]
        places = rng.permutation(later[follows_another])[:FRESH_EVENTS]
        if other_places is not None:
            places = rng.permutation(np.append(places, other_places))
        return next_examples(task, histories, places)

    def _examples(
        self, task: Task, cut: float, more: Callable[[Task], Iterator[Examples]] | None
    ) -> Iterator[Examples]:
        askers, later = self._later(cut)
        yield from later_examples(task, askers[~task.cold(task.queries_of(askers))], later)
        yield from more(task) if more else ()

    def _later(self, cut: float) -> tuple[np.ndarray, sp.csr_array]:
        """A sample of those who were known by the cut and came back after it, and the pairs after it."""
        events = self.events
        assert events.times is not None
        is_earlier = events.times <= cut
        later = later_pairs(events, cut, self.directed)
        known = np.zeros(len(events.users), bool)
        known[events.user_rows[is_earlier]] = True
        users = np.count_nonzero(known)
        if self.is_graph:
            is_node = known | (np.bincount(events.item_rows[is_earlier], minlength=len(known)) > 0)
            later = sp.csr_array(later.multiply(is_node))
            later.eliminate_zeros()
            known = known if self.directed else is_node
        askers = np.random.default_rng(0).permutation(np.flatnonzero(known & (np.diff(later.indptr) > 0)))
        return askers[: ASKERS if self.is_graph else min(ASKERS, int(MOST_ASKERS * users))], later


def hidden_at_random(
    links: sp.csr_array, rows: np.ndarray, share: float, most_rows: int, *, is_graph: bool = False
) -> tuple[np.ndarray, sp.csr_array]:
    """The first `most_rows` of these rows that lose a link when each is hidden by this chance, and what all lose.

    Every row keeps a link. A graph loses a pair in both directions, and none that holds a component together.
    """
    rng = np.random.default_rng(0)
    degrees = np.diff(links.indptr)
    rows = rows[degrees[rows] > 1][: int(most_rows / share)]  # enough, though a short row often loses nothing
    own = links[rows]
    numbers = entry_rows(own)
    sources = rows[numbers]
    targets = own.indices
    pairs = pair_codes(np.minimum(sources, targets), np.maximum(sources, targets))
    pair_numbers = np.unique(pairs, return_inverse=True)[1]
    hidden = (rng.random(len(pairs))[pair_numbers] < share) & (sources != targets)
    hidden[own.indptr[:-1] + rng.integers(degrees[rows])] = False
    loses = np.bincount(numbers[hidden], minlength=len(rows)) > 0
    hidden &= (loses.cumsum() <= most_rows)[numbers]
    lost = sp.csr_array((np.ones(hidden.sum(), np.float32), (sources[hidden], targets[hidden])), links.shape)
    if is_graph:
        lost = _within_components(links, marks(sp.csr_array((lost + lost.T).multiply(links))))
    asks = loses & (loses.cumsum() <= most_rows) & (np.diff(lost.indptr)[rows] > 0)
    return rows[asks], lost


def last_events(likes: EventLog, users: np.ndarray, before: float | None, count: int) -> np.ndarray:
    """The places of these users' last `count` likes up to a time, but never of a user's first."""
    starts = np.searchsorted(likes.user_rows, users)
    earlier = likes.user_rows if before is None or likes.times is None else likes.user_rows[likes.times <= before]
    stops = starts + np.bincount(earlier, minlength=len(likes.users))[users]
    places = stops[:, None] - 1 - np.arange(count)
    return places[places > starts[:, None]]


def _within_components(links: sp.csr_array, lost: sp.csr_array) -> sp.csr_array:
    """Without its bridges a graph falls apart, and the check would learn that links join nodes that are unlike."""
    components = connected_components(without(links, lost), directed=False)[1]
    lost.data *= components[entry_rows(lost)] == components[lost.indices]
    lost.eliminate_zeros()
    return lost
