"""The ranker: a candidate's score is a weighted sum of inner products, biases and sparse counts. Imports no Numba."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from graphembed.model.ranker_counts import strongest

# A number for each signal's name; a signal without one is unused. A count may instead have a curve: a list of
# [weight, knee], each of which adds weight * log(1 + count / knee).
Weights = Mapping[str, Any]
# Given folded queries and a number, that many rows for each with about the greatest inner products, or -1.
Index = Callable[[np.ndarray, int], np.ndarray]

GATHERED_AT_ONCE = 2**11  # vectors; they stay in the cache
SHORTLIST = 4  # an approximate search scores this many candidates for each result, from the index and from the counts


class Product(NamedTuple):
    """A signal that is the inner product of a query's vector and a row's, times the row's `scale`."""

    queries: np.ndarray
    table: np.ndarray
    scale: np.ndarray | None = None


@dataclass(frozen=True)
class Signals:
    """What is known of some queries and every row of a model, by name."""

    products: Mapping[str, Product]
    biases: Mapping[str, np.ndarray]  # a number for each row
    counts: Mapping[str, sp.csr_array]  # queries by rows; not negative where it has a curve
    excluded: sp.csr_array  # queries by rows

    def take(self, queries: Any) -> "Signals":
        products = {name: each._replace(queries=each.queries[queries]) for name, each in self.products.items()}
        counts = {name: count[queries] for name, count in self.counts.items()}
        return Signals(products, self.biases, counts, self.excluded[queries])

    def top(
        self, weights: Weights, k: int, among: np.ndarray, index: Index | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's k best rows of those marked, and their scores. Where fewer are left, -1 and -inf."""
        if index is not None:
            return self._top_of_shortlist(weights, k, among, index)
        count, size = self.excluded.shape
        rows, best = np.full((count, k), -1, np.int32), np.full((count, k), -np.inf, np.float32)
        bias, counted = np.where(among, self._bias(weights), -np.inf), self._counted(weights)
        products, step, width = self._weighted(weights), max(2**22 // size, 1), min(k, size)
        for start in range(0, count, step):
            block = slice(start, start + step)
            scores = counted[block].toarray() + bias
            for queries, table, scale in products:
                scores += queries[block] @ table.T * (1 if scale is None else scale)
            scores[self.excluded[block].tocoo().coords] = -np.inf
            found = np.argpartition(scores, -width)[:, -width:]
            rows[block, :width], best[block, :width] = best_of(found, np.take_along_axis(scores, found, 1), width)
        return rows, best

    def values(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Each signal for a matrix of rows that has a line for each query."""
        values = {name: _inner(product, rows) for name, product in self.products.items()}
        values |= {name: bias[rows] for name, bias in self.biases.items()}
        return values | {name: entries(count, rows) for name, count in self.counts.items()}

    def scores(self, weights: Weights, rows: np.ndarray) -> np.ndarray:
        """The scores of a matrix of rows that has a line for each query, excluded or not."""
        scores = self._bias(weights)[rows] + entries(self._counted(weights), rows)
        return sum((_inner(product, rows) for product in self._weighted(weights)), scores)

    def folded_queries(self, weights: Weights) -> np.ndarray:
        """Vectors whose inner product with `folded_table` is the score without the counts."""
        ones = np.ones((self.excluded.shape[0], 1), np.float32)
        return np.hstack([*(product.queries for product in self._weighted(weights)), ones])

    def folded_table(self, weights: Weights, rows: Any = slice(None)) -> np.ndarray:
        tables = (
            table[rows] * (1 if scale is None else scale[rows, None]) for _, table, scale in self._weighted(weights)
        )
        return np.hstack([*tables, self._bias(weights)[rows, None]])

    def _weighted(self, weights: Weights) -> list[Product]:
        """The products in use, with the weights on the queries. Those that share a table become one."""
        merged: dict[tuple[int, int], Product] = {}
        for (queries, table, scale), weight in _used(self.products, weights):
            before = merged[key].queries if (key := (id(table), id(scale))) in merged else 0
            merged[key] = Product(np.asarray(before + weight * queries, np.float32), table, scale)
        return list(merged.values())

    def _bias(self, weights: Weights) -> np.ndarray:
        total = np.zeros(self.excluded.shape[1], np.float32)
        for bias, weight in _used(self.biases, weights):
            total += weight * bias
        return total

    def _counted(self, weights: Weights) -> sp.csr_array:
        parts = [
            sp.csr_array((weighted(count.data, weight), count.indices, count.indptr), count.shape)
            for count, weight in _used(self.counts, weights)
        ]
        return sum(parts[1:], parts[0]) if parts else sp.csr_array(self.excluded.shape, dtype=np.float32)

    def _top_of_shortlist(
        self, weights: Weights, k: int, among: np.ndarray, index: Index
    ) -> tuple[np.ndarray, np.ndarray]:
        length = SHORTLIST * k
        barred = int(np.diff(self.excluded.indptr).mean())
        found = index(self.folded_queries(weights), length + min(barred, length))
        rows = distinct(np.hstack([found, padded(strongest(self._counted(weights), length))]))
        offered = (rows >= 0) & among[rows] & (entries(self.excluded, rows) == 0)
        return best_of(rows, np.where(offered, self.scores(weights, rows), -np.inf), k)


def weighted(values: np.ndarray, weight: Any) -> np.ndarray:
    """What a signal's values add to the score."""
    values = values.astype(np.float32, copy=False)
    if not isinstance(weight, list | tuple):
        return values * np.float32(weight)
    return sum((np.float32(each) * np.log1p(values / np.float32(knee)) for each, knee in weight), 0 * values)


def best_of(rows: np.ndarray, scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k best of each line, padded with -1 and -inf. Of equal scores the lower row wins."""
    order = np.lexsort((rows, -scores))[:, :k]
    rows, scores = np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)
    missing = (0, 0), (0, k - order.shape[1])
    rows = np.pad(np.where(scores > -np.inf, rows, -1), missing, constant_values=-1)
    return rows, np.pad(scores, missing, constant_values=-np.inf)


def entries(matrix: sp.csr_array, columns: np.ndarray) -> np.ndarray:
    """For each of the matrix's rows, its values in a line of columns."""
    if not matrix.nnz or not columns.size:
        return np.zeros(columns.shape, matrix.dtype)
    step, found = max(2**20 // matrix.shape[1], 1), np.empty(columns.shape, matrix.dtype)
    if matrix.nnz * 50 < matrix.shape[0] * matrix.shape[1]:
        lines = np.arange(len(columns)).repeat(columns.shape[1])
        return matrix.sorted_indices()[lines, columns.ravel()].reshape(columns.shape)
    for start in range(0, len(columns), step):  # filling in nearly full rows is quicker than sorting them
        block = slice(start, start + step)
        found[block] = np.take_along_axis(matrix[block].toarray(), columns[block], 1)
    return found


def padded(matrix: sp.csr_array) -> np.ndarray:
    """The columns of each row's entries, padded with -1."""
    lengths = np.diff(matrix.indptr)
    columns = np.full((len(lengths), lengths.max(initial=0)), -1, np.int32)
    columns[np.arange(columns.shape[1]) < lengths[:, None]] = matrix.indices
    return columns


def distinct(rows: np.ndarray) -> np.ndarray:
    """Each line in order, with -1 in place of its repeats."""
    rows = np.sort(rows)
    rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = -1
    return rows


def _used(signals: Mapping[str, Any], weights: Weights) -> Iterator[tuple[Any, Any]]:
    return ((signal, weights[name]) for name, signal in signals.items() if weights.get(name))


def _inner(product: Product, rows: np.ndarray) -> np.ndarray:
    values, step = np.empty(rows.shape, np.float32), max(GATHERED_AT_ONCE // max(rows.shape[1], 1), 1)
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        values[block] = np.matvec(product.table[rows[block]], product.queries[block])
    return values if product.scale is None else values * product.scale[rows]
