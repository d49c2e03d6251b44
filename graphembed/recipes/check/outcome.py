"""The whole check: every question's fit, the scores for the report, and what a run says of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphembed.formats.typed_values import storable
from graphembed.ranking.ranker import LATER, VECTORS, Fit, fit_name
from graphembed.ranking.task import Task
from graphembed.recipes.check.examples import FEWEST_CANDIDATES, FEWEST_PAIRS, Examples, Fold, affordable
from graphembed.recipes.check.metrics import CUTOFF, lead_in_errors, verdict_on
from graphembed.recipes.check.question import Outcome, QuestionCheck, blocks_of, fitted_weights
from graphembed.support.blas import one_blas_thread

VECTOR_QUERIES = 800
TOO_SMALL = "Too little data to hold a part out, so the ranking keeps its usual weights"
VERDICTS = {"better": "", "noise": "; that gap is within noise", "worse": "; so on this data the simple way wins"}


@storable
@dataclass(frozen=True, eq=False)
class Check:
    fits: dict[str, Fit]  # by `fit_name`; only those that are to replace the model's
    report: dict[str, Any] | None  # JSON


def run_check(trials: Iterable[tuple[Task, Fold]], workers: int | None) -> Check:
    """Each trial's task is that of a model which has not seen what its fold hides."""
    questions, fits, hidden = _asked(trials, workers)
    with one_blas_thread():
        outcomes = {name: question.outcome() for name, question in questions.items()}
    fits |= {name: outcome.fit for name, outcome in outcomes.items() if outcome and outcome.fit}
    if LATER not in fits:
        fits.pop(VECTORS, None)
    new, every = (outcomes.get(fit_name(LATER, repeats)) for repeats in (False, True))
    if new is None and every is None:
        return Check(fits, None)
    report = {"hidden": hidden} | ({} if new is None else _scores(new))
    return Check(fits, report if every is None else report | {"with_repeats": _scores(every)})


def announcement(report: dict[str, Any] | None, answers: str, measure: str) -> str:
    """What a run prints, such as for "links" and "recall"."""
    if report is None:
        return TOO_SMALL

    def comparison(scores: dict[str, Any]) -> str:
        best = scores["baselines"][scores["best_baseline"]]
        beside = f"against {best['recall']:.3f} for {best['name']}{VERDICTS[scores['verdict']]}"
        return f"{measure} in the top {CUTOFF} is {scores['recall']:.3f}, {beside}"

    lines = [f"A trial model, trained without {report['hidden']}, was tested on queries that it was not fitted on:"]
    if "recall" in report:
        lines.append(f"Of {report['pairs']:,} held-out {answers}, {comparison(report)}")
    if "with_repeats" in report:
        every = report["with_repeats"]
        lines.append(f"Of {every['pairs']:,} held-out {answers} with the repeats (repeats=True), {comparison(every)}")
    return "\n".join(lines)


def _asked(
    trials: Iterable[tuple[Task, Fold]], workers: int | None
) -> tuple[dict[str, QuestionCheck], dict[str, Fit], str]:
    """Every question's shortlists, the fit for the vectors alone, and what was hidden. No trial outlives this."""
    questions: dict[str, QuestionCheck] = {}
    fits: dict[str, Fit] = {}
    hidden = ""
    for task, fold in trials:
        hidden = fold.hidden
        if task.candidates.sum() < FEWEST_CANDIDATES:
            continue
        task = replace(task, workers=workers)
        with one_blas_thread():
            for examples in map(affordable, fold.examples(task)):
                name = fit_name(examples.queries.question, examples.queries.repeats)
                if name not in questions and examples.relevant.nnz >= FEWEST_PAIRS:
                    questions[name] = QuestionCheck(examples.queries.question == LATER, workers)
                    if name == LATER:
                        fits[VECTORS] = _vectors_fit(task, examples, workers)
                if name in questions and examples.relevant.nnz:
                    questions[name].add(task, examples)
    return questions, fits, hidden


def _vectors_fit(task: Task, examples: Examples, workers: int | None) -> Fit:
    examples = examples._replace(queries=replace(examples.queries, question=VECTORS))
    blocks = blocks_of(task, examples, np.arange(min(len(examples.owners), VECTOR_QUERIES)), workers)
    return Fit(fitted_weights(blocks, task, workers))


def _scores(outcome: Outcome) -> dict[str, Any]:
    baselines = {key: {"name": name, **quality.means()} for key, (name, quality) in outcome.baselines.items()}
    best = max(baselines, key=lambda key: float(outcome.baselines[key][1].recall.mean()))
    lead = lead_in_errors(outcome.quality.recall, outcome.baselines[best][1].recall, outcome.owners)
    return {
        **outcome.quality.means(),
        **{f"counting_{name}": value for name, value in outcome.baselines["counting"][1].means().items()},
        "baselines": baselines,
        "best_baseline": best,
        "verdict": verdict_on(lead),
        "queries": len(outcome.owners),
        "pairs": outcome.pairs,
    }
