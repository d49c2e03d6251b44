"""Short paths over edges that fade with age, and how busy each node has been."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from graphembed.ranking.evidence import Evidence
from graphembed.ranking.queries import Queries
from graphembed.ranking.scores import Detail, Product, Score
from graphembed.ranking.search import units
from graphembed.ranking.signal import Signal
from graphembed.signals.weightings import faded
from graphembed.support.products import product
from graphembed.support.sparse import empty, only, relative, row_maxima, scaled, strongest, without_faint

HALF_LIVES = {"recent": 0.05, "earlier": 0.25}  # spans
FAINT = 0.02  # of a query's largest count; the many smaller ones take time and change nothing
MOST_STEPS = 2**14  # for one query's count
FADED_AWAY = 1e-3  # an edge with less than this left of its events is dropped
PEERS = 100  # paths of three steps lead through this many of the nodes that two steps reach


class FadingPaths(Signal):
    """An edge weighs the square root of its events, each of which fades. Paths ignore direction."""

    recent: sp.csr_array | None = None  # keys by keys, from the one that began each event
    earlier: sp.csr_array | None = None

    WEIGHTS = {
        "recent_shared": [[0.5, 0.05]],
        "earlier_shared": [[0.5, 0.05]],
        "earlier_received": [[0.5, 0.05]],
        "recent_partners": 0.5,
    }

    def fit(self, evidence: Evidence, workers: int | None = None) -> Self:
        size = len(evidence)
        if evidence.events is None or evidence.clock is None or evidence.links is None:
            return replace(self, recent=empty(size, size), earlier=empty(size, size))
        events = evidence.events.likes
        events = events.select(events.user_rows != events.item_rows)
        moments = evidence.clock.moments(events.times).clip(max=0)  # type: ignore[arg-type]
        ends = events.user_rows, events.item_rows
        tables = {
            name: sp.csr_array((0.5 ** (-moments / life), ends), (size, size)) for name, life in HALF_LIVES.items()
        }
        return replace(self, **{name: only(table, table.data > FADED_AWAY) for name, table in tables.items()})

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        edges, biases, damping = evidence.derived(self, lambda: self._prepared(evidence))
        found: dict[str, Score] = dict(biases)
        greatest = {}
        for name, half_life in HALF_LIVES.items():
            own = faded(queries, half_life).sqrt()
            if evidence.directed:
                found[f"{name}_received"] = queries.selves() @ edges[f"{name}_received"]
                own = own + found[f"{name}_received"]
            shares = 1 / (1 + np.exp(biases[f"{name}_partners"]))
            shared = queries.without_selves(product(scaled(own, columns=shares), edges[name], MOST_STEPS))
            found[f"{name}_shared"] = shared
            greatest[f"most_{name}_shared"] = np.log(1e-3 + row_maxima(shared))
            if name == "recent":
                paths = product(strongest(scaled(shared, columns=damping), PEERS), edges[name], MOST_STEPS)
                found["recent_paths"] = relative(without_faint(queries.without_selves(paths), FAINT))
                found["recent_neighbours"] = Product(
                    units(own @ evidence.vectors), evidence.vectors, evidence.inverse_norms
                )
        if queries.repeats:
            found["began"] = queries.selves() @ self.earlier
        return found | {"most_shared": Detail.of_queries(greatest)}

    def _prepared(self, evidence: Evidence) -> tuple[dict[str, sp.csr_array], dict[str, np.ndarray], np.ndarray]:
        """The edges either way and inwards, each node's totals, and a damping by its degree."""
        edges = {}
        totals = {}
        for name in HALF_LIVES:
            sent = getattr(self, name)
            edges[name] = (sent + sent.T).tocsr().sqrt()
            totals[f"{name}_partners"] = edges[name].sum(axis=1)
            if evidence.directed:
                edges[f"{name}_received"] = sent.T.tocsr().sqrt()
        assert self.recent is not None
        totals |= {"recently_began": self.recent.sum(axis=1), "recently_reached": self.recent.sum(axis=0)}
        biases = {name: np.log(0.05 + total, dtype=np.float32) for name, total in totals.items()}
        return edges, biases, evidence.degrees.clip(1).astype(np.float32) ** -0.5
