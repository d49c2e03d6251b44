"""Tables whose columns have types already: data frames, rows in Python, Parquet and Arrow files."""

import io
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.tables.cells import is_list, is_text
from graphembed.tables.doubts import Doubt
from graphembed.tables.forms import list_answers
from graphembed.tables.layout import SAMPLE_ROWS
from graphembed.tables.streams import Source, format_suffix, input_name, open_input
from walks.support.buffers import as_arrow
from walks.support.errors import InputError, checked_characters

PARQUET_SUFFIXES = (".parquet", ".pq")
TYPED_SUFFIXES = (*PARQUET_SUFFIXES, ".arrow", ".arrows", ".feather")
HUGGING_FACE = "train_test_split"  # a method that marks its Dataset
ARROW_FILE = b"ARROW1"  # what a file begins with, and a stream does not
MOST_TEXT = 2**31 - 1  # bytes in an array with 32-bit offsets
ROWS_AT_ONCE = 1 << 16
# Folders whose Parquet files also hold rows that were deleted since, by the name that marks them.
VERSIONED_TABLES = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata": "Iceberg"}
PANDAS_PERIOD = b"pandas.period"

Columns = tuple[list[Any], Sequence[Any] | None]  # and their names


def is_frame(data: object) -> bool:
    return any(hasattr(type(data), name) for name in ("__arrow_c_stream__", "columns", "iloc", HUGGING_FACE))


def read_typed(path: Source) -> pa.Table:
    from pyarrow import parquet

    if Path(path).is_dir():
        return _read_folder(Path(path))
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


def _read_folder(folder: Path) -> pa.Table:
    """Every column of every Parquet file, and those that the names of folders such as `user=007` stand for."""
    from pyarrow import dataset

    for mark, kind in VERSIONED_TABLES.items():
        if (folder / mark).is_dir():
            way_out = "read it with that format's library, and pass the frame or save it as plain Parquet"
            raise InputError(f"{folder} is a {kind} table, whose files also hold deleted rows; {way_out}")
    checked = dataset.ParquetFileFormat(
        default_fragment_scan_options=dataset.ParquetFragmentScanOptions(page_checksum_verification=True)
    )
    try:
        found = dataset.dataset(folder, format=checked, partitioning="hive")
        if not found.files:
            raise InputError(f"{folder} is a folder with no Parquet files in it")
        stored = [fragment.physical_schema for fragment in found.get_fragments()]
        schema = pa.unify_schemas(stored, promote_options="permissive")
        partitions = pa.schema([(name, pa.string()) for name in found.schema.names if name not in schema.names])
        schema = pa.unify_schemas([schema, partitions])
        partitioning = dataset.partitioning(partitions, flavor="hive")
        table = dataset.dataset(folder, schema, checked, partitioning=partitioning).to_table()
    except (pa.ArrowException, OSError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{folder} is a folder, and not one of whole Parquet files: {cause}") from None
    for name in partitions.names:
        if pc.all(pc.match_substring_regex(table[name], r"^(0|-?[1-9]\d{0,17})$")).as_py():
            table = table.set_column(table.schema.get_field_index(name), name, table[name].cast(pa.int64()))
    return table


def frame_columns(data: Any, lists: bool | None = None) -> tuple[list[pa.ChunkedArray], list[str] | None]:
    """The columns of a table in memory, and their names if it has any. `lists` is as for `read_table`."""
    columns: list[Any]
    names: Sequence[Any] | None
    if hasattr(data, "iloc"):
        columns, names = _of_pandas(data)
    elif is_frame(data):
        columns, names = _of_arrow(data)
    elif isinstance(data, Mapping) and all(hasattr(column, "__len__") for column in data.values()):
        columns = list(data.values())
        names = list(data)
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        columns = list(np.asarray(data).T)
        names = None
    else:
        columns, names = _of_rows(data, lists)
    if len({len(column) for column in columns}) > 1:
        raise InputError("the columns of the table differ in length")
    return [_as_column(column) for column in columns], [str(name) for name in names] if names else None


def _of_pandas(frame: Any) -> Columns:
    """A named index counts as columns, since `groupby` leaves keys there."""
    levels = [name for name in frame.index.names if name is not None and name not in getattr(frame, "columns", ())]
    if levels or frame.ndim == 1:
        frame = frame.reset_index(levels or None)
    columns = [frame.iloc[:, at] for at in range(frame.shape[1])]
    for at, column in enumerate(columns):
        if isinstance(column.dtype, sys.modules["pandas"].PeriodDtype):
            columns[at] = column.dt.to_timestamp()
        elif hasattr(column, "sparse"):
            columns[at] = column.sparse.to_dense()
    names = list(frame.columns)
    return columns, None if names == list(range(len(names))) else names


def _of_arrow(frame: Any) -> Columns:
    if hasattr(frame, "collect"):  # a lazy Polars frame
        frame = frame.collect()
    if hasattr(frame, HUGGING_FACE):
        frame = frame.with_format("arrow")[:]
    if hasattr(frame, "with_columns"):  # Polars has integers that are too wide for Arrow
        wide = [name for name, kind in frame.schema.items() if str(kind).endswith("Int128")]
        frame = frame.cast(dict.fromkeys(wide, str))
    try:
        table = pa.table(frame)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"this {type(frame).__name__} cannot be read as a table: {error}") from None
    table = _with_index_first(table)
    columns = [_periods_as_times(column, field) for column, field in zip(table.columns, table.schema, strict=True)]
    return columns, table.column_names


def _with_index_first(table: pa.Table) -> pa.Table:
    """pandas saves a frame's index after its columns, or only as the start and step of a range."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    for level in reversed(index):
        if isinstance(level, str):
            at = table.schema.get_field_index(level)
            if at >= 0:
                table = table.remove_column(at).add_column(0, table.field(at), table.column(at))
        elif level["name"] is not None and level["name"] not in table.column_names:
            numbers = np.arange(level["start"], level["stop"], level["step"])
            if len(numbers) == len(table):
                table = table.add_column(0, str(level["name"]), as_arrow(numbers))
    return table


def _periods_as_times(column: pa.ChunkedArray, field: pa.Field) -> Any:
    """pandas stores a Period as a count of days or months, which would pass for seconds."""
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", "") == PANDAS_PERIOD.decode():
        frequency = field.type.freq
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], pa.int64())
    elif metadata.get(b"ARROW:extension:name") == PANDAS_PERIOD:
        frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    else:
        return column
    try:
        import pandas
    except ImportError:
        raise InputError(f"{field.name!r} holds pandas Periods; install pandas, or save them as dates") from None
    ordinals = pc.fill_null(column, pandas.NaT.value).to_numpy()
    return pandas.arrays.PeriodArray(ordinals, dtype=pandas.PeriodDtype(frequency)).to_timestamp()


def _of_rows(data: Any, lists: bool | None) -> Columns:
    rows = list(data) if isinstance(data, Iterable) else [data]
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = list(dict.fromkeys(key for row in rows for key in row))
        return [[row.get(name) for row in rows] for name in names], names
    if rows and all(isinstance(row, PathLike) for row in rows):
        raise InputError(f"expected one table, not a list of {len(rows):,} files; give one file at a time")
    problem = f"expected a path, a data frame or rows of equal length, not this {type(data).__name__}"
    if not all(isinstance(row, tuple | list | np.ndarray) for row in rows):
        raise InputError(problem)
    lengths = set(map(len, rows))
    if lists and lengths != {2} and 0 not in lengths:
        return [[row[0] for row in rows], [list(row[1:]) for row in rows]], None
    if len(lengths) > 1:
        raise Doubt(problem, *list_answers([[*map(str, row)] or [""] for row in rows[:SAMPLE_ROWS]], None))
    fields = getattr(rows[0], "_fields", None) if rows else None  # of named tuples
    return [list(column) for column in zip(*rows, strict=True)], fields


@checked_characters()
def _as_column(values: Any) -> pa.ChunkedArray:
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            values = pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError):  # mixed types
            values = pa.array([None if str(value) in ("None", "nan", "<NA>") else str(value) for value in values])
    column = pa.chunked_array([values]) if isinstance(values, pa.Array) else values
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if is_text(kind):
        return pa.chunked_array([part for chunk in column.chunks for part in _as_text(chunk)], pa.string())
    if pa.types.is_dictionary(column.type):
        return pa.chunked_array([chunk.dictionary_decode() for chunk in column.chunks], kind)
    if getattr(kind, "extension_name", "") == "arrow.uuid":
        return pa.chunked_array([_uuid_text(chunk.storage) for chunk in column.chunks], pa.large_string())
    if is_list(kind) and (kind.value_type == pa.string_view() or pa.types.is_dictionary(kind.value_type)):
        return pa.chunked_array(map(_with_plain_members, column.chunks), pa.large_list(pa.large_string()))
    return column


def _with_plain_members(lists: pa.Array) -> pa.Array:
    """Polars lays the text in its lists out in ways that few of Arrow's functions take."""
    members = lists.flatten()
    if pa.types.is_dictionary(members.type):
        members = members.dictionary.cast(pa.large_string()).take(members.indices)
    lengths = pc.fill_null(pc.list_value_length(lists), 0).to_numpy()
    offsets = np.append(0, lengths.cumsum(dtype=np.int64))
    return pa.LargeListArray.from_arrays(offsets, members.cast(pa.large_string()), mask=lists.is_null())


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
