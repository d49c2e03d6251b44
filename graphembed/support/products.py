"""Products of CSR matrices, whose cost is bounded whatever hubs the data has."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import scipy.sparse as sp

from graphembed.support.sparse import (
    csr,
    empty,
    entry_rows,
    lengths_of,
    only,
    row_range,
    rows_of,
    run_sums,
    strongest,
    without_faint,
)

STEPS_PER_ROW = 2**17  # a step is one multiplication
STEPS_AT_ONCE = 2**22
# Adding a row up in a dense array is several times as fast for each step, but takes as long to begin as SciPy takes
# for this many steps, and one more for every so many columns.
DENSE_STEPS, COLUMNS_PER_STEP = 1000, 25
DENSE_AT_ONCE = 2**18  # steps, whose terms and sums stay in the cache
WIDTH_STEP = 4096  # the sums have few different shapes, which `csr` then knows
TINY = np.finfo(np.float32).smallest_subnormal
GROUP = 32  # a row's greatest entries are sought by the maxima of groups of this many


def product(
    left: sp.csr_array,
    right: sp.csr_array,
    most_steps: int = STEPS_PER_ROW,
    *,
    most: int | None = None,
    faintest: float = 0,
) -> sp.csr_array:
    """`left @ right`, in about `most_steps` multiplications a row at most. A row's entries are in no order.

    A row that would take more passes over the longest rows of `right`: a hub says least about each of its neighbours.
    Each row keeps only its `most` greatest entries, and none that is smaller than `faintest` times its largest in size.
    """
    steps = lengths_of(right, left.indices)
    if steps.sum() > most_steps:
        affordable = _affordable(left, steps, most_steps)
        left = only(left, affordable)
        steps = steps[affordable]
    if left.shape[0] == 1:
        return _by_dense_sums(left, right, most, faintest)
    costs = run_sums(steps, left.indptr)
    if steps.sum() > left.shape[0] * (DENSE_STEPS + right.shape[1] / COLUMNS_PER_STEP):
        multiply = _by_dense_sums
        blocks = _blocks(costs + right.shape[1] // 8, DENSE_AT_ONCE)
    else:
        multiply = _by_sparse_sums
        blocks = _blocks(costs, STEPS_AT_ONCE)
    parts = [multiply(row_range(left, *block), right, most, faintest) for block in blocks]
    return parts[0] if len(parts) == 1 else sp.vstack(parts, "csr")


def _affordable(left: sp.csr_array, steps: np.ndarray, most_steps: int) -> np.ndarray:
    """Marks the cheapest entries of each row, up to `most_steps` in all."""
    affordable = np.ones(len(steps), bool)
    is_costly = run_sums(steps, left.indptr) > most_steps
    if is_costly.any():
        rows = entry_rows(left)
        places = np.flatnonzero(is_costly[rows])
        places = places[np.lexsort((steps[places], rows[places]))]
        spent = steps[places].cumsum()
        firsts = np.flatnonzero(np.diff(rows[places], prepend=-1))
        spent -= (spent - steps[places])[firsts].repeat(np.diff(firsts, append=len(places)))
        affordable[places[spent > most_steps]] = False
    return affordable


def _blocks(costs: np.ndarray, at_once: int) -> Iterator[tuple[int, int]]:
    """The start and stop of runs of rows that each cost about `at_once`."""
    numbers = costs.cumsum() // at_once
    return pairwise([0, *((numbers[1:] != numbers[:-1]).nonzero()[0] + 1).tolist(), len(costs)])


def _by_sparse_sums(left: sp.csr_array, right: sp.csr_array, most: int | None, faintest: float) -> sp.csr_array:
    found = without_faint(left @ right, faintest)
    return found if most is None else strongest(found, most)


def _by_dense_sums(left: sp.csr_array, right: sp.csr_array, most: int | None, faintest: float) -> sp.csr_array:
    picked = rows_of(right, left.indices)
    shape = left.shape[0], right.shape[1]
    if not len(picked.data):
        return empty(*shape)
    first = picked.indices.min()
    picked.indices -= first
    width = (int(picked.indices.max()) // WIDTH_STEP + 1) * WIDTH_STEP
    terms = picked.data * left.data.repeat(lengths_of(picked))
    sums = csr(terms, picked.indices, picked.indptr[left.indptr], (shape[0], width)).toarray()  # adds up repeats
    places = _worth_keeping(sums, most, faintest).ravel().nonzero()[0]
    row_starts = np.arange(0, sums.size + 1, width)
    indptr = places.searchsorted(row_starts)
    columns = places - (row_starts[:-1] - first).repeat(indptr[1:] - indptr[:-1])
    found = csr(sums.take(places), columns.astype(np.int32), indptr, shape)
    return found if most is None else strongest(found, most)


def _worth_keeping(sums: np.ndarray, most: int | None, faintest: float) -> np.ndarray:
    """Marks the sums that are not faint, or few more than each row's `most` greatest."""
    if faintest:
        sizes = np.abs(sums)
        floors = np.float32(faintest) * sizes.max(axis=1, keepdims=True)
        return sizes >= np.maximum(floors, TINY)
    groups = sums.shape[1] // GROUP
    if most is None or groups <= most:
        return sums != 0
    maxima = sums[:, : GROUP * groups].reshape(-1, GROUP, groups).max(axis=1)
    floors = np.partition(maxima, -most)[:, -most, None]
    return sums >= floors if floors.min() > 0 else (sums != 0) & ((sums >= floors) | (floors <= 0))
