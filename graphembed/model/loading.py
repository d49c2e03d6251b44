"""Opening a model, or another tool's vectors."""

from importlib import import_module
from typing import Any

from graphembed.formats.suffixes import FORMATS, WORD2VEC_TEXT
from graphembed.model.embedding import Embedding
from graphembed.tables.streams import Source, format_suffix

SUBCLASSES = {
    "items": ("graphembed.model.recommender", "Recommender"),
    "sessions": ("graphembed.model.listings", "Listings"),
}


def load(path: Source) -> Any:
    """The `Embedding` in a file, or the `Recommender` or `Listings` that was saved. No code in the file is run.

    The suffix names the format, under any compression. A file with another suffix is word2vec or GloVe text.
    """
    fields = FORMATS.get(format_suffix(path), WORD2VEC_TEXT).read(path)
    if (recipe := fields.get("settings", {}).get("recipe")) in SUBCLASSES:
        module, name = SUBCLASSES[recipe]
        return getattr(import_module(module), name)(**fields)
    return Embedding(**fields)
