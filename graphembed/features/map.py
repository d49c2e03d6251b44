"""The linear map from a key's features to its vector, which also serves keys that training never saw."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.data.features import Features
from graphembed.features.encoding import Encoder
from graphembed.formats.typed_values import storable
from graphembed.ranking.search import units

STEPS, TOLERANCE = 12, 0.01
DENSE = 0.1  # above this share of filled cells, BLAS on a dense copy is quicker and takes little more memory


@storable
@dataclass(frozen=True, eq=False)
class FeatureMap:
    encoder: Encoder
    table: np.ndarray  # a row for each of the encoder's columns
    offset: np.ndarray

    @classmethod
    def fit(
        cls, features: Features, targets: np.ndarray, trust: np.ndarray, ridge: float, *, paired: bool = False
    ) -> tuple["FeatureMap", np.ndarray]:
        """Ridge regression onto the targets, and what it predicts for every row.

        `trust` weighs the rows, and is 0 for those that have no vector to learn from.
        """
        from scipy.sparse.linalg import LinearOperator, cg

        known = (trust > 0) & features.described
        encoder, encoded = Encoder.fit(features, known, paired)
        seen = compact(encoded[known])
        targets = targets[known]
        weights = trust[known, None].astype(np.float32)
        offset = np.average(targets, 0, weights[:, 0])
        shape = (seen.shape[1], targets.shape[1])
        size = seen.shape[1] * targets.shape[1]

        def product(flat: np.ndarray) -> np.ndarray:
            result = (seen.T @ (weights * (seen @ flat.reshape(shape)))).ravel()
            result += np.float32(ridge) * flat
            return result

        normal = LinearOperator((size, size), product, dtype=np.float32)
        table = cg(normal, (seen.T @ (weights * (targets - offset))).ravel(), rtol=TOLERANCE, maxiter=STEPS)[0]
        fitted = cls(encoder, table.reshape(shape).astype(np.float16), offset)
        return fitted, fitted.of_encoded(encoded)

    def predict(self, features: Features) -> np.ndarray:
        """A vector for each key, shorter where its features say less, and zeros where the map knows none of them."""
        return self.of_encoded(self.encoder.encode(features))

    def of_encoded(self, encoded: sp.csr_array) -> np.ndarray:
        used, columns = np.unique(encoded.indices, return_inverse=True)  # a few keys need few rows of the table
        narrow = sp.csr_array((encoded.data, columns.astype(np.int32), encoded.indptr), (encoded.shape[0], len(used)))
        vectors = narrow @ self.table[used].astype(np.float32)
        return np.add(vectors, self.offset, out=vectors, where=np.diff(encoded.indptr)[:, None] > 0)


def compact(matrix: sp.csr_array) -> Any:
    return matrix.toarray() if matrix.nnz > DENSE * matrix.shape[0] * matrix.shape[1] else matrix


def blended(vectors: np.ndarray, predicted: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Vectors of the same lengths, each turned towards what its features predict by its share."""
    shares = shares.astype(np.float32)[:, None]
    return units((1 - shares) * units(vectors) + shares * predicted) * np.linalg.norm(vectors, axis=1, keepdims=True)
