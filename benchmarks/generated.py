"""Simulated graphs of any size."""

import numpy as np

# The share of edges that stay inside a community, and the exponent of the degrees' power law.
INSIDE, EXPONENT = 0.7, 2.5
EDGES_AT_ONCE = 1 << 22


def power_law_communities(nodes, edges, communities, seed):
    """A Chung-Lu graph with planted communities of one size: sources, targets, and the community of each node.

    Every node has an edge, a node's number says nothing about it, and a few edges are repeats or self-loops.
    """
    rng = np.random.default_rng(seed)
    name_of = rng.permutation(nodes).astype(np.int32)  # by rank: hubs first, dealt out to the communities in turn

    def ranks(sizes):
        drawn = sizes * rng.random(len(sizes)) ** ((EXPONENT - 1) / (EXPONENT - 2))
        return np.minimum(drawn.astype(np.int64), sizes - 1)

    sources, targets = np.empty((2, edges), np.int32)
    for start in range(0, edges, EDGES_AT_ONCE):
        numbers = np.arange(start, min(start + EDGES_AT_ONCE, edges))
        source = np.where(numbers < nodes, numbers, ranks(np.full(len(numbers), nodes)))
        inside = rng.random(len(numbers)) < INSIDE
        community = np.where(inside, source % communities, rng.integers(communities, size=len(numbers)))
        target = community + communities * ranks((nodes - community - 1) // communities + 1)
        sources[numbers], targets[numbers] = name_of[source], name_of[target]
    community_of = np.empty(nodes, np.int32)
    community_of[name_of] = np.arange(nodes) % communities
    return sources, targets, community_of
