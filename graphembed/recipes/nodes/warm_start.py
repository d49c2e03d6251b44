"""First values for node vectors: noise, smoothed over the graph until neighbours agree (subspace iteration)."""

import math

import numpy as np

from graphembed.engine.kernel.modes import Mode
from graphembed.engine.kernel.tiles import LINE
from graphembed.engine.loss import resolve_loss
from graphembed.engine.start import Start
from graphembed.engine.tables import fill_random
from graphembed.options.training import Settings
from graphembed.ranking.search import inverse_norms
from graphembed.recipes.nodes.smoothing import by_rows, mean_neighbourhood, smooth, whiten
from walks.graph import Graph
from walks.randomness import derive_seed

FIRST_STEPS = 2
# Each later round smooths and then whitens by its power. The last leaves the broadest structure the strongest.
WHITENINGS = (1, 1, 0.5)
# A later round takes as many steps as shrink the middle direction to this share of the strongest,
LEFT = 0.1
# but goes along no more than this many edges for each node, which costs a fraction of one walk's training.
MOST_EDGES = 48
# Up to this share of the columns skip the later rounds, and are then made this many times as long.
DETAIL_SHARE = 0.4
DETAIL_SCALE = 1.3


def fill_smooth(vectors: np.ndarray, graph: Graph, settings: Settings) -> None:
    """Unit rows that lie close where an undirected graph's nodes do. Those without edges are zero.

    Long smoothing finds the broad structure, but makes all of a community alike. So the weakest columns stop after the
    first round, and still tell which nodes share neighbours. Where neighbours differ, that detail is mostly noise.
    """
    linked = graph.degrees > 0
    seed = derive_seed(settings.seed)
    rows = np.arange(len(graph))

    def randomise(block: slice) -> None:
        fill_random(vectors[block], rows[block], vectors.shape[1], 1.0, seed)
        vectors[block][~linked[block]] = 0

    def join(block: slice) -> None:
        vectors[block, broad.shape[1] :] *= DETAIL_SCALE
        vectors[block] *= inverse_norms(vectors[block])[:, None]

    by_rows(randomise, len(graph), settings)
    steps = FIRST_STEPS
    singular = _round(vectors, graph, steps, 1, settings)
    broad_share = 1 - DETAIL_SHARE * _agreement(vectors[:, :LINE], graph, settings) ** 2
    broad = vectors[:, : math.ceil(broad_share * vectors.shape[1])]
    most = max(1, round(MOST_EDGES / mean_neighbourhood(graph)))
    for power in WHITENINGS:
        rank = min(len(singular), int(np.count_nonzero(linked)))
        middle = min(singular[rank // 2], 0.999)
        needed = round(steps * math.log(LEFT) / math.log(middle))
        steps = min(max(needed, 1), most)
        singular = _round(broad, graph, steps, power, settings)
    by_rows(join, len(graph), settings)


def _round(vectors: np.ndarray, graph: Graph, steps: int, power: float, settings: Settings) -> np.ndarray:
    """Smooth, centre and whiten. Returns the singular values, as `whiten` does."""
    linked = graph.degrees > 0

    def normalise(block: slice) -> np.ndarray:
        part = vectors[block]
        part *= inverse_norms(part)[:, None]
        return (np.ones(len(part), np.float32) @ part).astype(float)

    def centre(block: slice) -> np.ndarray:
        part = vectors[block]
        part -= mean
        part[~linked[block]] = 0
        return (part.T @ part).astype(float)

    smooth(vectors, graph, [0] * steps, settings)
    mean = np.float32(by_rows(normalise, len(graph), settings) / (np.count_nonzero(linked) + 1))
    return whiten(vectors, by_rows(centre, len(graph), settings), power, settings)


def _agreement(columns: np.ndarray, graph: Graph, settings: Settings) -> float:
    """The share of these columns, from 0 to 1, that a step of smoothing leaves."""
    means = np.array(columns)
    smooth(means, graph, [0], settings)
    left = by_rows(lambda rows: float(np.vdot(columns[rows], means[rows])), len(graph), settings)
    whole = by_rows(lambda rows: float(np.vdot(columns[rows], columns[rows])), len(graph), settings)
    return float(np.clip(left / max(whole, 1e-30), 0, 1))


def as_start(vectors: np.ndarray, known: np.ndarray, settings: Settings) -> Start:
    """Tables that start from these unit vectors.

    Contexts start at zero, as in word2vec. A copy of the inputs would overstate how alike neighbours are in a graph
    with little structure, and training would undo the start to correct that.
    """
    if resolve_loss(settings)[0].mode == Mode.SAMPLED_SOFTMAX:
        return Start(vectors, vectors, known)
    return Start(vectors, np.broadcast_to(np.float32(0), vectors.shape), known)
