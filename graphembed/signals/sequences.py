"""Tables of items by items from users' histories: what came next, and what came near in time."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from graphembed.ranking.evidence import Evidence
from graphembed.ranking.queries import Histories, Queries
from graphembed.ranking.scores import Score
from graphembed.ranking.signal import Signal
from graphembed.signals.weightings import weighting
from graphembed.support.products import product
from graphembed.support.sparse import empty, scaled, strongest

PARTNERS = 100  # kept for each item
# Two steps lead through each item's strongest partners: within these bounds, as many as the total allows.
FIRST_STEPS, FIRST_STEPS_IN_ALL, SECOND_STEPS = (4, 30), 550_000, 50
NEXT_REACH, NEXT_FADING = 6, 0.6  # steps, and the share by which each further one counts
NEAR_REACH, NEAR_FADING, NEAR_GAP = 15, 0.9, 0.002  # the same, and the spans apart at which a pair counts half
# A pair's count is divided by its items' own counts to these powers, or the most popular would follow everything.
DAMPING = 0.6, 0.3
MOST_EVENTS = 1_500_000  # of a larger log, only the latest are counted


class Sequences(Signal):
    """The item came after the query's latest items, near them in time, or two such steps away."""

    following: sp.csr_array | None = None
    near: sp.csr_array | None = None
    two_steps: sp.csr_array | None = None
    coherence: np.ndarray | None = None  # from 0 to 1: how alike the vectors of the items near each are

    WEIGHTS = {"after_last": [[0.2, 0.02]], "after_recent": [[0.3, 0.02]], "near": [[0.3, 0.02]]}

    def fit(self, evidence: Evidence, workers: int | None = None) -> Self:
        histories = evidence.histories.latest_entries(MOST_EVENTS)
        counts = evidence.holder_counts.clip(1)

        def damped(table: sp.csr_array) -> sp.csr_array:
            return strongest(scaled(table.tocsr(), counts ** -DAMPING[0], counts ** -DAMPING[1]), PARTNERS)

        following = damped(pairs_in(histories, NEXT_REACH, lambda steps, _: NEXT_FADING ** (steps - 1)))
        forwards = pairs_in(histories, NEAR_REACH, lambda steps, gaps: NEAR_FADING**steps / (1 + gaps / NEAR_GAP))
        near = damped(forwards + forwards.T)
        taken = np.flatnonzero(np.diff(near.indptr))
        first_steps = int(np.clip(FIRST_STEPS_IN_ALL / max(len(taken), 1), *FIRST_STEPS))
        two_steps = product(strongest(near, first_steps), strongest(following + near, SECOND_STEPS), most=PARTNERS)
        coherence = np.zeros(len(evidence), np.float32)
        sums = scaled(near[taken], columns=evidence.inverse_norms) @ evidence.vectors
        coherence[taken] = np.linalg.norm(sums, axis=1) / near[taken].sum(axis=1).clip(1e-30)
        return replace(self, following=following, near=near, two_steps=two_steps, coherence=coherence)

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        if queries.histories is None:
            return {"near": product(queries.liked, self.near), "two_steps": product(queries.liked, self.two_steps)}
        return {
            "coherence": self.coherence,
            "after_last": product(weighting("last", queries), self.following),
            "after_recent": product(weighting("recent", queries), self.following),
            "near": product(weighting("visit", queries), self.near),
            "two_steps": product(weighting("recent", queries), self.two_steps),
        }


def pairs_in(histories: Histories, reach: int, weight: Callable[[int, np.ndarray], np.ndarray | float]) -> sp.csr_array:
    """Rows by rows: the second came at most `reach` steps after the first. `weight` gets the steps and the gaps."""
    total = empty(histories.size, histories.size)
    places = np.arange(len(histories.rows))
    for steps in range(1, reach + 1):
        places = places[histories.steps_back[places] >= steps]
        first = histories.rows[places]
        second = histories.rows[places + steps]
        gaps = (
            np.zeros(1) if histories.moments is None else histories.moments[places + steps] - histories.moments[places]
        )
        weights = ((first != second) * weight(steps, gaps)).astype(np.float32)
        total += sp.csr_array((weights, (first, second)), total.shape)
    return total
