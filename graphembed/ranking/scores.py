"""The linear part of the ranker: a weighted sum of inner products, biases and sparse counts."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from graphembed.ranking.index import Shortlist
from graphembed.ranking.search import QUERY_BLOCK, Scorer, barred_in, inner_products, padded_to, rows_to_scan, top_by
from graphembed.support.sparse import empty, gathered, listed_columns, strongest, with_values

# A number for each score's name; a score without one is unused. A count may instead have a curve: a list of
# [weight, knee], each of which adds weight * log(1 + count / knee), mirrored for a negative count.
Weights = Mapping[str, Any]
Top = tuple[np.ndarray, np.ndarray]  # queries by k: the best rows and their scores, padded with -1 and -inf

GATHERED_AT_ONCE = 2**11  # vectors; they stay in the cache
COUNTED = 4  # for each result, an approximate search scores this many of the best counts beside the index's shortlist


class Product(NamedTuple):
    """A score that is the inner product of a query's vector and a row's, times the row's `scale`."""

    queries: np.ndarray
    table: np.ndarray
    scale: np.ndarray | None = None


class Detail(NamedTuple):
    """Scores that are worked out only for a shortlist, so only the network uses them. They need no logarithm."""

    at: Callable[[np.ndarray], Mapping[str, np.ndarray]]  # from queries by candidates to values of that shape, by name

    @classmethod
    def of_queries(cls, values: Mapping[str, np.ndarray]) -> "Detail":
        """From a value for each query, which holds for all its candidates."""
        columns = {name: each.astype(np.float32)[:, None] for name, each in values.items()}
        return cls(lambda rows: {name: np.broadcast_to(column, rows.shape) for name, column in columns.items()})


# A product; a bias, which is a float32 for each row; a count, which is sparse queries by rows; or details.
Score: TypeAlias = Product | np.ndarray | sp.csr_array | Detail


@dataclass(frozen=True)
class Scores:
    """What the signals say of some queries and every row of a model, by name."""

    products: Mapping[str, Product]
    biases: Mapping[str, np.ndarray]
    counts: Mapping[str, sp.csr_array]
    excluded: sp.csr_array  # queries by rows
    details: tuple[Detail, ...]
    bias_sums: dict[Hashable, Any]  # a task keeps these from one query to the next

    @classmethod
    def of(cls, scores: Mapping[str, Score], excluded: sp.csr_array, bias_sums: dict[Hashable, Any]) -> "Scores":
        def of_type(wanted: type) -> dict[str, Any]:
            return {name: score for name, score in scores.items() if isinstance(score, wanted)}

        details = tuple(of_type(Detail).values())
        return cls(of_type(Product), of_type(np.ndarray), of_type(sp.csr_array), excluded, details, bias_sums)

    def __len__(self) -> int:
        return int(self.excluded.shape[0])

    def take(self, queries: Any) -> "Scores":
        """The scores of these queries, without details."""
        products = {name: each._replace(queries=each.queries[queries]) for name, each in self.products.items()}
        counts = {name: count[queries] for name, count in self.counts.items()}
        return replace(self, products=products, counts=counts, excluded=self.excluded[queries], details=())

    def top(self, weights: Weights, k: int, among: np.ndarray, index: Shortlist | None = None) -> Top:
        """Each query's k best rows of those marked."""
        if index is not None:
            return self._top_by_index(weights, k, among, index)
        if len(self) <= QUERY_BLOCK:
            return self._top_by_scan(weights, k, among)
        blocks = (self.take(slice(start, start + QUERY_BLOCK)) for start in range(0, len(self), QUERY_BLOCK))
        rows, scores = zip(*(block._top_by_scan(weights, k, among) for block in blocks), strict=True)
        return np.vstack(rows), np.vstack(scores)

    def values(self, rows: np.ndarray, *, details: bool = True) -> dict[str, np.ndarray]:
        """Each score of each query's own candidates, given as queries by candidates."""
        values = _products_at(self.products, rows)
        for detail in self.details if details else ():
            values |= detail.at(rows)
        values |= {name: bias[rows] for name, bias in self.biases.items()}
        return values | {name: gathered(count, rows) for name, count in self.counts.items()}

    def total(self, weights: Weights, rows: np.ndarray) -> np.ndarray:
        """The weighted sum of `values`, for rows that are excluded or not."""
        total = self._bias(weights)[rows] + gathered(self._counted(weights), rows)
        return sum(_products_at(dict(enumerate(self._weighted(weights))), rows).values(), total)

    def folded_queries(self, weights: Weights) -> np.ndarray:
        """Vectors whose inner product with `folded_table` is the weighted sum without the counts."""
        ones = np.ones((len(self), 1), np.float32)
        return np.hstack([*(product.queries for product in self._weighted(weights)), ones])

    def folded_table(self, weights: Weights, rows: Any = slice(None)) -> np.ndarray:
        tables = []
        for _, table, scale in self._weighted(weights):
            tables.append(table[rows] if scale is None else table[rows] * scale[rows, None])
        return np.hstack([*tables, self._bias(weights)[rows, None]])

    def _top_by_scan(self, weights: Weights, k: int, among: np.ndarray) -> Top:
        scanned = rows_to_scan(among)
        candidates = np.arange(len(among), dtype=np.int32)[scanned]
        bias = np.where(among[scanned], self._bias(weights)[scanned], -np.inf)
        products = self._weighted(weights)
        add_counts = self._count_adder(weights, scanned)

        def fill(tile: slice, out: np.ndarray) -> None:
            for number, (queries, table, scale) in enumerate(products):
                if number == 0:
                    inner_products(queries, table, candidates[tile], scale, out)
                else:
                    out += inner_products(queries, table, candidates[tile], scale, np.empty_like(out))
            np.add(out if products else 0, bias[tile, None], out=out)
            add_counts(tile, out)

        return top_by(fill, len(self), k, candidates, barred_in(self.excluded, slice(0, len(self))))

    def _count_adder(self, weights: Weights, scanned: slice | np.ndarray) -> Scorer:
        """What adds the weighted counts to a tile, which is some of the scanned rows by queries."""
        counts = [(count, weighted(count.data, weight)) for count, weight in _used(self.counts, weights)]
        if not counts:
            return lambda tile, out: None
        size = self.excluded.shape[1]
        values = np.concatenate([each for _, each in counts])
        rows = np.concatenate([count.indices for count, _ in counts])
        if len(self) == 1:
            totals = np.zeros(size, np.float32)
            np.add.at(totals, rows, values)
            return lambda tile, out: np.add(out, totals[scanned][tile, None], out=out)
        # All the counts are turned at once, one below the other, which spares adding sparse matrices.
        lengths = np.concatenate([[0], *(np.diff(count.indptr) for count, _ in counts)])
        by_row = sp.csr_array((values, rows, lengths.cumsum(dtype=rows.dtype)), (len(lengths) - 1, size)).T.tocsr()
        by_row = by_row if isinstance(scanned, slice) else by_row[scanned]
        bounds = by_row.indptr[scanned.start :] if isinstance(scanned, slice) else by_row.indptr
        query_of = np.tile(np.arange(len(self)), len(counts))

        def add(tile: slice, out: np.ndarray) -> None:
            offsets = bounds[tile.start : tile.stop + 1]
            entries = slice(offsets[0], offsets[-1])
            row_starts = np.arange(0, out.size, len(self)).repeat(np.diff(offsets))
            np.add.at(out.ravel(), row_starts + query_of[by_row.indices[entries]], by_row.data[entries])

        return add

    def _top_by_index(self, weights: Weights, k: int, among: np.ndarray, index: Shortlist) -> Top:
        counted = listed_columns(strongest(self._counted(weights), COUNTED * k))
        rows = distinct(np.hstack([index(self.folded_queries(weights)), counted]))
        offered = (rows >= 0) & among[rows] & (gathered(self.excluded, rows) == 0)
        rows, scores = best_of(rows, np.where(offered, self.total(weights, rows), -np.inf), k)
        short = np.flatnonzero(rows[:, -1] < 0)  # they have all of their shortlist already
        if len(short):
            rows[short], scores[short] = self.take(short).top(weights, k, among)
        return rows, scores

    def _weighted(self, weights: Weights) -> list[Product]:
        """The products in use, with the weights on the queries. Those that share a table become one."""
        merged: dict[tuple[int, int], Product] = {}
        for (queries, table, scale), weight in _used(self.products, weights):
            shared = id(table), id(scale)
            before = merged[shared].queries if shared in merged else 0
            merged[shared] = Product(np.asarray(before + weight * queries, np.float32), table, scale)
        return list(merged.values())

    def _bias(self, weights: Weights) -> np.ndarray:
        """The weighted sum of the biases, for every row."""
        used = list(_used(self.biases, weights))
        wanted = tuple((name, weights[name]) for name in self.biases if weights.get(name))
        total, summed = self.bias_sums.get(wanted, (None, ()))
        if total is None or any(bias is not earlier for (bias, _), (earlier, _) in zip(used, summed, strict=True)):
            zeros = np.zeros(self.excluded.shape[1], np.float32)
            total = sum((np.float32(weight) * bias for bias, weight in used), zeros)
            self.bias_sums[wanted] = total, used
        return total  # type: ignore[no-any-return]

    def _counted(self, weights: Weights) -> sp.csr_array:
        parts = [with_values(count, weighted(count.data, weight)) for count, weight in _used(self.counts, weights)]
        return sum(parts[1:], parts[0]) if parts else empty(*self.excluded.shape)


def weighted(values: np.ndarray, weight: Any) -> np.ndarray:
    """What a score's values add to the sum."""
    values = values.astype(np.float32, copy=False)
    if not isinstance(weight, list | tuple):
        return values * np.float32(weight)
    sizes = np.abs(values)
    total = np.zeros_like(values)
    for each, knee in weight:
        logarithms = sizes * np.float32(1 / knee)
        logarithms += 1
        np.log(logarithms, out=logarithms)  # several times as fast as NumPy's log1p
        logarithms *= np.float32(each)
        total += logarithms
    return np.negative(total, out=total, where=values < 0) if values.min(initial=0) < 0 else total


def best_of(rows: np.ndarray, scores: np.ndarray, k: int) -> Top:
    """The k best of each query's candidates. Of equal scores the lower row wins."""
    order = np.lexsort((rows, -scores))[:, :k]
    scores = np.take_along_axis(scores, order, 1)
    rows = np.where(scores > -np.inf, np.take_along_axis(rows, order, 1), -1)
    return padded_to(k, rows, scores)


def distinct(rows: np.ndarray) -> np.ndarray:
    """Each query's candidates in ascending order, with -1 in place of repeats."""
    rows = np.sort(rows)
    rows[:, 1:][rows[:, 1:] == rows[:, :-1]] = -1
    return rows


def _products_at(products: Mapping[Any, Product], rows: np.ndarray) -> dict[Any, np.ndarray]:
    """Each product for each query's own candidates. Those that share a table gather its rows once."""
    found = {}
    step = max(GATHERED_AT_ONCE // max(rows.shape[1], 1), 1)
    for table in {id(product.table): product.table for product in products.values()}.values():
        sharing = {name: product for name, product in products.items() if product.table is table}
        tastes = np.stack([product.queries for product in sharing.values()], axis=1, dtype=np.float32)
        values = np.empty((len(rows), len(sharing), rows.shape[1]), np.float32)
        for start in range(0, len(rows), step):
            block = slice(start, start + step)
            np.matmul(tastes[block], table[rows[block]].mT, out=values[block])
        for number, (name, product) in enumerate(sharing.items()):
            found[name] = values[:, number] if product.scale is None else values[:, number] * product.scale[rows]
    return found


def _used(scores: Mapping[str, Any], weights: Weights) -> Iterator[tuple[Any, Any]]:
    return ((score, weights[name]) for name, score in scores.items() if weights.get(name))
