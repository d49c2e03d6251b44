"""A ranking task: who asks, what may be offered, and the k best rows for each query."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from graphembed.ranking.approximate import index_for
from graphembed.ranking.evidence import Evidence
from graphembed.ranking.index import Shortlist
from graphembed.ranking.indexes import Indexes, two_samples
from graphembed.ranking.queries import Histories, Queries
from graphembed.ranking.ranker import LATER, NEXT, VECTORS, Fit, Ranker
from graphembed.ranking.scores import Score, Scores, Top, Weights, best_of
from graphembed.ranking.search import units
from graphembed.ranking.signal import Signal, first_weights
from graphembed.support.allocator import keep_freed_memory
from graphembed.support.blas import one_blas_thread
from walks.support.errors import InputError
from walks.support.threads import streamed_map

REASONS = 3
BLOCK = 256  # queries; their counts stay in the cache
SHORTLIST = 200  # rows that the network reorders
LONGEST_HISTORY = 5000  # events that a query holds in order
COLD_ITEMS = "cold_items"


class Baseline(NamedTuple):
    """A simple way to rank, with no training."""

    name: str
    signals: tuple[Signal, ...]
    weights: Weights


@dataclass(frozen=True, eq=False)
class Task:
    """Ranks a model's rows. Graphs, shops and click logs each have a subclass, which says who may get what."""

    evidence: Evidence
    signals: tuple[Signal, ...]
    ranker: Ranker
    estimated: np.ndarray | None = None  # marks the rows whose vectors come from features alone
    indexes: Indexes = field(default_factory=lambda: Indexes(None))
    asker_kind: str | None = None  # the kind of key that asks
    result_kind: str | None = None  # the kind that is offered, and that baskets hold
    workers: int | None = None  # by default, every core

    HEADER: ClassVar[tuple[str, str]] = ("query", "result")  # of written results
    SKIPS_UNKNOWN: ClassVar[bool] = False  # whether a basket may always hold unknown keys

    def __post_init__(self) -> None:
        keep_freed_memory()

    def __len__(self) -> int:
        return len(self.evidence)

    @property
    def is_graph(self) -> bool:
        """Whether those who ask are among those who are offered."""
        return self.asker_kind is None and self.evidence.links is not None

    def queries_of(self, rows: np.ndarray) -> Queries:
        """The queries of users or nodes that the model knows."""
        raise NotImplementedError

    def queries_of_baskets(self, baskets: Histories) -> Queries:
        """The queries of visitors who are known only by these rows."""
        raise NotImplementedError

    def queries_of_histories(self, histories: Histories) -> Queries:
        """The queries that ask what comes right after these events."""
        raise NotImplementedError

    def baselines(self, repeats: bool = False) -> dict[str, Baseline]:
        """The simple ways to rank this kind of data. Among them are "counting" and "popular"."""
        raise NotImplementedError

    def askers(self) -> np.ndarray:
        """Whether each row can be given recommendations."""
        return self._trained_askers

    @cached_property
    def _trained_askers(self) -> np.ndarray:
        return self.evidence.keys.is_kind(self.asker_kind) & self.evidence.trained

    @cached_property
    def candidates(self) -> np.ndarray:
        """Whether each row may be offered to anyone."""
        return self.evidence.keys.is_kind(self.result_kind) & self.evidence.trained

    @cached_property
    def new_items(self) -> np.ndarray | None:
        """Marks the candidates that have a cold-item bias in place of any events, if there are any."""
        biases = self.ranker.cold_item_biases.get(LATER)
        return None if biases is None or not biases.any() else biases != 0

    def groups(self, queries: Queries) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The numbers of the queries that share their candidates, with a mask of those candidates."""
        yield np.arange(len(queries)), self.candidates

    def offering(self, kind: str) -> Self:
        """The same task, but one that offers only keys of this kind."""
        if kind != self.result_kind:
            only = f"this model offers only {self.HEADER[1]}s"
            raise InputError(f"kind= is for a graph with several kinds of node; {only}")
        return self

    def reasons_for(self, query: Queries, results: np.ndarray, k: int = REASONS) -> Top:
        """For each result of one query, the k liked rows that explain it best, and how strongly."""
        liked = query.liked.indices
        vectors = self.evidence.vectors
        cosines = np.minimum(units(vectors[results]) @ units(vectors[liked]).T, 1)
        return best_of(np.broadcast_to(liked, cosines.shape), cosines, k)

    def ranked_by(self, baseline: Baseline) -> Self:
        """The same task, answered in a simple way."""
        fitted = {type(signal): signal for signal in self.signals if signal.arrays()}
        signals = tuple(fitted.get(type(signal)) or signal.fit(self.evidence) for signal in baseline.signals)
        return replace(self, signals=signals, ranker=Ranker({LATER: Fit(baseline.weights)}), estimated=None)

    @cached_property
    def _bias_sums(self) -> dict[Hashable, Any]:
        return {}

    @cached_property
    def first_weights(self) -> Weights:
        return first_weights(self.signals)

    @cached_property
    def fixed_weights(self) -> Weights:
        return {COLD_ITEMS: 1.0} | {name: weight for signal in self.signals for name, weight in signal.FIXED.items()}

    @cached_property
    def never_positive(self) -> tuple[str, ...]:
        return tuple(name for signal in self.signals for name in signal.NEVER_POSITIVE)

    def fit_for(self, queries: Queries) -> Fit:
        """Data without dislikes cannot fit their weight, but a basket or an update may bring some."""
        name = self.ranker.answering(queries.question, queries.repeats)
        fit = self.ranker.fits.get(name) or Fit(self.first_weights)
        against = {name: self.first_weights[name] for name in self.never_positive}
        reranker = fit.reranker if name.startswith(queries.question) else None  # another question's lacks its inputs
        return Fit({**against, **fit.weights, **self.fixed_weights}, reranker)

    def scores(self, queries: Queries) -> Scores:
        """What the signals say of these queries."""
        found: dict[str, Score] = {}
        for signal in self.signals:
            if signal.IN_VECTOR_SEARCH or queries.question != VECTORS:
                found |= signal.scores(self.evidence, queries)
        name = self.ranker.answering(queries.question, queries.repeats)
        if name in self.ranker.cold_item_biases:
            found[COLD_ITEMS] = self.ranker.cold_item_biases[name]
        return Scores.of(found, queries.excluded(), self._bias_sums)

    def scores_at(self, queries: Queries, rows: np.ndarray) -> np.ndarray:
        """The score of each query's own candidates, given as queries by candidates. Nothing is excluded."""
        queries = self._answerable(queries)
        fit = self.fit_for(queries)
        totals = np.empty(rows.shape, np.float32)
        step = max(min(BLOCK, BLOCK * SHORTLIST // max(rows.shape[1], 1)), 1)
        for start in range(0, len(queries), step):
            block = slice(start, start + step)
            scores = self.scores(queries.take(block))
            totals[block] = scores.total(fit.weights, rows[block]) + _corrections(fit, scores, rows[block])
        return totals

    def top(self, queries: Queries, k: int, *, among: np.ndarray | None = None, approximate: bool = False) -> Top:
        """Each query's k best rows, of those that `among` marks. Cold queries get what is popular now."""
        rows = np.full((len(queries), k), -1, np.int32)
        scores = np.full((len(queries), k), -np.inf, np.float32)
        queries = self._answerable(queries)
        cold = self.cold(queries)
        # Who has only a vector made from features has no counts, on which the ranker's weights would rely.
        uncounted = ~cold & (queries.like_counts == 0)
        uncounted &= self.estimated is not None and self.estimated[queries.rows]

        def answer(numbers: np.ndarray, best: Callable[[Queries], Top]) -> None:
            def answer_block(block: np.ndarray) -> None:
                rows[block], scores[block] = best(queries if len(block) == len(queries) else queries.take(block))

            in_blocks(answer_block, numbers, self.workers)

        for group, candidates in self.groups(queries):
            offered = candidates if among is None else candidates & among
            usual = group[~(cold | uncounted)[group]]
            index = None
            if approximate and len(usual):
                index = self._index(queries.take(usual), k, (candidates, offered))
            answer(usual, partial(self._best, k=k, among=offered, index=index))
            answer(group[uncounted[group]], partial(self._best_by_vectors, k=k, among=offered))
            answer(group[cold[group]], partial(self._most_popular, k=k, among=offered))
        return rows, scores

    def cold(self, queries: Queries) -> np.ndarray:
        """Whether nothing that each query likes is known."""
        has_vector = (queries.rows >= 0) & self.evidence.trained[queries.rows]
        return (queries.like_counts == 0) & ~has_vector

    def _answerable(self, queries: Queries) -> Queries:
        """Without a fit for what comes next, a history is asked as a known user's is."""
        if queries.question == NEXT and not self.ranker.answering(NEXT, queries.repeats).startswith(NEXT):
            return replace(queries, question=LATER)
        return queries

    def _best(self, queries: Queries, k: int, among: np.ndarray, index: Shortlist | None = None) -> Top:
        fit = self.fit_for(queries)
        scores = self.scores(queries)
        if fit.reranker is None:
            return scores.top(fit.weights, k, among, index)
        shortlist, sums = scores.top(fit.weights, max(k, SHORTLIST), among, index)
        return best_of(shortlist, sums + _corrections(fit, scores, shortlist.clip(0)), k)

    def _best_by_vectors(self, queries: Queries, k: int, among: np.ndarray) -> Top:
        return self._best(replace(queries, question=VECTORS), k, among)

    def _most_popular(self, queries: Queries, k: int, among: np.ndarray) -> Top:
        scores = self.scores(replace(queries, question=VECTORS))
        usual = self.fit_for(queries).weights
        return scores.top({popularity_in(scores): 1.0} | {name: usual[name] for name in self.never_positive}, k, among)

    def _index(self, queries: Queries, k: int, masks: tuple[np.ndarray, np.ndarray]) -> Shortlist | None:
        """For queries that share their candidates. `masks` marks those, and the ones that the filters allow."""
        keys = self.evidence.keys
        kind = keys.kind_of(queries.rows[0]) if self.asker_kind is None and queries.rows[0] >= 0 else None
        words = ["recommend", self.result_kind, kind and f"for {kind}"]
        fit = self.ranker.answering(queries.question, queries.repeats)
        if fit != LATER:
            words.append(fit)

        def samples(among: np.ndarray) -> list[Scores]:
            typical = self._typical_queries(kind, among)
            return [self.scores(replace(each, question=queries.question, repeats=queries.repeats)) for each in typical]

        name = " ".join(filter(None, words))
        return index_for(self.indexes, name, samples, self.fit_for(queries).weights, k, masks, len(queries))

    def _typical_queries(self, kind: str | None, candidates: np.ndarray) -> list[Queries]:
        """Two samples of those who ask."""
        askers = np.flatnonzero(self.askers() & self.evidence.keys.is_kind(kind))
        return [self.queries_of(sample) for sample in two_samples(askers)]


def popularity_in(scores: Scores) -> str:
    """The name of the bias that best says what is popular now."""
    return next(name for name in ("popular_now", "trend", "popularity") if name in scores.biases)


def _corrections(fit: Fit, scores: Scores, rows: np.ndarray) -> np.ndarray | int:
    if fit.reranker is None:
        return 0
    return fit.reranker.corrections(fit.reranker.scale.inputs(scores.values(rows), rows.shape))


def even_blocks(numbers: np.ndarray) -> list[np.ndarray]:
    return np.array_split(numbers, -(-len(numbers) // BLOCK)) if len(numbers) else []


def in_blocks(answer: Callable[[np.ndarray], None], numbers: np.ndarray, workers: int | None) -> None:
    """Call `answer` with each block of these numbers of queries, on threads."""
    blocks = even_blocks(numbers)
    with one_blas_thread() if len(blocks) > 1 else nullcontext():
        list(streamed_map(answer, blocks, workers))
