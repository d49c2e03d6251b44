"""What a row of pairs counts for: a number, a yes or a no."""

import re

import numpy as np
import pyarrow.compute as pc

from graphembed.tables.clues import (
    filled_values,
    holds_verdicts,
    is_named_against,
    is_named_rating,
    looks_like_ratings,
    verdict,
)
from graphembed.tables.contents import SKIP_HINT
from graphembed.tables.table import Table
from graphembed.tables.vocabulary import VERDICT
from walks.support.buffers import as_numpy


def coded(table: Table, at: int) -> tuple[list[str], np.ndarray]:
    """The distinct cells of a column, and each row's place among them."""
    chunks = pc.dictionary_encode(table.text(at)).chunks
    return chunks[-1].dictionary.to_pylist(), np.concatenate([as_numpy(chunk.indices) for chunk in chunks])


def drop_incomplete_pairs(table: Table, *roles: str) -> None:
    """Rows must have these roles, where the table has them. Beside `+`, a `-` is no gap."""
    if table.skip_incomplete:
        places = [table.places[role] for role in roles if role in table.places]
        table.drop_incomplete(*(at for at in places if filled_values(table, at) != {"+"}))


def holds_a_no(table: Table, at: int) -> bool:
    """Whether to ignore a column would turn some dislikes into likes, as far as its readable cells show."""
    cells = filled_values(table, at)
    numbers = np.array([float(cell) for cell in table.sample(at) if re.fullmatch(r"[-+]?\d+(\.\d+)?", cell)])
    rated = (table.names is not None and is_named_rating(table.names[at])) or looks_like_ratings(numbers)
    against = any(verdict(cell) in (0, -1) for cell in cells) or cells == {"+"} or {*numbers} == {0, 1}
    return against or (len(numbers) > 0 and (rated or numbers.min() < 0))


def way_out(table: Table, at: int) -> str:
    """What to do about a cell that is no amount."""
    hint = "correct it, or choose another column with weight="
    return hint if holds_a_no(table, at) else f"{hint}, or pass weighted=False to ignore weights"


def read_amounts(table: Table, at: int, missing: float | None = None) -> np.ndarray:
    """Numbers as they stand. In a column of such words a yes is 1, a no 0 and a dislike -1."""
    values = _stated(table, at, missing)
    return np.where(table.is_blank(at) | (values <= 0), 1.0, -1.0) if _asks_if_bad(table, at) else values


def read_verdicts(table: Table) -> np.ndarray:
    """Above 0 where one of the columns of yes and no speaks for a row, and none such as `disliked` against it."""
    places = [at for at, role in table.roles.items() if role == VERDICT.name]
    vetoes = [read_amounts(table, at, missing=0) for at in places if _asks_if_bad(table, at)]
    votes = [read_amounts(table, at, missing=1) for at in places if not _asks_if_bad(table, at)]
    return np.min([*vetoes, np.max(votes, axis=0)] if votes else vetoes, axis=0)


def _asks_if_bad(table: Table, at: int) -> bool:
    return table.names is not None and is_named_against(table.names[at]) and holds_verdicts(table, at)


def _stated(table: Table, at: int, missing: float | None) -> np.ndarray:
    hint = way_out(table, at)
    if table.is_numeric(at) or all(verdict(word) is None for word in filled_values(table, at)):
        return table.numbers(at, hint=hint, missing=missing)
    words, codes = coded(table, at)
    values = [verdict(word) if word else missing for word in words]
    if None in values:
        unknown = values.index(None)
        complaint = f"is no number, and no yes or no; {hint if words[unknown] else SKIP_HINT}"
        raise table.bad_cell(int(np.argmax(codes == unknown)), at, complaint)
    return np.array(values)[codes]
