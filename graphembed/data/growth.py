"""Arrays with a row for each key, when keys are added."""

from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp


def grown(values: Any, size: int) -> Any:
    """An array filled up to `size` rows with nulls, zeros or empty rows. A square matrix stays square."""
    if values is None:
        return None
    if isinstance(values, pa.Array):
        return pa.concat_arrays([values, pa.nulls(size - len(values), values.type)])
    rows, *others = values.shape
    if not sp.issparse(values):
        return np.pad(values, [(0, size - rows)] + [(0, 0)] * len(others))
    return with_rows(values, size, size if others == [rows] else None)


def with_rows(matrix: sp.csr_array, count: int, width: int | None = None) -> sp.csr_array:
    """The matrix with empty rows, and perhaps columns, added. It is made without a copy of its entries."""
    indptr = np.pad(matrix.indptr, (0, count - matrix.shape[0]), "edge")
    return sp.csr_array((matrix.data, matrix.indices, indptr), (count, width or matrix.shape[1]))
