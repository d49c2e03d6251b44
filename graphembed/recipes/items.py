"""Recommendation: users and attributes are centres, their items are contexts, and the loss is a softmax on cosines."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.engine.job import WarmStart
from graphembed.engine.loss import resolve_loss
from graphembed.engine.objectives import SampledSoftmax
from graphembed.engine.training import fit
from graphembed.model.embedding import Embedding
from graphembed.model.recommender import Recommender
from graphembed.model.search import inverse_norms
from graphembed.options.items import ItemOptions
from graphembed.options.reading import InteractionReading
from graphembed.options.training import Epochs, Settings
from graphembed.readers.interactions import interaction_graph, read_interactions
from graphembed.recipes.calibration import POPULARITY, calibrate, with_popularity
from graphembed.recipes.growth import Updated, add_links, join_keys, paces_of
from graphembed.recipes.run import Run
from walks.graph import Graph
from walks.random_walks import NeighbourSamples
from walks.support.keys import Keys
from walks.support.options import takes

# A centre meets this many of its items at a time, and its share of the turns is its number of items to this power.
ITEMS_AT_ONCE, CENTRE_EXPONENT = 4, 0.6
# The sampled softmax's rate is this over the square root of the epochs.
RATE = 0.6
# Logs sparse enough to want this temperature or a lower one gain from `_sharpen`; denser ones lose by it.
SPARSE_TEMPERATURE, USER_SHIFT, ITEM_SHIFT = 0.12, -0.25, 0.5
TRIAL_EPOCHS = Epochs(2e6, 4, 25)  # of the trial of one temperature


@takes(ItemOptions)
def embed_items(log: Any, options: ItemOptions) -> Recommender:
    """Users, items and attributes in one space, from a table, a users-by-items matrix or a bipartite graph.

    Unless `temperature` is given, short trials on a held-out part of the log choose it.
    """
    with Run(options, InteractionReading, log) as run:
        return _embed(run, log, options.attributes)


def _embed(run: Run[ItemOptions], log: Any, attributes: Any) -> Recommender:
    interactions = read_interactions(log, **run.reading)
    graph = interaction_graph(interactions, attributes)
    keys, links, settings = graph.keys, owned_items(graph), run.settings
    traits = "" if attributes is None else f"; {keys.is_kind('attribute').sum():,} attributes"
    run.console.say(f"Read {interactions.summary()}{traits}")
    run.check_keys(keys)

    def trial(kept: sp.csr_array, temperature: float) -> Recommender:
        epochs = min(settings.epochs, TRIAL_EPOCHS.over(kept.nnz))
        # A fixed seed, so that a run that goes on from a checkpoint chooses the same again.
        brief = replace(settings, epochs=epochs, seed=settings.seed or 0, checkpoint=None, verbose=False)
        return train_items(keys, kept, replace(brief, temperature=temperature))

    found = None
    if settings.loss == SampledSoftmax.name and settings.temperature is None:
        found = calibrate(keys, links, trial, run.console)
        settings = replace(settings, temperature=found["temperature"] if found else None)
    popularity = found["popularity"] if found else POPULARITY
    model = with_popularity(train_items(keys, links, settings), popularity)
    model.report["held_out"] = found
    return run.finish(model, recipe="items", popularity=popularity, weighted=interactions.strengths is not None)


def owned_items(graph: Graph) -> sp.csr_array:
    """The rows of users and attributes, which hold their items with the summed strengths."""
    owns = ~graph.keys.is_kind("item")
    links, kept = graph.to_scipy(), owns.repeat(graph.degrees)
    indptr = np.concatenate([[0], (graph.degrees * owns).cumsum()])
    return sp.csr_array((links.data[kept], links.indices[kept], indptr), links.shape)


def train_items(
    keys: Keys, links: sp.csr_array, settings: Settings, start: WarmStart | None = None, centres: Any = True
) -> Recommender:
    """`centres` marks the users and attributes that take turns."""
    graph = Graph.from_csr(keys, links, _interest(links), directed=True)
    shares = graph.degrees**CENTRE_EXPONENT
    turns = np.maximum(shares * links.nnz / ITEMS_AT_ONCE / shares.sum(), shares > 0).round().astype(int) * centres
    corpus = NeighbourSamples(graph, np.arange(len(keys), dtype=np.int32).repeat(turns), ITEMS_AT_ONCE, settings.seed)
    if settings.learning_rate is None and isinstance(resolve_loss(settings)[0], SampledSoftmax):
        settings = replace(settings, learning_rate=RATE / math.sqrt(settings.epochs))
    model = fit(corpus, settings, start).as_type(Recommender)
    assert model.trained is not None and model.input_vectors is not None and model.context_vectors is not None
    is_item = keys.is_kind("item")
    np.copyto(model.vectors, model.input_vectors, where=~is_item[:, None])
    np.copyto(model.vectors, model.context_vectors, where=is_item[:, None])

    # An item that no user has, or that sampling missed, is drawn too rarely to learn: it goes among its owners.
    owners = links.T.tocsr().astype(bool).astype(np.float32)
    unlearnt = (owners @ keys.is_kind("user") == 0) | ~model.trained
    rows = np.flatnonzero(unlearnt & (np.diff(owners.indptr) > 0))
    means = owners[rows] @ model.vectors
    model.vectors[rows] = model.context_vectors[rows] = means * inverse_norms(means)[:, None]
    model.trained[rows] = True
    model.columns["links"] = links
    if (model.settings["temperature"] or math.inf) <= SPARSE_TEMPERATURE:
        _sharpen(model.vectors, links, keys.is_kind("user"))
    return model


def _sharpen(vectors: np.ndarray, links: sp.csr_array, is_user: np.ndarray) -> None:
    """Move items towards their users, and users away from the plain mean of their items."""
    owned = sp.diags_array(is_user.astype(np.float32)) @ links.astype(bool)
    means = (owned + owned.T) @ vectors
    vectors += means * (inverse_norms(means) * np.where(is_user, USER_SHIFT, ITEM_SHIFT).astype(np.float32))[:, None]
    vectors *= inverse_norms(vectors)[:, None]


def _interest(links: sp.csr_array) -> np.ndarray | None:
    """Strengths on one mild scale, whether plays or stars: 1 at the user's geometric mean, growing as a logarithm."""
    if links.data.min() == links.data.max():
        return None
    owners, logs = np.arange(links.shape[0]).repeat(np.diff(links.indptr)), np.log(links.data, dtype=float)
    typical = np.bincount(owners, logs)[owners] / np.diff(links.indptr)[owners]
    return (np.logaddexp(0, logs - typical) / np.log(2)).clip(1e-3).astype(np.float32)


def update_items(run: Run[ItemOptions], old: Embedding, data: Any, freeze: bool) -> Updated:
    """The users and attributes that gained items take turns."""
    interactions = read_interactions(data, **run.reading)
    run.console.say(f"Read {interactions.summary()}")
    added = interaction_graph(interactions, run.options.attributes, known=old.keys.take(old.keys.is_kind("item")))
    keys, rows = join_keys(run, old, added.keys, data)
    links, shares = add_links(old, owned_items(added), rows, len(keys))
    if not old.settings["weighted"] and interactions.strengths is None:
        links.data[:] = 1  # as in one log, where repeats without strengths count once
    paces = paces_of(old, np.sqrt(shares), freeze)
    new = train_items(keys, links, run.settings, WarmStart(old, paces), shares > 0)
    return with_popularity(new, old.settings["popularity"]), paces > 0
