"""Tables of items by items, counted from sessions: what goes together, and what comes next."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from graphembed.ranking.evidence import Evidence
from graphembed.ranking.queries import Queries
from graphembed.ranking.scores import Score
from graphembed.ranking.signal import Signal
from graphembed.signals.sequences import pairs_in
from graphembed.signals.weightings import weighting
from graphembed.support.products import product
from graphembed.support.sparse import entry_rows, only, scaled, strongest

PARTNERS = 100  # kept for each item
# Clicks this far apart still count as following each other, by 1 / distance, and the other way round by this share.
REACH, BACKWARDS = 10, 0.5
# A pair's count is divided by its items' own counts to these powers, or the most popular would follow everything.
DAMPING = 0.7, 0.3
FOLLOWED = {"follows": "recent", "follows_last": "last"}


class ClickedTogether(Signal):
    """The item shared sessions with the recent clicks."""

    table: sp.csr_array | None = None

    WEIGHTS = {"together": [[0.2, 0.05]]}

    def fit(self, evidence: Evidence, workers: int | None = None) -> Self:
        first, second = _dampings(evidence)
        shared = product(evidence.holders, scaled(evidence.owned, columns=second), most=PARTNERS)
        shared = only(shared, shared.indices != entry_rows(shared))
        return replace(self, table=scaled(shared, first).sorted_indices())

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        return {"together": product(weighting("recent", queries), self.table)}


class ClickedNext(Signal):
    """The item came soon after the recent clicks or, at a lower weight, soon before."""

    table: sp.csr_array | None = None

    WEIGHTS = {"follows": [[0.3, 0.05], [1.5, 0.5]], "follows_last": [[1.0, 0.5]]}

    def fit(self, evidence: Evidence, workers: int | None = None) -> Self:
        forwards = pairs_in(evidence.histories, REACH, lambda steps, _: 1 / steps)
        either_way = (forwards + BACKWARDS * forwards.T).tocsr()
        return replace(self, table=strongest(scaled(either_way, *_dampings(evidence)), PARTNERS))

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        return {name: product(weighting(entries, queries), self.table) for name, entries in FOLLOWED.items()}


def _dampings(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    counts = evidence.holder_counts.clip(1)
    return counts ** -DAMPING[0], counts ** -DAMPING[1]
