"""Rankings on their way out: aligned for a terminal, tab-separated for a pipe, as JSON, or to a file."""

import sys
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.formats import result_tables
from graphembed.formats.result_tables import Block, Column
from graphembed.models.embedding import Embedding
from graphembed.models.rankings import COLUMNS, Results
from walks.support.buffers import as_arrow
from walks.support.keys import Keys

NO_RESULTS = Results(Keys([]), np.empty((0, 0), int), np.empty((0, 0)))


class ResultWriter:
    """Checks the output at once, before the model is opened."""

    def __init__(self, output: str | None, as_json: bool, inputs: Iterable[Any] = ()) -> None:
        self.output = output
        self.as_json = as_json
        if output is not None:
            result_tables.check_table_path(output, inputs, (".json",) if as_json else result_tables.SUFFIXES)

    def write(
        self,
        model: Embedding,
        blocks: Iterable[Results],
        *,
        columns: tuple[str, str] = COLUMNS,
        names: tuple[str, ...] = (),
        kind: str | None = None,
        prefixed: bool = False,
        encoding: str | None = None,
    ) -> None:
        """`names` are files of titles, and `kind` is the results'. `prefixed` writes keys as "item:1"."""
        titles = None
        if names:
            from graphembed.readers.names import titles_of

            titles = titles_of(model.keys, names, kind, encoding)
        keys = model.keys if prefixed else Keys(model.keys.values)
        sizes = []

        def tables() -> Iterator[Block]:
            for results in blocks:
                sizes.append(np.count_nonzero(results.rows >= 0))
                yield _table(results, keys, titles, columns)
            if not sizes:
                yield _table(NO_RESULTS, keys, titles, columns)

        if self.output is not None:
            result_tables.write_table(self.output, tables(), [keys.names(), *([titles] if titles else [])])
            click.echo(f"Wrote {sum(sizes):,} results to {self.output}", err=True)
            return
        texts: Iterable[str | bytes]
        if self.as_json:
            texts = result_tables.as_json(tables())
        elif sys.stdout.isatty():
            texts = (_aligned(table, *columns) for table in tables())
        else:
            texts = result_tables.as_delimited(tables(), "\t", header=False)
        for text in texts:
            click.echo(text, nl=False)


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor, with escapes for what its encoding lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    safe = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
    return safe.encode(encoding, "backslashreplace").decode(encoding)


def _table(results: Results, keys: Keys, titles: pa.Array | None, columns: tuple[str, str]) -> Block:
    """Titles come last, so that the other columns stand where they do without them."""
    found = results.rows >= 0
    asked = found.nonzero()[0]
    rows = results.rows[found]
    labels = results.queries if isinstance(results.queries, Keys) else results.labels or keys.take(results.queries)
    table: dict[str, Column] = {
        columns[0]: labels.take(asked),
        columns[1]: keys.take(rows),
        "score": results.scores[found],
    }
    if results.reasons is not None:
        reasons = results.reasons[found]
        offsets = as_arrow(np.append(0, (reasons >= 0).sum(axis=1).cumsum()))
        reasons = reasons[reasons >= 0]
        because = keys.take(reasons)
        typed = because.kinds is None and isinstance(because.values, pa.Array)
        table["because"] = pa.LargeListArray.from_arrays(offsets, because.values if typed else because.names())
    if results.popular is not None:
        table["popular"] = results.popular[asked]
    if titles is not None:
        table["name"] = titles.take(as_arrow(rows))
        if isinstance(results.queries, Keys):
            table["query_name"] = pa.nulls(len(asked), titles.type)
        else:
            table["query_name"] = titles.take(as_arrow(results.queries[asked]))
        if results.reasons is not None:
            shown = pc.coalesce(titles.take(as_arrow(reasons)), because.names())
            table["because_names"] = pa.LargeListArray.from_arrays(offsets, shown)
    return table


def _aligned(table: Block, query: str, result: str) -> str:
    def titled(key: Any, title: str | None) -> str:
        return f"{key}  {title}" if title else str(key)

    lines = []
    for _, group in groupby(result_tables.records(table), lambda record: record[query]):
        found = list(group)
        first = found[0]
        heading = click.style(printable(titled(first[query], first.get("query_name"))), bold=True)
        if first.get("popular"):
            heading += "  (the most popular: nothing else is known)"
        lines.append(heading)
        for record in found:
            reasons = record.get("because_names") or record.get("because")
            separator = "; " if "name" in record else ", "
            because = f"  (because of {separator.join(map(str, reasons))})" if reasons else ""
            lines.append(printable(f"  {record['score']:6.3f}  {titled(record[result], record.get('name'))}{because}"))
    return "".join(f"{line}\n" for line in lines)
