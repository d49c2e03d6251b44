"""Rankings on standard output: aligned for a terminal, tab-separated for a pipe, or JSON."""

import json
import sys
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import click
import numpy as np
import pyarrow as pa

from graphembed.formats.vectors import joined_text, quoted
from graphembed.options.queries import Ranking
from walks.support.buffers import as_arrow, text_bytes
from walks.support.keys import Keys


class Results(NamedTuple):
    """One entry for each line of output."""

    queries: Keys
    keys: Keys
    scores: np.ndarray

    @classmethod
    def of(cls, query: Any, ranking: Ranking) -> "Results":
        keys, scores = Keys([key for key, _ in ranking]), np.array([score for _, score in ranking])
        return cls(Keys([query] * len(ranking)), keys, scores)


def print_results(blocks: Iterable[Results], as_json: bool) -> None:
    blocks = (block._replace(scores=block.scores.astype(float).round(6)) for block in blocks if len(block.keys))
    as_text = _aligned if sys.stdout.isatty() else _tabbed
    for text in json_array(map(_records, blocks)) if as_json else map(as_text, blocks):
        click.echo(text, nl=False)


def json_array(blocks: Iterable[Iterable[dict[str, Any]]]) -> Iterator[bytes]:
    """One array, a block of records at a time. No block may be empty."""
    before = "["
    for records in blocks:
        yield (f"{before}\n" + ",\n".join(json.dumps(record, default=str) for record in records)).encode()
        before = ","
    yield b"[]\n" if before == "[" else b"\n]\n"


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def _tabbed(block: Results) -> bytes:
    cells = [quoted(keys.names(), "\t") for keys in (block.queries, block.keys)]
    scores = as_arrow(block.scores).cast(pa.large_string())
    return bytes(text_bytes(joined_text("", joined_text("\t", *cells, scores), "\n")))


def _aligned(block: Results) -> str:
    lines = []
    rows = zip(block.queries.names().to_pylist(), block.keys.names().to_pylist(), block.scores, strict=True)
    for query, found in groupby(rows, lambda row: row[0]):
        lines.append(click.style(printable(query), bold=True))
        lines += [f"  {score:6.3f}  {printable(key)}" for _, key, score in found]
    return "\n".join(lines) + "\n"


def _records(block: Results) -> Iterator[dict[str, Any]]:
    queries, keys = (each if each.kinds is None else each.names().to_pylist() for each in block[:2])
    for query, key, score in zip(queries, keys, block.scores.tolist(), strict=True):
        yield {"query": query, "key": key, "score": score}
