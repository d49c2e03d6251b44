"""The held-out check of a click log: the latest sessions are hidden, and each of their clicks is to be foretold."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from graphembed.model.ranker_queries import Queries
from graphembed.readers.sessions import Sessions

# The share of the clicks to hide. A small log hides more, to have enough to measure on.
HIDDEN_SHARES, HIDDEN_CLICKS = (0.05, 0.25), 20_000
# Ask for about this many clicks on items that are new to their session, among at most this many in all.
NEW_ITEMS, MOST_QUERIES = 1500, 4000


class NextClicks(NamedTuple):
    """Clicks that come after another, as places in sessions that lie end to end."""

    clicks: np.ndarray  # rows of a model, or -1
    starts: np.ndarray  # where each one's session starts
    places: np.ndarray

    @classmethod
    def of(cls, sessions: Sessions, rows: np.ndarray) -> "NextClicks":
        """`rows` has the model's row for each of the sessions' keys, or -1."""
        offsets, clicks = sessions.every_click()
        starts = offsets[:-1].repeat(np.diff(offsets))
        places = np.flatnonzero(starts < np.arange(len(clicks)))
        return cls(rows[clicks], starts[places], places)

    def take(self, chosen: np.ndarray) -> "NextClicks":
        return self._replace(starts=self.starts[chosen], places=self.places[chosen])

    def sample(self, most: int, seed: int = 0) -> "NextClicks":
        return self.take(np.sort(np.random.default_rng(seed).permutation(len(self.places))[:most]))

    @property
    def answerable(self) -> np.ndarray:
        """Whether the model knows the item, and one that was clicked before it."""
        known = np.append(0, (self.clicks >= 0).cumsum())
        return (self.clicks[self.places] >= 0) & (known[self.places] > known[self.starts])

    @property
    def repeats(self) -> np.ndarray:
        """Whether the session has had the same known item before."""
        order, before = np.argsort(self.clicks, kind="stable"), np.full(len(self.clicks), -1)
        before[order[1:]] = np.where(np.diff(self.clicks[order]) == 0, order[:-1], -1)
        return (before[self.places] >= self.starts) & (self.clicks[self.places] >= 0)

    def questions(self, size: int) -> tuple[Queries, sp.csr_array]:
        """For answerable clicks: what came before each, and a line that marks its item."""
        offsets = np.append(0, (lengths := self.places - self.starts).cumsum())
        earlier = self.clicks[(self.starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1])]
        answers = Queries.of_histories(np.arange(len(offsets)), self.clicks[self.places], size)
        return Queries.of_histories(offsets, earlier, size), answers.matrix()


def split_latest(sessions: Sessions, share: float | None = None) -> tuple[Sessions, Sessions]:
    """The earlier sessions, and the latest ones that hold about this share of the clicks. Each part is oldest first."""
    ordered, clicks = sessions.oldest_first(), len(sessions.rows)
    share = share or float(np.clip(HIDDEN_CLICKS / clicks, *HIDDEN_SHARES))
    hidden = ordered.offsets[:-1] >= clicks * (1 - share)
    return ordered.take(~hidden), ordered.take(hidden)


def ask(hidden: Sessions, known: np.ndarray) -> tuple[Queries, sp.csr_array]:
    """A sample of the hidden clicks for `fit_ranker`, of those whose rows are marked as known."""
    clicks = NextClicks.of(hidden, np.where(known, np.arange(len(known)), -1))
    clicks = clicks.take(clicks.answerable)
    wanted = NEW_ITEMS * len(clicks.places) // max(np.count_nonzero(~clicks.repeats), 1)
    return clicks.sample(min(wanted, MOST_QUERIES)).questions(len(known))
