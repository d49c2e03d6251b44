"""What the models of graphs, shops and click logs share: each supplies signals, and the ranker makes answers."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar, Literal

import numpy as np
import scipy.sparse as sp

from graphembed.model.embedding import RESULTS_AT_ONCE, Embedding, as_list
from graphembed.model.filters import Where
from graphembed.model.ranker import Index, Product, Signals, Weights, best_of, padded
from graphembed.model.ranker_queries import Queries
from graphembed.model.rankings import Ranking, Rankings, RankingStream
from graphembed.model.search import QUERY_BLOCK, units
from graphembed.options.queries import NEIGHBOURS
from walks.support.blas import one_blas_thread
from walks.support.errors import InputError, UnknownKeyError
from walks.support.keys import Keys
from walks.support.threads import streamed_map

REASONS = 3
BLOCK = 256  # queries; their counts stay in the cache
Group = tuple[np.ndarray, np.ndarray]  # the numbers of some queries, and a mask of their candidates
Mode = Literal["ranker", "vectors", "counting"]
Keyed = Iterable[Hashable] | None


class RankingModel(Embedding):
    """A model that recommends. A subclass supplies the signals, and the weights to use where none were fitted."""

    WEIGHTS: ClassVar[Weights]  # for data too small to hold a part out, and where fitting starts
    COUNTING: ClassVar[Weights]  # the baseline
    COUNTING_NAME: ClassVar[str] = "counting"  # the baseline in words
    NEVER_POSITIVE: ClassVar[tuple[str, ...]] = ()  # signals that may only lower a score
    COLUMNS: ClassVar[tuple[str, str]] = ("query", "result")  # in the header of written results
    ASKER: ClassVar[str | None] = None  # the kind of key that asks
    RESULT: ClassVar[str | None] = None  # the kind of key that is offered, and that baskets hold
    SKIPS_UNKNOWN: ClassVar[bool] = False  # whether a basket may always hold unknown keys

    def products(self, queries: Queries) -> dict[str, Product]:
        raise NotImplementedError

    def count_signals(self, queries: Queries) -> dict[str, sp.csr_array]:
        raise NotImplementedError

    def baseline_signals(self, queries: Queries) -> dict[str, sp.csr_array]:
        """Counts that only the baseline uses."""
        return {}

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
        row = self.keys.row_of_text(str(key), self.ASKER) if typed else self.keys.row(self.spelling(key), self.ASKER)
        if self.trained is not None and not self.trained[row]:
            raise InputError(f"{key!r} is untrained: it never occurred beside another key")
        return row

    def reasons_for(self, query: Queries, results: np.ndarray, k: int = REASONS) -> tuple[np.ndarray, np.ndarray]:
        """For each result of one query, k rows that explain it, padded with -1, and how strongly."""
        own = padded(query.matrix(query.strengths > 0))[0]
        cosines = np.minimum(units(self.vectors[results]) @ units(self.vectors[own]).T, 1)
        return best_of(np.broadcast_to(own, cosines.shape), cosines, k)

    def reasons_for_all(self, queries: Queries, results: np.ndarray) -> np.ndarray:
        """The rows of `reasons_for`, for a line of results for each query."""
        reasons = np.full((*results.shape, REASONS), -1, np.int32)
        for at, rows in enumerate(results):
            reasons[at, rows >= 0] = self.reasons_for(queries.take([at]), rows[rows >= 0])[0]
        return reasons

    def weights(self, mode: Mode = "ranker") -> Weights:
        fitted = self.settings.get("weights") or {}
        return self.COUNTING if mode == "counting" else fitted.get(mode) or self.WEIGHTS

    def signals(self, queries: Queries, mode: Mode = "ranker", *, repeats: bool = False) -> Signals:
        products = {} if mode == "counting" else self.products(queries)
        counts = {} if mode == "vectors" else self.count_signals(queries)
        if mode != "vectors" and self.weights(mode) == self.COUNTING:
            counts |= self.baseline_signals(queries)
        # A key with no events has no popularity and no counts. Its head start makes up for them.
        head_start = self.columns.get(f"head_start_{mode}")
        return Signals(products, self.biases, counts, self.excluded(queries, repeats), head_start)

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

        def answer(part: tuple[np.ndarray, np.ndarray]) -> None:
            (block, offered), popular = part, strangers[part[0][0]]
            signals = self.signals(queries.take(block), "vectors" if popular else mode, repeats=repeats)
            weights = self.weights(mode)
            if popular:
                weights = {"popularity": 1.0} | {name: weights.get(name) for name in self.NEVER_POSITIVE}
                signals = replace(signals, head_start=None)
            rows[block], scores[block] = signals.top(weights, k, offered, None if popular else index)

        groups = [
            (group[strangers[group] == popular], offered if among is None else offered & among)
            for group, offered in self.groups(queries)
            for popular in (False, True)
        ]
        in_blocks(answer, groups)
        return rows, scores

    def top_blocks(
        self, queries: Queries, k: int = NEIGHBOURS, **options: Any
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """`top` in blocks of bounded size, each after its slice of the queries."""
        for block in self.blocks(np.arange(len(queries)), k):
            yield slice(block[0], block[-1] + 1), *self.top(queries.take(block), self._width(k), **options)

    def blocks(self, rows: np.ndarray, k: int) -> Iterator[np.ndarray]:
        """As many at a time as bounds the memory of their k results."""
        step = max(RESULTS_AT_ONCE // self._width(k), 1)
        return (rows[start : start + step] for start in range(0, len(rows), step))

    def strangers(self, queries: Queries) -> np.ndarray:
        """Whether nothing that each query likes is known."""
        likes = np.diff(np.concatenate([[0], (queries.strengths > 0).cumsum()])[queries.offsets])
        has_vector = (queries.rows >= 0) & (True if self.trained is None else self.trained[queries.rows])
        return (likes == 0) & ~has_vector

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
        where: Where = None,
        repeats: bool = False,
        vectors_only: bool = False,
        fallback: bool = False,
    ) -> Ranking:
        """Up to k results that the user or node does not have yet, best first, as (key, score).

        A `basket` of keys, oldest first, or a mapping of keys to strengths, stands in for someone who is not in the
        model. With `fallback`, unknown keys are passed over, and if nothing is left the most popular are offered;
        the result's `popular` is then true.
        """
        query, among = self._query(user, basket, fallback), self.offered(allow, deny, where)
        return self.rankings(query, k, among=among, mode=mode_of(vectors_only), repeats=repeats)[0]

    def recommend_batch(
        self,
        users: Iterable[Hashable],
        k: int = NEIGHBOURS,
        *,
        allow: Keyed = None,
        deny: Keyed = None,
        where: Where = None,
        repeats: bool = False,
        vectors_only: bool = False,
        fallback: bool = False,
    ) -> Rankings:
        """`recommend` for each, in one pass over the candidates."""
        users, among = as_list(users), self.offered(allow, deny, where)
        found = self.rankings(
            self._asking(users, fallback), k, among=among, mode=mode_of(vectors_only), repeats=repeats
        )
        return Rankings(users, found, self.COLUMNS)

    def recommend_all(
        self,
        k: int = NEIGHBOURS,
        *,
        allow: Keyed = None,
        deny: Keyed = None,
        where: Where = None,
        repeats: bool = False,
        vectors_only: bool = False,
    ) -> RankingStream:
        """Each user or node with its recommendations, made a block at a time."""
        options = {"among": self.offered(allow, deny, where), "mode": mode_of(vectors_only), "repeats": repeats}
        name = self.keys.__getitem__ if self.ASKER else self.keys.name
        pairs = (
            pair
            for rows in self.blocks(self.askers(), k)
            for pair in zip(map(name, rows.tolist()), self.rankings(self.queries_of(rows), k, **options), strict=True)
        )
        return RankingStream(pairs, self.COLUMNS)

    def recommend_sessions(
        self,
        sessions: Any,
        k: int = NEIGHBOURS,
        *,
        allow: Keyed = None,
        deny: Keyed = None,
        where: Where = None,
        repeats: bool = False,
        vectors_only: bool = False,
    ) -> Rankings:
        """The likeliest next clicks of each session in a table of session and item."""
        (names, queries), among = self.session_queries(sessions), self.offered(allow, deny, where)
        found = self.rankings(queries, k, among=among, mode=mode_of(vectors_only), repeats=repeats)
        return Rankings(names, found, self.COLUMNS)

    def rankings(self, queries: Queries, k: int, **options: Any) -> list[Ranking]:
        """`top` in keys, with the strangers' rankings marked."""
        results = self._rankings(*self.top(queries, self._width(k), **options))
        for result, popular in zip(results, self.strangers(queries).tolist(), strict=True):
            result.popular = popular
        return results

    def explain(
        self, user: Hashable = None, item: Hashable = None, k: int = REASONS, *, basket: Keyed = None
    ) -> Ranking:
        """Up to k keys of the user's, the node's or the basket's own that speak most for this result."""
        result = np.array([self.keys.row(self.spelling(item), self.RESULT)])
        return self._rankings(*self.reasons_for(self._query(user, basket, False), result, self._width(k)))[0]

    def offered(self, allow: Keyed = None, deny: Keyed = None, where: Where = None) -> np.ndarray | None:
        """A mask for `top`. The lists may name keys that the model lacks."""
        masks = [] if not where else [self.matching(where, self.RESULT)]
        for option, keys in (("allow", allow), ("deny", deny)):
            if keys is None:
                continue
            marks = np.zeros(len(self) + 1, bool)  # the last is for those that it lacks
            marks[self.keys.find_text(keys := as_list(keys), self.RESULT)] = True
            if keys and "=" in str(keys[0]) and not marks[:-1].any():
                raise InputError(
                    f"{option}= takes a list of {self.RESULT or 'key'}s; filter on {keys[0]!r} with where="
                )
            masks.append(marks[:-1] if option == "allow" else ~marks[:-1])
        return np.logical_and.reduce(masks) if masks else None

    def basket_query(self, basket: Iterable[Hashable], fallback: bool = False) -> Queries:
        keys = as_list(basket)
        strict = not (fallback or self.SKIPS_UNKNOWN)
        if strict and not keys:
            raise InputError("the basket is empty; pass fallback=True to get the most popular")
        rows = self._rows(keys, self.RESULT) if strict else self.keys.find_text(keys, self.RESULT)
        rows = np.where(self.candidates(None)[rows], rows, -1)
        if strict and rows.min() < 0:
            raise InputError(f"{keys[rows.argmin()]!r} is untrained: it never occurred beside another key")
        strengths = list(basket.values()) if isinstance(basket, Mapping) else None
        if not all(isinstance(each, Real) and math.isfinite(each) for each in strengths or ()):
            raise InputError("basket must give a finite number as each key's strength")
        return Queries.of_histories([0, len(rows)], rows, len(self), strengths)

    def session_queries(self, table: Any) -> tuple[Keys, Queries]:
        """The sessions in a table of session and item, and a query for each."""
        raise InputError("only a model from `graphembed sessions` takes sessions; give this one a basket=")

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
        return self._asking([user], fallback)

    def _asking(self, users: list[Hashable], fallback: bool) -> Queries:
        rows = np.full(len(users), -1)
        for at, user in enumerate(users):
            with suppress(*(UnknownKeyError, InputError) * fallback):
                rows[at] = self.asker_row(user)
        if (known := rows >= 0).all():
            return self.queries_of(rows)
        found = self.queries_of(rows[known])
        return replace(found, rows=rows, offsets=found.offsets[np.append(0, known.cumsum())])


def in_blocks(answer: Callable[[Group], None], groups: Iterable[Group]) -> None:
    """Call `answer` for each block of each group's queries, on every core."""
    blocks = [
        (block, among)
        for queries, among in groups
        if len(queries)
        for block in np.array_split(queries, -(-len(queries) // BLOCK))
    ]
    with one_blas_thread() if len(blocks) > 1 else nullcontext():
        list(streamed_map(answer, blocks))


def mode_of(vectors_only: bool) -> Mode:
    return "vectors" if vectors_only else "ranker"
