"""Hand vectors to other libraries, and take keys from them. Each library is imported only when asked for."""

import contextlib
from typing import Any

import numpy as np
import pyarrow as pa

from graphembed.formats.vectors import column_names, distinct_names
from graphembed.support.extras import require
from walks.support.errors import InputError
from walks.support.key_values import INTEGER, TEXT
from walks.support.keys import Keys


def to_torch(keys: Keys, vectors: np.ndarray, freeze: bool) -> tuple[Any, dict[Any, int]]:
    torch = require("torch", "torch")
    layer = torch.nn.Embedding.from_pretrained(torch.from_numpy(np.array(vectors, np.float32)), freeze=freeze)
    names = keys if keys.kinds is None else distinct_names(keys).to_pylist()
    return layer, {name: row for row, name in enumerate(names)}


def to_gensim(keys: Keys, vectors: np.ndarray, counts: np.ndarray | None) -> Any:
    result = require("gensim.models", "gensim").KeyedVectors(vectors.shape[1])
    result.vectors = np.array(vectors, np.float32)  # add_vectors would copy them twice, and look up every key
    result.index_to_key = distinct_names(keys).to_pylist()  # as text: gensim reads an integer as a row number
    result.key_to_index = {name: row for row, name in enumerate(result.index_to_key)}
    if counts is not None:
        result.expandos["count"] = np.array(counts)
    return result


def to_pandas(keys: Keys, vectors: np.ndarray, keys_from_text: bool) -> Any:
    pandas = require("pandas", "pandas")
    index = pandas.Index(frame_keys(keys, keys_from_text), name="key", tupleize_cols=False)
    if keys.kinds is not None:
        index = pandas.MultiIndex.from_arrays([keys.kind_texts().to_pylist(), index], names=["kind", "key"])
    return pandas.DataFrame(vectors, index, column_names(vectors.shape[1]), copy=True)


def frame_keys(keys: Keys, from_text: bool) -> list[Any]:
    """The keys for a data frame. Each kind that was read as text and holds only whole numbers becomes integers."""
    if not from_text:
        return list(keys)
    typed = np.empty(len(keys), object)
    for kind in keys.kind_names or [None]:
        rows = keys.is_kind(kind)
        typed[rows] = list(numbers_if_all(keys.take(rows)))
    return typed.tolist()


def numbers_if_all(keys: Keys) -> Keys:
    """Text such as "007" stays text, since a number would not spell it so."""
    if not keys.is_text:
        return keys
    with contextlib.suppress(pa.ArrowInvalid):
        numbers = keys.values.cast(INTEGER)
        if numbers.cast(TEXT).equals(keys.values):
            return Keys(numbers)
    return keys


def key_columns(rows: Any, width: int) -> list[Any]:
    """The columns of a data frame, an Arrow table, a 2-D array or an iterable of rows."""
    if hasattr(rows, "column_names"):
        columns = rows.columns
    elif hasattr(rows, "columns"):
        columns = [rows[name].to_numpy() for name in rows.columns]
    elif getattr(rows, "ndim", None) == 2:
        columns = list(np.asarray(rows).T)
    else:
        rows = list(rows)
        if any(isinstance(row, str) or not hasattr(row, "__len__") or len(row) != len(rows[0]) for row in rows):
            raise InputError(f"expected rows of keys that are all as long, such as [('a', 'b')], not {rows[:3]!r:.80}")
        columns = [list(column) for column in zip(*rows, strict=True)] if rows else [[]] * width
    if len(columns) != width:
        raise InputError(f"expected {width} columns of keys, not {len(columns):,}")
    return columns
