"""Giving each distinct key in some columns a row."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from walks.buffers import as_arrow, as_numpy

SPARSEST_RANGE = 4  # integers are looked up in a table if it needs at most this many entries for each cell


def number_keys(columns: Sequence[pa.ChunkedArray]) -> tuple[pa.Array, list[np.ndarray]]:
    """The distinct keys of text or integer columns without nulls, and each column as int32 rows.

    Integers, and text that plainly spells them, come in ascending order. Other keys come as they first appear.
    """
    chunks = [chunk for column in columns for chunk in column.chunks if len(chunk)]
    kind = columns[0].type
    if not chunks:
        return pa.nulls(0, kind), [np.empty(0, np.int32) for _ in columns]
    numbers = as_integers(chunks)
    keys, rows = _by_appearance(chunks) if numbers is None else _ascending(numbers)
    return keys if numbers is None else keys.cast(kind), np.split(rows, len(columns))


def as_integers(chunks: list[pa.Array]) -> list[np.ndarray] | None:
    """None unless each cell is an integer or the one spelling of it: `007` is not `7`."""
    if pa.types.is_integer(chunks[0].type):
        return [as_numpy(chunk) for chunk in chunks]
    numbers = []
    for chunk in filter(len, chunks):
        if not pc.all(pc.ascii_is_decimal(chunk)).as_py():
            return None
        lengths = as_numpy(pc.binary_length(chunk))
        if lengths.max() > 18 or (as_numpy(pc.starts_with(chunk, "0")) & (lengths > 1)).any():
            return None
        numbers.append(as_numpy(chunk.cast(pa.int32() if lengths.max() < 10 else pa.int64())))
    return numbers


def _by_appearance(chunks: list[pa.Array]) -> tuple[pa.Array, np.ndarray]:
    encoded = pc.dictionary_encode(pa.chunked_array(chunks)).chunks
    return encoded[-1].dictionary, np.concatenate([as_numpy(chunk.indices) for chunk in encoded])


def _ascending(numbers: list[np.ndarray]) -> tuple[pa.Array, np.ndarray]:
    low, high = min(int(part.min()) for part in numbers), max(int(part.max()) for part in numbers)
    cells = sum(map(len, numbers))
    if low < 0 or high > SPARSEST_RANGE * cells:
        widest = np.result_type(*{part.dtype for part in numbers})
        keys, rows = _by_appearance([as_arrow(part.astype(widest, copy=False)) for part in numbers])
        distinct, rank = np.unique(as_numpy(keys), return_inverse=True)
        return as_arrow(distinct), rank.astype(np.int32)[rows]
    present = np.zeros(high + 1, bool)
    for part in numbers:
        present[part] = True
    row_of = np.cumsum(present, dtype=np.int32) - 1
    rows, start = np.empty(cells, np.int32), 0
    for part in numbers:
        rows[start : (start := start + len(part))] = row_of[part]
    return as_arrow(np.flatnonzero(present)), rows
