"""Word vectors: each sentence is a path graph."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from graphembed.engine.training import fit, with_summed_vectors
from graphembed.model.embedding import Embedding
from graphembed.options.uses import WORD_EPOCHS, WORDS
from graphembed.readers.text import read_text
from graphembed.recipes.run import Run, keywords_of
from graphembed.tables.streams import is_path

TEXT_OPTIONS = keywords_of(read_text, "known", "workers", "console")
SAMPLE = 1e-4
# Factors on the objective's own rate, for a run that meets this many contexts of each token. A longer run goes slower.
SKIP_GRAM_RATE, CBOW_RATE, SHORT_RUN_CONTEXTS = 2, 4, 18


def embed_words(corpus: Any, **options: Any) -> Embedding:
    """A vector for each word of files, folders, or any iterable of strings or token lists, commonest first.

    The options are those of `read_text` (min_count, phrases, lowercase, ...) and `Settings` (dimensions, cbow, ...).
    """
    with Run(options, WORDS, files_in(corpus), TEXT_OPTIONS) as run:
        sentences = read_text(corpus, **run.groups[0], workers=run.settings.workers, console=run.console)
        run.check_keys(sentences.keys)
        epochs = run.given.get("epochs") or WORD_EPOCHS.over(len(sentences.rows))
        slowing = np.clip(SHORT_RUN_CONTEXTS / epochs / (run.settings.window_size + 1), 0.4, 1) ** 0.5
        factor = CBOW_RATE if run.settings.cbow else SKIP_GRAM_RATE * float(slowing)
        chosen: dict[str, Any] = {
            "epochs": epochs,
            "sample": max(SAMPLE, 1 / len(sentences.keys)),  # never thin words of the mean frequency
            "learning_rate": run.objective.learning_rate * factor,
        }
        model = with_summed_vectors(fit(sentences, replace(run.settings, **chosen | run.given)))
    reading = {name: value for name, value in run.groups[0].items() if not callable(value)}
    return run.finish(model, recipe="words", text=reading)


def files_in(corpus: Any) -> list[Any]:
    """What the output must not overwrite. A list that does not start with a file holds sentences."""
    if not isinstance(corpus, list | tuple):
        return [corpus]
    return list(corpus) if corpus and is_path(corpus[0]) and os.path.exists(corpus[0]) else []  # noqa: PTH110 (Path raises on a long name)
