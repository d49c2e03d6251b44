"""Link prediction, as in the node2vec paper."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score

from graphembed.analysis.classifier import common_scale, quiet_fits
from graphembed.evaluation.common import (
    Scores,
    refuse_leak,
    rows_in,
    two_parts,
    vectors_at,
)
from graphembed.evaluation.link_split import LinkSplit, split_links
from graphembed.model.edge_operators import OPERATORS
from graphembed.model.embedding import Embedding
from graphembed.model.loading import as_model
from graphembed.options.evaluation import (
    SEED,
    LinkEvaluation,
)
from graphembed.options.nodes import NodeOptions
from graphembed.options.reading import GraphReading
from graphembed.readers.graphs import read_graph
from graphembed.recipes.nodes import embed_nodes
from walks.support.compiled import kernel
from walks.support.console import Console
from walks.support.errors import InputError
from walks.support.options import takes

MAIN_OPERATOR = "hadamard"
MOST_FITTED = 1_000_000  # pairs
BLOCK = 16_384


@takes(LinkEvaluation)
def evaluate_links(edges: Any, options: LinkEvaluation) -> Scores:
    """Hide edges, train on the rest and score. `edges` is as for `embed_nodes`."""
    graph = read_graph(edges, **options.keywords(GraphReading))
    Console(options.verbose).say(f"Hiding edges of {graph.summary()}")
    split = split_links(graph, held_out=options.held_out, seed=options.seed)
    model = embed_nodes(split.train, **options.keywords(NodeOptions, without=GraphReading))
    return score_links(model, split, seed=options.seed)


def score_links(model: Any, split: Any, *, seed: int = SEED) -> Scores:
    """AUC and average precision of a logistic regression that is fitted on half the pairs and tested on the rest.

    `split` is a `LinkSplit` or its folder. The model must have been trained on its training graph alone.
    """
    model = as_model(model)
    split = split if isinstance(split, LinkSplit) else LinkSplit.load(split)
    parts = halves(split.linked, seed)
    rows = rows_in(model, split.train.keys, "split's nodes")[split.pairs]
    refuse_leak(model, rows[:, 0], rows[:, 1], "the split's training graph")
    operators = {name: predict_links(model, rows, split.linked, *parts, name) for name in OPERATORS}
    return {
        **operators[MAIN_OPERATOR],
        "operators": operators,
        "baseline": {"name": "common neighbours", **guess_by_neighbours(split, parts[1])},
        "hidden": int(split.linked.sum()),
        "kept": split.train.edge_count,
        "missing": len(np.unique(split.pairs[rows < 0])),
    }


def halves(linked: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    parts = two_parts(len(linked), seed)
    if any(linked[part].all() or not linked[part].any() for part in parts):
        raise InputError(f"each half of the {len(linked):,} pairs needs both hidden edges and non-edges; hide more")
    return parts


def pair_features(model: Embedding, rows: np.ndarray, scale: float, operator: str = MAIN_OPERATOR) -> np.ndarray:
    features = np.empty((len(rows), model.dimensions), np.float32)
    for start in range(0, len(rows), BLOCK):
        ends = [vectors_at(model, column) for column in rows[start : start + BLOCK].T]
        for end in ends:
            end *= scale
        features[start : start + BLOCK] = OPERATORS[operator](*ends)
    return features


def predict_links(
    model: Embedding,
    rows: np.ndarray,
    linked: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    operator: str = MAIN_OPERATOR,
) -> Scores:
    scale, train = common_scale(model.vectors), train[:MOST_FITTED]
    with quiet_fits(), config_context(assume_finite=True):
        fitted = LogisticRegression(max_iter=300).fit(pair_features(model, rows[train], scale, operator), linked[train])
    blocks = np.split(rows[test], range(BLOCK, len(test), BLOCK))
    odds = [pair_features(model, block, scale, operator) @ fitted.coef_[0] for block in blocks]
    return _ranked(linked[test], np.concatenate(odds))


def guess_by_neighbours(split: LinkSplit, test: np.ndarray) -> Scores:
    matrix = split.train.to_scipy()
    matrix = matrix.maximum(matrix.T).sorted_indices()
    rows = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)
    return _ranked(split.linked[test], _common_neighbours(*rows, split.pairs[test].astype(np.int32)))


def _ranked(linked: np.ndarray, odds: np.ndarray) -> Scores:
    return {
        "auc": float(roc_auc_score(linked, odds)),
        "average_precision": float(average_precision_score(linked, odds)),
    }


@kernel
def _common_neighbours(indptr: np.ndarray, indices: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """The shorter row is looked up in the longer, so that a hub costs no more than its partner."""
    counts = np.zeros(len(pairs), np.int32)
    for at in range(len(pairs)):
        short = indices[indptr[pairs[at, 0]] : indptr[pairs[at, 0] + 1]]
        long = indices[indptr[pairs[at, 1]] : indptr[pairs[at, 1] + 1]]
        if len(short) > len(long):
            short, long = long, short
        for neighbour in short:
            place = np.searchsorted(long, neighbour)
            counts[at] += place < len(long) and long[place] == neighbour
    return counts
