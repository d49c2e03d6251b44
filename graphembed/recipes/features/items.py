"""Attributes in an item model: better vectors for rare items and users, and vectors for new ones."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from graphembed.data.features import CATEGORY
from graphembed.features.map import FeatureMap, blended
from graphembed.features.tf_idf import TfIdf
from graphembed.models.growth import with_estimates, with_keys
from graphembed.models.ranking_model import task_of
from graphembed.models.recommender import Recommender
from graphembed.models.vector_table import learnt
from graphembed.ranking.search import units
from graphembed.support.sparse import row_maxima
from walks.support.errors import InputError
from walks.support.keys import Keys

# What its attributes predict counts for an item or a user as much as this many interactions.
PRIOR_INTERACTIONS, RIDGE = 8, 3.0
LOOKALIKE_WEIGHT = 8.0  # of the keys that stand out as alike, for each point of cosine by which the best does
SAMPLED_ROWS = 2000


def with_map(model: Recommender, kind: str, *, blend: bool) -> Recommender:
    """The model with a map from attributes to a vector's direction, and then the logarithm of its interactions.

    With `blend`, each trained vector moves towards what the map predicts, the further the fewer interactions it has.
    """
    features = model.features[kind]
    counts = _interactions(model, kind)
    trust = counts / (counts + PRIOR_INTERACTIONS)
    if not trust[features.described].any():
        raise InputError(f"the model has learnt from no {kind} of {features.source}; describe its own {kind}s too")
    targets = np.column_stack([units(model.vectors), np.log(counts.clip(1), dtype=np.float32)])
    feature_map, predicted = FeatureMap.fit(features, targets, np.sqrt(trust), RIDGE, paired=True)
    model = replace(model, feature_maps={**model.feature_maps, kind: feature_map})
    if not blend:
        return model
    rows = np.flatnonzero((trust > 0) & predicted.any(axis=1))
    vectors = model.vectors.copy()
    vectors[rows] = blended(vectors[rows], predicted[rows, :-1], 1 - trust[rows])
    return replace(model, vectors=vectors)


def with_estimated(model: Recommender, kind: str) -> Recommender:
    """The model with a vector for each described item or user that has none from training."""
    features = model.features[kind]
    predict = model.feature_maps[kind].predict
    known = _interactions(model, kind) > 0
    rows = np.flatnonzero(features.described & ~known)
    # A prediction keeps its length beside the others': it is short where the attributes say little.
    usual = predict(features.take(evenly_sampled(known & features.described, SAMPLED_ROWS)))
    usual_length = np.linalg.norm(usual[:, :-1], axis=1).mean()
    directions = predict(features.take(rows))[:, :-1] / usual_length
    if len(rows):  # a linear map knows too little of rare words, such as those of a series' title
        leads = TfIdf(features).standing_out(rows, known)
        pulls = units(leads @ units(model.vectors)) * (LOOKALIKE_WEIGHT * row_maxima(leads))[:, None]
        directions = units(directions + pulls) * np.linalg.norm(directions, axis=1, keepdims=True)
    return with_estimates(model, rows, directions, known)


def with_categories(model: Recommender) -> Recommender:
    """The model with a key for each of its items' categories, at the mean of those items."""
    if "item" not in model.features:
        return model
    features = model.features["item"]
    categories = np.flatnonzero(features.feature_types == CATEGORY)
    known = _interactions(model, "item") > 0
    weights = np.where(known, 1, 1e-3).astype(np.float32)  # a category of new items alone lies among those
    members = sp.csr_array(features.values[:, categories].T, dtype=bool)
    means = members @ (units(model.vectors) * weights[:, None])
    keys, rows = model.keys.union(Keys.of_kinds({"attribute": Keys(features.names.take(categories))}))
    return with_estimates(with_keys(model, keys), rows, units(means), known)


def evenly_sampled(marked: np.ndarray, most: int) -> np.ndarray:
    rows = np.flatnonzero(marked)
    return rows[:: len(rows) // most + 1]


def _interactions(model: Recommender, kind: str) -> np.ndarray:
    """For each trained row of this kind its number of links, and 0 for the others."""
    return task_of(model).evidence.degrees * (learnt(model) & model.keys.is_kind(kind))
