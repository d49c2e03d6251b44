"""Likeness of keys by their features alone."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from graphembed.data.features import Features
from graphembed.features.encoding import Encoder
from graphembed.support.products import product
from graphembed.support.sparse import entry_rows, listed_columns, marks, scaled, unit_rows

RIVALS = 20  # a key stands out as far as its cosine exceeds the median of this many of the most alike,
LEAST_COSINE = 0.4  # and this
MOST_STEPS = 2**10  # in the search for each new key's rivals, which so goes by its rarer features
ROWS_AT_ONCE = 512


class TfIdf:
    """Keys by features, with rare features weighing more and rows of length 1."""

    def __init__(self, features: Features) -> None:
        self.rows = unit_rows(Encoder.fit(features, features.described)[1])

    @cached_property
    def holders(self) -> sp.csr_array:
        return self.rows.T.tocsr()

    @cached_property
    def shares(self) -> sp.csr_array:
        """Keys by features: one over the number of keys that have the feature."""
        return scaled(marks(self.rows), columns=1 / np.diff(self.holders.indptr).clip(1))

    def cosines(self, tastes: list[sp.csr_array], candidates: np.ndarray) -> list[np.ndarray]:
        """For each matrix of queries by features, the cosine to each query's own candidates."""
        described = self.rows[candidates.ravel()]
        pairs = entry_rows(described)
        used = np.unique(np.concatenate([each.indices for each in tastes]))
        places = np.full(self.rows.shape[1], len(used), np.int32)  # the last column stays 0
        places[used] = np.arange(len(used))
        cells = pairs // candidates.shape[1] * (len(used) + 1) + places[described.indices]
        found = []
        for taste in map(unit_rows, tastes):
            dense = np.zeros((len(candidates), len(used) + 1), np.float32)
            dense[entry_rows(taste), places[taste.indices]] = taste.data
            cosines = np.bincount(pairs, described.data * dense.take(cells), candidates.size)
            found.append(cosines.astype(np.float32).reshape(candidates.shape))
        return found

    def standing_out(self, rows: np.ndarray, among: np.ndarray) -> sp.csr_array:
        """These rows by the marked keys: by how much a few are more like each than all the others are.

        A sequel's earlier parts stand out so. Where many keys are equally alike, none does.
        """
        holders = scaled(self.holders, columns=among)
        holders.eliminate_zeros()
        parts = [sp.csr_array((0, len(among)), dtype=np.float32)]
        for start in range(0, len(rows), ROWS_AT_ONCE):
            tastes = self.rows[rows[start : start + ROWS_AT_ONCE]]
            rivals = listed_columns(product(tastes, holders, MOST_STEPS, most=RIVALS))
            rivals = np.pad(rivals, ((0, 0), (0, RIVALS - rivals.shape[1])), constant_values=-1)
            cosines = self.cosines([tastes], rivals.clip(0))[0] * (rivals >= 0)
            leads = (cosines - np.maximum(np.median(cosines, axis=1, keepdims=True), LEAST_COSINE)).clip(0)
            places = np.nonzero(leads)
            parts.append(sp.csr_array((leads[places], (places[0], rivals[places])), (len(rivals), len(among))))
        return sp.vstack(parts, "csr")
