"""word2vec's text and binary formats. GloVe's is the text without its header, and fastText's .vec is the text."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.formats.vectors import (
    USE_MODEL_FILE,
    Fields,
    refuse_keys,
    row_blocks,
    vector_fields,
    write_lines,
)
from graphembed.tables.limits import MAX_KEY_LENGTH, MAX_LINE_LENGTH
from graphembed.tables.streams import BLOCK_LENGTH, Source, codec, input_name, line_blocks, not_text, open_input
from walks.support.buffers import as_arrow, as_numpy, text_array
from walks.support.errors import InputError
from walks.support.key_values import TEXT, taken, where
from walks.support.keys import Keys
from walks.support.threads import streamed_map

SPACE = r"[ \t\n\v\f\r]"
HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t\r]*\n")
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")


def check_keys(keys: Keys) -> None:
    names = keys.names()
    way_out = "pass replace_spaces='_' or write an .arrow file"
    refuse_keys(names, SPACE, f"has white space, which word2vec files cannot hold; {way_out}")
    refuse_keys(names, r"^$|\x00", f"cannot stand in a word2vec file; {USE_MODEL_FILE}")


def with_spaces_replaced(texts: pa.Array, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(texts, SPACE, replacement.replace("\\", r"\\"))


def write_text(path: Path, keys: Keys, vectors: np.ndarray) -> None:
    with path.open("wb") as file:
        file.write(b"%d %d\n" % vectors.shape)
        write_lines(file, keys.names(), vectors, " ")


def write_binary(path: Path, keys: Keys, vectors: np.ndarray) -> None:
    names = keys.names().cast(pa.large_binary())
    with path.open("wb") as file:
        file.write(b"%d %d\n" % vectors.shape)
        for block in row_blocks(vectors):
            rows = zip(names[block].to_pylist(), vectors[block].astype("<f4"), strict=True)
            file.write(b"".join(b"%s %s\n" % (name, row.tobytes()) for name, row in rows))


def read_word2vec_text(path: Source, encoding: str | None = None) -> Fields:
    name = input_name(path)
    blocks = line_blocks(path, encoding=encoding)
    line, first = next(blocks, (1, b""))
    header = HEADER.match(first)
    if header:
        dimensions = int(header[2])
        line += header[0].count(b"\n")
        first = first[header.end() :]
    else:
        dimensions = len(first.lstrip().partition(b"\n")[0].split()) - 1
    if not 0 < dimensions < MAX_LINE_LENGTH:
        raise InputError(f"{name} holds no vectors: expected lines of a key and its numbers, with spaces between")
    names = []
    numbers = bytearray()  # grown as rows come, since the header may promise any number
    for keys, values in streamed_map(lambda block: _parse(name, *block, dimensions), chain([(line, first)], blocks)):
        names.append(keys)
        numbers += values.data
    vectors = np.frombuffer(numbers, np.float32).reshape(-1, dimensions)
    if header:
        _check_count(name, int(header[1]), len(vectors))
    elif dimensions <= 2 and (vectors == vectors.round()).all():
        raise InputError(f"{name} looks like an edge list, not like vectors; train on it with `graphembed nodes`")
    return vector_fields(name, Keys(pa.concat_arrays(names)), vectors, first_wins=True)


def read_word2vec_binary(path: Source, encoding: str | None = None) -> Fields:
    name = input_name(path)
    names = []
    numbers = bytearray()
    with open_input(path) as stream:
        line = stream.readline(100)
        if line.startswith(FASTTEXT_MAGIC):
            raise InputError(f"{name} is a fastText model; load the .vec file that comes with it")
        header = HEADER.match(line)
        if not header or not 0 < int(header[2]) < MAX_LINE_LENGTH:
            raise InputError(f"{name} is not a word2vec binary file: it must begin with its rows and dimensions")
        dimensions = int(header[2])
        blocks = iter(lambda: stream.read(BLOCK_LENGTH), b"")
        for key, row in _records(name, blocks, 4 * dimensions, codec(encoding).removesuffix("-sig")):
            names.append(key)
            numbers += row
    _check_count(name, int(header[1]), len(names))
    vectors = np.frombuffer(numbers, "<f4").reshape(-1, dimensions)
    return vector_fields(name, Keys(names), vectors, first_wins=True)


def _check_count(name: str, promised: int, found: int) -> None:
    if promised != found:
        raise InputError(f"{name} is cut off or damaged: its header promises {promised:,} rows, but it has {found:,}")


def _records(name: str, blocks: Iterator[bytes], width: int, encoding: str) -> Iterator[tuple[str, bytes]]:
    """Each row's key, and the `width` bytes of its vector. A row may run over two blocks."""
    rest = b""
    row = 1
    for block in blocks:
        data = rest + block
        start = 0
        space = data.find(b" ")
        while 0 <= space < len(data) - width:
            key = data[start:space].removeprefix(b"\n")
            if not key or b"\n" in key or b"\0" in key or len(key) > MAX_KEY_LENGTH:
                raise InputError(f"{name}, row {row:,}: {key!r:.60} is not a key; is this word2vec binary?")
            try:
                text = key.decode(encoding)
            except UnicodeError:
                raise InputError(f"{name}, row {row:,}: the key {key!r:.60} is {not_text(encoding)}") from None
            start = space + 1 + width
            yield text, data[space + 1 : start]
            row += 1
            space = data.find(b" ", start)
        rest = data[start:]
        if len(rest) > MAX_KEY_LENGTH + width + 2:
            break
    if rest.strip():
        raise InputError(f"{name} is cut off or damaged in row {row:,}")


def _parse(name: str, line: int, block: bytes, dimensions: int) -> tuple[pa.Array, np.ndarray]:
    """The keys of a block of lines that begins at this line of the file, and their numbers end to end."""
    ends = np.append(0, np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1)
    lines = pa.Array.from_buffers(TEXT, len(ends) - 1, [None, pa.py_buffer(ends), pa.py_buffer(block)])
    lines = pc.ascii_trim_whitespace(lines)
    filled = where(pc.binary_length(lines))
    if len(filled) < len(lines):
        lines = lines.take(as_arrow(filled))
    halves = pc.ascii_split_whitespace(lines, max_splits=1).values  # a key, the rest of its line, a key, ...
    if len(halves) == 2 * len(lines):
        key_places = 2 * np.arange(len(lines))
        cells = pc.ascii_split_whitespace(taken(halves, key_places + 1))
        numbers = _floats(cells.values)
        if numbers is not None and (as_numpy(cells.value_lengths()) == dimensions).all():
            return taken(halves, key_places), numbers
    places = [f"{name}, line {line + at:,}" for at in filled.tolist()]
    rows = [_parse_line(place, text, dimensions) for place, text in zip(places, lines.to_pylist(), strict=True)]
    return text_array([key for key, _ in rows]), np.concatenate([numbers for _, numbers in rows])


def _parse_line(place: str, line: str, dimensions: int) -> tuple[str, np.ndarray]:
    """The slow way, which names a fault, and takes the few keys with spaces that GloVe's own files have."""
    key, *cells = (cell.decode() for cell in line.encode().rsplit(maxsplit=dimensions))
    parts = [part.decode() for part in key.encode().split()]
    if len(cells) < dimensions or (len(parts) > 1 and _floats(text_array(parts[-1:])) is not None):
        raise InputError(f"{place}: expected {dimensions:,} numbers after the key, not {len(parts) + len(cells) - 1:,}")
    numbers = _floats(text_array(cells))
    if numbers is None:
        bad = next(cell for cell in cells if _floats(text_array([cell])) is None)
        raise InputError(f"{place}: {bad!r:.60} is not a number; expected a key and {dimensions:,} numbers")
    return key, numbers


def _floats(cells: pa.Array) -> np.ndarray | None:
    try:
        return as_numpy(cells.cast(pa.float32()))
    except pa.ArrowInvalid:
        return None
