"""Node classification, as in the DeepWalk and node2vec papers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from graphembed.evaluation.common import Scores, as_model, common_scale, quiet_fits, two_parts
from graphembed.options.evaluation import (
    NodeEvaluation,
)
from graphembed.options.reading import LabelReading
from graphembed.readers.labels import read_labels
from walks.support.errors import InputError
from walks.support.keys import Keys
from walks.support.options import takes
from walks.support.threads import available_cores, thread_map

MAX_LABELS = 1000
FEWEST_NODES = 4


@dataclass(frozen=True)
class Labelled:
    """The labelled nodes that have a row, in the order of their keys, so that splits are the same for every tool."""

    rows: np.ndarray
    truth: np.ndarray  # bool, nodes by labels
    missing: int


def labelled_nodes(keys: Keys, labels: Any, *, kind: str | None = None, **columns: Any) -> Labelled:
    owners, names = read_labels(labels, **columns)
    owners, owner_of = _sorted_distinct(owners)
    rows = keys.find_text(owners, kind)
    found = rows >= 0
    if found.sum() < FEWEST_NODES:
        raise InputError(
            f"only {found.sum()} of the {len(owners):,} labelled keys are nodes, and {FEWEST_NODES} are needed; "
            f"the labels have keys like {owners[0].as_py()!r}, and the nodes like {keys.name(0)!r}"
        )
    kept = found[owner_of]
    names, name_of = _sorted_distinct(names.filter(pa.array(kept)))
    if len(names) < 2:
        raise InputError(f"every node has the label {names[0].as_py()!r}; choose another column with label=")
    if len(names) > MAX_LABELS or len(names) == len(name_of):
        fault = f"the limit is {MAX_LABELS:,}" if len(names) > MAX_LABELS else "no two nodes share one"
        raise InputError(f"there are {len(names):,} labels, and {fault}; choose a column of classes with label=")
    truth = np.zeros((found.sum(), len(names)), bool)
    truth[(found.cumsum() - 1)[owner_of[kept]], name_of] = True
    return Labelled(rows[found], truth, int((~found).sum()))


@takes(NodeEvaluation)
def evaluate_nodes(model: Any, labels: Any, options: NodeEvaluation) -> Scores:
    """Micro and macro F1 of a logistic regression for each label: the mean over random splits, and their spread.

    A test node with k labels is given its k likeliest. `labels` is as for `read_labels`.
    """
    model, splits = as_model(model), options.splits
    nodes = labelled_nodes(model.keys, labels, kind=options.kind, **options.keywords(LabelReading))
    features = features_of(model.vectors, nodes)
    parts = [two_parts(len(features), options.seed + split, options.train_share) for split in range(splits)]
    with quiet_fits(), threadpool_limits(1):
        scores = thread_map(lambda part: classify(features, nodes.truth, *part), parts, available_cores())
    commonest = [guess_commonest(nodes.truth, *part) for part in parts]
    spread = {f"{name}_sd": float(np.std([one[name] for one in scores], ddof=1)) for name in scores[0] if splits > 1}
    return {
        **_mean(scores),
        **spread,
        "baseline": {"name": "commonest labels", **_mean(commonest)},
        "nodes": len(features),
        "missing": nodes.missing,
        "labels": nodes.truth.shape[1],
        "splits": splits,
    }


def features_of(vectors: np.ndarray, nodes: Labelled) -> np.ndarray:
    features = vectors[nodes.rows]
    return features * common_scale(features)


def classify(features: np.ndarray, truth: np.ndarray, train: np.ndarray, test: np.ndarray) -> Scores:
    known, weights = features[train], np.zeros((features.shape[1], truth.shape[1]), features.dtype)
    biases = np.where(truth[train[0]], np.inf, -np.inf)  # for a label that every training node has, or none
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for label, has in enumerate(np.ascontiguousarray(truth[train].T)):
            if has.any() and not has.all():
                fitted = LogisticRegression(max_iter=200).fit(known, has)
                weights[:, label], biases[label] = fitted.coef_[0], fitted.intercept_[0]
    return _f1(truth[test], likeliest(truth[test], features[test] @ weights + biases))


def guess_commonest(truth: np.ndarray, train: np.ndarray, test: np.ndarray) -> Scores:
    return _f1(truth[test], likeliest(truth[test], truth[train].mean(axis=0, keepdims=True)))


def likeliest(truth: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """For each node, as many of its likeliest labels as it really has."""
    return np.argsort(-odds, axis=1, kind="stable").argsort(axis=1) < truth.sum(axis=1, keepdims=True)


def _f1(truth: np.ndarray, guesses: np.ndarray) -> Scores:
    """scikit-learn's `f1_score` spends longer checking these matrices than a fit takes."""
    right, named = 2 * (truth & guesses).sum(axis=0), truth.sum(axis=0) + guesses.sum(axis=0)
    return {"micro_f1": float(right.sum() / named.sum()), "macro_f1": float(np.mean(right / np.maximum(named, 1)))}


def _mean(scores: list[Scores]) -> Scores:
    return {name: float(np.mean([one[name] for one in scores])) for name in scores[0]}


def _sorted_distinct(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    distinct = pc.unique(texts).sort()
    return distinct, pc.index_in(texts, distinct).to_numpy()
