"""Trained vectors: search, and hand-over to other tools. Imports no Numba."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from importlib import import_module
from os import PathLike
from typing import Any, Self, TypeVar

import numpy as np

from graphembed.formats.deferred import peek
from graphembed.models import contexts, interop, summary
from graphembed.models.edge_operators import edge_operator
from graphembed.models.neighbours import Found, Neighbours, by_kind
from graphembed.models.rankings import Ranking, Rankings, RankingStream, Results, rankings_of
from graphembed.models.vector_table import (
    VectorTable,
    as_list,
    field_values,
    keys_from_text,
    rankable,
    rows_of,
    spelling,
    trained_rows,
)
from graphembed.options.queries import NEIGHBOURS
from graphembed.ranking import filters
from graphembed.ranking.filters import Where
from graphembed.ranking.search import QUERY_BLOCK, units
from walks.support.errors import InputError, check_count
from walks.support.keys import Keys
from walks.support.threads import available_cores

RESULTS_AT_ONCE = 2**18
NEW_KEYS = "graphembed.recipes.features.new_keys"  # a layer above, since it fits maps
Model = TypeVar("Model", bound="Embedding")


class Embedding(VectorTable):
    """A vector for each key. Where keys have kinds, name one as "item:1" or pass `kind=`."""

    def similar(
        self,
        key: Any = None,
        k: int = NEIGHBOURS,
        *,
        positive: Iterable[Hashable] = (),
        negative: Iterable[Hashable] = (),
        kind: str | None = None,
        among: Any = None,
        where: Where = None,
        approximate: bool = False,
    ) -> Ranking:
        """The k nearest keys by cosine, as (key, score), without those asked about.

        The query is the sum of the unit vectors of `key` and `positive`, less those of `negative`. Results are of
        `kind`, by default the first key's. `among` limits them to some keys, or to the rows that a boolean array
        marks, and `where` to those with certain features, such as "genre=Horror". `approximate` uses an index.
        """
        if key.__hash__ is None:
            raise InputError("similar takes one key: add up several with positive=, or ask each with similar_batch")
        added = ([] if key is None else [key]) + as_list(positive)
        rows = [self._ranking_row(each, kind) for each in added + as_list(negative)]
        if not rows:
            raise InputError("similar needs a key")
        signs = np.where(np.arange(len(rows)) < len(added), 1, -1)
        search = self._search(k, kind or self.keys.kind_of(rows[0]), among, where, approximate)
        return self._nearest(search, signs @ self._units(rows), rows)

    def similar_to_vector(
        self,
        vector: np.ndarray,
        k: int = NEIGHBOURS,
        *,
        kind: str | None = None,
        among: Any = None,
        where: Where = None,
        approximate: bool = False,
    ) -> Ranking:
        """As `similar`, for any point in the space."""
        if np.shape(vector) != (self.dimensions,) or not np.isfinite(vector).all():
            raise InputError(f"the vector must be {self.dimensions} finite numbers; its shape is {np.shape(vector)}")
        if kind is None and len(self.keys.kind_names) > 1:
            raise InputError(f"say which kind to search with kind=: {', '.join(self.keys.kind_names)}")
        return self._nearest(self._search(k, kind, among, where, approximate), np.asarray(vector, float), [])

    def similar_batch(
        self,
        keys: Iterable[Hashable],
        k: int = NEIGHBOURS,
        *,
        kind: str | None = None,
        among: Any = None,
        where: Where = None,
        approximate: bool = False,
    ) -> Rankings:
        """`similar` for each key, in one pass over the vectors."""
        keys = as_list(keys)
        rows = np.array([self._ranking_row(key, kind) for key in keys], int)
        return Rankings(keys, self._rankings(*self._searcher(rows, k, kind, among, where, approximate)(rows)))

    def similar_all(
        self, k: int = NEIGHBOURS, *, kind: str | None = None, where: Where = None, approximate: bool = False
    ) -> RankingStream:
        """Every trained key (of `kind`) with its neighbours, made a block at a time."""
        keys = Keys(self.keys.values) if kind else self.keys
        return RankingStream(
            pair
            for rows, *found in self.all_neighbours(k, kind=kind, where=where, approximate=approximate)
            for pair in zip(map(keys.name, rows.tolist()), self._rankings(*found), strict=True)
        )

    def all_neighbours(
        self, k: int = NEIGHBOURS, *, kind: str | None = None, where: Where = None, approximate: bool = False
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """`similar_all` as arrays, in blocks: the keys' rows, their neighbours' rows padded with -1, and scores."""
        rows = trained_rows(self, kind)
        search = self._searcher(rows, k, kind, None, where, approximate)
        step = max(RESULTS_AT_ONCE // result_width(self, k), 1)
        if not approximate:  # no more than keeps the cores busy, so that a large model's first results come soon
            step = min(step, QUERY_BLOCK * available_cores())
        for start in range(0, len(rows), step):
            yield rows[start : start + step], *search(rows[start : start + step])

    def similarity(self, first: Hashable, second: Hashable, *, kind: str | None = None) -> float:
        """The cosine of two keys' vectors."""
        one = self.vectors[self._ranking_row(first, kind)]
        other = self.vectors[self._ranking_row(second, kind)]
        lengths = math.sqrt(float(one.dot(one)) * float(other.dot(other)))
        return max(-1.0, min(float(one.dot(other)) / lengths, 1.0)) if lengths else 0.0

    def analogy(
        self, a: Hashable, b: Hashable, c: Hashable, k: int = NEIGHBOURS, *, kind: str | None = None
    ) -> Ranking:
        """a is to b as c is to what? The keys nearest to b - a + c."""
        return self.similar(b, k, positive=[c], negative=[a], kind=kind)

    def predict_context(self, key: Hashable, k: int = NEIGHBOURS, *, kind: str | None = None) -> Ranking:
        """The keys likeliest to occur near this one, with probabilities that add up to 1 over the trained keys.

        Where there are kinds, `kind` says which to predict, and the probabilities add up to 1 over that kind.
        """
        row = self._ranking_row(key, kind)
        allowed = rankable(self, kind or self.keys.kind_of(row))
        rows, chances = contexts.likeliest(self, row, allowed, result_width(self, k))
        return self._rankings(rows[None], chances[None])[0]

    def edge_features(self, pairs: Any, operator: str = "hadamard") -> np.ndarray:
        """A row for each pair of keys: the "average", "hadamard", "l1", "l2" or "concat" of their vectors.

        Only "concat", which is twice as wide, tells (a, b) from (b, a).
        """
        combine = edge_operator(operator)
        return combine(*(self.vectors[rows_of(self, keys, None)] for keys in interop.key_columns(pairs, 2)))

    def with_new(self, features: Any = None, *, edges: Any = None, kind: str | None = None, **reading: Any) -> Self:
        """A model that also holds the new keys in these features or edges, with vectors made without training."""
        return import_module(NEW_KEYS).with_new(self, features, edges=edges, kind=kind, **reading)  # type: ignore[no-any-return]

    def vectors_for(
        self, keys: Any, *, features: Any = None, edges: Any = None, kind: str | None = None, **reading: Any
    ) -> "Embedding":
        """Vectors for these keys, in this order. Unknown ones get theirs from their features, edges or spelling."""
        return import_module(NEW_KEYS).vectors_for(self, keys, features=features, edges=edges, kind=kind, **reading)  # type: ignore[no-any-return]

    def mean_vector(self, keys: Any, *, kind: str | None = None) -> np.ndarray:
        """One vector for a basket or a sentence."""
        from graphembed.models.means import mean_vector

        return mean_vector(self, keys, kind)

    def save(self, path: str | PathLike[str], replace_spaces: str | None = None) -> None:
        """Write the format that the suffix names. Only `.arrow` keeps the whole model."""
        from graphembed.formats.output import write_output

        write_output(path, self, replace_spaces)

    def update(self, data: Any = None, **options: Any) -> Self:
        """A new model that has also learnt from the data. See `graphembed.update`."""
        return import_module("graphembed.recipes.update").update(self, data, **options)

    def plot_loss(self, axes: Any = None) -> Any:
        """Draw the loss over the run, and return the Matplotlib axes."""
        return summary.plot_loss(self, axes)

    def to_torch(self, *, freeze: bool = True) -> tuple[Any, dict[Any, int]]:
        """A `torch.nn.Embedding` with a copy of the vectors, and the row of each key."""
        return interop.to_torch(self.keys, self.vectors, freeze)

    def to_gensim(self) -> Any:
        """gensim's `KeyedVectors`, with a copy of the vectors and the keys as text."""
        return interop.to_gensim(self.keys, self.vectors, self.counts)

    def to_pandas(self) -> Any:
        """A data frame with columns v0, v1, ..., indexed by key, or by kind and key.

        Whole numbers that were read from a text file are integers here, as `pandas.read_csv` would make them.
        """
        return interop.to_pandas(self.keys, self.vectors, keys_from_text(self))

    @cached_property
    def _catalogue(self) -> filters.Catalogue:
        return filters.Catalogue(self.keys, list(self.features.values()), self.regions)

    def _units(self, rows: Any) -> np.ndarray:
        return units(peek(self, "vectors")[rows])

    def _ranking_row(self, key: Hashable, kind: str | None) -> int:
        row = self.keys.row(spelling(self, key), prefer=kind)
        if not self.trained[row]:
            raise InputError(f"{key!r} is untrained: it never occurred beside another key, so nothing is near it")
        return row

    def _among(self, kind: str | None, among: Any) -> np.ndarray:
        """Whether each row is trained, of this kind, and among some keys or marked by a mask."""
        if among is None:
            return rankable(self, kind)
        if not (isinstance(among, np.ndarray) and among.dtype == bool):
            among = np.bincount(rows_of(self, as_list(among), kind), minlength=len(self)) > 0
        return rankable(self, kind) & among

    def _allowed(self, kind: str | None, among: Any, where: Where) -> np.ndarray | None:
        """None where nothing is filtered, which spares an approximate search from looking at every row."""
        if where is not None and where != ():
            return filters.matching(self._catalogue, where, self._among(kind, among))
        return None if among is None else self._among(kind, among)

    def _rankings(self, rows: np.ndarray, scores: np.ndarray) -> list[Ranking]:
        return rankings_of(self.keys, Results(rows[:, :0], rows, scores), keys_from_text(self))

    def _search(self, k: int, kind: str | None, among: Any, where: Where, approximate: bool) -> Neighbours:
        return Neighbours(self, result_width(self, k), kind, self._allowed(kind, among, where), approximate, 1)

    def _nearest(self, search: Neighbours, query: np.ndarray, own: list[int]) -> Ranking:
        length = math.sqrt(query.dot(query))
        if not length:
            raise InputError("the query adds up to a vector of zeros, which has no direction")
        return self._rankings(*search.of(np.asarray([query / length], np.float32), np.array([own], int)))[0]

    def _searcher(
        self, asking: np.ndarray, k: int, kind: str | None, among: Any, where: Where, approximate: bool
    ) -> Callable[[np.ndarray], Found]:
        """A search for any of the asking rows. Without `kind`, each is answered in its own kind."""
        k = result_width(self, k)
        asked = by_kind(self.keys, asking, kind)
        if where and asked:  # it must match something that these keys can be given
            among = self._among(kind, among) & np.logical_or.reduce(list(map(self.keys.is_kind, asked)))
        allowed = self._allowed(kind, among, where)
        searches = {name: Neighbours(self, k, name, allowed, approximate, len(these)) for name, these in asked.items()}

        def search(rows: np.ndarray) -> Found:
            found = np.empty((len(rows), k), np.int32)
            scores = np.empty((len(rows), k), np.float32)
            for name, these in by_kind(self.keys, rows, kind).items():
                found[these], scores[these] = searches[name].of(self._units(rows[these]), rows[these, None])
            return found, scores

        return search


def result_width(model: Embedding, k: int) -> int:
    """The number of results to make room for."""
    check_count("k", k, 1, 2**31 - 1)
    return min(k, max(len(model), 1))


def as_type(embedding: Embedding, model_class: type[Model], **more: Any) -> Model:
    """A model of this class with the embedding's fields, and more."""
    return model_class(**field_values(embedding) | more)
