"""What is popular lately."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from graphembed.data.event_log import pair_codes
from graphembed.ranking.clock import LONG_AGO
from graphembed.ranking.evidence import Evidence
from graphembed.ranking.queries import Queries
from graphembed.ranking.ranker import BASKET, NEXT
from graphembed.ranking.scores import Detail, Score
from graphembed.ranking.signal import Signal

# In each trend, a click counts half once this share of the log has come after it.
HALF_LIVES = 0.15, 0.02
WINDOWS = {"in_short_window": 0.015, "in_medium_window": 0.06, "in_long_window": 0.25}  # spans
NOW, JUST_NOW, USUALLY = 0.03, 0.01, 0.15  # half-lives, in spans
YOUNGEST = 0.02  # spans; lower ages all count as about this
TICKS = 2**24  # in a span


class ClickTrends(Signal):
    """An item's clicks, fading with the share of the log that came after them. It needs no times, only an order."""

    lately: np.ndarray | None = None
    very_lately: np.ndarray | None = None

    WEIGHTS = {"trend": 0.2}
    IN_VECTOR_SEARCH = True

    def fit(self, evidence: Evidence, workers: int | None = None) -> Self:
        clicks = evidence.histories.rows
        ages = np.linspace(1, 0, len(clicks))
        lately, very_lately = (np.bincount(clicks, 0.5 ** (ages / life), len(evidence)) for life in HALF_LIVES)
        return replace(self, lately=lately.astype(np.float32), very_lately=very_lately.astype(np.float32))

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        trends = {"trend": self.lately, "latest_trend": self.very_lately}
        return evidence.derived(self, lambda: {name: np.log1p(count) for name, count in trends.items()})  # type: ignore[arg-type]


class Trends(Signal):
    """An item's events in recent windows, its age, whether it is rising, and how seasoned its latest users are.

    A basket has no time, and gets none of this. Asked what came next at a past moment, it sees no later event.
    """

    biases: np.ndarray | None = None  # keys by NAMES

    NAMES: ClassVar = (*WINDOWS, "age", "popular_now", "rising", "idle_item", "seasoned_users")
    WEIGHTS = {"popular_now": 0.6}
    IN_VECTOR_SEARCH = True

    def fit(self, evidence: Evidence, workers: int | None = None) -> Self:
        histories = evidence.histories
        ages = (
            np.zeros(len(histories.rows), np.float32) if histories.moments is None else -histories.moments.clip(max=0)
        )

        def total(weights: np.ndarray) -> np.ndarray:
            return np.bincount(histories.rows, weights, len(evidence))

        oldest = np.zeros(len(evidence), np.float32)
        newest = np.full(len(evidence), -LONG_AGO, np.float32)
        np.maximum.at(oldest, histories.rows, ages)
        np.minimum.at(newest, histories.rows, ages)
        usual_weights = np.exp2(-ages / USUALLY)
        usually = total(usual_weights)
        log_lengths = np.log(histories.lengths.clip(1), dtype=np.float32)[histories.owners]
        biases = [
            *(np.log1p(total(ages <= window)) for window in WINDOWS.values()),
            np.log(YOUNGEST + oldest),
            np.log(0.1 + total(np.exp2(-ages / NOW))),
            np.log((total(np.exp2(-ages / JUST_NOW)) + 0.3) / (usually * JUST_NOW / USUALLY + 0.3)),
            np.log(YOUNGEST / 10 + newest),
            (total(usual_weights * log_lengths) + 0.2) / (usually + 0.1),
        ]
        return replace(self, biases=np.stack(biases, axis=1, dtype=np.float32))

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        assert self.biases is not None
        biases = evidence.derived(self, lambda: dict(zip(self.NAMES, self.biases.T.copy(), strict=True)))  # type: ignore[union-attr]
        if queries.question == BASKET:
            return {}
        if queries.question != NEXT:
            return biases

        def at_its_moment(rows: np.ndarray) -> dict[str, np.ndarray]:
            moments = queries.moments.clip(max=0)[:, None]
            ages = np.exp(biases["age"][rows]) - YOUNGEST + moments
            found = {"age": np.sign(ages) * np.log(1 + np.abs(ages) / YOUNGEST)}
            if not moments.any():
                return found | {name: biases[name][rows] for name in WINDOWS}
            return found | _in_windows(evidence, rows, moments)

        return {"trends": Detail(at_its_moment)}


def _in_windows(evidence: Evidence, rows: np.ndarray, moments: np.ndarray) -> dict[str, np.ndarray]:
    """The logarithm of each candidate's number of events in the windows that end at its query's moment."""

    def codes(rows: np.ndarray, moments: np.ndarray) -> np.ndarray:
        return pair_codes(rows, ((moments.clip(LONG_AGO, 0).astype(float) - LONG_AGO) * TICKS).astype(np.int64))

    histories = evidence.histories
    events = evidence.derived(_in_windows, lambda: np.sort(codes(histories.rows, histories.moments)))  # type: ignore[arg-type]
    order = np.argsort(codes(rows, moments), axis=None)  # searching in order stays in the cache

    def events_until(ends: np.ndarray) -> np.ndarray:
        counts = np.empty(rows.size, np.int32)
        counts[order] = np.searchsorted(events, codes(rows, ends).ravel()[order], "right")
        return counts.reshape(rows.shape)

    so_far = events_until(moments)
    return {name: np.log1p(so_far - events_until(moments - span), dtype=np.float32) for name, span in WINDOWS.items()}
