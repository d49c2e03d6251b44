"""Node vectors: random walks, skip-gram, then spectral propagation."""

from copy import copy
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.engine.schedule import workers_for
from graphembed.engine.training import fit
from graphembed.model.embedding import Embedding
from graphembed.options.training import Settings, names_of, split_options
from graphembed.readers.graphs import read_graph
from graphembed.recipes import refinement
from graphembed.recipes.run import Run, keywords_of
from walks.graph import Graph
from walks.options import WalkOptions
from walks.random_walks import RandomWalks
from walks.support.errors import InputError, check_count

# The plain defaults suit this mean degree. In a denser graph walks forget their start sooner and each pair says less,
# so the window is narrower and the rate higher, by these powers of the degree.
TYPICAL_DEGREE, WINDOW_BY_DEGREE, RATE_BY_DEGREE = 12, -0.45, 0.3
WINDOWS = 5, 20
# Runs with these shares of the default one's tokens take these factors on the rate. Between them it follows a power.
LENGTHS, RATE_FACTORS = (0.05, 0.2, 1, 5), (7.5, 2, 1, 0.5)
# Training a token takes time in proportion to the window plus this.
FIXED_COST = 18
MOST_EPOCHS, PROBED_WALKS = 40, 4096


def random_walks(graph: Any, *, seed: int | None = None, **options: Any) -> RandomWalks:
    """A corpus of walks on anything that `read_graph` takes. The options are its own and those of `WalkOptions`."""
    walking, reading = split_options(options, names_of(WalkOptions), keywords_of(read_graph))
    check_count("seed", seed or 0, 0, 2**63 - 1)
    checked = WalkOptions(**walking)
    return RandomWalks(read_graph(graph, **reading), checked, seed)


def embed_nodes(graph: Any, *, refine: bool = True, **options: Any) -> Embedding:
    """A vector for each node of an edge list, a graph object, a sparse matrix, a data frame or a list of pairs.

    The options are those of `WalkOptions` (p, q, ...), `read_graph` (directed, weight, ...) and `Settings`
    (dimensions, seed, ...). With `output`, that file is checked before training and written after it.
    """
    run = Run(options, {}, [graph], names_of(WalkOptions), keywords_of(read_graph))
    WalkOptions(**run.groups[0])  # refuses bad ones before the input is read
    with run:
        graph = read_graph(graph, **run.groups[1])
        run.console.say(f"Read {graph.summary()}")
        run.check_keys(graph.keys)
        if not len(graph.indices):
            raise InputError("the graph has no edges to walk along")
        links = as_links(graph)  # now, so that a want of memory costs no training
        walking, settings = _fitted_to(graph, run)
        corpus = RandomWalks(graph, walking, settings.seed)
        model = fit(corpus, replace(settings, **_for_dead_ends(corpus) | run.given) if graph.directed else settings)
        refinement.merge_tables(model)
        if refine:
            refine_vectors(model.vectors, graph, settings)
    model.columns["links"] = links
    return run.finish(model, recipe="nodes", refine=bool(refine), directed=graph.directed, **asdict(walking))


def _density(graph: Graph) -> float:
    return float(np.clip(len(graph.indices) / (np.count_nonzero(graph.degrees) or 1) / TYPICAL_DEGREE, 0.1, 8))


def default_window(graph: Graph) -> int:
    return round(np.clip(Settings.window_size * _density(graph) ** WINDOW_BY_DEGREE, *WINDOWS))


def _fitted_to(graph: Graph, run: Run) -> tuple[WalkOptions, Settings]:
    """The options that were not given, from the graph's density. The number of walks keeps the time the same."""
    window, walks, usual = run.settings.window_size, WalkOptions.num_walks, Settings.window_size
    if "window_size" not in run.given:
        window = default_window(graph)
        walks = round(walks * (usual + FIXED_COST) / (window + FIXED_COST))
    walking = replace(WalkOptions(num_walks=walks), **run.groups[0])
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
