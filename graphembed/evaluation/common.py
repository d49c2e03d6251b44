"""What the protocols share."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from graphembed.formats.model_file import HEADER
from graphembed.formats.suffixes import FORMATS
from graphembed.models.embedding import Embedding
from graphembed.options.evaluation import FOR_FILES_ONLY, Splitting
from graphembed.tables.streams import format_suffix, is_path
from walks.support.errors import InputError, check_count
from walks.support.keys import Keys

Scores = dict[str, Any]
TABLE_SUFFIXES = {".txt", ".tsv", ".csv", ".parquet"}
Given = TypeVar("Given", bound=Splitting)


class TooLittleToTest(InputError):
    """A split leaves nothing to score, or too little."""


def with_split_by_time(evaluate: Callable[[Given], Scores], options: Given, has_times: bool) -> Scores:
    """The scores of the split that was asked for. If none was, and there are times, `by_time` has that split's too."""
    scores = evaluate(options)
    if not has_times or options.split is not None or scores["split"] != "random":
        return scores
    # The files that a run writes are those of the first model.
    changes: dict[str, Any] = {"split": "time"} | {name: getattr(type(options), name) for name in FOR_FILES_ONLY}
    try:
        return scores | {"by_time": evaluate(replace(options, **changes))}
    except TooLittleToTest:
        return scores | {"by_time": None}


def split_name(options: Splitting, usual: str) -> str:
    """What the report calls the split."""
    return "test" if options.test is not None else options.split or usual


def is_model_file(data: Any) -> bool:
    """Whether this names vectors. Under the suffixes that tables share with vector files, it names a table."""
    if not is_path(data) or format_suffix(data) not in FORMATS.keys() - TABLE_SUFFIXES:
        return False
    if format_suffix(data) == ".arrow":
        with suppress(pa.ArrowException), pa.memory_map(os.fspath(data)) as file:
            return HEADER in (pa.ipc.open_file(file).schema.metadata or {})
    return True


def rows_in(model: Embedding, keys: Keys, what: str) -> np.ndarray:
    """The model's row for each key, or -1. Keys are matched as text, and a vector file spells a kind as in user:1."""
    if keys.kinds is None or model.keys.kinds is None:
        spelled_out = model.keys if model.keys.kinds is None else Keys(model.keys.names())
        rows = spelled_out.find(keys.names())
    else:
        rows = np.full(len(keys), -1, np.int32)
        for kind in set(keys.kind_names) & set(model.keys.kind_names):
            rows[keys.is_kind(kind)] = model.keys.find(keys.take(keys.is_kind(kind)), kind)
    if rows.max(initial=-1) < 0:
        raise InputError(f"the model has none of the {what}, such as {keys.name(0)!r}; it has {model.keys.name(0)!r}")
    return rows


def vectors_at(model: Embedding, rows: np.ndarray) -> np.ndarray:
    """Row -1 gives zeros."""
    vectors = model.vectors[rows]
    vectors[rows < 0] = 0
    return vectors


def generator(seed: int) -> np.random.Generator:
    check_count("seed", seed, 0, 2**63 - 1)
    return np.random.default_rng(seed)


def two_parts(count: int, seed: int, share: float = 0.5) -> tuple[np.ndarray, np.ndarray]:
    """The numbers below `count`, shuffled and cut so that the first part has `share` of them and neither is empty."""
    order = generator(seed).permutation(count)
    cut = min(int(np.ceil(round(count * share, 6))), count - 1)
    return order[:cut], order[cut:]


def places_in(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Where each value stands in an ascending array, or -1."""
    if not len(ordered):
        return np.full(len(values), -1)
    places = np.searchsorted(ordered, values)
    return np.where(ordered.take(places, mode="clip") == values, places, -1)


def first_times(pairs: np.ndarray, times: np.ndarray) -> np.ndarray:
    """When each distinct pair began, in the order of their codes. Both arguments have an entry for each event."""
    distinct, pair_of = np.unique(pairs, return_inverse=True)
    began = np.full(len(distinct), np.inf)
    np.minimum.at(began, pair_of, times)
    return began


def refuse_unused(options: dict[str, Any], reason: str) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name}= does not apply when {reason}")
