"""Trained vectors: look-up and search. Imports no Numba."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from graphembed.formats.deferred import Deferred, deferrable, peek
from graphembed.model import interop, summary
from graphembed.model.edge_operators import edge_operator
from graphembed.model.search import QUERY_BLOCK, greatest, inverse_norms, top_for_one, top_k, units
from graphembed.options.queries import NEIGHBOURS, Ranking
from walks.support.errors import InputError, check_count
from walks.support.keys import Keys
from walks.support.threads import available_cores

RESULTS_AT_ONCE = 2**18
Model = TypeVar("Model", bound="Embedding")


@deferrable("vectors", "input_vectors", "context_vectors", "columns", "parts")
@dataclass(eq=False, repr=False)
class Embedding:
    """A vector for each key. Where keys have kinds, name one as "item:1" or pass `kind=`."""

    keys: Keys
    vectors: np.ndarray  # float32, a row for each key
    counts: np.ndarray | None = None  # int64
    trained: np.ndarray | None = None  # bool
    input_vectors: np.ndarray | None = None  # float32; may be a view of a wider, padded table
    context_vectors: np.ndarray | None = None
    settings: dict[str, Any] = field(default_factory=dict)  # JSON
    report: dict[str, Any] = field(default_factory=dict)  # JSON
    columns: dict[str, Any] = field(default_factory=dict)  # more data for each row: NumPy, Arrow or SciPy CSR
    parts: dict[str, Any] = field(default_factory=dict)  # the same kinds of array, of any shape

    def __post_init__(self) -> None:
        self.path: Path | None = None  # the file that it was loaded from
        if not isinstance(self.keys, Keys):
            self.keys = Keys(self.keys)
        if not isinstance(vars(self)["vectors"], Deferred):
            self.vectors = np.asarray(self.vectors, np.float32)
        self._measured: tuple[Any, Any] = (None, None)  # a table, and the inverse lengths of its rows
        shape = peek(self, "vectors").shape
        if len(shape) != 2 or shape[0] != len(self.keys):
            raise InputError(f"{len(self.keys):,} keys need a matrix with as many rows, not one of shape {shape}")

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys)

    def __contains__(self, key: Hashable) -> bool:
        return key in self.keys

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.vectors, dtype, copy=copy)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, each.name) for each in fields(self))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} keys, {self.dimensions} dimensions>"

    def _repr_html_(self) -> str:
        return summary.as_html(self)

    @property
    def dimensions(self) -> int:
        return int(peek(self, "vectors").shape[1])

    def vector(self, key: Any, *, kind: str | None = None) -> np.ndarray:
        """A copy of the key's vector, or a matrix for a list or an array of keys. A tuple is one key."""
        if key.__hash__ is not None:  # quicker than asking Hashable
            return peek(self, "vectors")[self.keys.row(key, kind)].copy()
        return peek(self, "vectors")[self.keys.rows(key, kind)]

    __getitem__ = vector

    def similar(
        self,
        key: Any = None,
        k: int = NEIGHBOURS,
        *,
        positive: Iterable[Hashable] = (),
        negative: Iterable[Hashable] = (),
        kind: str | None = None,
        among: Any = None,
    ) -> Ranking:
        """The k nearest keys by cosine, as (key, score), without those asked about.

        The query is the sum of the unit vectors of `key` and `positive`, less those of `negative`. Results are of
        `kind`, by default the first key's. `among` limits them further: some keys, or a boolean for each row.
        """
        if key.__hash__ is None:
            raise InputError("similar takes one key: add up several with positive=, or ask each with similar_batch")
        added = ([] if key is None else [key]) + as_list(positive)
        rows = [self._ranking_row(each, kind) for each in added + as_list(negative)]
        if not rows:
            raise InputError("similar needs a key")
        allowed = self._rankable(kind or self.keys.kind_of(rows[0]), among)
        query = np.zeros(self.dimensions, np.float32)
        for at, row in enumerate(rows):
            query += self.vectors[row] * (self._inverse_norms[row] * (1 if at < len(added) else -1))
            allowed[row] = False
        return self._nearest(query, k, allowed)

    def similar_to_vector(
        self, vector: np.ndarray, k: int = NEIGHBOURS, *, kind: str | None = None, among: Any = None
    ) -> Ranking:
        """As `similar`, for any point in the space."""
        if np.shape(vector) != (self.dimensions,) or not np.isfinite(vector).all():
            raise InputError(f"the vector must be {self.dimensions} finite numbers; its shape is {np.shape(vector)}")
        if kind is None and len(self.keys.kind_names) > 1:
            raise InputError(f"say which kind to search with kind=: {', '.join(self.keys.kind_names)}")
        return self._nearest(np.asarray(vector, float), k, self._rankable(kind, among))

    def similar_batch(
        self, keys: Iterable[Hashable], k: int = NEIGHBOURS, *, kind: str | None = None, among: Any = None
    ) -> list[Ranking]:
        """`similar` for each key, in one pass over the vectors."""
        rows = np.array([self._ranking_row(key, kind) for key in as_list(keys)], int)
        return self._rankings(*self._neighbours(rows, k, kind, among))

    def all_neighbours(
        self, k: int = NEIGHBOURS, *, kind: str | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For every trained key (of `kind`), in blocks: its row, its neighbours' rows padded with -1, their scores."""
        rows = np.flatnonzero(self._rankable(kind, None))
        # No more than keeps the cores busy, so that a large model's first results come soon.
        step = min(max(RESULTS_AT_ONCE // self._width(k), 1), QUERY_BLOCK * available_cores())
        for start in range(0, len(rows), step):
            yield rows[start : start + step], *self._neighbours(rows[start : start + step], k, kind, None)

    def similarity(self, first: Hashable, second: Hashable, *, kind: str | None = None) -> float:
        """The cosine of two keys' vectors."""
        one, other = self.vectors[self._ranking_row(first, kind)], self.vectors[self._ranking_row(second, kind)]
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
        if self.input_vectors is None or self.context_vectors is None:
            raise InputError("predict_context needs both trained tables, which only an .arrow model file keeps")
        row = self._ranking_row(key, kind)
        allowed = self._rankable(kind or self.keys.kind_of(row), None)
        logits = self.context_vectors @ self.input_vectors[row]
        loss = self.settings.get("loss", "negative")
        if loss == "sampled-softmax":
            logits *= inverse_norms(self.context_vectors) * inverse_norms(self.input_vectors[[row]])
            logits /= self.settings["temperature"]
        if loss == "nce":
            logits += self.columns["bias"]
        elif loss != "softmax" and self.counts is not None:  # these losses learn a ratio to the noise
            logits += self.settings["noise_exponent"] * np.log(np.maximum(self.counts, 1), dtype=np.float32)
        logits[~allowed] = -np.inf
        best = greatest(logits, self._width(k))
        if not len(best := best[allowed[best]]):
            return []
        odds = np.exp(logits - logits[best[0]])
        return self._ranking(best, odds[best].astype(float) / odds.sum(dtype=float))

    def edge_features(self, pairs: Any, operator: str = "hadamard") -> np.ndarray:
        """A row for each pair of keys: the "average", "hadamard", "l1" or "l2" of their vectors."""
        combine = edge_operator(operator)
        return combine(*(self.vectors[self.keys.rows(keys)] for keys in interop.key_columns(pairs, 2)))

    def save(self, path: str | PathLike[str], replace_spaces: str | None = None) -> None:
        """Write the format that the suffix names. Only `.arrow` keeps the whole model."""
        from graphembed.formats.output import write_output

        write_output(path, self, replace_spaces)

    def as_type(self, subclass: type[Model]) -> Model:
        """The same data, with a subclass's methods."""
        return subclass(*self.__reduce__()[1])

    def update(self, data: Any, **options: Any) -> Any:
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
        """A data frame with columns v0, v1, ..., indexed by key, or by kind and key."""
        return interop.to_pandas(self.keys, self.vectors)

    @property
    def _inverse_norms(self) -> np.ndarray:
        if self._measured[0] is not self.vectors:
            self._measured = self.vectors, inverse_norms(self.vectors)
        return self._measured[1]

    def _units(self, rows: np.ndarray) -> np.ndarray:
        return units(self.vectors[rows])

    def _width(self, k: int) -> int:
        check_count("k", k, 1, 2**31 - 1)
        return min(k, max(len(self), 1))

    def _ranking_row(self, key: Hashable, kind: str | None) -> int:
        row = self.keys.row(key, prefer=kind)
        if self.trained is not None and not self.trained[row]:
            raise InputError(f"{key!r} is untrained: it never occurred beside another key, so nothing is near it")
        return row

    def _rankable(self, kind: str | None, among: Any) -> np.ndarray:
        """A new array with a boolean for each row."""
        allowed = self.keys.is_kind(kind)
        if self.trained is not None:
            allowed &= self.trained
        if among is None:
            return allowed
        if isinstance(among, np.ndarray) and among.dtype == bool:
            return allowed & among
        return allowed & (np.bincount(self.keys.rows(as_list(among), kind), minlength=len(self)) > 0)

    def _nearest(self, query: np.ndarray, k: int, allowed: np.ndarray) -> Ranking:
        if not (length := math.sqrt(query.dot(query))):
            raise InputError("the query adds up to a vector of zeros, which has no direction")
        unit = np.asarray(query / length, np.float32)
        rows, scores = top_for_one(unit, self.vectors, self._width(k), allowed, self._inverse_norms)
        return self._ranking(rows, np.minimum(scores, 1))

    def _neighbours(self, rows: np.ndarray, k: int, kind: str | None, among: Any) -> tuple[np.ndarray, np.ndarray]:
        k = self._width(k)
        found, scores = np.empty((len(rows), k), np.int32), np.empty((len(rows), k), np.float32)
        for name in [kind] if kind or self.keys.kinds is None else self.keys.kind_names:
            these = slice(None) if kind else self.keys.is_kind(name)[rows]
            if len(asked := rows[these]):
                limits: Any = {"among": self._rankable(name, among), "excluded": (np.arange(len(asked) + 1), asked)}
                found[these], scores[these] = top_k(
                    self._units(asked), self.vectors, k, scale=self._inverse_norms, **limits
                )
        return found, np.minimum(scores, 1)

    def _ranking(self, rows: np.ndarray, scores: np.ndarray) -> Ranking:
        return list(zip(map(self.keys.__getitem__, rows.tolist()), scores.tolist(), strict=True))

    def _rankings(self, rows: np.ndarray, scores: np.ndarray) -> list[Ranking]:
        """A ranking for each row of `top_k`'s results."""
        found = rows >= 0
        entries = zip(self.keys.take(rows[found]), scores[found].tolist(), strict=True)
        return [list(islice(entries, count)) for count in found.sum(axis=1).tolist()]


def as_list(keys: Iterable[Hashable]) -> list[Hashable]:
    """One text or number stands for a list of one, and not for its letters."""
    return [keys] if isinstance(keys, str) or not hasattr(keys, "__iter__") else list(keys)
