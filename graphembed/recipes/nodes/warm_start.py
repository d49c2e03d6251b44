"""First values for node vectors: noise, smoothed over the graph until neighbours agree (subspace iteration)."""

import math

import numpy as np

from graphembed.engine.kernel.modes import Mode
from graphembed.engine.loss import resolve_loss
from graphembed.engine.start import Start
from graphembed.engine.tables import fill_random
from graphembed.model.search import inverse_norms
from graphembed.options.training import Settings
from graphembed.recipes.nodes.smoothing import by_rows, mean_neighbourhood, smooth, whiten
from walks.graph import Graph
from walks.randomness import derive_seed

# Each round smooths and then whitens by its power. The last leaves the broadest structure the strongest.
WHITENINGS = (1, 1, 1, 0.5)
FIRST_STEPS = 2
# A later round takes as many steps as shrink the middle direction to this share of the strongest,
LEFT = 0.1
# but goes along no more than this many edges for each node, which costs a fraction of one walk's training.
MOST_EDGES = 48
LENGTH = 2.0  # of an input row


def fill_smooth(vectors: np.ndarray, graph: Graph, settings: Settings) -> None:
    """Unit rows that lie close where an undirected graph's nodes do. Those without edges are zero."""
    linked, seed = graph.degrees > 0, derive_seed(settings.seed)
    rows, count = np.arange(len(graph)), int(np.count_nonzero(linked))
    most = max(1, round(MOST_EDGES / mean_neighbourhood(graph)))

    def randomise(block: slice) -> None:
        fill_random(vectors[block], rows[block], vectors.shape[1], 1.0, seed)
        vectors[block][~linked[block]] = 0

    def normalise(block: slice) -> np.ndarray:
        vectors[block] *= inverse_norms(vectors[block])[:, None]
        return (np.ones(len(rows[block]), np.float32) @ vectors[block]).astype(float)

    def centre(block: slice) -> np.ndarray:
        part = vectors[block]
        part -= mean
        part[~linked[block]] = 0
        return (part.T @ part).astype(float)

    by_rows(randomise, len(graph), settings)
    steps = FIRST_STEPS
    for power in WHITENINGS:
        smooth(vectors, graph, [0] * steps, settings)
        mean = np.float32(by_rows(normalise, len(graph), settings) / (count + 1))
        singular = whiten(vectors, by_rows(centre, len(graph), settings), power, settings)
        middle = min(singular[min(len(singular), count) // 2], 0.999)
        steps = min(max(round(steps * math.log(LEFT) / math.log(middle)), 1), most)


def as_start(vectors: np.ndarray, known: np.ndarray, settings: Settings) -> Start:
    """Tables that start from these unit vectors, which are changed in place.

    Contexts start at zero, as in word2vec. A copy of the inputs would overstate how alike neighbours are in a graph
    with little structure, and training would undo the start to correct that.
    """
    if resolve_loss(settings)[0].mode == Mode.SAMPLED_SOFTMAX:
        return Start(vectors, vectors, known)
    vectors *= LENGTH
    return Start(vectors, np.broadcast_to(np.float32(0), vectors.shape), known)
