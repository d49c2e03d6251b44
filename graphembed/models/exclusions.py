"""Pairs of a query and a key that are not to be offered, such as what a user has already been shown."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.models.asking import Asked
from graphembed.models.embedding import Embedding
from graphembed.models.vector_table import as_list
from graphembed.ranking.task import Task
from graphembed.readers.key_pairs import is_pair, is_table, read_pairs
from walks.support.errors import InputError
from walks.support.keys import Keys


class Exclusions:
    """From a file or a table of pairs, a list of pairs, a mapping to lists, or for one query a list of keys."""

    def __init__(self, model: Embedding, task: Task, given: Any, encoding: str | None) -> None:
        self.keys = model.keys
        self.asker_kind = task.asker_kind
        self.askers: Keys | None
        self.askers, numbers, results = _pairs(model, task, given, encoding)
        rows = model.keys.find(results, task.result_kind) if len(results) else np.empty(0, int)
        if len(rows) and rows.max() < 0 and is_table(given):
            raise InputError(f"exclude= names no {task.HEADER[1]} of the model; its first is {Keys(results)[0]!r:.60}")
        count = 1 if self.askers is None else len(self.askers)
        known = rows >= 0
        # The last row is empty, for queries that have no pair.
        self.pairs = sp.csr_array((np.ones(known.sum(), bool), (numbers[known], rows[known])), (count + 1, len(model)))

    def of(self, who: np.ndarray | Keys, asked: Asked) -> sp.csr_array:
        """Queries by rows, for queries that are rows of the model or have these names."""
        if self.askers is None:
            if asked.size > 1:
                raise InputError("for several queries, exclude= takes pairs; deny= leaves keys out for all of them")
            return self.pairs[[0]]
        if asked.is_basket:
            if len(self.askers) > 1:
                raise InputError("a basket has no user for exclude= to match; give it a list of keys, or use deny=")
            return self.pairs[[0]]
        if isinstance(who, Keys):
            names = who.names() if who.kinds is not None else who
            return self.pairs[self.askers.find(names)]
        askers = self.keys.find(list(self.askers), self.asker_kind)
        numbers = np.flatnonzero(askers >= 0)
        shape = len(self.keys), self.pairs.shape[0]
        by_asker = sp.csr_array((np.ones(len(numbers), bool), (askers[numbers], numbers)), shape)
        return by_asker[who] @ self.pairs


def _pairs(model: Embedding, task: Task, given: Any, encoding: str | None) -> tuple[Keys | None, np.ndarray, Any]:
    """The distinct askers, or None for a list of keys; then each pair's number among those, and its key."""
    if is_table(given):
        return read_pairs(given, task.HEADER, model.settings.get("reading", {}), encoding)
    if isinstance(given, Mapping):
        entries: list[Any] = [(asker, key) for asker, keys in given.items() for key in as_list(keys)]
    else:
        entries = as_list(given.tolist() if hasattr(given, "tolist") else given)
    are_pairs = [is_pair(each, model.keys) for each in entries]
    if entries and not any(are_pairs):
        return None, np.zeros(len(entries), int), entries
    if not all(are_pairs) or any(len(each) != 2 for each in entries):  # type: ignore[arg-type]
        raise InputError(f"exclude= takes pairs of {' and '.join(task.HEADER)}, not {entries[0]!r:.60}")
    pairs: Any = entries
    number_of: dict[Any, int] = {}
    numbers = [number_of.setdefault(asker, len(number_of)) for asker, _ in pairs]
    return Keys(list(number_of)), np.array(numbers, int), [key for _, key in pairs]
