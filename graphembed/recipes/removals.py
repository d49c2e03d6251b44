"""What `remove=` names: keys, or pairs of them."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from graphembed.models.ranking_model import RankingModel, task_of
from graphembed.models.vector_table import as_list, schema_of
from graphembed.readers.key_pairs import is_pair, is_table, read_key_table
from graphembed.recipes.forgetting import Removal
from graphembed.support.console import Console
from walks.graph import counted
from walks.support.errors import InputError

NO_IDS = "a model of sessions holds no ids of sessions or visitors, so remove= takes only items"


class Named(NamedTuple):
    """Keys as the user wrote them."""

    keys: dict[str | None, list[Hashable]]  # by their kind, where that was said
    pairs: list[tuple[Hashable, Hashable]]


def read_removals(model: RankingModel, given: Any, encoding: str | None) -> Named:
    """From a file or a table of one or two columns, or a list of keys and pairs. None names nothing."""
    if given is None:
        return Named({}, [])
    if is_table(given):
        named = _from_table(model, given, encoding)
    else:
        entries = as_list(given.tolist() if hasattr(given, "tolist") else given)
        pairs: Any = [each for each in entries if is_pair(each, model.keys)]
        if isinstance(given, dict) or any(len(pair) != 2 for pair in pairs):
            raise InputError(f"remove= takes a file, a table, or a list of keys and pairs, not {given!r:.60}")
        named = Named({None: [each for each in entries if not is_pair(each, model.keys)]}, pairs)
    if named.pairs and model.links is None:
        raise InputError(NO_IDS)
    return named


def rows_to_remove(model: RankingModel, named: Named, console: Console) -> Removal:
    """A list may name keys that the model lacks, but one that names none of its own has been misread."""
    task = task_of(model)
    find = model.keys.find
    rows = np.concatenate([np.empty(0, int), *(find(keys, kind) for kind, keys in named.keys.items() if keys)])
    firsts = find([first for first, _ in named.pairs], task.asker_kind)
    seconds = find([second for _, second in named.pairs], task.result_kind)
    known_pairs = (firsts >= 0) & (seconds >= 0)
    unknown = np.count_nonzero(rows < 0) + np.count_nonzero(~known_pairs)
    if unknown and unknown == len(rows) + len(firsts):
        example = next(iter(named.pairs), None) or next(keys[0] for keys in named.keys.values() if keys)
        raise InputError(f"remove= names nothing that the model holds; its first entry is {example!r:.80}")
    if len(rows) + len(firsts):
        others = f"; the model never held the other {unknown:,}" if unknown else ""
        console.say(
            f"Forgetting {counted(int((rows >= 0).sum()), 'key')} and {counted(int(known_pairs.sum()), 'pair')}{others}"
        )
    return Removal(rows[rows >= 0], firsts[known_pairs], seconds[known_pairs])


def _from_table(model: RankingModel, data: Any, encoding: str | None) -> Named:
    """A row with two keys is a pair. A row with one is that key, of the kind that heads its column."""
    task = task_of(model)
    table, places = read_key_table(data, task.HEADER, schema_of(model).options, encoding)
    if model.links is None and places[0] is not None:
        raise InputError(NO_IDS)
    kinds = [task.asker_kind, task.result_kind]
    if places == [None, None]:
        if len(table.columns) > (2 if table.names is None else 1):
            raise InputError(f"{table.name} needs a column headed {' or '.join(task.HEADER)}; {table.listing()}")
        places = [0, 1] if len(table.columns) == 2 else [0, None]
        kinds = kinds if len(table.columns) == 2 else [None, None]

    def cells(place: int) -> list[str | None]:
        texts = table.text(place).to_pylist()
        return [None if is_blank else text for text, is_blank in zip(texts, table.is_blank(place), strict=True)]

    columns = [[None] * len(table) if place is None else cells(place) for place in places]
    named = Named({kind: [] for kind in kinds}, [])
    for first, second in zip(*columns, strict=True):
        if first is not None and second is not None:
            named.pairs.append((first, second))
        elif first is not None:
            named.keys[kinds[0]].append(first)
        elif second is not None:
            named.keys[kinds[1]].append(second)
    return named
