"""Word vectors: each sentence is a path graph."""

from typing import Any

from graphembed.embedding import Embedding
from graphembed.engine.training import fit, with_summed_vectors
from graphembed.io.text import read_text
from graphembed.recipes.run import Run, keywords_of

DEFAULTS = {"window_size": 5, "epochs": 3, "sample": 1e-4, "learning_rate": 0.018, "rate_exponent": 0.5}
TEXT_OPTIONS = keywords_of(read_text, "known", "workers", "console")


def embed_words(corpus: Any, **options: Any) -> Embedding:
    """A vector for each word of files, folders, or any iterable of strings or token lists, commonest first.

    The options are those of `read_text` (min_count, phrases, lowercase, ...) and `Settings` (dimensions, cbow, ...).
    """
    run = Run(
        options, DEFAULTS, list(corpus) if isinstance(corpus, list) and len(corpus) < 10_000 else [corpus], TEXT_OPTIONS
    )
    sentences = read_text(corpus, **run.groups[0], workers=run.settings.workers, console=run.console)
    run.check_keys(sentences.keys)
    model = with_summed_vectors(fit(sentences, run.settings))
    return run.finish(
        model, recipe="words", text={name: value for name, value in run.groups[0].items() if not callable(value)}
    )
