"""The forms that a graph takes in training: the one that is walked, the one that smooths, the one a model keeps."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from graphembed.data.event_log import EventLog
from graphembed.engine.loss import resolve_loss
from graphembed.engine.terms import KeyNegatives
from graphembed.options.nodes import NodeOptions
from graphembed.options.training import Settings
from graphembed.readers.edges import Edges, to_graph
from graphembed.recipes.check.examples import Observed
from graphembed.recipes.growth import joined_events
from graphembed.support.sparse import scaled
from walks.graph import LIGHTEST, Graph
from walks.metapaths import steps_of
from walks.support.compiled import kernel

# A graph with no cycle of odd length has two sides. It is taken for chance unless it has this many cycles.
FEWEST_CYCLES = 10
# A node takes at most this share of the walks' steps, or in a small graph this many times the mean.
HUB_SHARE, HUB_TIMES_MEAN = 0.05, 10
HUBS_SHARE = 0.375  # of all such nodes together. At 0.5, every edge would have a hub at one end.


def as_links(graph: Graph) -> sp.csr_array:
    """The graph as a model keeps it. Without weights its entries are booleans."""
    values = np.ones(len(graph.indices), bool) if graph.weights is None else graph.weights
    indptr = graph.indptr.astype(np.int32) if len(values) < 2**31 else graph.indptr  # else SciPy widens the indices
    return sp.csr_array((values, graph.indices, indptr), (len(graph), len(graph)))


def with_links(graph: Graph, links: sp.csr_array) -> Graph:
    """The graph with other edges, given as `as_links` gives them."""
    weights = None if links.dtype == bool else links.data.astype(np.float32, copy=False)
    indices = links.indices.astype(np.int32, copy=False)
    return replace(graph, indptr=links.indptr.astype(np.int64), indices=indices, weights=weights, timeline=None)


def undirected(graph: Graph) -> Graph:
    if not graph.directed:
        return graph
    links = as_links(graph)
    both = links + links.T if graph.weights is None else links / 2 + links.T / 2
    return replace(with_links(graph, both), directed=False)


def walked(graph: Graph, options: NodeOptions) -> Graph:
    """The edges that training follows, with the weights by which it does."""
    if options.metapath is not None:
        used = sum(step + step.T for step in steps_of(graph, options.metapath)) > 0
        graph = with_links(graph, as_links(graph).multiply(used))
    elif graph.keys.kinds is not None and not options.plain:
        graph = _kinds_balanced(graph)
    return graph if options.plain else _hubs_bounded(graph)


def _kinds_balanced(graph: Graph) -> Graph:
    """The edges between each two kinds weigh the same in all, so that the largest table does not drown the others."""
    kinds = np.asarray(graph.keys.kinds, np.int32)
    count = len(graph.keys.kind_names)
    sources = kinds.repeat(graph.degrees)
    targets = kinds[graph.indices]
    weights = graph.to_scipy().data
    pairs = np.minimum(sources, targets) * count + np.maximum(sources, targets)
    totals = np.bincount(pairs, weights)
    if np.count_nonzero(totals) < 2:
        return graph
    return _reweighted(graph, weights / totals[pairs] * len(weights))


def _hubs_bounded(graph: Graph) -> Graph:
    """A hub's edges weigh less, if it would take more than its share of the steps."""
    strengths = graph.degrees if graph.weights is None else graph.to_scipy() @ np.ones(len(graph))
    if graph.directed:
        strengths = strengths + np.bincount(graph.indices, graph.weights, len(graph))
    most = max(HUB_SHARE, HUB_TIMES_MEAN / len(graph))
    hubs = strengths > most * strengths.sum()
    if not hubs.any():
        return graph
    links = graph.to_scipy()
    rest = ~hubs @ (links @ (~hubs).astype(float)) * (1 + graph.directed)  # the weight of the edges without a hub
    if not rest:
        return graph
    share = min(most, HUBS_SHARE / np.count_nonzero(hubs))
    allowed = share * rest / (1 - 2 * share * np.count_nonzero(hubs))
    factors = np.where(hubs, np.minimum(1, allowed / np.where(hubs, strengths, 1)), 1)
    return _reweighted(graph, links.data * np.minimum(factors.repeat(graph.degrees), factors[graph.indices]))


def _reweighted(graph: Graph, weights: np.ndarray) -> Graph:
    return replace(graph, weights=weights.clip(LIGHTEST).astype(np.float32))


def with_distrust(settings: Settings, graph: Graph) -> Settings:
    """A loss by which a negative edge pushes its ends apart about as hard as a positive one pulls them together."""
    if graph.negative is None:
        return settings
    against = undirected(graph.negative).to_scipy()
    strengths = undirected(graph).to_scipy().sum(axis=1) + against.sum(axis=1)
    pushes = KeyNegatives(scaled(against, 1 / np.where(strengths > 0, strengths, 1)), weight=settings.window_size)
    objective, terms = resolve_loss(settings)
    return replace(settings, loss=[objective, *terms, pushes])


def observed_in(graph: Graph) -> Observed:
    """What a `Network` keeps of its graph."""
    events = None if graph.timeline is None else joined_events(None, EventLog.of_graph(graph))
    return Observed(as_links(graph), None if graph.negative is None else graph.negative.to_scipy(), events)


def observed_in_events(events: EventLog, directed: bool) -> Observed:
    """What a `Network` would keep of a table that lists just these events."""
    weights = None if events.strengths is None else events.strengths.astype(float)
    edges = Edges(events.items, events.user_rows, events.item_rows, weights)
    return observed_in(to_graph(edges, directed, None if events.weighted else False))._replace(events=events)


def sides_of(graph: Graph) -> np.ndarray | None:
    """1 or -1 for each node that has an edge, if every edge joins those two sides and that is not by chance."""
    either_way = undirected(graph)
    sides, components = two_colours(either_way.indptr, either_way.indices)
    cycles = len(either_way.indices) // 2 - np.count_nonzero(sides) + components
    return sides if components and cycles >= FEWEST_CYCLES else None


@kernel
def two_colours(indptr: np.ndarray, indices: np.ndarray) -> tuple[np.ndarray, int]:
    """1 or -1 for each node with an edge, so that every edge joins the two, and the components; or 0 if none does."""
    side = np.zeros(len(indptr) - 1, np.int8)
    queue = np.empty(len(indptr) - 1, np.int32)
    components = head = tail = 0
    for root in range(len(side)):
        if side[root] or indptr[root] == indptr[root + 1]:
            continue
        side[root] = 1
        queue[tail] = root
        components += 1
        tail += 1
        while head < tail:
            node = queue[head]
            head += 1
            for other in indices[indptr[node] : indptr[node + 1]]:
                if side[other] == side[node]:
                    return side, 0
                if side[other] == 0:
                    side[other] = -side[node]
                    queue[tail] = other
                    tail += 1
    return side, components
