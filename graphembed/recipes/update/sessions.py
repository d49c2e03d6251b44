"""New sessions and listings."""

from dataclasses import replace
from typing import Any

import numpy as np

from graphembed.engine.job import WarmStart
from graphembed.model.embedding import Embedding
from graphembed.model.listings import grown, with_listings
from graphembed.options.training import names_of
from graphembed.options.uses import SessionOptions
from graphembed.readers.events import read_sessions
from graphembed.recipes.run import Run, keywords_of
from graphembed.recipes.sessions import read_regions, train_sessions
from graphembed.recipes.update.growth import Updated, count_shares, join_keys, paces_of

OPTIONS = [keywords_of(read_sessions), ["regions", "region"]]


def extend(run: Run, old: Embedding, data: Any, freeze: bool) -> Updated:
    listings = read_regions(run.groups[1].get("regions"), run.groups[1].get("region"), run.groups[0])
    log = read_sessions(data, **run.groups[0])
    run.console.say(f"Read {log.summary()}")
    base = old if listings is None else with_listings(old, listings)
    keys, rows = join_keys(run, base, log.keys, data)
    booked = np.where(log.booked < 0, -1, rows[log.booked])
    log = replace(log, keys=keys, rows=rows[log.rows], booked=booked, skipped_rows=rows[log.skipped_rows])
    columns = {name: grown(values, len(keys)) for name, values in base.columns.items()}

    # A cold-start estimate has no trained tables behind it.
    learnt = replace(base, trained=base.trained & ~base.columns.get("estimated", np.False_))
    paces = paces_of(learnt, count_shares(base, np.bincount(log.rows, minlength=len(keys))), freeze)
    weights = SessionOptions(**{name: old.settings[name] for name in names_of(SessionOptions)})
    new = train_sessions(run, log, columns.get("region"), weights, WarmStart(learnt, paces))
    moved = (paces > 0) & np.asarray(new.trained) & ~(freeze & grown(old.trained, len(keys)))
    if "estimated" in columns:
        columns["estimated"] &= ~moved
        rows = np.flatnonzero(columns["estimated"])
        new.vectors[rows], new.trained[rows] = base.vectors[rows], True  # type: ignore[index]
    new.columns = columns | new.columns
    return new, moved
