"""What the models of graphs, shops and click logs share: each supplies signals, and the ranker makes answers."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
import scipy.sparse as sp

from graphembed.model.embedding import RESULTS_AT_ONCE, Embedding, as_list
from graphembed.model.ranker import Index, Product, Signals, Weights, best_of, padded
from graphembed.model.ranker_queries import Queries
from graphembed.model.search import QUERY_BLOCK, units
from graphembed.options.queries import NEIGHBOURS, Ranking
from walks.support.errors import InputError, UnknownKeyError
from walks.support.threads import streamed_map

REASONS = 3
Mode = Literal["ranker", "vectors", "counting"]
Keyed = Iterable[Hashable] | None


class Recommendations(list[tuple[Any, float]]):
    """(key, score), best first. `popular` is true where nothing was known of who asked, so popularity alone ranks."""

    popular = False


class RankingModel(Embedding):
    """A model that recommends. A subclass supplies the signals, and the weights to use where none were fitted."""

    WEIGHTS: ClassVar[Weights]  # for data too small to hold a part out, and where fitting starts
    COUNTING: ClassVar[Weights]  # the baseline
    COLUMNS: ClassVar[tuple[str, str]] = ("query", "result")  # in the header of written results
    ASKER: ClassVar[str | None] = None  # the kind of key that asks
    RESULT: ClassVar[str | None] = None  # the kind of key that is offered, and that baskets hold
    SKIPS_UNKNOWN: ClassVar[bool] = False  # whether a basket may always hold unknown keys

    def products(self, queries: Queries) -> dict[str, Product]:
        raise NotImplementedError

    def count_signals(self, queries: Queries) -> dict[str, sp.csr_array]:
        raise NotImplementedError

    @cached_property
    def biases(self) -> dict[str, np.ndarray]:
        """A float32 for each row. One of them is "popularity", the logarithm of a count."""
        raise NotImplementedError

    def candidates(self, kind: str | None) -> np.ndarray:
        """Whether each row may be offered to a key of this kind, or for None to a basket."""
        return self._rankable(self.RESULT, None)

    def excluded(self, queries: Queries, repeats: bool) -> sp.csr_array:
        """Queries by rows: what each is never offered."""
        return queries.selves() if repeats else queries.selves() + queries.matrix(1)

    def queries_of(self, rows: np.ndarray) -> Queries:
        return Queries.of_rows(self.columns["links"], rows)

    def askers(self) -> np.ndarray:
        """The rows that `recommend_all` recommends for."""
        return np.flatnonzero(self._rankable(self.ASKER, None))

    def asker_row(self, key: Hashable, *, typed: bool = False) -> int:
        """The row of a key that can be given recommendations. A `typed` "2" also finds the integer 2."""
        row = self.keys.row_of_text(str(key), self.ASKER) if typed else self.keys.row(key, self.ASKER)
        if self.trained is not None and not self.trained[row]:
            raise InputError(f"{key!r} is untrained: it never occurred beside another key")
        return row

    def reasons_for(self, query: Queries, results: np.ndarray, k: int = REASONS) -> tuple[np.ndarray, np.ndarray]:
        """For each result of one query, k rows that explain it, padded with -1, and how strongly."""
        own = padded(query.matrix(query.strengths > 0))[0]
        cosines = np.minimum(units(self.vectors[results]) @ units(self.vectors[own]).T, 1)
        return best_of(np.broadcast_to(own, cosines.shape), cosines, k)

    def weights(self, mode: Mode = "ranker") -> Weights:
        fitted = self.settings.get("weights") or {}
        return self.COUNTING if mode == "counting" else fitted.get(mode) or self.WEIGHTS

    def signals(self, queries: Queries, mode: Mode = "ranker", *, repeats: bool = False) -> Signals:
        products = {} if mode == "counting" else self.products(queries)
        counts = {} if mode == "vectors" else self.count_signals(queries)
        return Signals(products, self.biases, counts, self.excluded(queries, repeats))

    def groups(self, queries: Queries) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The numbers of the queries that share their candidates, with those candidates."""
        kinds = np.full(len(queries), -1)
        if self.keys.kinds is not None:
            kinds[queries.rows >= 0] = self.keys.kinds[queries.rows[queries.rows >= 0]]
        for code in np.unique(kinds):
            yield np.flatnonzero(kinds == code), self.candidates(self.keys.kind_names[code] if code >= 0 else None)

    def top(
        self,
        queries: Queries,
        k: int = NEIGHBOURS,
        *,
        among: np.ndarray | None = None,
        mode: Mode = "ranker",
        repeats: bool = False,
        index: Index | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """k rows for each query and their scores, padded with -1 and -inf. Strangers get the most popular."""
        rows, scores = np.full((len(queries), k), -1, np.int32), np.full((len(queries), k), -np.inf, np.float32)
        strangers = self.strangers(queries)

        def answer(part: tuple[np.ndarray, np.ndarray, bool]) -> None:
            block, offered, popular = part
            signals = self.signals(queries.take(block), "counting" if popular else mode, repeats=repeats)
            weights = {"popularity": 1.0} if popular else self.weights(mode)
            rows[block], scores[block] = signals.top(weights, k, offered, None if popular else index)

        parts = [
            (these[start : start + QUERY_BLOCK], offered if among is None else offered & among, popular)
            for group, offered in self.groups(queries)
            for popular in (False, True)
            for these in [group[strangers[group] == popular]]
            for start in range(0, len(these), QUERY_BLOCK)
        ]
        list(streamed_map(answer, parts))
        return rows, scores

    def top_blocks(
        self, queries: Queries, k: int = NEIGHBOURS, **options: Any
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """`top` in blocks of bounded size, each after its slice of the queries."""
        step = max(RESULTS_AT_ONCE // (k := self._width(k)), 1)
        for start in range(0, len(queries), step):
            yield (block := slice(start, start + step)), *self.top(queries.take(block), k, **options)

    def strangers(self, queries: Queries) -> np.ndarray:
        """Whether nothing that each query likes is known."""
        likes = np.diff(np.concatenate([[0], (queries.strengths > 0).cumsum()])[queries.offsets])
        return (likes == 0) & (queries.rows < 0)

    def scores(self, queries: Queries, rows: np.ndarray, mode: Mode = "ranker") -> np.ndarray:
        """The scores of a matrix of rows that has a line for each query. Nothing is excluded."""
        blocks = [slice(start, start + QUERY_BLOCK) for start in range(0, max(len(queries), 1), QUERY_BLOCK)]
        weights = self.weights(mode)
        return np.vstack([self.signals(queries.take(block), mode).scores(weights, rows[block]) for block in blocks])

    def folded_table(self, rows: Any = slice(None), mode: Mode = "ranker") -> np.ndarray:
        """The vectors to build an `Index` on, by inner product."""
        return self.signals(Queries.of_lists([[]], len(self)), "vectors").folded_table(self.weights(mode), rows)

    def recommend(
        self,
        user: Hashable = None,
        k: int = NEIGHBOURS,
        *,
        basket: Keyed = None,
        allow: Keyed = None,
        deny: Keyed = None,
        repeats: bool = False,
        vectors_only: bool = False,
        fallback: bool = False,
    ) -> Recommendations:
        """Up to k results that the user or node does not have yet, best first, as (key, score).

        A `basket` of keys, oldest first, or a mapping of keys to strengths, stands in for someone who is not in the
        model. With `fallback`, unknown keys are passed over, and if nothing is left the most popular are offered.
        """
        query = self._query(user, basket, fallback)
        return self._recommendations(query, k, allow, deny, repeats, vectors_only)[0]

    def recommend_batch(
        self,
        users: Iterable[Hashable],
        k: int = NEIGHBOURS,
        *,
        allow: Keyed = None,
        deny: Keyed = None,
        repeats: bool = False,
        vectors_only: bool = False,
    ) -> list[Recommendations]:
        """`recommend` for each, in one pass over the candidates."""
        queries = self.queries_of(np.array([self.asker_row(user) for user in as_list(users)], int))
        return self._recommendations(queries, k, allow, deny, repeats, vectors_only)

    def recommend_all(
        self, k: int = NEIGHBOURS, *, allow: Keyed = None, deny: Keyed = None, vectors_only: bool = False
    ) -> Iterator[tuple[Hashable, Ranking]]:
        """Each user or node with its recommendations, made a block at a time."""
        askers, mode = self.askers(), "vectors" if vectors_only else "ranker"
        for block, *top in self.top_blocks(self.queries_of(askers), k, among=self.offered(allow, deny), mode=mode):
            yield from zip(self.keys.take(askers[block]), self._rankings(*top), strict=True)

    def explain(
        self, user: Hashable = None, item: Hashable = None, k: int = REASONS, *, basket: Keyed = None
    ) -> Ranking:
        """Up to k keys of the user's, the node's or the basket's own that speak most for this result."""
        result = np.array([self.keys.row(item, self.RESULT)])
        return self._rankings(*self.reasons_for(self._query(user, basket, False), result, self._width(k)))[0]

    def offered(self, allow: Keyed = None, deny: Keyed = None) -> np.ndarray | None:
        """A mask for `top`, from lists that may name keys that the model lacks."""

        def listed(keys: Iterable[Hashable]) -> np.ndarray:
            marks = np.zeros(len(self) + 1, bool)  # the last is for those that it lacks
            marks[self.keys.find_text(as_list(keys), self.RESULT)] = True
            return marks[:-1]

        masks = ([] if allow is None else [listed(allow)]) + ([] if deny is None else [~listed(deny)])
        return np.logical_and.reduce(masks) if masks else None

    def basket_query(self, basket: Iterable[Hashable], fallback: bool = False) -> Queries:
        keys = as_list(basket)
        strict = not (fallback or self.SKIPS_UNKNOWN)
        if strict and not keys:
            raise InputError("the basket is empty; pass fallback=True to get the most popular")
        rows = self.keys.rows(keys, self.RESULT) if strict else self.keys.find_text(keys, self.RESULT)
        if self.trained is not None:
            rows = np.where(self.trained[rows], rows, -1)
        if strict and rows.min() < 0:
            raise InputError(f"{keys[rows.argmin()]!r} is untrained: it never occurred beside another key")
        strengths = list(basket.values()) if isinstance(basket, Mapping) else None
        return Queries.of_histories([0, len(rows)], rows, len(self), strengths)

    def __setattr__(self, name: str, value: Any) -> None:
        """What was worked out from the old value must be worked out again."""
        super().__setattr__(name, value)
        if name in self.__dataclass_fields__:
            for cached in [each for each in vars(self) if isinstance(getattr(type(self), each, None), cached_property)]:
                del vars(self)[cached]

    def _query(self, user: Hashable, basket: Keyed, fallback: bool) -> Queries:
        if (user is None) == (basket is None):
            raise InputError("give either a user or a basket of items")
        if basket is not None:
            return self.basket_query(basket, fallback)
        if not isinstance(user, Hashable):
            raise InputError("give one user here, or several to recommend_batch")
        try:
            return self.queries_of(np.array([self.asker_row(user)]))
        except (UnknownKeyError, InputError):
            if not fallback:
                raise
        return Queries.of_lists([[]], len(self))

    def _recommendations(
        self, queries: Queries, k: int, allow: Keyed, deny: Keyed, repeats: bool, vectors_only: bool
    ) -> list[Recommendations]:
        mode: Mode = "vectors" if vectors_only else "ranker"
        top = self.top(queries, self._width(k), among=self.offered(allow, deny), mode=mode, repeats=repeats)
        results = list(map(Recommendations, self._rankings(*top)))
        for result, popular in zip(results, self.strangers(queries).tolist(), strict=True):
            result.popular = popular
        return results
