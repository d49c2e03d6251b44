"""An index for the ranker: of the candidates' vectors and biases, folded into one table."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from graphembed.ranking.index import Indexed, Shortlist, share_found
from graphembed.ranking.indexes import Indexes
from graphembed.ranking.scores import Scores, Weights

SPARE = 3  # times k rows are tuned for, since what a user has already ranks high, and counts reorder the rest


def index_for(
    indexes: Indexes,
    name: str,
    samples: Callable[[np.ndarray], list[Scores]],
    weights: Weights,
    k: int,
    masks: tuple[np.ndarray, np.ndarray],
    asked: int,
) -> Shortlist | None:
    """The search for `asked` queries. `samples` scores two sets of typical ones: to tune on, and to measure on."""

    def describe(among: np.ndarray) -> Indexed:
        tuning, measuring = samples(among)

        def recall_on(sample: Scores) -> Callable[[Shortlist], float]:
            exact = cache(lambda: sample.top(weights, k, among)[1])  # a stored index never needs it
            return lambda shortlist: share_found(sample.top(weights, k, among, shortlist)[1], exact())

        return Indexed(
            rows=np.flatnonzero(among),
            table=partial(tuning.folded_table, weights),
            queries=tuning.folded_queries(weights),
            recall=recall_on(measuring),
            tuning_recall=recall_on(tuning),
        )

    return indexes.shortlist_among(name, SPARE * k, describe, masks, asked)
