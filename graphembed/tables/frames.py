"""Tables whose columns have types already: data frames, rows in Python, Parquet and Arrow files."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from graphembed.tables.streams import Source, format_suffix, input_name, open_input
from walks.support.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq")
TYPED_SUFFIXES = (*PARQUET_SUFFIXES, ".arrow", ".feather")
HUGGING_FACE = "train_test_split"  # a method that marks its Dataset


def is_frame(data: object) -> bool:
    return any(hasattr(type(data), name) for name in ("__arrow_c_stream__", "columns", HUGGING_FACE))


def read_typed(path: Source) -> pa.Table:
    from pyarrow import parquet

    with open_input(path) as stream:
        file = stream if isinstance(stream, io.BufferedReader) and stream.seekable() else pa.BufferReader(stream.read())
        try:
            if format_suffix(path) in PARQUET_SUFFIXES:
                return parquet.ParquetFile(file, page_checksum_verification=True).read()
            table = pa.ipc.open_file(file).read_all()
            table.validate(full=True)
            return table
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"{input_name(path)} is cut off or damaged: {' '.join(str(error).split())}") from None


def frame_columns(data: Any) -> tuple[list[pa.ChunkedArray], list[str] | None]:
    """The columns of a table in memory, and their names if it has any."""
    names: list[Any] | None
    if hasattr(data, "iloc"):  # pandas, where `groupby` leaves keys in a named index
        levels = [name for name in data.index.names if name is not None and name not in getattr(data, "columns", ())]
        data = data.reset_index(levels or None) if levels or data.ndim == 1 else data
        names, columns = list(data.columns), [data.iloc[:, at] for at in range(data.shape[1])]
        names = None if names == list(range(len(names))) else names
    elif is_frame(data):
        data = data.collect() if hasattr(data, "collect") else data  # a lazy Polars frame
        table = pa.table(data.with_format("arrow")[:] if hasattr(data, HUGGING_FACE) else data)
        names, columns = table.column_names, table.columns
    elif isinstance(data, Mapping) and all(hasattr(column, "__len__") for column in data.values()):
        names, columns = list(data), list(data.values())
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        names, columns = None, list(data.T)
    else:
        rows = list(data) if isinstance(data, Iterable) else [data]
        if rows and all(isinstance(row, Mapping) for row in rows):
            names = list(dict.fromkeys(key for row in rows for key in row))
            columns = [[row.get(key) for row in rows] for key in names]
        elif all(isinstance(row, tuple | list | np.ndarray) and len(row) == len(rows[0]) for row in rows):
            names, columns = (
                getattr(rows and rows[0], "_fields", None),
                [list(part) for part in zip(*rows, strict=True)],
            )
        else:
            raise InputError(f"expected a path, a data frame or rows of equal length, not this {type(data).__name__}")
    if len({len(column) for column in columns}) > 1:
        raise InputError("the columns of the table differ in length")
    return [_as_column(column) for column in columns], [str(name) for name in names] if names else None


def _as_column(values: Any) -> pa.ChunkedArray:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # mixed types
            values = pa.array([None if str(value) in ("None", "nan", "<NA>") else str(value) for value in values])
    column = pa.chunked_array([values]) if isinstance(values, pa.Array) else values
    if pa.types.is_dictionary(column.type):
        kind = pa.string() if pa.types.is_string_view(column.type.value_type) else column.type.value_type
        column = pa.chunked_array([part.dictionary.cast(kind).take(part.indices) for part in column.chunks], kind)
    return column.cast(pa.string()) if pa.types.is_string_view(column.type) else column
