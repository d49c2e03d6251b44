"""Recommendations on their way out: aligned for a terminal, as a table, or as JSON."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import pyarrow as pa

from graphembed.cli.results import json_array, printable
from graphembed.formats.output import replacing
from graphembed.formats.vectors import escape_formulas, joined_text, quoted
from graphembed.model.recommender import Recommender
from walks.support.buffers import as_arrow, text_array, text_bytes
from walks.support.errors import InputError
from walks.support.keys import Keys

FIELDS = ("user", "item", "score", "because")


class Offers(NamedTuple):
    """One entry for each line of output."""

    users: Keys
    items: Keys
    scores: np.ndarray
    reasons: list[list[Any]] | None

    def records(self) -> Iterator[dict[str, Any]]:
        columns = [self.users, self.items, self.scores.tolist(), *([self.reasons] if self.reasons else [])]
        return (dict(zip(FIELDS, values, strict=False)) for values in zip(*columns, strict=True))


Writer = Callable[[Iterable[Offers], bool], Iterator[bytes]]


def for_users(model: Recommender, users: np.ndarray, items: np.ndarray, scores: np.ndarray, *, explain: bool) -> Offers:
    found, reasons = items >= 0, None
    if explain:
        reasons = []
        for user, rows in zip(users, items, strict=True):
            nearest, _ = model.reasons(model.items_of(user), rows[rows >= 0])
            keys, width = list(model.keys.take(nearest.ravel())), nearest.shape[1]
            reasons += [keys[at * width : (at + 1) * width] for at in range(len(nearest))]
    return Offers(
        model.keys.take(users.repeat(found.sum(axis=1))), model.keys.take(items[found]), scores[found], reasons
    )


def for_basket(model: Recommender, basket: list[Any], k: int, explain: bool, **lists: Any) -> Offers:
    ranking = dict(model.recommend(k=k, basket=basket, **lists))
    reasons = [[key for key, _ in model.explain(item=item, basket=basket)] for item in ranking] if explain else None
    return Offers(Keys(["basket"] * len(ranking)), Keys(ranking), np.array(list(ranking.values())), reasons)


def writer_for(output: str | None, as_json: bool) -> Writer:
    if output is None:
        return _json if as_json else _aligned if sys.stdout.isatty() else partial(_delimited, "\t", False)
    writers: dict[str, Writer] = {".json": _json}
    if not as_json:
        writers |= {".tsv": partial(_delimited, "\t", True), ".csv": partial(_delimited, ",", True)}
    if (suffix := Path(output).suffix.lower()) not in writers:
        raise InputError(f"cannot write recommendations to {output}: end its name with {' or '.join(writers)}")
    return writers[suffix]


def write(blocks: Iterable[Offers], writer: Writer, output: str | None, explain: bool) -> int:
    """Returns the number of recommendations."""
    sizes = []

    def rounded() -> Iterator[Offers]:
        for block in filter(lambda block: len(block.items), blocks):
            sizes.append(len(block.items))
            yield block._replace(scores=block.scores.astype(float).round(6))

    if output is None:
        for text in writer(rounded(), explain):
            click.echo(text, nl=False)
    else:
        with replacing(output) as temporary, temporary.open("wb") as file:
            file.writelines(writer(rounded(), explain))
    return sum(sizes)


def _delimited(separator: str, header: bool, blocks: Iterable[Offers], explain: bool) -> Iterator[bytes]:
    def cells(texts: pa.Array) -> pa.Array:
        return quoted(escape_formulas(texts) if separator == "," else texts, separator)

    if header:
        yield f"{separator.join(FIELDS[: 3 + explain])}\n".encode()
    for users, items, scores, reasons in blocks:
        columns = [cells(users.to_arrow()), cells(items.to_arrow()), as_arrow(scores).cast(pa.large_string())]
        if reasons:
            columns.append(cells(text_array(["|".join(map(str, keys)) for keys in reasons])))
        yield bytes(text_bytes(joined_text("", joined_text(separator, *columns), "\n")))


def _aligned(blocks: Iterable[Offers], explain: bool) -> Iterator[bytes]:
    for block in blocks:
        for user, records in groupby(block.records(), lambda record: record["user"]):
            lines = [click.style(printable(str(user)), bold=True)]
            for record in records:
                because = f"  (because of {', '.join(map(str, record['because']))})" if explain else ""
                lines.append(printable(f"  {record['score']:6.3f}  {record['item']}{because}"))
            yield ("\n".join(lines) + "\n").encode()


def _json(blocks: Iterable[Offers], _: bool) -> Iterator[bytes]:
    return json_array(block.records() for block in blocks)
