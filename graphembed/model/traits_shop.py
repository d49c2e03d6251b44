"""Attributes in a shop: better vectors for rare items and users, vectors for new ones, and a place in the top lists."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.model.search import units
from graphembed.model.traits import stored_features
from graphembed.model.traits_growth import ESTIMATED, Model, learnt, set_estimates, with_keys
from graphembed.model.traits_map import TraitMap, blended
from graphembed.readers.features_table import CATEGORY, Features
from walks.support.errors import InputError
from walks.support.keys import Keys

ATTRIBUTE = "attribute"
HEAD_STARTS = {"ranker": "head_start_ranker", "vectors": "head_start_vectors"}
# What its attributes predict counts for an item or a user as much as this many interactions.
PRIOR_INTERACTIONS = 3
# New items together take their share of the catalogue in the top lists of this length, within these bounds.
TOP, NEW_SHARES = 10, (0.005, 0.1)
PROBED_USERS, PROBED_ITEMS = 300, 2000


def interactions(model: Any) -> np.ndarray:
    """How many items each user has, and how many users each item."""
    links = model.columns["links"][model.keys.is_kind("user")]
    counts = np.bincount(links.indices[links.data > 0], minlength=len(model))
    counts[model.keys.is_kind("user")] = np.diff(links.indptr)
    return counts


def fit_map(model: Any, features: Features, kind: str) -> tuple[TraitMap, np.ndarray, np.ndarray]:
    """The map, what it predicts for every row, and how far each row's own vector is to be trusted."""
    counts = interactions(model) * (learnt(model) & model.keys.is_kind(kind))
    trust = counts / (counts + PRIOR_INTERACTIONS)
    if not trust[features.described].any():
        raise InputError(f"{features.source} describes no {kind} that the model has learnt from; describe those too")
    return *TraitMap.fit(features, model.vectors, trust), trust


def improve(model: Any, features: Features, kind: str) -> TraitMap:
    """Move each trained vector towards what its attributes predict, the further the fewer interactions it has."""
    trait_map, predicted, trust = fit_map(model, features, kind)
    rows = np.flatnonzero((trust > 0) & predicted.any(axis=1))
    model.vectors[rows] = blended(model.vectors[rows], predicted[rows], 1 - trust[rows])
    return trait_map


def estimate(model: Any, features: Features, kind: str, trait_map: TraitMap) -> np.ndarray:
    """Give a vector to each described item or user that has none from training, and return their rows."""
    known = learnt(model) & model.keys.is_kind(kind) & (interactions(model) > 0)
    rows = np.flatnonzero(features.described & ~known)
    return set_estimates(model, rows, trait_map.predict(features.take(rows)), known)


def finished(model: Model) -> Model:
    """The model with a key for each of its items' categories, and with a head start for its new items."""
    if (features := stored_features(model, "item")) is None:
        return model
    traits = np.flatnonzero(features.forms == CATEGORY)
    known = learnt(model) & model.keys.is_kind("item")
    holders = sp.csr_array(features.values[:, traits].T, dtype=bool)
    keys, rows = model.keys.union(Keys.of_kinds({ATTRIBUTE: Keys(features.names.take(traits))}))
    means = holders @ (units(model.vectors) * known[:, None])
    model = with_keys(model, keys)
    fresh = ~learnt(model)[rows]
    set_estimates(model, rows[fresh], means[fresh], known)
    _give_head_start(model)
    return model


def _give_head_start(model: Any) -> None:
    """A new item has no popularity and no counts, so by its score alone it would never be shown, and never gain any."""
    for column in HEAD_STARTS.values():
        model.columns.pop(column, None)
    is_item = model.keys.is_kind("item") & model.trained
    is_new = is_item & model.columns[ESTIMATED]
    if not is_new.any() or not hasattr(model, "scores"):
        return
    users, new = (
        _some(np.diff(model.columns["links"].indptr) * model.keys.is_kind("user") > 0, PROBED_USERS),
        _some(is_new, PROBED_ITEMS),
    )
    queries, share = model.queries_of(users), np.clip(is_new.sum() / is_item.sum(), *NEW_SHARES)
    starts = {}
    for mode, column in HEAD_STARTS.items():
        old = model.top(queries, TOP, among=~is_new, mode=mode)[1]
        scores = model.scores(queries, np.broadcast_to(new, (len(users), len(new))), mode)
        best = -np.sort(-scores, axis=1)[:, :TOP]
        # A user's second best new item is in the list once it passes the second worst old one, and so on.
        gaps = (old[:, ::-1][:, : best.shape[1]] - best).ravel()
        start = np.sort(gaps)[min(int(share * old.size), len(gaps) - 1)]
        starts[column] = (is_new * max(start, 0)).astype(np.float32)
    model.columns |= starts


def _some(marked: np.ndarray, most: int) -> np.ndarray:
    rows = np.flatnonzero(marked)
    return rows[:: len(rows) // most + 1]
