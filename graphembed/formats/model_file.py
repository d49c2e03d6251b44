"""The model file: one Arrow IPC file with one record batch, so that each table maps into memory as a matrix."""

import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from graphembed.formats.checksums import checksum
from graphembed.formats.deferred import Deferred
from graphembed.formats.typed_keys import decode_keys, encode_keys
from graphembed.formats.vectors import Fields, damage_reported, row_blocks
from graphembed.tables.streams import Source, input_name, open_input
from walks.support.buffers import as_arrow, as_numpy, text_array
from walks.support.errors import InputError
from walks.support.keys import Keys

if TYPE_CHECKING:
    from graphembed.model.embedding import Embedding

FORMAT_VERSION = 1
HEADER, HEADER_CHECKSUM = b"graphembed", b"graphembed.crc32"
TABLES = {"vector": "vectors", "input_vector": "input_vectors", "context_vector": "context_vectors"}
RESERVED = {"key", "typed_key", "kind", "count", "trained", *TABLES}


def check_keys(keys: Keys) -> None:
    _key_columns(keys)


def write_model(path: Path, model: "Embedding") -> None:
    columns = _key_columns(model.keys)
    if model.counts is not None:
        columns["count"] = as_arrow(np.asarray(model.counts, np.int64))
    columns["trained"] = as_arrow(np.ones(len(model), bool) if model.trained is None else model.trained)
    tables = {name: table for name, field in TABLES.items() if (table := getattr(model, field)) is not None}
    # Arrow cannot write from a view with gaps. Untouched zeros, which take no memory, hold its place.
    gapped = {name: table for name, table in tables.items() if not table.flags.c_contiguous or table.dtype != "f4"}
    for name, table in tables.items():
        flat = as_arrow(np.zeros(table.shape, np.float32) if name in gapped else table)
        columns[name] = pa.FixedSizeListArray.from_arrays(flat, table.shape[1])
    layouts = {}
    for name, column in sorted(model.columns.items()):
        layouts[name], stored = _stored(name, column)
        if taken := stored.keys() & (RESERVED | columns.keys()):
            raise InputError(f"a model's column cannot be named {min(taken)!r}: the file uses that name")
        columns |= stored
    header = {
        "format_version": FORMAT_VERSION,
        "settings": model.settings,
        "report": {name: value for name, value in model.report.items() if name != "seconds"},  # keeps the bytes equal
        "columns": layouts,
        "crc32": {name: checksum(tables.get(name, column)) for name, column in columns.items()},
    }
    text = json.dumps(header, sort_keys=True, default=_json_value).encode()
    batch = pa.RecordBatch.from_arrays(list(columns.values()), list(columns))
    batch = batch.replace_schema_metadata({HEADER: text, HEADER_CHECKSUM: b"%d" % zlib.crc32(text)})
    options = pa.ipc.IpcWriteOptions(allow_64bit=True)
    with path.open("wb") as file, pa.ipc.new_file(file, batch.schema, options=options) as writer:
        writer.write_batch(batch)
    if gapped:
        _fill(path, gapped)


def read_model(path: Source) -> Fields:
    """Keys, counts and settings are checked now. Each table, and the other columns, on first use as a whole."""
    file = _ModelFile(path)
    with file.reading():
        names = file.header["crc32"]
        values = decode_keys(file.column("typed_key")) if "typed_key" in names else file.column("key")
        kinds = file.column("kind")
        kind_names = kinds.dictionary.to_pylist()
        fields = {
            "keys": Keys(values) if kind_names == [""] else Keys(values, as_numpy(kinds.indices), kind_names),
            "counts": as_numpy(file.column("count")) if "count" in names else None,
            "trained": as_numpy(file.column("trained")),
            "settings": file.header["settings"],
            "report": file.header["report"],
            "columns": Deferred(file.other_columns),
        }
        for name in TABLES.keys() & names:
            fields[TABLES[name]] = Deferred(partial(file.table, name), _matrix(file.batch[name]))
    return fields


def verify_model(path: Source) -> None:
    file = _ModelFile(path)
    for name in file.header["crc32"]:
        file.column(name)


class _ModelFile:
    def __init__(self, path: Source) -> None:
        self.name = input_name(path)
        with open_input(path) as stream, self.reading():
            plain = Path(path).suffix.lower() == ".arrow" and Path(path).is_file()
            reader = pa.ipc.open_file(pa.memory_map(os.fspath(path)) if plain else pa.BufferReader(stream.read()))
            metadata = reader.schema.metadata or {}
            if HEADER not in metadata:
                raise InputError(f"{self.name} is an Arrow file, but not a model that graphembed wrote")
            if metadata[HEADER_CHECKSUM] != b"%d" % zlib.crc32(metadata[HEADER]):
                raise ValueError("its settings fail their checksum")
            self.header = json.loads(metadata[HEADER])
            if (version := self.header["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{self.name} has format version {version}, from a newer graphembed; "
                    f"this one reads up to version {FORMAT_VERSION}, so upgrade it"
                )
            if sorted(reader.schema.names) != sorted(self.header["crc32"]) or reader.num_record_batches != 1:
                raise ValueError("its columns are not those that were saved")
            self.batch = reader.get_batch(0)
            self.batch.validate()

    @contextmanager
    def reading(self) -> Iterator[None]:
        with damage_reported(self.name, KeyError, TypeError, AttributeError):
            yield

    def column(self, name: str) -> pa.Array:
        with self.reading():
            column = self.batch[name]
            column.validate(full=True)
            if checksum(column) != self.header["crc32"][name]:
                raise ValueError(f"the column {name!r} fails its checksum")
        return column

    def table(self, name: str) -> np.ndarray:
        return _matrix(self.column(name))

    def other_columns(self) -> dict[str, Any]:
        with self.reading():
            return {name: self._restored(name, layout) for name, layout in self.header["columns"].items()}

    def _restored(self, name: str, layout: dict[str, Any]) -> Any:
        if layout["type"] == "arrow":
            return self.column(name)
        if layout["type"] == "numpy":
            column = self.column(name)
            numeric = np.dtype(layout["dtype"]).kind in "biuf"
            return as_numpy(column) if numeric else column.to_numpy(zero_copy_only=False).astype(layout["dtype"])
        from scipy.sparse import csr_array

        indices, values = self.column(f"{name}_indices"), self.column(f"{name}_values")
        arrays = (values.values, indices.values, indices.offsets)
        matrix = csr_array(tuple(map(as_numpy, arrays)), (len(indices), layout["width"]))
        matrix.check_format()
        return matrix


def _key_columns(keys: Keys) -> dict[str, pa.Array]:
    columns = {"key": keys.values}
    if isinstance(keys.values, list):
        typed = encode_keys(keys.values)
        # A set's own text depends on the process, and other text may not be valid Unicode.
        texts = [key if isinstance(key, str) else text for key, text in zip(keys, typed.to_pylist(), strict=True)]
        columns = {"key": text_array([text.encode(errors="replace").decode() for text in texts]), "typed_key": typed}
    names = keys.kind_names or ("",)
    codes = np.zeros(len(keys)) if keys.kinds is None else keys.kinds
    indices = as_arrow(codes.astype(np.min_scalar_type(-len(names))))
    return columns | {"kind": pa.DictionaryArray.from_arrays(indices, text_array(names))}


def _stored(name: str, column: Any) -> tuple[dict[str, Any], dict[str, pa.Array]]:
    """How to restore one of the model's columns, and the Arrow columns that hold it."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return {"type": "arrow"}, {name: column if isinstance(column, pa.Array) else column.combine_chunks()}
    if isinstance(column, np.ndarray) and column.ndim == 1:
        values = as_arrow(column) if column.dtype.kind in "biuf" else pa.array(column)
        return {"type": "numpy", "dtype": column.dtype.str}, {name: values}
    if getattr(column, "format", None) != "csr":
        raise InputError(f"the column {name!r} must be a 1-D NumPy array, an Arrow array or a SciPy CSR array")
    if not column.has_canonical_format:  # SciPy would later sort in place, which a memory map forbids
        column = column.copy()
        column.sum_duplicates()
    small = max(column.nnz, *column.shape) < 2**31  # SciPy copies unless offsets and indices are of one type
    lists, dtype = (pa.ListArray, np.int32) if small else (pa.LargeListArray, np.int64)
    offsets = as_arrow(column.indptr.astype(dtype, copy=False))
    parts = {f"{name}_indices": column.indices.astype(dtype, copy=False), f"{name}_values": column.data}
    stored = {key: lists.from_arrays(offsets, as_arrow(values[: column.nnz])) for key, values in parts.items()}
    return {"type": "csr", "width": int(column.shape[1])}, stored


def _matrix(column: pa.Array) -> np.ndarray:
    if column.type.value_type != pa.float32():
        raise ValueError("its vectors are not float32")
    return as_numpy(column.values).reshape(len(column), column.type.list_size)


def _fill(path: Path, tables: Mapping[str, np.ndarray]) -> None:
    with pa.memory_map(os.fspath(path)) as source:
        base = source.read_buffer(1).address
        batch = pa.ipc.open_file(source).get_batch(0)
        places = {name: batch[name].values.buffers()[1].address - base for name in tables}
    with path.open("r+b") as file:
        for name, table in tables.items():
            file.seek(places[name])
            for block in row_blocks(table):
                file.write(np.ascontiguousarray(table[block], np.float32).data)


def _json_value(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else os.fspath(value)
