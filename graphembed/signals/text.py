"""Likeness by titles and attributes, which holds for known items as well as new ones."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from graphembed.features.tf_idf import TfIdf
from graphembed.ranking.evidence import Evidence
from graphembed.ranking.queries import Queries
from graphembed.ranking.scores import Detail, Score
from graphembed.ranking.signal import Signal
from graphembed.signals.weightings import weighting
from graphembed.support.products import product

MOST_STEPS = 2**12  # for one query's count, which so passes over the commonest features


class Text(Signal):
    """The TF-IDF cosine to the query's last, recent and all items, and how many rare features the recent ones share."""

    kind: str | None = None  # of the described keys

    WEIGHTS = {"rare_features": [[0.3, 0.01]]}

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        if self.kind not in evidence.features:
            return {}
        table = evidence.derived((TfIdf, self.kind), partial(TfIdf, evidence.features[self.kind]))
        weighted = {"text": queries.liked}
        if self.kind is None and evidence.links is not None:  # a node is described as its neighbours are
            weighted["own_text"] = queries.selves()
        if queries.histories is not None:
            weighted |= {f"{name}_text": weighting(name, queries) for name in ("last", "recent")}
        tastes = [each @ table.rows for each in weighted.values()]

        def cosines(candidates: np.ndarray) -> dict[str, np.ndarray]:
            return dict(zip(weighted, table.cosines(tastes, candidates), strict=True))

        rare = product(weighting("recent", queries) @ table.shares, table.holders, MOST_STEPS)
        return {"rare_features": rare, "text": Detail(cosines)}
