"""The model file: one Arrow IPC file with one record batch, so that each table maps into memory as a matrix."""

import json
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from graphembed.formats.checksums import checksum
from graphembed.formats.deferred import Deferred, DeferredArrays, MappedTable
from graphembed.formats.stored_arrays import restored_column, restored_part, stored_column, stored_part
from graphembed.formats.typed_keys import decode_keys, encode_keys
from graphembed.formats.typed_values import Layout, Packer, Unpacker
from graphembed.formats.vectors import Fields, damage_reported, row_blocks
from graphembed.tables.streams import Source, input_name, open_input
from walks.support.buffers import as_arrow, as_numpy, text_array
from walks.support.errors import InputError
from walks.support.keys import Keys

FORMAT_VERSION = 3
MAPS_FILES = sys.platform != "win32"  # Windows lets nobody replace or delete a file while it is mapped
HEADER, HEADER_CHECKSUM = b"graphembed", b"graphembed.crc32"
TABLES = {"vector": "vectors", "input_vector": "input_vectors", "context_vector": "context_vectors"}
ROW_SUMS = "vector_checksum"
RESERVED = {"key", "typed_key", "kind", "count", "trained", ROW_SUMS, *TABLES}
BASIC_FIELDS = {"keys", "counts", "trained", "settings", "report", *TABLES.values()}


class Contents(Protocol):
    """A dataclass with these fields, and any others that a `Packer` can take apart."""

    keys: Keys
    vectors: np.ndarray
    counts: np.ndarray | None
    trained: np.ndarray
    input_vectors: np.ndarray | None
    context_vectors: np.ndarray | None
    settings: dict[str, Any]
    report: dict[str, Any]


def check_keys(keys: Keys) -> None:
    _key_columns(keys)


def packed(model: Contents) -> tuple[dict[str, Layout], Packer]:
    """The layout of each of the model's further fields that it uses, and their arrays."""
    packer = Packer(model.keys)
    names = (each.name for each in fields(model) if each.name not in BASIC_FIELDS)  # type: ignore[arg-type]
    values = {name: getattr(model, name) for name in names}
    return {name: packer.pack(name, value) for name, value in values.items() if value is not None}, packer


def write_model(path: Path, model: Contents) -> None:
    columns = _key_columns(model.keys)
    if model.counts is not None:
        columns["count"] = as_arrow(np.asarray(model.counts, np.int64))
    columns["trained"] = as_arrow(model.trained)
    tables = {name: getattr(model, field) for name, field in TABLES.items() if getattr(model, field) is not None}
    # Arrow cannot write from a view with gaps. Untouched zeros, which take no memory, hold its place.
    gapped = {name: table for name, table in tables.items() if not table.flags.c_contiguous or table.dtype != "f4"}
    for name, table in tables.items():
        flat = as_arrow(np.zeros(table.shape, np.float32) if name in gapped else table)
        columns[name] = pa.FixedSizeListArray.from_arrays(flat, table.shape[1])
    row_sums = [_row_sums(model.vectors[rows]) for rows in row_blocks(model.vectors)]
    columns[ROW_SUMS] = as_arrow(np.concatenate([np.zeros(0, np.uint32), *row_sums]))
    typed_fields, packer = packed(model)
    layouts: dict[str, dict[str, Any]] = {"columns": {}, "parts": {}}
    for group, store in (("columns", stored_column), ("parts", partial(stored_part, rows=len(model.keys)))):
        for name, array in sorted(getattr(packer, group).items()):
            layouts[group][name], stored = store(name, array)
            taken = stored.keys() & (RESERVED | columns.keys())
            if taken:
                raise InputError(f"a model's column cannot be named {min(taken)!r}: the file uses that name")
            columns |= stored
    header = {
        "format_version": FORMAT_VERSION,
        "settings": model.settings,
        "report": {name: value for name, value in model.report.items() if name != "seconds"},  # keeps the bytes equal
        "fields": typed_fields,
        **layouts,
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
    """Keys, counts and settings are checked now. Every other array is checked on its first use."""
    file = _ModelFile(path)
    with file.reading():
        names = file.header["crc32"]
        values = decode_keys(file.column("typed_key")) if "typed_key" in names else file.column("key")
        kinds = file.column("kind")
        kind_names = kinds.dictionary.to_pylist()
        keys = Keys(values) if kind_names == [""] else Keys(values, as_numpy(kinds.indices), kind_names)
        found = {
            "format_version": file.header["format_version"],
            "keys": keys,
            "counts": as_numpy(file.column("count")) if "count" in names else None,
            "trained": as_numpy(file.column("trained")),
            "settings": file.header["settings"],
            "report": file.header["report"],
        }
        arrays = {"columns": file.arrays("columns", restored_column), "parts": file.arrays("parts", restored_part)}
        if "fields" in file.header:
            unpacker = Unpacker(keys, **arrays)
            for name, layout in file.header["fields"].items():
                found[name] = Deferred(partial(file.unpacked, unpacker, layout))
        else:  # for the migration to make fields of
            found |= arrays
        for name in TABLES.keys() & names:
            check_rows = file.check_rows if name == "vector" and ROW_SUMS in names else None
            found[TABLES[name]] = MappedTable(
                partial(file.table, name), _matrix(file.batch[name]), file.guard, check_rows, names[name]
            )
    return found


def verify_model(path: Source) -> None:
    file = _ModelFile(path)
    for name in file.header["crc32"]:
        file.checked(name)


class _ModelFile:
    def __init__(self, path: Source) -> None:
        self.name = input_name(path)
        with open_input(path) as stream, self.reading():
            plain = MAPS_FILES and Path(path).suffix.lower() == ".arrow" and Path(path).is_file()
            source = pa.memory_map(os.fspath(path)) if plain else pa.BufferReader(stream.read())
            self._mapped = source if plain else None
            self._opened_as = self._state()
            reader = pa.ipc.open_file(source)
            metadata = reader.schema.metadata or {}
            if HEADER not in metadata:
                raise InputError(f"{self.name} is an Arrow file, but not a model that graphembed wrote")
            if metadata[HEADER_CHECKSUM] != b"%d" % zlib.crc32(metadata[HEADER]):
                raise ValueError("its settings fail their checksum")
            self.header = json.loads(metadata[HEADER])
            version = self.header["format_version"]
            if version > FORMAT_VERSION:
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

    def guard(self) -> None:
        """Reading a mapped file that was overwritten in place, as by `cp`, gives other numbers or ends the process."""
        if self._state() != self._opened_as:
            raise InputError(f"{self.name} has been overwritten since it was opened; load it again")

    def checked(self, name: str) -> pa.Array:
        self.guard()
        with self.reading():
            column = self.batch[name]
            column.validate(full=True)
            if checksum(column) != self.header["crc32"][name]:
                raise ValueError(f"the column {name!r} fails its checksum")
        return column

    def column(self, name: str) -> pa.Array:
        """A copy, which outlives any change to the file. Only the tables stay mapped."""
        return pa.concat_arrays([self.checked(name)])

    def table(self, name: str) -> np.ndarray:
        return _matrix(self.checked(name))

    def check_rows(self, rows: Any, vectors: np.ndarray) -> None:
        with self.reading():
            if (_row_sums(vectors) != as_numpy(self.batch[ROW_SUMS])[rows]).any():
                raise ValueError("a vector fails its checksum")

    def unpacked(self, unpacker: Unpacker, layout: Layout) -> Any:
        with self.reading():
            return unpacker.unpack(layout)

    def arrays(self, group: str, restore: Callable[..., Any]) -> DeferredArrays:
        def read(name: str) -> Any:
            with self.reading():
                return restore(name, self.header[group][name], self.column)

        return DeferredArrays({name: Deferred(partial(read, name)) for name in self.header.get(group, {})})

    def _state(self) -> tuple[int, int] | None:
        status = self._mapped and os.fstat(self._mapped.fileno())
        return status and (status.st_size, status.st_mtime_ns)


def _row_sums(vectors: np.ndarray) -> np.ndarray:
    """The sum of each vector's bits, so that one can be checked without reading the rest."""
    return np.ascontiguousarray(vectors, np.float32).view(np.uint32).sum(axis=-1, dtype=np.uint32)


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
