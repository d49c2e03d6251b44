"""How much having one item speaks for another: counts of shared users, less what other items already explain.

Each item is regressed on the others, as in EASE (Steck, 2019). One regression on all items would take cubic time, so
it is made among a block of related items at a time, and only the entries that matter most are kept.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from graphembed.ranking.evidence import Evidence
from graphembed.ranking.queries import Queries
from graphembed.ranking.scores import Score
from graphembed.ranking.search import greatest
from graphembed.ranking.signal import Signal
from graphembed.signals.weightings import latest_likes
from graphembed.support.blas import one_blas_thread
from graphembed.support.products import product
from graphembed.support.sparse import relative, scaled, thinned, with_values
from walks.support.threads import streamed_map

DAMPING = 0.25  # a link counts as its user's and its item's degrees to minus this power
POPULARITY = 0.15  # the power of a result's degree that is put back
RIDGE = 330  # in users: what fewer than about this many agree on is shrunk towards plain counts
# An item costs the square of its block's size, so blocks are as large as work in proportion to the log allows.
WORK_PER_LINK, LEAST_WORK, BLOCK_SIZES = 3e4, 1e10, (512, 4096)
LARGE_LOG = 5e6  # links, beyond which work and entries grow only with their square root
CORE = 2 / 3  # the share of a block whose columns are kept; the rest are the items most related to those
ENTRIES_PER_LINK, FEWEST_ENTRIES, ENTRIES_PER_ITEM = 3, 2_000_000, (50, 800)
MOST_ITEMS = 2000  # of one user, whose pairs grow with the square and say ever less
MOST_STEPS = 2**21  # for one query's count: room for a few thousand items
FAINT = 0.05  # of a query's largest count; the many smaller ones take time and change nothing

Entries = tuple[np.ndarray, np.ndarray, np.ndarray]  # values, rows and columns


class ItemRegression(Signal):
    """How well the query's items predict the candidate."""

    table: sp.csr_array | None = None  # items by items

    WEIGHTS = {"together": [[4, 1]]}
    FINDS_USERS = True

    def fit(self, evidence: Evidence, workers: int | None = None) -> Self:
        return replace(self, table=item_table(evidence.owned, evidence.vectors, workers))

    def update(self, evidence: Evidence, changed: np.ndarray, workers: int | None = None) -> Self:
        """Only the columns of the changed users' items are made anew."""
        stale = changed | (changed @ evidence.owned > 0)
        fresh = item_table(evidence.owned, evidence.vectors, workers, np.flatnonzero(stale))
        return replace(self, table=fresh + scaled(self.table, columns=~stale))

    def scores(self, evidence: Evidence, queries: Queries) -> Mapping[str, Score]:
        if queries.by_items:
            predictors = evidence.derived(self, lambda: self.table.T.tocsr())  # type: ignore[union-attr]
            counts = product(queries.selves() @ predictors, evidence.holders, MOST_STEPS, faintest=FAINT)
        else:
            counts = product(latest_likes(queries), self.table, MOST_STEPS, faintest=FAINT)
        return {"together": relative(counts)}


def item_table(
    owned: sp.csr_array, vectors: np.ndarray, workers: int | None = None, results: np.ndarray | None = None
) -> sp.csr_array:
    """Items by items, from a 1 for each user's items. Only the columns of `results` are filled, by default all.

    The vectors tell which items belong in one block.
    """
    from graphembed.support.gram import upper_gram

    owned = thinned(owned, MOST_ITEMS)
    fans = np.bincount(owned.indices, minlength=owned.shape[1])
    items = np.flatnonzero(fans)
    damping = fans.clip(1).astype(np.float32) ** -DAMPING
    by_user = scaled(owned, np.diff(owned.indptr).clip(1) ** -DAMPING, damping)
    by_item = by_user.T.tocsr()
    squares = with_values(by_item, np.square(by_item.data)).sum(axis=1, dtype=float)
    ridge = RIDGE * float(squares @ fans / np.square(fans, dtype=float).sum())
    budget = min(owned.nnz, np.sqrt(LARGE_LOG * owned.nnz))
    size = int(np.clip(np.sqrt(max(WORK_PER_LINK * budget, LEAST_WORK) / len(items)), *BLOCK_SIZES))
    kept = np.clip(max(ENTRIES_PER_LINK * budget, FEWEST_ENTRIES) / len(items), *ENTRIES_PER_ITEM)

    def regress(core: np.ndarray) -> Entries:
        block = np.concatenate([_related(core, by_user, by_item, size - len(core)), core], dtype=np.int32)
        weights = _regression(upper_gram(by_item[block]), ridge, len(core))
        rows, columns = _greatest_entries(np.abs(weights) / damping[core], kept * len(core))
        values = weights[rows, columns] * damping[block[rows]] * fans[core[columns]].astype(np.float32) ** POPULARITY
        return values, block[rows], core[columns].astype(np.int32)

    results = items if results is None else results[fans[results] > 0]
    if not len(results):
        return sp.csr_array((len(fans), len(fans)), dtype=np.float32)
    with one_blas_thread():
        cores = _cores(vectors, results, size if len(items) <= size else int(CORE * size))
        values, rows, columns = map(np.concatenate, zip(*streamed_map(regress, cores, workers), strict=True))
    return sp.csr_array((values, (rows, columns)), (len(fans), len(fans)))


def _cores(vectors: np.ndarray, rows: np.ndarray, most: int) -> Iterator[np.ndarray]:
    """The rows in even parts of at most `most`, cut again and again across the direction in which they vary most."""
    parts = -(-len(rows) // most)
    if parts == 1:
        yield rows
        return
    centred = vectors[rows] - vectors[rows].mean(axis=0)
    direction = centred[0]
    for _ in range(10):
        direction = np.sign(centred @ direction) @ centred
    ordered = rows[np.argsort(centred @ direction, kind="stable")]
    cut = len(rows) * (parts // 2) // parts
    del centred
    yield from _cores(vectors, ordered[:cut], most)
    yield from _cores(vectors, ordered[cut:], most)


def _related(core: np.ndarray, by_user: sp.csr_array, by_item: sp.csr_array, most: int) -> np.ndarray:
    """The other items that share most users with these."""
    shared = sp.csr_array(np.ones((1, len(core)), np.float32)) @ by_item[core] @ by_user
    outside = ~np.isin(shared.indices, core)
    return shared.indices[outside][greatest(shared.data[outside], most)] if most else core[:0]


def _regression(gram: np.ndarray, ridge: float, targets: int) -> np.ndarray:
    """A column for each of the last `targets` items, with the weights by which all the other items predict it.

    Only the upper triangle of `gram` is read.
    """
    from scipy.linalg import LinAlgError, get_lapack_funcs

    np.einsum("ii->i", gram)[:] += ridge
    factorise, invert = get_lapack_funcs(("potrf", "potri"), (gram,))
    factor, failure = factorise(gram.T, lower=True, overwrite_a=True)
    if not failure:
        inverse, failure = invert(factor, lower=True, overwrite_c=True)
    if failure:
        raise LinAlgError(f"the items' Gram matrix could not be inverted (LAPACK's info is {failure})")
    inverse = inverse.T[:, -targets:]  # only its upper triangle is filled
    among_targets = inverse[-targets:]
    diagonal = among_targets.diagonal().copy()
    among_targets += among_targets.T
    np.fill_diagonal(among_targets, 0)
    return (inverse / -diagonal).astype(np.float32, copy=False)


def _greatest_entries(sizes: np.ndarray, count: float) -> tuple[np.ndarray, ...]:
    """The places of about this many of the greatest, as judged on a sample, and of none that is 0."""
    floor = np.quantile(sizes.ravel("K")[::17], 1 - count / sizes.size) if count < sizes.size else 0
    return np.nonzero(sizes > floor)
