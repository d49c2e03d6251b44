"""Reading tables of features, and laying them over those that a model has."""

from collections.abc import Iterable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from graphembed.data.features import NUMBER, Features
from graphembed.formats.suffixes import FORMATS
from graphembed.models.embedding import Embedding
from graphembed.readers.features.objects import as_matrix
from graphembed.readers.features.reader import read_features
from graphembed.tables.streams import format_suffix, input_name, is_path
from walks.support.buffers import text_array
from walks.support.keys import Keys

VECTOR_FILES = (".emb", ".emd", ".embeddings", ".vec", ".bin")


def read_any_features(data: Any, holder: str, *, kind: str | None = None, **options: Any) -> Features:
    """`read_features`, which here also takes a file of vectors. `kind` is that of the described nodes."""
    if is_path(data) and format_suffix(data) in VECTOR_FILES:
        stored = FORMATS[format_suffix(data)].read(data, options.get("encoding"))
        vectors = SimpleNamespace(keys=stored["keys"], vectors=stored["vectors"])
        features = replace(read_features(vectors, holder, **options), source=input_name(data))
    elif kind and as_matrix(data):
        features = _named_after(kind, read_features(data, holder))
    else:
        features = read_features(data, holder, **options)
    return replace(features, holder=kind.casefold()) if kind else features


def column_types(model: Embedding | None, kind: str | None) -> dict[str, str]:
    """How the columns of a model's first features were taken, so that later files are read alike."""
    return model.features[kind].column_types if model is not None and kind in model.features else {}


def merged(keys: Keys, stored: Features | None, given: Iterable[Features], kind: str | None) -> Features:
    """The given features over any stored ones, with a row for each of these keys and then for each new one."""
    features = None if stored is None else stored.padded(keys)
    for table in given:
        keys, rows = table.joined(keys, kind)
        placed = table.placed(keys, rows)
        features = placed if features is None else features.overlaid(placed)
    assert features is not None
    return features


def _named_after(kind: str, matrix: Features) -> Features:
    """One kind's first number has nothing to do with another kind's."""
    separators = [" " if each == NUMBER else "=" for each in matrix.feature_types]
    names = [f"{kind}{between}{name}" for between, name in zip(separators, matrix.names.to_pylist(), strict=True)]
    types = {f"{kind} {name}".strip(): column_type for name, column_type in matrix.column_types.items()}
    return replace(matrix, names=text_array(names), column_types=types)
