"""A CRC-32 of a column's values, whatever padding and offsets Arrow gives its buffers."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.formats.vectors import row_blocks
from walks.support.buffers import as_numpy, text_bytes


def checksum(column: pa.Array | np.ndarray) -> int:
    """A matrix has the checksum of the fixed-size list column that stores it."""
    value = 0
    for part in _parts(column):
        value = zlib.crc32(part, value)
    return value


def _parts(column: pa.Array | np.ndarray) -> Iterator[Any]:
    if isinstance(column, np.ndarray):
        yield b"float" if column.size else b""
        yield from (np.ascontiguousarray(column[block], np.float32) for block in row_blocks(column))
        return
    if column.null_count:
        yield as_numpy(column.is_valid())
        column = column.drop_null()
    kind = column.type
    if not len(column):
        return
    if pa.types.is_dictionary(kind):
        yield from _parts(column.indices)
        yield from _parts(column.dictionary)
    elif pa.types.is_struct(kind):
        for child in column.flatten():
            yield from _parts(child)
    elif pa.types.is_nested(kind):
        if not pa.types.is_fixed_size_list(kind):
            yield as_numpy(pc.list_value_length(column))
        yield from _parts(column.flatten())
    elif pa.types.is_boolean(kind):
        yield as_numpy(column)
    elif pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        yield str(kind).encode()
        yield column.buffers()[1].slice(column.offset * kind.byte_width, len(column) * kind.byte_width)
    else:
        yield b"text" if "string" in str(kind) else b"bytes"
        column = column.cast(pa.large_binary())
        yield as_numpy(pc.binary_length(column))
        yield text_bytes(column)
