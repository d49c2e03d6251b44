"""Short paths through a graph, from the node that asks to the candidate."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from graphembed.ranking.evidence import Evidence
from graphembed.ranking.queries import Queries
from graphembed.ranking.scores import Score
from graphembed.ranking.signal import Signal
from graphembed.support.products import product
from graphembed.support.sparse import csr, empty, marks, scaled, split_rows, strongest, with_values

PEERS = 250  # paths of three steps lead through this many nodes that share the most neighbours with the one that asks
MOST_LINKS = 2**14  # of a hub, along which paths go on; its share for each is next to nothing
MOST_REACHED = 2**14  # nodes that keep a count for one query, which bounds the memory of a batch


class PathGraph:
    """A model's links with weights on a mild scale, in either direction."""

    def __init__(self, links: sp.csr_array, directed: bool) -> None:
        self.links = links
        self.directed = directed
        self._degree_powers: dict[tuple[int, float], np.ndarray] = {}
        self._split: dict[int, sp.csr_array] = {}

    @cached_property
    def forward(self) -> sp.csr_array:
        """A typical edge weighs 1, and a heavier one as the logarithm of its weight."""
        weights = self.links.data
        if weights.dtype == bool or not len(weights):
            return marks(self.links)
        typical = np.float64(np.median(weights[:: len(weights) // 10_000 + 1]))
        return with_values(self.links, np.log2(1 + weights / typical).astype(np.float32))

    @cached_property
    def backward(self) -> sp.csr_array:
        return self.forward.T.tocsr() if self.directed else self.forward

    @cached_property
    def both_ways(self) -> sp.csr_array:
        return self.forward + self.backward if self.directed else self.forward

    @cached_property
    def worth_of_edge_back(self) -> np.float32:
        """What it adds to a score: nothing if no edge is mutual, about 3 if half are, and 5 if nearly all are."""
        mutual = self.forward.multiply(self.backward).nnz / max(self.forward.nnz, 1)
        return np.float32(np.log1p(20 * mutual / (1.1 - mutual)))

    def two_steps(self, first: sp.csr_array, second: sp.csr_array) -> sp.csr_array:
        """Resource allocation: each neighbour shares out what it gets among its own links."""
        return self._step(self._by_degree(first, second, -1), second)

    def through(self, peers: sp.csr_array) -> sp.csr_array:
        """The links of each query's closest peers, damped by the degree of every node on the way."""
        closest = strongest(self._by_degree(peers, self.forward, -0.75), PEERS)
        paths = self._step(self._by_degree(closest, self.forward, -0.25), self.forward)
        return self._by_degree(paths, self.backward, -0.5)

    def _step(self, counts: sp.csr_array, table: sp.csr_array) -> sp.csr_array:
        """The counts after a step along the table's links, of which a hub has only its last MOST_LINKS."""
        if id(table) not in self._split:
            self._split[id(table)] = split_rows(table, MOST_LINKS)
        split = self._split[id(table)]
        at_last_parts = csr(counts.data, 2 * counts.indices + 1, counts.indptr, (counts.shape[0], split.shape[0]))
        return product(at_last_parts, split, most=MOST_REACHED)

    def _by_degree(self, counts: sp.csr_array, table: sp.csr_array, power: float) -> sp.csr_array:
        """Each count times a power of its column's degree in a table that outlives this graph's use."""
        wanted = id(table), power
        if wanted not in self._degree_powers:
            self._degree_powers[wanted] = np.diff(table.indptr).clip(1).astype(np.float32) ** power
        return scaled(counts, None, self._degree_powers[wanted])


def graph_of(evidence: Evidence) -> PathGraph:
    links = empty(len(evidence), len(evidence)) if evidence.links is None else evidence.links
    return evidence.derived(PathGraph, lambda: PathGraph(links, evidence.directed))


class Paths(Signal):
    """Shared neighbours and paths of three steps. Where edges point, also the link back and paths that follow them."""

    edge_back: float | None = None  # what it adds to a score; by default, what the share of mutual edges suggests

    WEIGHTS = {"shared": [[0.4, 0.04]], "paths": [[0.7, 0.002]], "onward": [[0.2, 0.05]]}
    # Without times, the check hides a pair in both directions, so it cannot tell what an edge back is worth.
    FIXED = {"returned": 1.0}

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        graph = graph_of(evidence)
        peers = queries.without_selves(graph.two_steps(queries.liked, graph.backward))
        counts = {"shared": peers, "paths": graph.through(peers)}
        if evidence.directed:
            returned = queries.selves() @ graph.backward
            counts["shared"] = graph.two_steps(queries.liked + returned, graph.both_ways)
            counts["onward"] = graph.two_steps(queries.liked, graph.forward)
            if evidence.clock is None:
                worth = graph.worth_of_edge_back if self.edge_back is None else np.float32(self.edge_back)
                counts["returned"] = returned.sign() * worth
        return counts
