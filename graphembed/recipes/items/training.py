"""Vectors for a shop: users are centres, their items are contexts, and the loss is a softmax on cosines."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.engine.loss import resolve_loss
from graphembed.engine.objectives import SampledSoftmax
from graphembed.engine.start import Start
from graphembed.engine.terms import KeyNegatives
from graphembed.engine.trained import Trained
from graphembed.engine.training import fit_tables
from graphembed.models.embedding import Embedding
from graphembed.models.tasks.items import interest
from graphembed.options.training import Epochs, Settings
from graphembed.ranking.search import units
from graphembed.recipes.check.examples import Observed
from graphembed.support.sparse import scaled
from walks.graph import Graph
from walks.random_walks import NeighbourSamples
from walks.support.keys import Keys

# A user meets this many of their items at a time, and their share of the turns is their number of items to this power.
ITEMS_AT_ONCE, USER_EXPONENT = 4, 0.6
BUSIEST = 20  # no user takes more turns than this many times the median
RATE = 0.6  # the sampled softmax's rate is this over the square root of the epochs
REPLAY = 3  # in an update, turns of unchanged users for each turn of a changed one
DISLIKE_WEIGHT = 0.1
EPOCHS = Epochs(12e6, 3, 30)
# A large log takes more epochs than those, up to this many, until there have been so many pairs for each key.
SPARSE_EPOCHS, PAIRS_PER_KEY = 10, 150


def pair_epochs(links: sp.csr_array) -> int:
    """A dense log needs few, since one pass meets each user and item many times."""
    enough = math.ceil(PAIRS_PER_KEY * links.shape[0] / links.nnz)
    return max(EPOCHS.over(links.nnz), min(enough, SPARSE_EPOCHS))


def train_items(
    keys: Keys,
    observed: Observed,
    settings: Settings,
    start: Start | None = None,
    users: np.ndarray | None = None,
    **stage: Any,
) -> Trained:
    """In an update, `users` marks those who have changed. The other keywords are those of `fit_tables`."""
    links, dislikes, _ = observed
    assert links is not None
    graph = Graph.from_csr(keys, links, None if np.ptp(links.data) == 0 else interest(links), directed=True)
    shares = graph.degrees**USER_EXPONENT
    shares = shares.clip(max=BUSIEST * np.median(shares[shares > 0]))
    turns = np.maximum(shares * links.nnz / ITEMS_AT_ONCE / shares.sum(), shares > 0).round().astype(int)
    if users is not None:
        # Items that met only some users would drift towards them, so a sample of the others takes turns too.
        chance = min(REPLAY * turns[users].sum() / max(turns[~users].sum(), 1), 1)
        turns = np.where(users, turns, np.random.default_rng(links.nnz).binomial(turns, chance))
    corpus = NeighbourSamples(graph, np.arange(len(keys), dtype=np.int32).repeat(turns), ITEMS_AT_ONCE, settings.seed)
    objective, terms = resolve_loss(settings)
    if settings.learning_rate is None and isinstance(objective, SampledSoftmax):
        settings = replace(settings, learning_rate=RATE / math.sqrt(settings.epochs))
    if dislikes is not None and dislikes.nnz:
        pushes = scaled(dislikes, ITEMS_AT_ONCE / (graph.degrees + np.diff(dislikes.indptr)).clip(1))
        settings = replace(settings, loss=[objective, *terms, KeyNegatives(pushes, weight=DISLIKE_WEIGHT)])
    return fit_tables(corpus, settings, start, **stage)


def item_vectors(tables: Trained, links: sp.csr_array) -> Embedding:
    """A user's vector is their row as a centre, and an item's its row as a context."""
    vectors = tables.blank()
    is_item = tables.keys.is_kind("item")[:, None]
    np.copyto(vectors, tables.inputs, where=~is_item)
    np.copyto(vectors, tables.contexts, where=is_item)
    # An item that sampling missed goes among its users.
    missed = np.flatnonzero(~tables.trained & (np.bincount(links.indices, minlength=len(vectors)) > 0))
    if len(missed):
        vectors[missed] = tables.contexts[missed] = units(links[:, missed].T.astype(bool) @ vectors)
        tables.trained[missed] = True
    vectors[~tables.trained] = 0
    return tables.model(vectors)
