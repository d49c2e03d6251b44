"""NumPy, Arrow and SciPy arrays as columns of the model file, each with a layout that says how to restore it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from walks.support.buffers import as_arrow, as_numpy
from walks.support.errors import InputError

Layout = dict[str, Any]
Stored = tuple[Layout, dict[str, pa.Array]]
PART = "part:"


def stored_column(name: str, column: Any) -> Stored:
    """An array that has an entry for each key, or any other on its way to `stored_part`."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return {"type": "arrow"}, {name: column if isinstance(column, pa.Array) else column.combine_chunks()}
    if isinstance(column, np.ndarray) and column.ndim == 1:
        values = as_arrow(column) if column.dtype.kind in "biuf" else pa.array(column)
        return {"type": "numpy", "dtype": column.dtype.str}, {name: values}
    if getattr(column, "format", None) != "csr":
        raise InputError(f"the column {name!r} must be a 1-D NumPy array, an Arrow array or a SciPy CSR array")
    if not column.has_canonical_format:  # SciPy would later sort in place, which a read-only buffer forbids
        column = column.copy()
        column.sum_duplicates()
    small = max(column.nnz, *column.shape) < 2**31  # SciPy copies unless offsets and indices are of one type
    lists, dtype = (pa.ListArray, np.int32) if small else (pa.LargeListArray, np.int64)
    offsets = as_arrow(column.indptr.astype(dtype, copy=False))
    parts = {f"{name}_indices": column.indices.astype(dtype, copy=False), f"{name}_values": column.data}
    stored = {key: lists.from_arrays(offsets, as_arrow(values[: column.nnz])) for key, values in parts.items()}
    return {"type": "csr", "width": int(column.shape[1])}, stored


def restored_column(name: str, layout: Layout, read: Callable[[str], pa.Array]) -> Any:
    if layout["type"] == "arrow":
        return read(name)
    if layout["type"] == "numpy":
        column = read(name)
        numeric = np.dtype(layout["dtype"]).kind in "biuf"
        return as_numpy(column) if numeric else column.to_numpy(zero_copy_only=False).astype(layout["dtype"])
    from scipy.sparse import csr_array

    indices = read(f"{name}_indices")
    values = read(f"{name}_values")
    arrays = (values.values, indices.values, indices.offsets)
    matrix = csr_array(tuple(map(as_numpy, arrays)), (len(indices), layout["width"]))
    matrix.check_format()
    return matrix


def stored_part(name: str, part: Any, rows: int) -> Stored:
    """An array of any shape. It is the first entry of a column of lists, whose others are empty."""
    shape = {"shape": part.shape} if isinstance(part, np.ndarray) else {}
    layout, arrays = stored_column(PART + name, part.reshape(-1) if shape else part)

    def padded(array: pa.Array) -> pa.Array:
        return pa.LargeListArray.from_arrays(as_arrow(np.append(0, np.full(rows, len(array)))), array)

    return layout | shape, {key: padded(array) for key, array in arrays.items()}


def restored_part(name: str, layout: Layout, read: Callable[[str], pa.Array]) -> Any:
    part = restored_column(PART + name, layout, lambda column: read(column).values)
    return part.reshape(layout["shape"]) if "shape" in layout else part
