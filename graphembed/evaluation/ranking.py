"""Ranking among all candidates, beside the simple baselines: one test and one report for links, items and clicks."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow.compute as pc
import scipy.sparse as sp

from graphembed.evaluation.common import Scores
from graphembed.models.embedding import Embedding
from graphembed.models.ranking_model import RankingModel, task_of
from graphembed.ranking.queries import Queries
from graphembed.ranking.ranker import NEXT, VECTORS
from graphembed.ranking.search import top_k, units
from graphembed.ranking.task import LONGEST_HISTORY, Baseline, Task
from graphembed.recipes.check.examples import Examples, Observed
from graphembed.recipes.check.metrics import Quality, lead_in_errors, verdict_on
from walks.support.buffers import as_numpy
from walks.support.keys import Keys


@dataclass(frozen=True, eq=False)
class RankingTest:
    """Who asks, and what each should be offered. Offers are queries by k rows of the counter's, padded with -1."""

    counter: Task  # of the training part, on which the baselines count
    examples: Examples
    k: int
    asks_next: bool = False  # whether each user's one answer is their very next item

    @classmethod
    def of_pairs(cls, counter: Task, askers: np.ndarray, answers: np.ndarray, k: int, repeats: bool) -> "RankingTest":
        """From a row that asks and a row that answers, for each pair."""
        askers, numbers = np.unique(askers, return_inverse=True)
        relevant = sp.csr_array((np.ones(len(numbers), bool), (numbers, answers)), (len(askers), len(counter)))
        queries = replace(counter.queries_of(askers), repeats=repeats)
        return cls(counter, Examples(queries, relevant, askers), k)

    @property
    def askers(self) -> np.ndarray:
        return self.examples.owners

    @property
    def relevant(self) -> sp.csr_array:
        return self.examples.relevant

    @property
    def repeats(self) -> bool:
        return self.examples.queries.repeats

    def take(self, numbers: np.ndarray) -> "RankingTest":
        return replace(self, examples=self.examples.take(numbers))

    def report(self, offers: np.ndarray, by_vectors: np.ndarray | None = None) -> Scores:
        """The scores of these offers and of each baseline, and how the offers fare against the best of those."""
        baselines = {}
        recalls = {}
        for key, baseline in self.counter.baselines(self.repeats).items():
            simple_offers = self.offers_of_baseline(baseline)
            baselines[key] = {"name": baseline.name, **self.metrics(simple_offers)}
            recalls[key] = Quality.of_offers(simple_offers, self.relevant).recall
        ranked = sorted(baselines, key=lambda key: -recalls[key].mean())
        lead = lead_in_errors(Quality.of_offers(offers, self.relevant).recall, recalls[ranked[0]], self.askers)
        return {
            **self.metrics(offers),
            **({} if by_vectors is None else {"vectors": self.metrics(by_vectors)}),
            "baselines": baselines,
            "best_baseline": ranked[0],
            "verdict": verdict_on(lead),
            "counting": next(baselines[key] for key in ranked if key.startswith("counting")),
            "popular": self._most_popular(),
            "k": self.k,
            "repeats": self.repeats,
        }

    def report_of_model(self, model: Embedding, rows: np.ndarray) -> Scores:
        """`rows` has the model's row for each of the counter's keys, or -1."""
        by_vectors = None if self._task_of(model) is None else self.offers(model, rows, vectors_only=True)
        return self.report(self.offers(model, rows), by_vectors)

    def report_of_counter(self) -> Scores:
        """For a counter that is the task of the very model under test."""
        queries = self.examples.queries
        by_vectors = self.counter.top(replace(queries, question=VECTORS), self.k)[0]
        return self.report(self.counter.top(queries, self.k)[0], by_vectors)

    def metrics(self, offers: np.ndarray) -> Scores:
        quality = Quality.of_offers(offers, self.relevant)
        catalogue = self.counter.candidates
        offered = np.bincount(offers[offers >= 0], minlength=len(catalogue)) > 0
        return quality.means() | {
            "hit_rate": float(np.mean(quality.recall > 0)),
            "coverage": float(offered[catalogue].sum() / max(catalogue.sum(), 1)),
        }

    def offers_of_baseline(self, baseline: Baseline) -> np.ndarray:
        return self.counter.ranked_by(baseline).top(self.examples.queries, self.k)[0]

    def offers(self, model: Embedding, rows: np.ndarray, *, vectors_only: bool = False) -> np.ndarray:
        """Our models answer as `recommend` does, and other vectors by `_nearest`."""
        known = np.flatnonzero(rows[self.askers] >= 0)
        task = self._task_of(model)
        if task is None:
            offers = self._nearest(model, rows, known)
        else:
            queries = self._queries_of(task, rows[self.askers[known]], vectors_only)
            offers = np.full((len(self.askers), self.k), -1, np.int32)
            offers[known] = task.top(replace(queries, repeats=self.repeats), self.k)[0]
        present = np.flatnonzero(rows >= 0)
        own_rows = np.full(len(model) + 1, -1, np.int32)  # the last is for padding
        own_rows[rows[present]] = present
        return own_rows[offers]

    def _most_popular(self) -> Scores:
        """The popular baseline of data without times, which goes by the number of links or users."""
        timeless = replace(self.counter, evidence=replace(self.counter.evidence, events=None))
        baseline = timeless.baselines()["popular"]
        return {"name": baseline.name, **self.metrics(self.offers_of_baseline(baseline))}

    def _queries_of(self, task: Task, askers: np.ndarray, vectors_only: bool) -> Queries:
        queries = task.queries_of(askers)
        if vectors_only:
            return replace(queries, question=VECTORS)
        if self.asks_next and NEXT in task.ranker.fits:
            histories = task.evidence.histories.take(askers, LONGEST_HISTORY)
            return task.queries_of_histories(histories).barring(queries.disliked)
        return queries

    def _nearest(self, model: Embedding, rows: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Rows of the model for each query of the `known`: items by inner product, and nodes by cosine."""
        is_shop = self.counter.asker_kind == "user"
        table = model.vectors if is_shop else units(model.vectors)
        present = np.flatnonzero(rows >= 0)
        renumbered = sp.csr_array((np.ones(len(present), bool), (present, rows[present])), (len(rows), len(model)))
        excluded = self.examples.queries.excluded()
        offers = np.full((len(self.askers), self.k), -1, np.int32)
        for group, candidates in self.counter.groups(self.examples.queries):
            asking = np.intersect1d(group, known)
            among = as_numpy(pc.starts_with(model.keys.names(), "item:")) if is_shop else candidates @ renumbered
            barred = (excluded[asking] @ renumbered).sorted_indices()
            offers[asking] = top_k(table[rows[self.askers[asking]]], table, self.k, among=among, excluded=barred)[0]
        return offers

    def _task_of(self, model: Embedding) -> Task | None:
        """The model's own way to answer this test, if it has one."""
        if not isinstance(model, RankingModel) or type(task_of(model)) is not type(self.counter):
            return None
        kind = self.counter.result_kind
        return task_of(model) if kind is None else task_of(model).offering(kind)


def counter_of(model_class: type[RankingModel], keys: Keys, observed: Observed, **fields: Any) -> Task:
    """The task of a model with no vectors and no signals. The keys that have a link count as trained."""
    links = observed.links
    assert links is not None
    linked = np.diff(links.indptr) + np.bincount(links.indices, minlength=len(keys)) > 0
    no_vectors = np.zeros((len(keys), 1), np.float32)
    return task_of(model_class(keys, no_vectors, trained=linked, **observed._asdict(), **fields))


def left_out(scored: int, unscored: int, repeats: int) -> Scores:
    """What a report says of the held-out answers that were not asked for."""
    return {"unscored": unscored, "unscored_share": unscored / (scored + unscored), "repeats_left_out": repeats}
