"""Recommendation: users and attributes are centres, their items are contexts, and the loss is a softmax on cosines."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.engine.job import WarmStart
from graphembed.engine.training import fit
from graphembed.io.interactions import interaction_graph, read_interactions
from graphembed.recipes.run import Run, keywords_of
from graphembed.recommender import Recommender
from graphembed.settings import Settings
from walks.graph import Graph
from walks.keys import Keys
from walks.random_walks import NeighbourSamples

DEFAULTS = {"loss": "sampled-softmax", "epochs": 30, "rate_exponent": 0.5}
ITEMS_AT_ONCE = 8
CENTRE_EXPONENT = 0.5
POPULARITY = 0.7


def embed_items(log: Any, *, attributes: Any = None, **options: Any) -> Recommender:
    run = Run(options, DEFAULTS, [log, attributes], keywords_of(read_interactions))
    interactions = read_interactions(log, **run.groups[0])
    graph = interaction_graph(interactions, attributes)
    run.console.say(f"Read {interactions.summary()}")
    run.check_keys(graph.keys)
    links = sp.csr_array(sp.diags_array((~graph.keys.is_kind("item")).astype(np.float32)) @ graph.to_scipy())
    links.sort_indices()
    return run.finish(train_items(graph.keys, links, run.settings), recipe="items")


def train_items(keys: Keys, links: sp.csr_array, settings: Settings, start: WarmStart | None = None) -> Recommender:
    graph = Graph(keys, links.indptr.astype(np.int64), links.indices.astype(np.int32), None, directed=True)
    shares = graph.degrees**CENTRE_EXPONENT
    visits = np.ceil(shares * links.nnz / ITEMS_AT_ONCE / shares.sum()).astype(int)
    starts = np.repeat(np.arange(len(keys), dtype=np.int32), visits)
    model = fit(NeighbourSamples(graph, starts, ITEMS_AT_ONCE, settings.seed), settings, start)
    model.vectors = np.where(keys.is_kind("item")[:, None], model.context_vectors, model.input_vectors)
    owners = np.bincount(links.indices, minlength=len(keys))
    model.columns["popularity"] = (POPULARITY * model.settings["temperature"] * np.log(owners.clip(1))).astype(
        np.float32
    )
    model.columns["links"] = links
    return model.as_type(Recommender)
