"""All that signals are fitted on and read from: a model's vectors, links, events and features."""

import threading
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp

from graphembed.data.event_log import EventLog
from graphembed.data.features import Features
from graphembed.ranking.clock import Clock
from graphembed.ranking.queries import Histories
from graphembed.ranking.search import inverse_norms
from graphembed.support.sparse import empty, marks
from walks.support.keys import Keys

T = TypeVar("T")
_deriving = threading.RLock()  # or every thread would work out a large table of its own


@dataclass(frozen=True, eq=False)
class Evidence:
    """Every matrix has a row and a column for each key. What follows from them is worked out on first use."""

    keys: Keys
    vectors: np.ndarray
    trained: np.ndarray
    counts: np.ndarray | None = None  # how often training met each row
    links: sp.csr_array | None = None  # a graph's edges, or each user's items. A model of sessions has none
    dislikes: sp.csr_array | None = None  # or distrust
    events: EventLog | None = None  # by user, then time. Its users are the model's keys, or numbered sessions
    features: Mapping[str | None, Features] = field(default_factory=dict)  # by the kind that they describe
    directed: bool = True  # or else each link, and each event, counts for both its ends
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.keys)

    def derived(self, name: Hashable, work_out: Callable[[], T]) -> T:
        """What a signal needs for every query, and is too quickly worked out to be worth storing."""
        if name not in self._derived:
            with _deriving:
                if name not in self._derived:
                    self._derived[name] = work_out()
        return self._derived[name]  # type: ignore[no-any-return]

    @cached_property
    def inverse_norms(self) -> np.ndarray:
        return inverse_norms(self.vectors)

    @cached_property
    def clock(self) -> Clock | None:
        return None if self.events is None else Clock.of(self.events.times)

    @cached_property
    def histories(self) -> Histories:
        """What each user, session or node liked, in order. Without events, all are empty."""
        if self.events is None:
            return Histories(np.zeros(len(self) + 1, int), np.empty(0, np.int32), len(self))
        likes = self.events.likes if self.directed else self.events.likes.both_ways()
        return histories_of(likes, len(self), self.clock)

    @cached_property
    def owned(self) -> sp.csr_array:
        """A 1 for each item of each user, session or node."""
        if self.links is not None:
            are_ones = self.links.dtype == np.float32 and (self.links.data == 1).all()
            return self.links if are_ones else marks(self.links)
        return marks(self.histories.matrix()) if self.events is not None else empty(0, len(self))

    @cached_property
    def holders(self) -> sp.csr_array:
        """`owned`, transposed."""
        return self.owned.T.tocsr() if self.directed else self.owned

    @cached_property
    def holder_counts(self) -> np.ndarray:
        return np.bincount(self.owned.indices, minlength=len(self))

    @cached_property
    def degrees(self) -> np.ndarray:
        """Each user's number of items, and each item's number of users."""
        return self.holder_counts + (0 if self.links is None else np.diff(self.links.indptr))


def histories_of(likes: EventLog, size: int, clock: Clock | None, *, with_strengths: bool = False) -> Histories:
    """A history for each user of a log that is sorted by user and then time."""
    offsets = np.searchsorted(likes.user_rows, np.arange(len(likes.users) + 1, dtype=np.int32))
    moments = None if clock is None or likes.times is None else clock.moments(likes.times)
    return Histories(
        offsets, likes.item_rows, size, moments, likes.strengths if with_strengths and likes.weighted else None
    )
