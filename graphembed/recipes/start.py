"""Starting a run from given vectors."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from graphembed.engine.start import Start
from graphembed.models.loading import as_model
from graphembed.recipes.run import Run
from walks.graph import counted
from walks.support.buffers import as_indices
from walks.support.errors import InputError
from walks.support.keys import Keys

# One factor brings the given vectors to this mean length, which is about that of trained rows.
LENGTH = 1.5


def given_start(run: Run[Any], keys: Keys) -> Start | None:
    """Both tables start at the vectors of `init`, for the keys that it has."""
    init = run.options.init
    if init is None:
        return None
    given = as_model(init)
    if given.dimensions != run.settings.dimensions:
        raise InputError(f"the vectors of init= have {given.dimensions} dimensions; pass dimensions={given.dimensions}")
    rows = _rows_in(given.keys, keys, bool(run.reading.get("lowercase")))
    table = np.zeros((len(keys), given.dimensions), np.float32)
    table[rows >= 0] = given.vectors[rows[rows >= 0]]
    lengths = np.linalg.norm(table, axis=1)
    if not np.isfinite(lengths).all():
        raise InputError(f"init= has a vector for {keys.name(int(np.isfinite(lengths).argmin()))!r} that is not finite")
    known = lengths > 0
    if not known.any():
        raise InputError(f"no key of init=, such as {given.keys.name(0)!r}, is in the data, which has {keys.name(0)!r}")
    table *= LENGTH / lengths[known].mean()
    run.console.say(f"Starting {int(known.sum()):,} of {counted(len(keys), 'key')} from the given vectors")
    return Start(table, table, known, identity=[table])


def _rows_in(given: Keys, keys: Keys, lowercase: bool) -> np.ndarray:
    """Keys are compared as text, with their kinds as in "item:1". Where only one side has kinds, items need none."""
    theirs = given.names()
    ours = keys.names()
    if (given.kinds is None) != (keys.kinds is None):
        theirs, ours = (pc.replace_substring_regex(names, "^item:", "") for names in (theirs, ours))
    rows = pc.index_in(ours, theirs)
    return as_indices(pc.coalesce(rows, pc.index_in(ours, pc.utf8_lower(theirs))) if lowercase else rows)
