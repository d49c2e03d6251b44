"""What a row of pairs counts for: a number, a yes or a no."""

import numpy as np
import pyarrow.compute as pc

from graphembed.tables.clues import filled_values, verdict
from graphembed.tables.contents import SKIP_HINT
from graphembed.tables.table import Table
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


def read_amounts(table: Table, at: int, hint: str, missing: float | None = None) -> np.ndarray:
    """Numbers as they stand. In a column of such words a yes is 1, a no 0 and a dislike -1."""
    if table.is_numeric(at) or all(verdict(word) is None for word in filled_values(table, at)):
        return table.numbers(at, hint=hint, missing=missing)
    words, codes = coded(table, at)
    values = [verdict(word) if word else missing for word in words]
    if None in values:
        unknown = values.index(None)
        complaint = f"is no number, and no yes or no; {hint if words[unknown] else SKIP_HINT}"
        raise table.bad_cell(int(np.argmax(codes == unknown)), at, complaint)
    return np.array(values)[codes]
