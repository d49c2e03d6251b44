"""Exact top-k search by inner product, a tile of scores at a time."""

import math
from typing import Any

import numpy as np

from walks.threads import available_cores, thread_map

QUERY_BLOCK, TILE_ROWS = 256, 16_384  # 16 MB of scores for each thread


def top_k(
    queries: np.ndarray,
    table: np.ndarray,
    k: int,
    *,
    among: np.ndarray | None = None,
    excluded: Any = None,
    scale: np.ndarray | None = None,
    workers: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the k rows of the table with the greatest inner product, best first, and their scores.

    `among` marks the rows that may be returned, and `scale` multiplies each row's scores. `excluded` lists rows for
    each query, as a CSR array or its `(indptr, indices)`. Where fewer than k are left, the rest are -1 and -inf.
    """
    candidates = np.arange(len(table)) if among is None else np.flatnonzero(among)
    queries = np.asarray(queries, np.float32)
    rows, scores = np.full((len(queries), k), -1, np.int32), np.full((len(queries), k), -np.inf, np.float32)
    if not len(candidates) or not rows.size:
        return rows, scores

    def search(start: int) -> None:
        block = slice(start, min(start + QUERY_BLOCK, len(queries)))
        found, best = _search(queries[block], table, k, candidates, _barred(excluded, block, candidates), scale)
        rows[block, : found.shape[1]], scores[block, : found.shape[1]] = found, best

    if len(queries) <= QUERY_BLOCK:
        search(0)
    else:
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, "blas"):
            thread_map(search, range(0, len(queries), QUERY_BLOCK), workers or available_cores())
    return rows, scores


def inverse_norms(table: np.ndarray) -> np.ndarray:
    """One over each row's length, and 0 for a row of zeros."""
    norms = np.sqrt(np.einsum("ij,ij->i", table, table))
    return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)


def _barred(excluded: Any, block: slice, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The block's exclusions as (query, place among the candidates)."""
    if excluded is None:
        return np.empty(0, int), np.empty(0, int)
    indptr, indices = excluded if isinstance(excluded, tuple) else (excluded.indptr, excluded.indices)
    bounds = indptr[block.start : block.stop + 1]
    queries, rows = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds)), indices[bounds[0] : bounds[-1]]
    places = np.searchsorted(candidates, rows).clip(max=len(candidates) - 1)
    present = candidates[places] == rows
    return queries[present], places[present]


def _search(
    queries: np.ndarray,
    table: np.ndarray,
    k: int,
    candidates: np.ndarray,
    barred: tuple[np.ndarray, np.ndarray],
    scale: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    width = math.ceil(len(candidates) / math.ceil(len(candidates) / max(TILE_ROWS, k)))
    scratch = np.empty((len(queries), width), np.float32)
    rows, scores = np.empty((len(queries), 0), np.int64), scratch[:, :0]
    for start in range(0, len(candidates), width):
        tile = candidates[start : start + width]
        unbroken = tile[-1] - tile[0] < len(tile)
        chosen = slice(tile[0], tile[-1] + 1) if unbroken else tile
        products = np.matmul(queries, table[chosen].T, out=scratch[:, : len(tile)])
        if scale is not None:
            products *= scale[chosen]
        here = (barred[1] >= start) & (barred[1] < start + width)
        products[barred[0][here], barred[1][here] - start] = -np.inf
        columns = _shortlist(products, k)
        rows, scores = np.hstack([rows, tile[columns]]), np.hstack([scores, np.take_along_axis(products, columns, 1)])
        best = _largest(scores, k)
        rows, scores = np.take_along_axis(rows, best, 1), np.take_along_axis(scores, best, 1)
    order = np.lexsort((rows, -scores))
    rows, scores = np.take_along_axis(rows, order, 1), np.take_along_axis(scores, order, 1)
    return np.where(scores > -np.inf, rows, -1), scores


def _shortlist(scores: np.ndarray, k: int) -> np.ndarray:
    """Columns that include each row's k best: these lie in the k groups of columns with the greatest maxima."""
    count, width = scores.shape
    size = math.isqrt(width // (2 * k))
    if size < 2:
        return _largest(scores, k)
    groups = width // size
    maxima = scores[:, : size * groups].reshape(count, size, groups).max(axis=1)
    members = _largest(maxima, k)[:, None, :] + groups * np.arange(size)[:, None]
    left_over = np.broadcast_to(np.arange(size * groups, width), (count, width - size * groups))
    return np.hstack([members.reshape(count, -1), left_over])


def _largest(scores: np.ndarray, k: int) -> np.ndarray:
    k = min(k, scores.shape[1])
    return np.argpartition(scores, -k, axis=1)[:, -k:]
