"""New interactions: the users and attributes that gained items take turns."""

from typing import Any

import numpy as np

from graphembed.engine.job import WarmStart
from graphembed.model.embedding import Embedding
from graphembed.readers.interactions import interaction_graph, read_interactions
from graphembed.recipes.calibration import with_popularity
from graphembed.recipes.items import LOG_OPTIONS, owned_items, train_items
from graphembed.recipes.run import Run
from graphembed.recipes.update.growth import Updated, add_links, join_keys, paces_of

OPTIONS = [LOG_OPTIONS, ["attributes"]]


def extend(run: Run, old: Embedding, data: Any, freeze: bool) -> Updated:
    interactions = read_interactions(data, **run.groups[0])
    run.console.say(f"Read {interactions.summary()}")
    added = interaction_graph(
        interactions, run.groups[1].get("attributes"), known=old.keys.take(old.keys.is_kind("item"))
    )
    keys, rows = join_keys(run, old, added.keys, data)
    links, shares = add_links(old, owned_items(added), rows, len(keys))
    if not old.settings["weighted"] and interactions.strengths is None:
        links.data[:] = 1  # as in one log, where repeats without strengths count once
    paces = paces_of(old, np.sqrt(shares), freeze)
    new = train_items(keys, links, run.settings, WarmStart(old, paces), shares > 0)
    return with_popularity(new, old.settings["popularity"]), paces > 0
