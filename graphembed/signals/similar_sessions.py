"""What the earlier sessions that are most like this one hold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from graphembed.ranking.evidence import Evidence
from graphembed.ranking.queries import Queries
from graphembed.ranking.scores import Score
from graphembed.ranking.signal import Signal
from graphembed.signals.weightings import weighting
from graphembed.support.products import product
from graphembed.support.sparse import marks, scaled, strongest, with_values

LATEST_SESSIONS = 200  # kept for each item
VOTERS = 100  # for each query


class SimilarSessions(Signal):
    """The share of the sessions most like the recent clicks that hold the item."""

    sessions: sp.csr_array | None = None  # items by sessions

    WEIGHTS = {"similar_sessions": [[0.4, 0.02]]}

    def fit(self, evidence: Evidence, workers: int | None = None) -> Self:
        """Short sessions weigh more, as in a cosine, and of two that are alike the later one wins."""
        lengths = np.diff(evidence.owned.indptr)
        lateness = np.linspace(0.5, 1, len(lengths)) * (lengths > 1)
        latest = strongest(scaled(evidence.holders, columns=lateness), LATEST_SESSIONS)
        latest.eliminate_zeros()
        return replace(self, sessions=scaled(latest, columns=lengths.clip(1) ** -0.5))

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        alike = product(weighting("recent", queries), self.sessions, most=VOTERS)
        alike = with_values(alike, alike.data**2)
        shares = scaled(alike, 1 / alike.sum(axis=1).clip(1e-30))
        voters, places = np.unique(shares.indices, return_inverse=True)
        shares = sp.csr_array((shares.data, places.astype(np.int32), shares.indptr), (len(queries), len(voters)))
        votes = shares @ marks(evidence.histories.take(voters).matrix())
        # The clicks chose the voters, so they get no vote.
        return {"similar_sessions": votes - votes.multiply(marks(queries.liked))}
