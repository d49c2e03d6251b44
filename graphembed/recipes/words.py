"""Word vectors: each sentence is a path graph."""

import os
from typing import Any

import numpy as np

from graphembed.engine.job import WarmStart
from graphembed.engine.training import fit, with_summed_vectors
from graphembed.model.embedding import Embedding
from graphembed.options.reading import TextReading
from graphembed.options.training import Settings
from graphembed.options.words import EPOCHS, WordOptions
from graphembed.readers.text import read_text
from graphembed.readers.text.spill import renumber
from graphembed.recipes.growth import Updated, count_shares, join_keys, paces_of
from graphembed.recipes.run import Run
from graphembed.tables.streams import is_path
from walks.paths import Paths
from walks.support.options import takes

SAMPLE = 1e-4
# Factors on the objective's own rate, for a run that meets this many contexts of each token. A longer run goes slower.
SKIP_GRAM_RATE, CBOW_RATE, SHORT_RUN_CONTEXTS = 2, 4, 18


@takes(WordOptions)
def embed_words(corpus: Any, options: WordOptions) -> Embedding:
    """A vector for each word of files, folders, or any iterable of strings or token lists, commonest first."""
    with Run(options, TextReading, *files_in(corpus)) as run:
        sentences = read_text(corpus, **run.reading, workers=run.settings.workers, console=run.console)
        run.check_keys(sentences.keys)
        epochs = options.epochs or EPOCHS.over(len(sentences.rows))
        slowing = np.clip(SHORT_RUN_CONTEXTS / epochs / (run.settings.window_size + 1), 0.4, 1) ** 0.5
        factor = CBOW_RATE if run.settings.cbow else SKIP_GRAM_RATE * float(slowing)
        chosen: dict[str, Any] = {
            "epochs": epochs,
            "sample": max(SAMPLE, 1 / len(sentences.keys)),  # never thin words of the mean frequency
            "learning_rate": run.objective.learning_rate * factor,
        }
        model = with_summed_vectors(fit(sentences, options.part(Settings, **chosen)))
    return run.finish(model, recipe="words")


def files_in(corpus: Any) -> list[Any]:
    """What the output must not overwrite. A list that does not start with a file holds sentences."""
    if not isinstance(corpus, list | tuple):
        return [corpus]
    return list(corpus) if corpus and is_path(corpus[0]) and os.path.exists(corpus[0]) else []  # noqa: PTH110 (Path raises on a long name)


def update_words(run: Run[WordOptions], old: Embedding, data: Any, freeze: bool) -> Updated:
    text = read_text(data, **run.reading, known=old.keys, workers=run.settings.workers, console=run.console)
    keys, rows = join_keys(run, old, text.keys, data)
    counts = np.bincount(rows, text.counts(), len(keys))
    renumber(text.rows, rows)  # in their file, as they may not fit in memory
    corpus = Paths(keys, text.rows, text.offsets, counts)
    paces = paces_of(old, count_shares(old, counts), freeze)
    return with_summed_vectors(fit(corpus, run.settings, WarmStart(old, paces))), paces > 0
