"""Node vectors: random walks, skip-gram, then spectral propagation."""

from copy import copy
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import orthogonal_procrustes

from graphembed.engine.job import WarmStart
from graphembed.engine.schedule import workers_for
from graphembed.engine.training import fit
from graphembed.model.embedding import Embedding
from graphembed.model.listings import grown
from graphembed.model.search import inverse_norms
from graphembed.options.nodes import NodeOptions, RandomWalkOptions
from graphembed.options.reading import GraphReading
from graphembed.options.training import Settings
from graphembed.readers.graphs import read_graph
from graphembed.recipes import refinement
from graphembed.recipes.growth import Updated, add_links, join_keys, paces_of
from graphembed.recipes.run import Run
from walks.graph import Graph
from walks.options import WalkOptions
from walks.random_walks import RandomWalks
from walks.support.errors import InputError
from walks.support.keys import Keys
from walks.support.options import takes

# The plain defaults suit this mean degree. In a denser graph walks forget their start sooner and each pair says less,
# so the window is narrower and the rate higher, by these powers of the degree.
TYPICAL_DEGREE, WINDOW_BY_DEGREE, RATE_BY_DEGREE = 12, -0.45, 0.3
WINDOWS = 5, 20
# Runs with these shares of the default one's tokens take these factors on the rate. Between them it follows a power.
LENGTHS, RATE_FACTORS = (0.05, 0.2, 1, 5), (7.5, 2, 1, 0.5)
# Training a token takes time in proportion to the window plus this.
FIXED_COST = 18
MOST_EPOCHS, PROBED_WALKS = 40, 4096
# A new node starts this share of the steps that a node had in the first run. Its walks are one window long.
NEW_NODE_STEPS = 0.3
ANCHORS = 20_000


@takes(RandomWalkOptions)
def random_walks(graph: Any, options: RandomWalkOptions) -> RandomWalks:
    """A corpus of walks on anything that `read_graph` takes."""
    return RandomWalks(read_graph(graph, **options.keywords(GraphReading)), options.part(WalkOptions), options.seed)


@takes(NodeOptions)
def embed_nodes(graph: Any, options: NodeOptions) -> Embedding:
    """A vector for each node of an edge list, a graph object, a sparse matrix, a data frame or a list of pairs."""
    with Run(options, GraphReading, graph) as run:
        graph = read_graph(graph, **run.reading)
        run.console.say(f"Read {graph.summary()}")
        run.check_keys(graph.keys)
        if not len(graph.indices):
            raise InputError("the graph has no edges to walk along")
        links = as_links(graph)  # now, so that a want of memory costs no training
        walking, settings = _fitted_to(graph, run)
        corpus = RandomWalks(graph, walking, settings.seed)
        if graph.directed:
            settings = replace(settings, **_for_dead_ends(corpus) | options.keywords(Settings))
        model = fit(corpus, settings)
        refinement.merge_tables(model)
        if options.refine:
            refine_vectors(model.vectors, graph, settings)
    model.columns["links"] = links
    return run.finish(model, recipe="nodes", refine=bool(options.refine), directed=graph.directed, **asdict(walking))


def _density(graph: Graph) -> float:
    return float(np.clip(len(graph.indices) / (np.count_nonzero(graph.degrees) or 1) / TYPICAL_DEGREE, 0.1, 8))


def default_window(graph: Graph) -> int:
    return round(np.clip(Settings.window_size * _density(graph) ** WINDOW_BY_DEGREE, *WINDOWS))


def _fitted_to(graph: Graph, run: Run[NodeOptions]) -> tuple[WalkOptions, Settings]:
    """The options that were not given, from the graph's density. The number of walks keeps the time the same."""
    window, walks, usual = run.settings.window_size, WalkOptions.num_walks, Settings.window_size
    if run.options.window_size is None:
        window = default_window(graph)
        walks = round(walks * (usual + FIXED_COST) / (window + FIXED_COST))
    walking = run.options.part(WalkOptions, num_walks=walks)
    length = run.settings.epochs * walking.num_walks * walking.walk_length / (walks * WalkOptions.walk_length)
    rate = run.objective.learning_rate * _density(graph) ** RATE_BY_DEGREE * min(2, (usual / window) ** 0.5)
    rate *= float(np.exp(np.interp(np.log(length), np.log(LENGTHS), np.log(RATE_FACTORS))))
    settings = replace(run.settings, window_size=window, learning_rate=run.settings.learning_rate or rate)
    return walking, settings


def _for_dead_ends(corpus: RandomWalks) -> dict[str, Any]:
    """Where walks end early, epochs make up the lost steps, and nothing is thinned: a short walk has few pairs."""
    probe = copy(corpus)
    probe.seed = 0  # the same on every run
    lengths = np.diff(probe.take(probe.shuffled(0, min(probe.parts, PROBED_WALKS))).offsets)
    epochs = min(MOST_EPOCHS, round(corpus.options.walk_length / np.median(np.append(lengths[lengths > 1], 2))))
    return {"epochs": epochs, "sample": 0} if epochs > 1 else {}


def refine_vectors(vectors: np.ndarray, graph: Graph, settings: Settings) -> None:
    if settings.ray is None:
        refinement.refine(vectors, graph, workers_for(settings))
    else:
        from graphembed.engine.cluster.columns import column_tasks

        refinement.refine(vectors, graph, *column_tasks(settings.workers))


def as_links(graph: Graph) -> sp.csr_array:
    """The graph as a model keeps it for updates. Without weights its entries are booleans."""
    values = np.ones(len(graph.indices), bool) if graph.weights is None else graph.weights
    indptr = graph.indptr.astype(np.int32) if len(values) < 2**31 else graph.indptr  # else SciPy widens the indices
    return sp.csr_array((values, graph.indices, indptr), (len(graph), len(graph)))


def update_nodes(run: Run[NodeOptions], old: Embedding, data: Any, freeze: bool) -> Updated:
    """Short walks from the nodes that the new edges touch."""
    directed, weighted = old.settings["directed"], old.columns["links"].dtype != bool
    added = read_graph(data, **run.reading | {"directed": directed})
    run.console.say(f"Read {added.summary()}")
    if added.weights is not None and not weighted:
        raise InputError("the model's graph has no weights, but the new edges do; pass weighted=False, or train anew")
    keys, rows = join_keys(run, old, added.keys, data)
    links, shares = add_links(old, added.to_scipy(), rows, len(keys))
    graph = Graph.from_csr(keys, links, links.data if weighted else None, directed=directed)
    if not shares.any():
        raise InputError("the model already has every one of these edges")
    paces = paces_of(old, shares, freeze)

    first = run.options.part(WalkOptions)
    walking = replace(first, walk_length=min(first.walk_length, run.settings.window_size + 1), num_walks=1)
    # Frozen nodes start walks too: in a directed graph, they may be the only way to a new one.
    walks = np.ceil(shares * NEW_NODE_STEPS * first.num_walks * first.walk_length / walking.walk_length).astype(int)
    corpus = RandomWalks(graph, walking, run.settings.seed, np.arange(len(keys), dtype=np.int32).repeat(walks))
    new = fit(corpus, run.settings, WarmStart(_among_neighbours(old, keys, links), paces))
    refinement.merge_tables(new)
    if run.options.refine:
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
