"""Labels for the keys that have none, each with the probability that it is right."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, softmax

from graphembed.analysis.classifier import Classifier, common_scale, f1_scores, quiet_fits
from graphembed.analysis.findings import Findings, finished, opened
from graphembed.analysis.labelled import FEWEST_NODES, labelled_nodes
from graphembed.formats.vectors import row_blocks
from graphembed.readers.names import titles_of
from graphembed.tables.streams import Source
from walks.support.errors import InputError
from walks.support.keys import Keys
from walks.support.threads import available_cores, thread_map

FOLDS = 5
PENALTIES = (1.0, 3.0, 10.0, 30.0), (1.0, 0.3, 0.1, 0.03)  # each is followed for as long as the loss falls
MOST_CHECKED = 20_000  # examples in the cross-validation
SURE = 10.0  # log odds that stand in for infinite ones


class Calibration(NamedTuple):
    """From log odds to probabilities: temperature scaling where a key has one label, and else Platt scaling."""

    exclusive: bool
    slope: float
    offset: float
    loss: float

    @classmethod
    def fit(cls, odds: np.ndarray, truth: np.ndarray, exclusive: bool) -> "Calibration":
        # Laplace's rule of succession: a few examples without a mistake do not prove certainty.
        doubt = 2 / (len(truth) + 2)
        targets = truth * (1 - doubt) + doubt * truth.mean()

        def loss(line: np.ndarray) -> float:
            scaled = line[0] * odds + line[1]
            if exclusive:
                return -float((targets * log_softmax(scaled, axis=1)).sum(axis=1).mean())
            return -float((log_expit(scaled) - (1 - targets) * scaled).sum(axis=1).mean())

        best = minimize(loss, [1.0, 0.0], bounds=[(0.01, 100), (None, None)])
        return cls(exclusive, best.x[0], best.x[1], best.fun)

    def probabilities(self, odds: np.ndarray) -> np.ndarray:
        scaled = self.slope * odds + self.offset
        return softmax(scaled, axis=1) if self.exclusive else expit(scaled)


def classify(
    model: Any,
    labels: Any,
    *,
    output: Source | None = None,
    kind: str | None = None,
    names: Any = None,
    seed: int = 0,
    **reading: Any,
) -> Findings:
    """A label for each key that has none, with its confidence: of those given 0.9, about nine in ten are right.

    If some key has several labels, each key gets its likeliest and any other that is likelier than not. `labels` and
    the other keywords are as for `read_labels`. The result has `to_pandas()`, `save(path)`, and the cross-validated
    scores in `report`.
    """
    model = opened(model, output, names, seed, encoding := reading.get("encoding"), labels)
    known = labelled_nodes(model.keys, labels, kind=kind, **reading)
    trained = np.ones(len(model), bool) if model.trained is None else model.trained
    rows, truth = known.rows[trained[known.rows]], known.truth[trained[known.rows]]
    if len(rows) < FEWEST_NODES:
        raise InputError(f"only {len(rows)} of the labelled keys are trained, and {FEWEST_NODES} are needed")
    kinds = [kind for kind in model.keys.kind_names if model.keys.is_kind(kind)[rows].any()]
    wanted = np.logical_or.reduce([model.keys.is_kind(kind) for kind in kinds or [None]])
    wanted[known.rows] = False
    titles = titles_of(model.keys, names, kinds[0] if len(kinds) == 1 else None, encoding)

    scale = common_scale(model.vectors[rows])
    features = model.vectors[rows] * scale
    with quiet_fits():
        penalty, calibration, report = _cross_validated(features, truth, seed)
        classifier = Classifier.fit(features, truth, penalty)

    def guesses(block: np.ndarray) -> tuple[np.ndarray, ...]:
        chances = calibration.probabilities(_finite(classifier.log_odds(model.vectors[block] * scale)))
        chances[~trained[block]] = truth.mean(axis=0)  # nothing is known of these
        lines, chosen = _chosen(chances).nonzero()
        order = np.lexsort((-chances[lines, chosen], lines))
        return block[lines[order]], chosen[order], chances[lines, chosen][order]

    parts = [guesses(np.flatnonzero(wanted[block]) + block.start) for block in row_blocks(model.vectors, 2**21)]
    owners, chosen, confidences = map(np.concatenate, zip(*parts, strict=True))
    columns = {"label": known.labels.take(chosen), "confidence": confidences}
    columns |= {} if titles is None else {"name": titles.take(owners)}
    report |= {
        "examples": len(rows),
        "missing": known.missing + len(known.rows) - len(rows),
        "labels": truth.shape[1],
        "filled": int(wanted.sum()),
        "untrained": int((wanted & ~trained).sum()),
        "mean_confidence": float(confidences.mean()) if len(confidences) else None,
    }
    keys = model.keys if known.prefixed or len(kinds) > 1 else Keys(model.keys.values)
    return finished(Findings(keys.take(owners), columns, report, model.keys_from_text), output)


def _cross_validated(features: np.ndarray, truth: np.ndarray, seed: int) -> tuple[float, Calibration, dict[str, Any]]:
    """The penalty and the calibration that best predict examples that were left out, and the scores that they reach."""
    exclusive = bool(truth.sum(axis=1).max() == 1)
    order = np.random.default_rng(seed).permutation(len(truth))[:MOST_CHECKED]
    order = order[truth[order].argmax(axis=1).argsort(kind="stable")]  # so that every fold gets its share of a label
    features, truth, fold_of = features[order], truth[order], np.arange(len(order)) % FOLDS
    tried: dict[float, tuple[Calibration, np.ndarray]] = {}

    def loss(penalty: float) -> float:
        def predict(fold: int) -> None:
            out = fold_of == fold
            odds[out] = _finite(Classifier.fit(features[~out], truth[~out], penalty).log_odds(features[out]))

        if penalty not in tried:
            odds = np.empty(truth.shape)
            thread_map(predict, range(FOLDS), available_cores())
            tried[penalty] = Calibration.fit(odds, truth, exclusive), odds
        return tried[penalty][0].loss

    for penalties in PENALTIES:
        for before, penalty in pairwise(penalties):
            if loss(penalty) >= loss(before):
                break
    calibration, odds = tried[best := min(tried, key=loss)]

    def scores(chances: np.ndarray) -> dict[str, float]:
        found = f1_scores(truth, _chosen(chances))
        return {"accuracy" if exclusive and name == "micro_f1" else name: value for name, value in found.items()}

    baseline = scores(np.broadcast_to(truth.mean(axis=0), truth.shape))
    return (
        best,
        calibration,
        scores(calibration.probabilities(odds)) | {"baseline": {"name": "commonest labels", **baseline}},
    )


def _chosen(chances: np.ndarray) -> np.ndarray:
    return (chances > 0.5) | (np.arange(chances.shape[1]) == chances.argmax(axis=1)[:, None])


def _finite(odds: np.ndarray) -> np.ndarray:
    return np.nan_to_num(odds.astype(float), posinf=SURE, neginf=-SURE)
