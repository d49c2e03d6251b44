"""Operations on CSR matrices. They are quick on a single row too, which is what one query has."""

from copy import copy
from functools import lru_cache

import numpy as np
import scipy.sparse as sp

DENSE_AT_ONCE = 2**17  # numbers, which stay in the cache
FEW_ENTRIES = 10_000


def csr(values: np.ndarray, columns: np.ndarray, indptr: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    """`sp.csr_array((values, columns, indptr), shape)` without its checks, which would take a third of a query."""
    matrix = copy(_blank(shape))
    matrix.data = values
    matrix.indices = columns
    matrix.indptr = indptr.astype(columns.dtype, copy=False)
    return matrix


def lengths_of(matrix: sp.csr_array, rows: np.ndarray | None = None) -> np.ndarray:
    """The number of entries in each of these rows, by default in all."""
    indptr = matrix.indptr
    return indptr[1:] - indptr[:-1] if rows is None else indptr[1:][rows] - indptr[:-1][rows]


def rows_of(matrix: sp.csr_array, rows: np.ndarray) -> sp.csr_array:
    """`matrix[rows]`. SciPy copies many entries faster than NumPy does, but takes longer to begin."""
    lengths = lengths_of(matrix, rows)
    if lengths.sum() > FEW_ENTRIES:
        return matrix[rows]
    entries, indptr = runs(matrix.indptr[:-1][rows], lengths)
    return csr(matrix.data[entries], matrix.indices[entries], indptr, (len(lengths), matrix.shape[1]))


def runs(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs of consecutive numbers end to end, and the offsets at which they begin there."""
    offsets = np.zeros(len(lengths) + 1, int)
    lengths.cumsum(out=offsets[1:])
    return (starts - offsets[:-1]).repeat(lengths) + np.arange(offsets[-1]), offsets


def row_range(matrix: sp.csr_array, start: int, stop: int) -> sp.csr_array:
    """`matrix[start:stop]`, which shares the entries."""
    indptr = matrix.indptr[start : stop + 1]
    entries = slice(indptr[0], indptr[-1])
    return csr(matrix.data[entries], matrix.indices[entries], indptr - indptr[0], (stop - start, matrix.shape[1]))


def strongest(matrix: sp.csr_array, most: int) -> sp.csr_array:
    """Only the `most` greatest entries of each row. Of equal ones, those in the last columns stay: the newest keys."""
    lengths = lengths_of(matrix)
    if lengths.max(initial=0) <= most:
        return matrix.copy()
    floors = _floors(matrix, most)
    matrix = only(matrix, matrix.data >= floors.repeat(lengths))
    lengths = lengths_of(matrix)
    if lengths.max() <= most:
        return matrix
    matrix.sort_indices()
    tied = matrix.data == floors.repeat(lengths)
    ties_so_far = np.concatenate([[0], tied.cumsum()])
    last_dropped_tie = ties_so_far[matrix.indptr[:-1]] + (lengths - most)
    return only(matrix, ~tied | (ties_so_far[1:] > last_dropped_tie.repeat(lengths)))


def thinned(matrix: sp.csr_array, most: int) -> sp.csr_array:
    """At most `most` entries of each row, evenly spaced."""
    lengths = lengths_of(matrix)
    if lengths.max(initial=0) <= most:
        return matrix
    kept = np.ones(matrix.nnz, bool)
    for row in np.flatnonzero(lengths > most):
        entries = kept[matrix.indptr[row] : matrix.indptr[row + 1]]
        entries[:] = False
        entries[np.linspace(0, len(entries) - 1, most).astype(int)] = True
    return only(matrix, kept)


def split_rows(matrix: sp.csr_array, most: int) -> sp.csr_array:
    """Row i becomes rows 2i and 2i + 1, of which the second has its last `most` entries. Nothing is copied."""
    indptr = matrix.indptr.repeat(2)[:-1]
    indptr[1::2] = np.maximum(matrix.indptr[:-1], matrix.indptr[1:] - most)
    return csr(matrix.data, matrix.indices, indptr, (2 * matrix.shape[0], matrix.shape[1]))


def scaled(matrix: sp.csr_array, rows: np.ndarray | None = None, columns: np.ndarray | None = None) -> sp.csr_array:
    """The matrix in float32, with a factor for each row and for each column. It shares the indices."""
    data = matrix.data.astype(np.float32)
    if rows is not None:
        data *= rows.astype(np.float32).repeat(lengths_of(matrix))
    if columns is not None:
        data *= columns.astype(np.float32, copy=False).take(matrix.indices)
    return with_values(matrix, data)


def without_faint(matrix: sp.csr_array, faintest: float) -> sp.csr_array:
    """Only the entries that are at least this share of their row's largest, in size."""
    if not faintest:
        return matrix
    sizes = abs_of(matrix)
    floors = np.float32(faintest) * row_maxima(sizes)
    return only(matrix, sizes.data >= floors.repeat(lengths_of(matrix)))


def relative(matrix: sp.csr_array) -> sp.csr_array:
    """Each row over its largest entry in size, so that long and short histories share one scale."""
    return scaled(matrix, 1 / np.maximum(row_maxima(abs_of(matrix)), 1e-30))


def abs_of(matrix: sp.csr_array) -> sp.csr_array:
    """`abs(matrix)`, which does not sort the entries first."""
    return with_values(matrix, np.abs(matrix.data))


def unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    """Each row over its length."""
    squares = np.bincount(entry_rows(matrix), np.square(matrix.data), matrix.shape[0])
    return scaled(matrix, squares.clip(1e-30) ** -0.5)


def row_maxima(matrix: sp.csr_array) -> np.ndarray:
    """The greatest stored entry of each row, or 0 for an empty row."""
    filled = lengths_of(matrix) > 0
    maxima = np.zeros(matrix.shape[0], np.float32)
    maxima[filled] = np.maximum.reduceat(matrix.data, matrix.indptr[:-1][filled])
    return maxima


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """A matrix with entries in the same places, which shares the indices."""
    return csr(values, matrix.indices, matrix.indptr, matrix.shape)


def marks(matrix: sp.csr_array) -> sp.csr_array:
    """A float32 1 in place of each entry."""
    return with_values(matrix, np.ones(matrix.nnz, np.float32))


def only(matrix: sp.csr_array, marked: np.ndarray) -> sp.csr_array:
    """The matrix with just the marked entries."""
    places = marked.nonzero()[0]
    return csr(matrix.data.take(places), matrix.indices.take(places), places.searchsorted(matrix.indptr), matrix.shape)


def without(matrix: sp.csr_array, others: sp.csr_array) -> sp.csr_array:
    """The matrix less the entries that the other has too."""
    kept = matrix.copy()
    shared = sp.coo_array(matrix.multiply(others.astype(bool)))
    if shared.nnz:
        kept[shared.coords] = 0
        kept.eliminate_zeros()
    return kept


def moved(matrix: sp.csr_array, rows: np.ndarray, columns: np.ndarray, size: int) -> sp.csr_array:
    """A square matrix of this size, in which row i has become `rows[i]`, and column j `columns[j]`."""
    entries = matrix.tocoo()
    return sp.csr_array((entries.data, (rows[entries.row], columns[entries.col])), (size, size))


def empty(rows: int, columns: int) -> sp.csr_array:
    return csr(np.empty(0, np.float32), np.empty(0, np.int32), np.zeros(rows + 1, np.int32), (rows, columns))


def entry_rows(matrix: sp.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(lengths_of(matrix))


def run_sums(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The sum of `values[offsets[i]:offsets[i + 1]]` for each i."""
    return np.diff(np.concatenate([[0], values.cumsum()])[offsets])


def gathered(matrix: sp.csr_array, columns: np.ndarray) -> np.ndarray:
    """`matrix[i, columns[i, j]]`, for a matrix without repeated entries. What a column of -1 gives has no meaning."""
    found = np.zeros(columns.shape, matrix.dtype)
    if not matrix.nnz or not columns.size:
        return found
    # A few rows at a time are written into a dense buffer and wiped from it again, which is quicker than sorting them.
    width = matrix.shape[1]
    step = min(max(DENSE_AT_ONCE // width, 1), len(columns))
    buffer = np.zeros(step * width, matrix.dtype)
    row_starts = np.arange(len(columns)) % step * width
    written = row_starts.repeat(lengths_of(matrix)) + matrix.indices
    wanted = row_starts[:, None] + columns
    for start in range(0, len(columns), step):
        stop = min(start + step, len(columns))
        entries = slice(matrix.indptr[start], matrix.indptr[stop])
        buffer[written[entries]] = matrix.data[entries]
        found[start:stop] = buffer[wanted[start:stop]]
        buffer[written[entries]] = 0
    return found


def listed_columns(matrix: sp.csr_array) -> np.ndarray:
    """The columns of each row's entries as a 2-D array, padded with -1."""
    lengths = lengths_of(matrix)
    columns = np.full((len(lengths), lengths.max(initial=0)), -1, np.int32)
    columns[np.arange(columns.shape[1]) < lengths[:, None]] = matrix.indices
    return columns


@lru_cache(maxsize=256)
def _blank(shape: tuple[int, int]) -> sp.csr_array:
    blank = sp.csr_array(shape)
    del blank.indptr  # the cache must not hold its memory
    return blank


def _floors(matrix: sp.csr_array, most: int) -> np.ndarray:
    """Each row's `most`-th greatest entry, or -inf for a row that has no more than that."""
    lengths = lengths_of(matrix)
    if len(lengths) == 1:
        return np.partition(matrix.data, -most)[[-most]]
    floors = np.full(len(lengths), -np.inf, np.result_type(matrix.data, np.float32))
    magnitudes = np.where(lengths > most, np.frexp(lengths)[1], 0)
    for magnitude in np.unique(magnitudes[magnitudes > 0]):  # rows of about one length need little padding
        rows = np.flatnonzero(magnitudes == magnitude)
        offsets = np.arange(lengths[rows].max(), dtype=lengths.dtype)
        values = matrix.data.take(matrix.indptr[rows, None] + offsets, mode="clip").astype(floors.dtype, copy=False)
        values[offsets >= lengths[rows, None]] = -np.inf
        values.partition(-most)
        floors[rows] = values[:, -most]
    return floors
