"""Opening a path, a compressed file or standard input."""

import bz2
import gzip
import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa

from graphembed.tables.limits import MAX_LINE_LENGTH
from walks.support.errors import InputError

Source = str | os.PathLike[str]
NOT_TEXT_HINT = "save it as UTF-8, or give a binary or compressed file its usual suffix"
BLOCK_LENGTH = 1 << 21


def _only_member(file: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(file)
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX/")]
    if len(members) != 1:
        raise InputError(f"{file.name} holds {len(members)} files; unpack it and name the one to read")
    return archive.open(members[0])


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


def line_blocks(path: Source, longest: int = MAX_LINE_LENGTH) -> Iterator[tuple[int, bytes]]:
    """Whole lines of valid UTF-8, each ended by a line feed, a block at a time with the number of its first line."""
    with open_input(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")
        line = 1
        try:
            while block := text.read(min(BLOCK_LENGTH, longest)):
                last = block.rfind("\n") + 1
                block += text.readline(longest + 1)
                if len(block) - last > longest + 1:
                    line += block.count("\n", 0, last)
                    raise InputError(
                        f"{input_name(path)}, line {line}: longer than the limit of {longest:,} characters"
                    )
                try:
                    encoded = (block if block.endswith("\n") else block + "\n").encode()
                    binary = encoded.find(b"\0")
                except UnicodeEncodeError as error:
                    binary = len(encoded := block[: error.start].encode())
                if binary >= 0:
                    line += encoded.count(b"\n", 0, binary)
                    raise InputError(f"{input_name(path)}, line {line}: not UTF-8 text; {NOT_TEXT_HINT}")
                yield line, encoded
                line += int(np.count_nonzero(np.frombuffer(encoded, np.uint8) == ord("\n")))  # quicker than `count`
        finally:
            if not stream.closed:
                text.detach()  # standard input stays open
