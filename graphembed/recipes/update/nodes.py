"""New edges: short walks from the nodes that they touch."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import orthogonal_procrustes

from graphembed.engine.job import WarmStart
from graphembed.engine.training import fit
from graphembed.model.embedding import Embedding
from graphembed.model.listings import grown
from graphembed.model.search import inverse_norms
from graphembed.options.training import names_of
from graphembed.readers.graphs import read_graph
from graphembed.recipes import refinement
from graphembed.recipes.nodes import as_links, refine_vectors
from graphembed.recipes.run import Run, keywords_of
from graphembed.recipes.update.growth import Updated, add_links, join_keys, paces_of
from walks.graph import Graph
from walks.options import WalkOptions
from walks.random_walks import RandomWalks
from walks.support.errors import InputError
from walks.support.keys import Keys

OPTIONS = [keywords_of(read_graph, "directed")]
# A new node starts this share of the steps that a node had in the first run. Its walks are one window long.
NEW_NODE_STEPS = 0.3
ANCHORS = 20_000


def extend(run: Run, old: Embedding, data: Any, freeze: bool) -> Updated:
    directed, weighted = old.settings["directed"], old.columns["links"].dtype != bool
    added = read_graph(data, directed=directed, **run.groups[0])
    run.console.say(f"Read {added.summary()}")
    if added.weights is not None and not weighted:
        raise InputError("the model's graph has no weights, but the new edges do; pass --unweighted, or train anew")
    keys, rows = join_keys(run, old, added.keys, data)
    links, shares = add_links(old, added.to_scipy(), rows, len(keys))
    graph = Graph.from_csr(keys, links, links.data if weighted else None, directed=directed)
    if not shares.any():
        raise InputError("the model already has every one of these edges")
    paces = paces_of(old, shares, freeze)

    first = WalkOptions(**{name: old.settings[name] for name in names_of(WalkOptions)})
    walking = replace(first, walk_length=min(first.walk_length, run.settings.window_size + 1), num_walks=1)
    # Frozen nodes start walks too: in a directed graph, they may be the only way to a new one.
    walks = np.ceil(shares * NEW_NODE_STEPS * first.num_walks * first.walk_length / walking.walk_length).astype(int)
    corpus = RandomWalks(graph, walking, run.settings.seed, np.arange(len(keys), dtype=np.int32).repeat(walks))
    new = fit(corpus, run.settings, WarmStart(_among_neighbours(old, keys, links), paces))
    refinement.merge_tables(new)
    if old.settings["refine"]:
        refine_vectors(new.vectors, graph, run.settings)
    _turn_onto(new, old, paces > 0)
    new.columns["links"] = as_links(graph)
    return new, paces > 0


def _among_neighbours(old: Embedding, keys: Keys, links: sp.csr_array) -> Embedding:
    """The model with first values for the new nodes: the mean of their trained neighbours, where they have any."""
    trained = grown(old.trained, len(keys))
    fresh = np.flatnonzero(~trained)
    near = (links[fresh] + links[:, fresh].T).astype(float).multiply(trained).tocsr()[:, : len(old)]
    totals = near.sum(axis=1)
    means = (sp.diags_array(1 / np.where(totals > 0, totals, 1)) @ near).astype(np.float32)
    inputs, contexts = grown(old.input_vectors, len(keys)), grown(old.context_vectors, len(keys))
    inputs[fresh], contexts[fresh], trained[fresh] = means @ old.input_vectors, means @ old.context_vectors, totals > 0
    return Embedding(
        keys, inputs, grown(old.counts, len(keys)), trained, inputs, contexts, columns=_biases(old, len(keys))
    )


def _biases(old: Embedding, size: int) -> dict[str, np.ndarray]:
    bias = old.columns.get("bias")
    return {} if bias is None else {"bias": np.pad(bias, (0, size - len(old)), "median")}


def _turn_onto(new: Embedding, old: Embedding, moved: np.ndarray) -> None:
    """Centring and whitening pick their own origin and axes. Carry the moved rows back to the old ones."""
    anchors = np.flatnonzero(old.trained)  # type: ignore[arg-type]
    anchors = anchors[:: len(anchors) // ANCHORS + 1]
    now, then = new.vectors[anchors], old.vectors[anchors]
    turn = orthogonal_procrustes(now - now.mean(axis=0), then - then.mean(axis=0))[0]
    turned = (new.vectors[moved] - now.mean(axis=0)) @ turn + then.mean(axis=0)
    new.vectors[moved] = turned * inverse_norms(turned)[:, None] if old.settings["refine"] else turned
