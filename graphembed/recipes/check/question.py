"""Fitting the ranker for one question, and scoring it on queries that it was not fitted on."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np

from graphembed.ranking.network import Reranker
from graphembed.ranking.ranker import Fit
from graphembed.ranking.scores import Weights
from graphembed.ranking.task import SHORTLIST, Task, even_blocks
from graphembed.recipes.check.examples import Examples
from graphembed.recipes.check.metrics import CUTOFF, Quality, lead_in_errors
from graphembed.recipes.check.network import fit_reranker, input_scale, mean_of
from graphembed.recipes.check.shortlists import Block, Shortlists, block_numbers
from graphembed.recipes.check.weights import RIDGE, fit_weights
from graphembed.support.chances import chances
from walks.support.threads import streamed_map

WEIGHT_QUERIES, WEIGHT_SHORTLIST, WEIGHT_ROUNDS = 1200, 70, 3
WEIGHT_QUERIES_WITHOUT_TIMES = 2000  # then a network seldom helps, and the weights are the whole ranker
SETTLED = 0.95  # weights are fitted again until this share of their top 20 were on the shortlists that they came from
RANDOM_RIVALS = 8
SCORED_QUERIES = 2500  # later cuts are scored too, until there are this many
# Where the answers fall on few rows, a fit learns by heart which were in demand in the hidden period. Other users'
# queries of that period do not show it, but the future does. So with fewer than enough, a graph's weights are held
# nearer to the first ones, and with fewer than the fewest there is no network.
ENOUGH_ANSWERS, MOST_SCARCITY, FEWEST_ANSWERS = 600, 5, 150
PASSES, ANSWERS_PER_PASS = 12, 30  # of the network over its queries: at most so many, and fewer for few answers
PRESENT = "present"  # the fit that the model came with, or else the signals' own weights
T = TypeVar("T")


class Outcome(NamedTuple):
    fit: Fit | None  # None if the model's present one is to stay
    quality: Quality
    baselines: dict[str, tuple[str, Quality]]  # each with its name, on the same queries
    owners: np.ndarray
    pairs: int


def fitted_weights(blocks: list[Block], task: Task, workers: int | None, ridge: float = RIDGE) -> Weights:
    """Each round adds the best rows of the latest weights to the shortlists, which so hold the rivals that matter."""
    weights = task.first_weights
    rows = [np.empty((len(block.numbers), 0), np.int32) for block in blocks]
    for _ in range(WEIGHT_ROUNDS):
        best = _each(lambda block, weights=weights: block.top(weights, WEIGHT_SHORTLIST), blocks, workers)  # type: ignore[misc]
        listed_before = [_share_among(new[:, :CUTOFF], old) for new, old in zip(best, rows, strict=True)]
        if np.mean(listed_before) > SETTLED and rows[0].size:
            break
        rows = [np.hstack([old, new]) for old, new in zip(rows, best, strict=True)]
        listed = _each(
            lambda pair: pair[0].shortlists(pair[1], {}, details=False), zip(blocks, rows, strict=True), workers
        )
        weights = fit_weights(Shortlists.joined(listed), task.first_weights, task.never_positive, ridge)
    return weights


def blocks_of(task: Task, examples: Examples, numbers: np.ndarray, workers: int | None) -> list[Block]:
    return _each(lambda part: Block(task, examples, *part), block_numbers(task, examples, numbers), workers)


class QuestionCheck:
    """Gathers the examples of one fold after another, and then fits.

    Users fall into two halves. The weighted sum is fitted on a part of the first half, which is never scored. A network
    is fitted on each half and scored on the other, and the model gets their mean.
    """

    def __init__(self, with_baselines: bool, workers: int | None) -> None:
        self.with_baselines = with_baselines
        self.workers = workers
        self.weights: Weights | None = None
        self.weight_owners = np.empty(0, int)
        self.shortlists: list[Shortlists] = []
        self.owners = np.empty(0, int)  # of every query so far
        self.scored = np.empty(0, int)  # the numbers of those that are scored
        self.relevant_counts = np.empty(0, int)
        self.answer_shares: np.ndarray | int = 0  # for each row, how much of the queries' answers it is
        self.rivals: dict[str, tuple[str, list[Quality]]] = {}

    def add(self, task: Task, examples: Examples) -> None:
        self.repeats = examples.queries.repeats
        self.never_positive = task.never_positive
        self.is_graph = task.is_graph
        self.timed = task.evidence.clock is not None
        self.has_fit = task.ranker.answering(examples.queries.question, self.repeats) in task.ranker.fits
        self.answer_shares += (1 / np.diff(examples.relevant.indptr).clip(1)) @ examples.relevant
        others = np.arange(len(examples.owners))
        blocks: list[Block] = []
        if self.weights is None:
            most = WEIGHT_QUERIES if self.timed else WEIGHT_QUERIES_WITHOUT_TIMES
            numbers = np.flatnonzero(_half(examples.owners) == 0)[:most]
            blocks = blocks_of(task, examples, numbers, self.workers)
            self.weights = fitted_weights(blocks, task, self.workers, self._ridge()) if blocks else task.first_weights
            self.weight_owners = examples.owners[numbers]
            others = np.setdiff1d(others, numbers)
        listed = _each(self._shortlists, blocks, self.workers)
        del blocks
        parts = block_numbers(task, examples, others)
        listed += _each(lambda part: self._shortlists(Block(task, examples, *part)), parts, self.workers)
        self.shortlists += [each._replace(numbers=each.numbers + len(self.owners)) for each in listed]
        room = SCORED_QUERIES - len(self.scored) if self.with_baselines else len(examples.owners)
        scored = np.flatnonzero(~np.isin(examples.owners, self.weight_owners))[:room]
        if self.with_baselines and len(scored):
            self._score_rivals(task, examples.take(scored))
        self.scored = np.append(self.scored, scored + len(self.owners))
        self.owners = np.append(self.owners, examples.owners)
        self.relevant_counts = np.append(self.relevant_counts, np.diff(examples.relevant.indptr))

    def outcome(self) -> Outcome | None:
        """A fit that the model has is kept unless it is clearly worse, and so is the network.

        But for a log without times the network has few inputs, and must show that it helps.
        """
        if not self.shortlists or not len(self.scored) or self.weights is None:
            return None
        listed = Shortlists.joined(self.shortlists)
        self.shortlists = []
        owners = self.owners[self.scored]
        fit: Fit | None = Fit(self.weights)
        quality = self._quality(listed, listed.sums)
        answers = _effective_count(self.answer_shares) if self.timed else np.inf
        if len(listed.numbers) and answers >= FEWEST_ANSWERS:
            with_network, totals = self._with_network(listed, min(answers / ANSWERS_PER_PASS, PASSES))
            corrected = self._quality(listed, totals)
            lead_needed = -0.5 if self.timed or self.is_graph else 0.5
            if lead_in_errors(corrected.overall, quality.overall, owners) > lead_needed:
                fit = with_network
                quality = corrected
        rivals = {key: (name, Quality.joined(parts)) for key, (name, parts) in self.rivals.items()}
        if PRESENT in rivals:
            present = rivals.pop(PRESENT)[1]
            if lead_in_errors(quality.overall, present.overall, owners) < (1 if self.has_fit else -0.5):
                fit = None
                quality = present
        return Outcome(fit, quality, rivals, owners, int(self.relevant_counts[self.scored].sum()))

    def _ridge(self) -> float:
        if not (self.timed and self.is_graph):
            return RIDGE
        scarcity = max(ENOUGH_ANSWERS / _effective_count(self.answer_shares), 1)
        return RIDGE * min(scarcity, MOST_SCARCITY) ** 2

    def _shortlists(self, block: Block) -> Shortlists:
        assert self.weights is not None
        rows = np.hstack([block.top(self.weights, SHORTLIST), block.at_random(RANDOM_RIVALS)])
        return block.shortlists(rows, self.weights, details=True)

    def _score_rivals(self, task: Task, examples: Examples) -> None:
        rankers = {key: (each.name, task.ranked_by(each)) for key, each in task.baselines(self.repeats).items()}
        for key, (name, ranker) in (rankers | {PRESENT: (PRESENT, task)}).items():
            offers = ranker.top(examples.queries, CUTOFF)[0]
            self.rivals.setdefault(key, (name, []))[1].append(Quality.of_offers(offers, examples.relevant))

    def _with_network(self, listed: Shortlists, passes: float) -> tuple[Fit, np.ndarray]:
        """The fit, and each candidate's score by the network that did not see its query."""
        assert self.weights is not None
        scale = input_scale(listed, self.never_positive)
        inputs = scale.inputs(listed.values, listed.sums.shape)
        listed.values.clear()
        # Where repeats make most answers easy, one that is missed counts as much as one that is found.
        shares = 1 / (listed.relevant_counts if self.repeats else listed.is_answer.sum(axis=1))
        targets = (listed.is_answer * shares[:, None]).astype(np.float32)
        targets /= targets.sum(axis=1).mean()
        halves = [np.flatnonzero(_half(self.owners[listed.numbers]) == half) for half in (0, 1)]

        def fit_on(half: int) -> Reranker:
            return fit_reranker(scale, inputs, listed.sums, targets, halves[half], passes=passes, seed=half)

        rerankers = _each(fit_on, (0, 1), self.workers)
        totals = listed.sums.copy()
        for reranker, unseen in zip(rerankers, halves[::-1], strict=True):
            for block in even_blocks(unseen):
                totals[block] += reranker.corrections(inputs[:, block])
        return Fit(self.weights, mean_of(rerankers)), totals

    def _quality(self, listed: Shortlists, totals: np.ndarray) -> Quality:
        hits = np.zeros((len(self.owners), CUTOFF), bool)
        hits[listed.numbers] = np.take_along_axis(listed.is_answer, np.argsort(-totals, kind="stable")[:, :CUTOFF], 1)
        return Quality.of_hits(hits[self.scored], self.relevant_counts[self.scored])


def _effective_count(shares: np.ndarray | int) -> float:
    """How many equal shares would be as concentrated as these."""
    return float(np.sum(shares) ** 2 / np.sum(np.square(shares)))


def _half(owners: np.ndarray) -> np.ndarray:
    """0 or 1 for each user, as by chance, and the same in every fold."""
    return (chances(owners) >= 0.5).astype(int)


def _share_among(rows: np.ndarray, others: np.ndarray) -> float:
    return float(((rows[:, :, None] == others[:, None]).any(axis=2) | (rows < 0)).mean())


def _each(function: Callable[..., T], items: Iterable[object], workers: int | None) -> list[T]:
    return list(streamed_map(function, items, workers))
