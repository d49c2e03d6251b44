"""A graph as sorted CSR with its keys."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from walks.keys import Keys


@dataclass(frozen=True, eq=False)
class Graph:
    """Row v's neighbours are `indices[indptr[v]:indptr[v + 1]]`, ascending. No entry has weight 0.

    An undirected edge stands in both rows, and a self-loop once.
    """

    keys: Keys
    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    weights: np.ndarray | None = None  # float32
    directed: bool = False
    repeats: int = 0

    @classmethod
    def from_edges(
        cls,
        keys: Keys,
        sources: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        directed: bool = False,
    ) -> "Graph":
        """Edges between rows of `keys`. Repeated edges count once, or add their weights up."""
        values = np.ones(len(sources), np.float32) if weights is None else weights.astype(np.float32)
        matrix = sp.csr_array((values, (sources, targets)), (len(keys), len(keys)))
        if not directed:
            matrix = matrix + matrix.T - sp.diags_array(matrix.diagonal())
        matrix.eliminate_zeros()
        matrix.sort_indices()
        kept = None if weights is None else matrix.data.astype(np.float32)
        return cls(keys, matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), kept, directed)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.indptr)

    def to_scipy(self) -> sp.csr_array:
        values = np.ones(len(self.indices), np.float32) if self.weights is None else self.weights
        return sp.csr_array((values, self.indices, self.indptr), (len(self), len(self)))

    def summary(self) -> str:
        return f"{len(self):,} nodes"
