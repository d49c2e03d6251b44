"""Exact search by inner product: for one query, and for many, a tile of scores at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from graphembed.support.blas import one_blas_thread
from walks.support.threads import available_cores, thread_map

QUERY_BLOCK, TILE_ROWS, TILE_SCORES = 512, 16_384, 2**19  # 2 MB of scores stay in the cache; a large k takes more
SPARSE = 4  # rows are copied out of a table only where fewer than one in this many is wanted
GROUP = 16  # scores are passed over by their maximum, in groups of up to this many
SPARE_GROUPS = 4  # with this many groups for each result, the k-th greatest maximum is near the k-th greatest score

# Writes the scores of a slice of the candidates to a matrix of those candidates by queries.
Scorer = Callable[[slice, np.ndarray], object]


def top_for_one(
    query: np.ndarray, table: np.ndarray, k: int, among: np.ndarray, scale: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """As `top_k`, for one float32 query and without padding."""
    count = np.count_nonzero(among)
    if not count:
        return np.empty(0, int), np.empty(0, np.float32)
    rows = rows_to_scan(among)
    scores = (table[rows] if isinstance(rows, slice) else table.take(rows, axis=0)) @ query
    if scale is not None:
        scores *= scale[rows]
    scores[~among[rows]] = -np.inf
    best = greatest(scores, min(k, int(count)))
    return best + rows.start if isinstance(rows, slice) else rows[best], scores[best]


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
    rows = np.empty((len(queries), k), np.int32)
    scores = np.empty((len(queries), k), np.float32)

    def search(start: int) -> None:
        block = slice(start, start + QUERY_BLOCK)

        def score(tile: slice, out: np.ndarray) -> None:
            inner_products(queries[block], table, candidates[tile], scale, out)

        rows[block], scores[block] = top_by(score, len(rows[block]), k, candidates, barred_in(excluded, block))

    if len(queries) <= QUERY_BLOCK:
        search(0)
    else:
        with one_blas_thread():
            thread_map(search, range(0, len(queries), QUERY_BLOCK), workers or available_cores())
    return rows, scores


def top_by(
    score: Scorer, count: int, k: int, candidates: np.ndarray, barred: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """As `top_k`, by any score, for up to QUERY_BLOCK queries. `candidates` ascend, and `barred` is (query, row)."""
    rows = np.full((count, k), -1, np.int32)
    scores = np.full((count, k), -np.inf, np.float32)
    if len(candidates) and rows.size:
        places = np.searchsorted(candidates, barred[1]).clip(max=len(candidates) - 1)
        present = candidates[places] == barred[1]
        search = _search_one if count == 1 else _search
        found = search(score, count, k, len(candidates), (barred[0][present], places[present]))
        where = found.queries, places_in_runs(found.queries)
        rows[where] = candidates[found.places]
        scores[where] = found.scores
    return rows, scores


def rows_to_scan(among: np.ndarray) -> slice | np.ndarray:
    """The span of the marked rows, which needs no copy of a table; or, if few in it are marked, just those."""
    marks = among.tobytes()
    span = slice(max(marks.find(1), 0), marks.rfind(1) + 1)
    return among.nonzero()[0] if SPARSE * np.count_nonzero(among) < span.stop - span.start else span


def barred_in(excluded: Any, block: slice) -> tuple[np.ndarray, np.ndarray]:
    """The exclusions of a block of queries, as (query, row)."""
    if excluded is None:
        return np.empty(0, int), np.empty(0, int)
    indptr, indices = excluded if isinstance(excluded, tuple) else (excluded.indptr, excluded.indices)
    bounds = indptr[block.start : block.stop + 1]
    return np.repeat(np.arange(len(bounds) - 1), np.diff(bounds)), indices[bounds[0] : bounds[-1]]


def inner_products(
    queries: np.ndarray, table: np.ndarray, rows: np.ndarray, scale: np.ndarray | None, out: np.ndarray
) -> np.ndarray:
    """Fill `out`, which is some ascending rows by queries."""
    chosen = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
    if scale is not None and len(queries) > table.shape[1]:  # scale whichever has fewer numbers
        return np.matmul(table[chosen] * scale[chosen, None], queries.T, out=out)
    np.matmul(table[chosen], queries.T, out=out)
    if scale is not None:
        out *= scale[chosen, None]
    return out


def greatest(scores: np.ndarray, k: int) -> np.ndarray:
    """The places of the k greatest scores, best first. Of equal scores the earlier wins."""
    groups = len(scores) // GROUP
    bounds = scores
    if groups > GROUP**2 + k:  # the k-th greatest of the groups' maxima is quicker to find, and hardly lower
        bounds = scores[: GROUP * groups].reshape(GROUP, groups).max(axis=0)
    places = (scores >= np.partition(bounds, -k)[-k]).nonzero()[0] if k < len(scores) else np.arange(len(scores))
    return places[(-scores[places]).argsort(kind="stable")[:k]]


def padded_to(k: int, rows: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Queries by results, filled up to k with -1 and -inf."""
    if rows.shape[1] == k:
        return rows, scores
    missing = (0, 0), (0, k - rows.shape[1])
    return np.pad(rows, missing, constant_values=-1), np.pad(scores, missing, constant_values=-np.inf)


def units(vectors: np.ndarray) -> np.ndarray:
    return vectors * inverse_norms(vectors)[:, None]


def inverse_norms(table: np.ndarray) -> np.ndarray:
    """One over each row's length, and 0 for a row of zeros."""
    norms = np.sqrt(np.vecdot(table, table))
    return np.reciprocal(norms, out=norms, where=norms > 0)


class _Hits(NamedTuple):
    queries: np.ndarray  # int16, which NumPy sorts by radix
    places: np.ndarray  # among the candidates
    scores: np.ndarray


def _search_one(score: Scorer, _: int, k: int, candidates: int, barred: tuple[np.ndarray, np.ndarray]) -> _Hits:
    scores = np.empty(candidates, np.float32)
    score(slice(0, candidates), scores[:, None])
    scores[barred[1]] = -np.inf
    best = greatest(scores, k)
    best = best[scores[best] > -np.inf]
    return _Hits(np.zeros(len(best), np.int16), best, scores[best])


def _search(score: Scorer, count: int, k: int, candidates: int, barred: tuple[np.ndarray, np.ndarray]) -> _Hits:
    """Only scores that reach a query's floor, just above the k-th best so far, are kept. Soon these are few.

    A tile's candidates are dealt into groups. A cell is one group for one query, and is read only if its best is high.
    """
    wanted = k * count
    width = min(max(TILE_SCORES // count, GROUP * SPARE_GROUPS * k), max(TILE_ROWS, 2 * k), candidates)
    size = min(max(width // (SPARE_GROUPS * k), 1), GROUP)
    groups = -(-width // size)
    scores = np.empty((size * groups, count), np.float32)
    floors = np.full(count, np.finfo(np.float32).min)
    grouped = scores.reshape(size, -1)
    hits: list[_Hits] = []
    for start in range(0, candidates, width):
        length = min(width, candidates - start)
        score(slice(start, start + length), scores[:length])
        here = (barred[1] >= start) & (barred[1] < start + width)
        scores[length:] = -np.inf
        scores[barred[1][here] - start, barred[0][here]] = -np.inf
        maxima = grouped.max(axis=0).reshape(groups, count)
        if groups > k and np.count_nonzero(maxima >= floors) > wanted:  # the tile itself gives higher floors
            floors = np.fmax(floors, np.partition(maxima, -k, axis=0)[-k])
        cells = np.flatnonzero(maxima >= floors)
        offsets, owners = np.divmod(cells, count)
        members = grouped.take(cells, axis=1)
        kept = np.flatnonzero(members >= floors[owners])
        member, cell = np.divmod(kept, len(cells))
        hits.append(_Hits(owners[cell].astype(np.int16), start + member * groups + offsets[cell], members.take(kept)))
        if start == 0 or sum(len(each.scores) for each in hits) > 2 * wanted or start + width >= candidates:
            best = _best(hits, k)
            hits = [best]
            counts = np.bincount(best.queries)
            full = np.flatnonzero(counts == k)
            floors[full] = np.nextafter(best.scores[counts.cumsum()[full] - 1], np.inf)
    return hits[0]


def _best(hits: list[_Hits], k: int) -> _Hits:
    """Each query's k best, best first."""
    queries, places, scores = map(np.concatenate, zip(*hits, strict=True))
    order = np.argsort(-scores)
    order = order[queries[order].argsort(kind="stable")]
    equal = np.flatnonzero(np.diff(scores[order]) == 0)
    at = np.union1d(equal, equal + 1)  # only these need the slower sort that puts the earlier first
    tied = order[at]
    order[at] = tied[np.lexsort((places[tied], -scores[tied], queries[tied]))]
    order = order[places_in_runs(queries[order]) < k]
    return _Hits(queries[order], places[order], scores[order])


def places_in_runs(ascending: np.ndarray) -> np.ndarray:
    """How many equal numbers stand before each."""
    counts = np.bincount(ascending)
    return np.arange(len(ascending)) - (counts.cumsum() - counts).repeat(counts)
