"""What queries return: plain lists and iterators that also become data frames."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from graphembed.models.interop import numbers_if_all
from graphembed.support.extras import require
from walks.support.keys import Keys

COLUMNS = ("query", "key")


class Results(NamedTuple):
    """The answers to some queries, as rows of the model that are padded with -1."""

    queries: np.ndarray | Keys  # rows of the model, or what to call queries that are none of its keys
    rows: np.ndarray  # queries by results
    scores: np.ndarray
    reasons: np.ndarray | None = None  # queries by results by reasons
    popular: np.ndarray | None = None  # whether popularity alone answered each query
    labels: Keys | None = None  # how to write queries that are rows, if not as their keys


class Ranking(list[tuple[Any, float]]):
    """(key, score), best first."""

    popular = False  # true where nothing was known of who asked, so popularity alone ranks
    reasons: list[list[Any]] | None = None  # if they were asked for, the keys that speak most for each entry

    def __init__(self, entries: Iterable[tuple[Any, float]] = (), keys_from_text: bool = False) -> None:
        super().__init__(entries)
        self.keys_from_text = keys_from_text

    def to_pandas(self, names: Any = None) -> Any:
        """A data frame of key and score. `names`, a table or a mapping of keys and titles, adds the column `name`."""
        return _frame([(None, self)], COLUMNS, names).drop(columns=COLUMNS[0])


class Rankings(list[Ranking]):
    """A ranking for each of some queries."""

    def __init__(
        self, queries: Iterable[Hashable], rankings: Iterable[Ranking], columns: tuple[str, str] = COLUMNS
    ) -> None:
        super().__init__(rankings)
        self.queries = list(queries)
        self.columns = columns

    def to_pandas(self, names: Any = None) -> Any:
        """A data frame of query, result and score. `names` is as for `Ranking.to_pandas`."""
        return _frame(zip(self.queries, self, strict=True), self.columns, names)


class RankingStream(Iterator[tuple[Any, Ranking]]):
    """Each query with its ranking, made as they are asked for."""

    def __init__(self, pairs: Iterable[tuple[Any, Ranking]], columns: tuple[str, str] = COLUMNS) -> None:
        self._pairs = iter(pairs)
        self.columns = columns

    def __next__(self) -> tuple[Any, Ranking]:
        return next(self._pairs)

    def to_pandas(self, names: Any = None) -> Any:
        """All that are left, as for `Rankings.to_pandas`."""
        return _frame(self, self.columns, names)


def rankings_of(keys: Keys, results: Results, from_text: bool, *, with_kinds: bool = False) -> list[Ranking]:
    """A ranking for each query. `with_kinds` names each key as in "author:3", if the keys have kinds."""

    def named(rows: np.ndarray) -> Iterable[Any]:
        if with_kinds and keys.kinds is not None:
            return map(keys.name, rows.tolist())
        return map(keys.__getitem__, rows.tolist()) if len(results.rows) == 1 else keys.take(rows)

    found = results.rows >= 0
    entries = zip(named(results.rows[found]), results.scores[found].tolist(), strict=True)
    rankings = [Ranking(islice(entries, count), from_text) for count in found.sum(axis=1).tolist()]
    for number, ranking in enumerate(rankings if results.popular is not None else ()):
        ranking.popular = bool(results.popular[number])  # type: ignore[index]
    for number, ranking in enumerate(rankings if results.reasons is not None else ()):
        ranking.reasons = [list(named(rows[rows >= 0])) for rows in results.reasons[number, : len(ranking)]]  # type: ignore[index]
    return rankings


def _frame(pairs: Iterable[tuple[Any, Ranking]], columns: tuple[str, str], names: Any) -> Any:
    pandas = require("pandas", "pandas")
    pairs = list(pairs)
    lines = [(query, key, score, ranking.popular) for query, ranking in pairs for key, score in ranking]
    frame = pandas.DataFrame(lines, columns=[*columns, "score", "popular"])
    for name in columns if any(ranking.keys_from_text for _, ranking in pairs) else ():
        frame[name] = list(numbers_if_all(Keys(frame[name].tolist())))
    if any(ranking.reasons is not None for _, ranking in pairs):
        frame["because"] = [reasons for _, ranking in pairs for reasons in ranking.reasons or ()]
    if names is not None:
        from graphembed.readers.names import read_names

        frame["name"] = read_names(names).of(Keys(frame[columns[1]].tolist())).to_pylist()
    return frame if frame["popular"].any() else frame.drop(columns="popular")
