"""What the users who share most with the query have."""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp

from graphembed.ranking.evidence import Evidence
from graphembed.ranking.queries import Queries
from graphembed.ranking.scores import Score
from graphembed.ranking.signal import Signal
from graphembed.signals.weightings import latest_likes
from graphembed.support.products import product
from graphembed.support.sparse import lengths_of, relative, scaled, strongest, thinned, with_values

MOST_HOLDERS = 2000  # of an item, among whom alike users are sought, so that a query's cost does not grow with the log
MOST_STEPS = 2**15  # in that search
POPULAR_DISCOUNT = 0.3  # a count is divided by its item's number of users to this power


class SimilarUsers(Signal):
    """Rare items and short histories say more. Beside the vectors, which know broad tastes, the nearest add most."""

    neighbours: int = 75
    power: float = 2.0  # of a neighbour's likeness
    faintest: float = 0.05  # of a query's largest count; the many smaller ones take time and change nothing

    WEIGHTS = {"alike": [[1.5, 1]]}
    FINDS_USERS = True

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        def prepared() -> tuple[sp.csr_array, sp.csr_array]:
            owned = evidence.holders if queries.by_items else evidence.owned
            holders = owned.T.tocsr()  # `evidence.holders` would stay in memory
            holder_counts = lengths_of(holders).clip(1).astype(np.float32)
            lengths = lengths_of(owned).clip(1).astype(np.float32)
            likeness = scaled(thinned(holders, MOST_HOLDERS), holder_counts**-0.5, lengths**-0.5)
            return likeness, scaled(owned, columns=holder_counts**-POPULAR_DISCOUNT)

        likeness, discounted = evidence.derived((SimilarUsers, queries.by_items), prepared)
        shared = product(latest_likes(queries), likeness, MOST_STEPS, most=self.neighbours + 1)
        nearest = strongest(queries.without_selves(shared), self.neighbours)
        counts = product(with_values(nearest, nearest.data**self.power), discounted, faintest=self.faintest)
        return {"alike": relative(counts)}
