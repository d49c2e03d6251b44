"""Tables whose columns have types already: data frames, rows in Python, Parquet and Arrow files."""

import io
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.tables.streams import Source, format_suffix, input_name, open_input
from walks.support.errors import InputError

PARQUET_SUFFIXES = (".parquet", ".pq")
TYPED_SUFFIXES = (*PARQUET_SUFFIXES, ".arrow", ".arrows", ".feather")
HUGGING_FACE = "train_test_split"  # a method that marks its Dataset
ARROW_FILE = b"ARROW1"  # what a file begins with, and a stream does not
MOST_TEXT = 2**31 - 1  # bytes in an array with 32-bit offsets
ROWS_AT_ONCE = 1 << 16


def is_frame(data: object) -> bool:
    return any(hasattr(type(data), name) for name in ("__arrow_c_stream__", "columns", HUGGING_FACE))


def read_typed(path: Source) -> pa.Table:
    from pyarrow import parquet

    if Path(path).is_dir():
        try:
            return parquet.read_table(path, page_checksum_verification=True)
        except (pa.ArrowException, OSError) as error:
            cause = " ".join(str(error).split())[:200]
            raise InputError(f"{input_name(path)} is a folder, and not one of whole Parquet files: {cause}") from None
    with open_input(path) as stream:
        file = stream if isinstance(stream, io.BufferedReader) and stream.seekable() else pa.BufferReader(stream.read())
        try:
            if format_suffix(path) in PARQUET_SUFFIXES:
                return parquet.ParquetFile(file, page_checksum_verification=True).read()
            open_arrow = pa.ipc.open_file if file.read(len(ARROW_FILE)) == ARROW_FILE else pa.ipc.open_stream
            file.seek(0)
            table = open_arrow(file).read_all()
            table.validate(full=True)
            return table
        except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
            raise InputError(f"{input_name(path)} is cut off or damaged: {' '.join(str(error).split())}") from None


def frame_columns(data: Any, lists: bool | None = None) -> tuple[list[pa.ChunkedArray], list[str] | None]:
    """The columns of a table in memory, and their names if it has any. `lists` is as for `read_table`."""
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
        elif (
            lists and all(isinstance(row, tuple | list) and row for row in rows) and any(len(row) != 2 for row in rows)
        ):
            names, columns = None, [[row[0] for row in rows], [list(row[1:]) for row in rows]]
        elif all(isinstance(row, tuple | list | np.ndarray) and len(row) == len(rows[0]) for row in rows):
            names, columns = (
                getattr(rows and rows[0], "_fields", None),
                [list(part) for part in zip(*rows, strict=True)],
            )
        elif all(isinstance(row, PathLike) for row in rows):
            raise InputError(f"expected one table, not a list of {len(rows):,} files; give one file at a time")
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
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return pa.chunked_array([part for chunk in column.chunks for part in _as_text(chunk)], pa.string())
    if pa.types.is_dictionary(column.type):
        return pa.chunked_array([chunk.dictionary_decode() for chunk in column.chunks], kind)
    if getattr(kind, "extension_name", "") == "arrow.uuid":
        return pa.chunked_array([_uuid_text(chunk.storage) for chunk in column.chunks], pa.large_string())
    return column


def _as_text(values: pa.Array) -> Iterator[pa.Array]:
    """Text of any layout as plain arrays. Arrow's own casts overflow past 2 GiB, so a long one goes piece by piece."""
    if values.type == pa.string() or (values.type == pa.large_string() and values.get_total_buffer_size() <= MOST_TEXT):
        yield values.cast(pa.string())
        return
    words = values.dictionary.cast(pa.large_string()) if pa.types.is_dictionary(values.type) else None
    pending = [values[start : start + ROWS_AT_ONCE] for start in range(0, len(values), ROWS_AT_ONCE)][::-1]
    while pending:
        piece = pending.pop()
        text = pa.concat_arrays([piece.cast(pa.large_string())]) if words is None else words.take(piece.indices)
        if text.nbytes > MOST_TEXT and len(piece) > 1:
            pending += [piece[len(piece) // 2 :], piece[: len(piece) // 2]]
        else:
            yield text.cast(pa.string())


def _uuid_text(values: pa.Array) -> pa.Array:
    """Sixteen bytes each, in their usual spelling."""
    digits = values.buffers()[1].slice(16 * values.offset, 16 * len(values)).hex().lower()
    letters = np.insert(np.frombuffer(digits, np.uint8).reshape(-1, 32), [8, 12, 16, 20], ord("-"), axis=1)
    spelled = pa.Array.from_buffers(pa.binary(36), len(values), [None, pa.py_buffer(letters.ravel())])
    return pc.if_else(values.is_valid(), spelled.cast(pa.large_string()), None)
