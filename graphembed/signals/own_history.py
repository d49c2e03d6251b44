"""What the query has had before, which it may well want again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np

from graphembed.ranking.evidence import Evidence
from graphembed.ranking.queries import Queries
from graphembed.ranking.scores import Detail, Score
from graphembed.ranking.signal import Signal
from graphembed.signals.weightings import faded, weighting
from graphembed.support.sparse import gathered, marks

HALF_LIVES = {"had_just_now": 0.02, "had_lately": 0.08, "had_earlier": 0.3}  # spans
SHORTEST = 0.003  # spans; shorter times all count as about this


class OwnClicks(Signal):
    """Whether the visitor has clicked the item, how lately, and whether last of all."""

    WEIGHTS = {"clicked": 2.0, "clicked_lately": 2.0, "clicked_last": -0.5}

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        if not queries.repeats:
            return {}
        return {
            "clicked": marks(queries.liked),
            "clicked_lately": weighting("recent", queries),
            "clicked_last": weighting("last", queries),
        }


class OwnHistory(Signal):
    """How often and how lately the query has had the item, whether it is due, and whether others come back to it."""

    return_rates: np.ndarray | None = None  # the logarithm of the share of each item's users who took it again
    repeat_counts: np.ndarray | None = None  # the logarithm of how often they took it

    WEIGHTS = {"had": [[1.0, 0.5]], "had_lately": [[1.0, 0.05]], "had_earlier": [[1.0, 0.2]]}

    def fit(self, evidence: Evidence, workers: int | None = None) -> Self:
        counts = evidence.histories.matrix()
        users = np.bincount(counts.indices, minlength=len(evidence))
        returning = np.bincount(counts.indices, counts.data > 1, len(evidence))
        events = np.bincount(counts.indices, counts.data, len(evidence))
        return_rates = np.log((returning + 0.3) / (users + 2), dtype=np.float32)
        repeat_counts = np.log((events + 1) / (users + 1), dtype=np.float32)
        return replace(self, return_rates=return_rates, repeat_counts=repeat_counts)

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        if not queries.repeats or queries.histories is None:
            return {}
        had = queries.histories.matrix()
        timed = queries.histories.moments is not None
        lately = {name: faded(queries, half_life) for name, half_life in HALF_LIVES.items() if timed}

        def details(rows: np.ndarray) -> dict[str, np.ndarray]:
            assert self.return_rates is not None and self.repeat_counts is not None
            found = {"return_rate": self.return_rates[rows], "repeat_count": self.repeat_counts[rows]}
            return found | _rhythm(queries, gathered(had, rows), rows)

        return {"had": had, **lately, "rhythm": Detail(details)}


def _rhythm(queries: Queries, counts: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
    """For candidates that a query has had `counts` times: how long ago, how long since the first, and its period."""
    histories = queries.histories
    if histories is None or histories.moments is None:
        return {}
    firsts, lasts = histories.firsts_and_lasts()
    since_first = gathered(histories.matrix(firsts * queries.ages), rows)
    since_last = gathered(histories.matrix(lasts * queries.ages), rows)
    period = (since_first - since_last) / (counts - 1).clip(1)
    return {
        "has_had": np.sign(counts),
        "since_last": np.log(1 + since_last / SHORTEST),
        "since_first": np.log(1 + since_first / SHORTEST),
        "period": np.log(1 + period / SHORTEST),
        "due": np.log(1 + (counts > 1) * since_last / (period + SHORTEST)),
    }
