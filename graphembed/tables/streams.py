"""Opening a path, a compressed file or standard input."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from graphembed.tables.limits import MAX_ADJACENCY_LINE_LENGTH, MAX_LINE_LENGTH
from walks.support.errors import InputError

Source = str | os.PathLike[str]
UTF_8 = "utf-8-sig"  # with or without a byte-order mark
BLOCK_LENGTH = 1 << 21


@dataclass(frozen=True)
class TextSample:
    """The first block of a text file's lines. Readers take it for the file."""

    path: Source
    text: bytes  # UTF-8
    is_whole: bool

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if len(members) != 1:
        raise InputError(f"{file.name} holds {len(members)} files; unpack it and name the one to read")
    try:
        return archive.open(members[0])
    except RuntimeError as error:  # a password, or a method of compression that Python lacks
        raise InputError(f"{file.name} cannot be opened, so unpack it first: {error}") from None


DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: io.BufferedReader(pa.CompressedInputStream(file, "zstd")),
    ".zip": _only_member,
}


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike)


def input_name(path: Source) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def format_suffix(path: Source) -> str:
    """The lower-case suffix under any compression: `.csv` for `edges.CSV.gz`."""
    name = Path(os.fspath(path).lower())
    return (name.with_suffix("") if name.suffix in DECOMPRESSORS else name).suffix


@contextmanager
def open_input(path: Source) -> Iterator[IO[bytes]]:
    """The bytes of a file, decompressed as its suffix says, or of standard input for "-"."""
    if path == "-":
        yield sys.stdin.buffer
        return
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"cannot read {input_name(path)}: {error.strerror}") from None
    decompress = DECOMPRESSORS.get(Path(path).suffix.lower())
    with file:
        if decompress is None:
            yield file
            return
        try:
            with decompress(file) as stream:
                yield stream
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            if getattr(error, "errno", None):  # the system's failure, not the archive's
                raise
            raise InputError(f"{input_name(path)} is cut off or damaged: {error}") from None


def codec(encoding: str | None) -> str:
    """Python's name for an encoding of text, which is UTF-8 unless one is given."""
    try:
        name = codecs.lookup(encoding or UTF_8).name
        "".encode(name)  # refuses codecs such as `zip`, which are not for text
    except (LookupError, TypeError, ValueError):
        raise InputError(f"encoding must be a name such as latin-1, cp1252 or utf-16, not {encoding!r}") from None
    return UTF_8 if name == "utf-8" else name


def not_text(encoding: str | None) -> str:
    if codec(encoding) != UTF_8:
        return f"not {encoding} text; name another encoding with encoding="
    return "not UTF-8 text; name its encoding, as in encoding='latin-1', or give a binary file its usual suffix"


@contextmanager
def open_text(stream: IO[bytes], name: str, encoding: str | None) -> Iterator[IO[str]]:
    """Text whose lines end in a line feed. A byte that is no character becomes a surrogate, for `utf8` to find."""
    text = io.TextIOWrapper(stream, codec(encoding), "surrogateescape")
    try:
        yield text
    except UnicodeError:
        raise InputError(f"{name}: {not_text(encoding)}") from None
    finally:
        if not stream.closed:
            text.detach()  # standard input stays open


def utf8(text: str, name: str, line: int, encoding: str | None) -> bytes:
    """What `open_text` gave from this line on, as bytes, or an error that names the line where it is not text."""
    try:
        encoded = text.encode()
        binary = encoded.find(b"\0")
    except UnicodeEncodeError as error:
        encoded = text[: error.start].encode()
        binary = len(encoded)
    if binary >= 0:
        raise InputError(f"{name}, line {line + line_count(encoded[:binary])}: {not_text(encoding)}")
    return encoded


def line_count(text: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))  # quicker than `count`


def line_blocks(
    path: Source, longest: int = MAX_LINE_LENGTH, encoding: str | None = None
) -> Generator[tuple[int, bytes], None, None]:
    """Whole lines as UTF-8, each ended by a line feed, a block at a time with the number of its first line."""
    if isinstance(path, TextSample):
        yield 1, path.text
        return
    name = input_name(path)
    line = 1
    with open_input(path) as stream, open_text(stream, name, encoding) as text:
        while block := text.read(min(BLOCK_LENGTH, longest)):
            last_line_start = block.rfind("\n") + 1
            block += text.readline(longest + 1)
            if len(block) - last_line_start > longest + 1:
                line += block.count("\n", 0, last_line_start)
                raise InputError(f"{name}, line {line}: longer than the limit of {longest:,} characters")
            if not block.endswith("\n"):
                block += "\n"
            encoded = utf8(block, name, line, encoding)
            yield line, encoded
            line += line_count(encoded)


def sample_text(path: Source, encoding: str | None) -> TextSample | None:
    """The start of a text file, or None for a pipe, which can be read only once."""
    if isinstance(path, TextSample):
        return path
    if path == "-" or not Path(path).is_file():
        return None
    with closing(line_blocks(path, MAX_ADJACENCY_LINE_LENGTH, encoding)) as blocks:
        _, text = next(blocks, (1, b"\n"))
    return TextSample(path, text, is_whole=len(text) < BLOCK_LENGTH)


def numbered_lines(path: Source, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, trimmed."""
    for first, block in line_blocks(path, encoding=encoding):
        for number, line in enumerate(block.decode().split("\n"), first):
            if line.strip():
                yield number, line.strip()
