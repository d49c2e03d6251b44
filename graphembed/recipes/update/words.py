"""New sentences, read as the model's first ones were."""

from typing import Any

import numpy as np

from graphembed.engine.job import WarmStart
from graphembed.engine.training import fit, with_summed_vectors
from graphembed.model.embedding import Embedding
from graphembed.readers.text import read_text
from graphembed.readers.text.spill import renumber
from graphembed.recipes.run import Run
from graphembed.recipes.update.growth import Updated, count_shares, join_keys, paces_of
from graphembed.recipes.words import TEXT_OPTIONS
from walks.paths import Paths

OPTIONS = [TEXT_OPTIONS]


def extend(run: Run, old: Embedding, data: Any, freeze: bool) -> Updated:
    reading = old.settings["text"] | run.groups[0]
    text = read_text(data, **reading, known=old.keys, workers=run.settings.workers, console=run.console)
    keys, rows = join_keys(run, old, text.keys, data)
    counts = np.bincount(rows, text.counts(), len(keys))
    renumber(text.rows, rows)  # in their file, as they may not fit in memory
    corpus = Paths(keys, text.rows, text.offsets, counts)
    paces = paces_of(old, count_shares(old, counts), freeze)
    return with_summed_vectors(fit(corpus, run.settings, WarmStart(old, paces))), paces > 0
