"""Numbers that describe a node's role in its graph, wherever in the graph it lies. They take linear time."""

import numpy as np
import scipy.sparse as sp

from graphembed.recipes.features.nodes import neighbours
from graphembed.support.sparse import scaled

# Counting triangles takes more than linear time, so each edge is tested against this many others of its node.
TRIANGLE_TRIALS = 4


class Neighbourhoods:
    """Sums and means over each node's neighbours, in either direction. No node is its own neighbour."""

    def __init__(self, links: sp.csr_array) -> None:
        self.links = links
        self.sums = sp.csr_array(neighbours(links))  # nodes by nodes, with a mean weight of 1
        self.sums.sort_indices()
        self.degrees = np.diff(self.sums.indptr)
        self.strengths = self.sums.sum(axis=1)
        self.means = scaled(self.sums, 1 / np.where(self.degrees > 0, self.strengths, 1))

    def extreme(self, values: np.ndarray, choose: np.ufunc) -> np.ndarray:
        """The `np.maximum` or `np.minimum` of the neighbours' values, and 0 for a node without neighbours."""
        linked = self.degrees > 0
        extremes = np.zeros(len(values), np.float32)
        extremes[linked] = choose.reduceat(values[self.sums.indices], self.sums.indptr[:-1][linked])
        return extremes

    def clustering(self, seed: int) -> np.ndarray:
        """An estimate of the share of each node's pairs of neighbours that are linked."""
        random = np.random.default_rng(seed)
        indptr = self.sums.indptr
        indices = self.sums.indices
        sources = np.arange(len(self.degrees), dtype=np.int32).repeat(self.degrees)
        closed = np.zeros(len(self.degrees))
        for _ in range(TRIANGLE_TRIALS if len(sources) else 0):
            others = indices[indptr[sources] + random.integers(self.degrees[sources])]
            closed += np.bincount(sources, self.sums[indices, others] > 0, len(closed))
        return closed / TRIANGLE_TRIALS / np.maximum(self.degrees - 1, 1)


def role_columns(around: Neighbourhoods, seed: int) -> np.ndarray:
    """Nodes by columns: how many links a node has, how many its neighbours have, and how closely knit they are."""
    size = np.log1p(around.degrees)
    neighbour_size = around.means @ size
    clustering = around.clustering(seed)
    columns = [
        size,
        neighbour_size,
        around.means @ neighbour_size,
        around.means @ size**2 - neighbour_size**2,
        around.extreme(size, np.maximum),
        around.extreme(size, np.minimum),
        np.log1p(around.sums @ around.degrees),  # walks of two steps
        np.log1p(around.means.sum(axis=0)),  # one step of PageRank
        clustering,
        clustering * size,
        around.means @ clustering,
    ]
    if around.links.dtype != bool:
        columns.append(np.log1p(around.strengths))
    out_degrees = np.diff(around.links.indptr)
    in_degrees = np.bincount(around.links.indices, minlength=len(size))
    if not np.array_equal(out_degrees, in_degrees):
        columns += [np.log1p(out_degrees), np.log1p(in_degrees), np.log1p(out_degrees) - np.log1p(in_degrees)]
    return np.column_stack(columns).astype(np.float32)
