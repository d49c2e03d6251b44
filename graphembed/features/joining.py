"""Node vectors from features and walks together, with sparse products alone.

The features' main components are spread over the graph by personalised PageRank, and joined to the walks' vectors.
How far they spread, and how much they count, follows from how alike they are in nodes that lie near each other,
and from whether the graph has communities at all.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import orthogonal_procrustes

from graphembed.data.features import NUMBER, Features
from graphembed.features.encoding import Encoder
from graphembed.features.map import FeatureMap, compact
from graphembed.ranking.search import inverse_norms, units
from graphembed.support.mixing import persistence_under

COMPONENTS = 256
POWER_STEPS = 3
MOST_FITTED_ROWS = 100_000
MOST_SAMPLED_ROWS = 20_000
MOST_PAIRS = 20_000
SURE = 3  # standard errors by which a correlation must differ from 0
# The features count as much as the walks when their correlations add up to this, and a node has this many of them.
EVEN_AGREEMENT = 2.0
EVEN_FEATURES = 6.5
ONE_FEATURE_ODDS = 0.125
# Features that agree at all take at least this share. Those that agree closely may be mere copies of a neighbour's,
# so the walks always keep a part.
LEAST_SHARE = 0.2
MOST_SHARE = 0.85
# PageRank restarts with this times the features' correlation: those that say more by themselves spread less.
RESTART = 0.5
RESTARTS = (0.1, 0.9)
SPREAD_STEPS = 8
NEIGHBOUR_DAMPING = 0.6  # a neighbour counts by its degree to minus this power
# A graph's communities are distinct if its persistence lies this share of the way from a random graph's to 1.
DISTINCT = 0.4
RANDOM_GRAPH_RESTART = 0.25
# Weak directions, which hold the features' noise, are turned down until about this many strong ones stand out.
STRONG_DIRECTIONS = 12
MOST_SHARPENING = 1.5
RARITY = 1.5  # a feature counts by this power of its inverse document frequency
RIDGE = 1e-3
ROWS_AT_ONCE = 16_384
COLUMNS_AT_ONCE = 64


@dataclass(frozen=True, eq=False)
class Components:
    """The main components of the nodes' encoded features, by randomised SVD (Halko et al., 2011)."""

    encoder: Encoder
    encoded: sp.csr_array
    axes: np.ndarray  # features by components
    centre: np.ndarray
    features_each: float  # of a node that has any; a number counts half

    @classmethod
    def of(cls, features: Features) -> "Components":
        encoder, _ = Encoder.fit(features, features.described)
        encoder = replace(encoder, weights=encoder.weights**RARITY)
        encoded = encoder.encode(features)
        sample = compact(encoded[_some(np.diff(encoded.indptr) > 0, MOST_FITTED_ROWS)])
        mean = np.asarray(sample.sum(axis=0) / max(sample.shape[0], 1), np.float32)
        axes = np.random.default_rng(0).standard_normal((len(mean), min(COMPONENTS, len(mean))), np.float32)
        for _ in range(POWER_STEPS):
            axes = sample.T @ (sample @ axes - mean @ axes)
            squares, turn = _main_axes(axes.T @ axes, 1e-7)
            axes = axes @ (turn / np.sqrt(squares))
        reduced = sample @ axes - mean @ axes
        axes = axes @ _main_axes(reduced.T @ reduced, 1e-5)[1]
        held = np.bincount(features.values.indices, minlength=len(features.feature_types))
        total = held @ np.where(features.feature_types < NUMBER, 1, 0.5)
        return cls(encoder, encoded, axes, mean @ axes, total / features.described.sum())

    def at(self, rows: Any) -> np.ndarray:
        """Zeros for a node without features."""
        encoded = self.encoded[rows]
        reduced = compact(encoded) @ self.axes
        return np.subtract(reduced, self.centre, out=reduced, where=np.diff(encoded.indptr)[:, None] > 0)

    def map_onto(self, vectors: np.ndarray, known: np.ndarray) -> FeatureMap:
        """The regression from these components to the vectors of the known nodes, as a map from features."""
        rows = _some(known & (np.diff(self.encoded.indptr[: len(known) + 1]) > 0), MOST_SAMPLED_ROWS)
        reduced = self.at(rows)
        targets = units(vectors[rows])
        mean = targets.sum(axis=0) / max(len(rows), 1)
        gram = reduced.T @ reduced
        gram += (RIDGE * np.trace(gram) + 1e-6) * np.eye(len(gram), dtype=np.float32)
        slopes = np.linalg.solve(gram, reduced.T @ (targets - mean))
        return FeatureMap(self.encoder, (self.axes @ slopes).astype(np.float16), mean - self.centre @ slopes)


def join(vectors: np.ndarray, linked: sp.csr_array, components: Components, like: np.ndarray) -> float:
    """Bring the features into the vectors of the nodes that have edges, in place. Returns the features' share.

    The result is turned to face `like`, which has vectors or zeros for the first rows.
    """
    has_edges = np.diff(linked.indptr) > 0
    own = np.empty((len(vectors), components.axes.shape[1]), np.float32)
    for block in _blocks(len(own), ROWS_AT_ONCE):
        own[block] = units(components.at(block))
    share, restart = _share_and_restart(own, linked, components.features_each)
    if not share:
        return 0.0
    _spread(own, linked, restart)
    rows = np.flatnonzero(has_edges)
    sample = _some(has_edges, MOST_SAMPLED_ROWS)
    # The features are sharpened before they meet the walks, or their noise would crowd out the walks' weak directions.
    _sharpen(own, sample)

    def joined(rows: np.ndarray) -> np.ndarray:
        return np.hstack([own[rows] * share**0.5, units(vectors[rows]) * (1 - share) ** 0.5])

    sampled = joined(sample)
    centre, _, axes = _principal_axes(sampled, vectors.shape[1])
    anchors = sample[sample < len(like)]
    placed = units((sampled[: len(anchors)] - centre) @ axes)
    turn, _ = orthogonal_procrustes(placed, like[anchors])
    axes = axes @ turn
    for block in _blocks(len(rows), ROWS_AT_ONCE):
        vectors[rows[block]] = units((joined(rows[block]) - centre) @ axes)
    return share


def _share_and_restart(own: np.ndarray, linked: sp.csr_array, features_each: float) -> tuple[float, float]:
    """The features' share of a vector, and the chance of a restart as they spread. `own` is nodes by components."""
    agreement, restart = _agreement(own, linked)
    if not agreement:
        return 0.0, 0.0
    # Few components, or few features for each node, cannot stand in for the walks, however well they agree.
    odds = (agreement / EVEN_AGREEMENT) ** 1.5 * (own.shape[1] / COMPONENTS) ** 0.5
    most_odds = ONE_FEATURE_ODDS + (features_each / EVEN_FEATURES) ** 3.5
    # Where the links are much like random ones, the walks know little, and neighbours say little of a node.
    randomness = _randomness(linked)
    share = min(max(odds / (1 + odds), randomness * MOST_SHARE), most_odds / (1 + most_odds))
    return float(np.clip(share, LEAST_SHARE, MOST_SHARE)), max(restart, randomness * RANDOM_GRAPH_RESTART)


def _randomness(linked: sp.csr_array) -> float:
    """From 0 for a graph with distinct communities, to 1 for one like a random graph of the same degrees."""
    edges = sp.triu(linked, format="coo")
    ends = np.random.default_rng(0).permutation(np.concatenate([edges.row, edges.col]))
    rewired = sp.csr_array((edges.data, np.split(ends, 2)), linked.shape)
    by_chance = _persistence(rewired + rewired.T)
    beyond_chance = (_persistence(linked) - by_chance) / max(1 - by_chance, 1e-6)
    return float(np.clip(1 - beyond_chance / DISTINCT, 0, 1))


def _persistence(linked: sp.csr_array) -> float:
    sizes = linked.sum(axis=1)[:, None] + 1

    def smooth(columns: np.ndarray, steps: int) -> None:
        for _ in range(steps):
            columns += linked @ columns
            columns /= sizes

    return persistence_under(smooth, np.diff(linked.indptr) > 0)


def _agreement(own: np.ndarray, linked: sp.csr_array) -> tuple[float, float]:
    """The components' summed correlations between near nodes, and the chance of a restart that suits them.

    Pairs two steps apart count too: one side of a graph may have no features, or neighbours may differ as a rule.
    """
    random = np.random.default_rng(0)
    described = inverse_norms(own) > 0
    degrees = np.diff(linked.indptr)
    able = np.flatnonzero(described & (degrees > 0))
    if not len(able):
        return 0, 0
    starts = random.choice(able, MOST_PAIRS)

    def step_from(nodes: np.ndarray) -> np.ndarray:
        return linked.indices[linked.indptr[nodes] + random.integers(degrees[nodes])]

    def correlations_with(ends: np.ndarray) -> tuple[np.ndarray, float]:
        pairs = np.column_stack([starts, ends])[described[ends] & (starts != ends)]
        pairs = np.unique(np.sort(pairs), axis=0)
        return _correlations(own[pairs[:, 0]], own[pairs[:, 1]])

    neighbours = step_from(starts)
    near, near_sum = correlations_with(neighbours)
    far, far_sum = correlations_with(step_from(neighbours))
    correlations = near if near_sum >= far_sum else far
    total = max(near_sum, far_sum)
    total *= min(1, 2 * len(able) / np.count_nonzero(degrees))
    if total <= 0:
        return 0, 0
    typical = np.average(correlations, weights=own[starts].var(axis=0) * correlations**2 + 1e-12)
    unlike = max(0, 1 - near_sum / far_sum) if far_sum > 0 else 0  # then neighbours' features would only blur a node's
    return float(total), float(np.clip(RESTART * typical + unlike, *RESTARTS))


def _correlations(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, float]:
    """Each component's correlation over distinct pairs, and as much of their sum as cannot be chance."""
    if not len(first):
        return np.zeros(first.shape[1]), 0.0
    mean = (first.mean(axis=0) + second.mean(axis=0)) / 2
    first = first - mean
    second = second - mean
    products = first * second / ((first**2 + second**2).mean(axis=0) / 2 + 1e-12)
    means = products.mean(axis=0)
    errors = products.std(axis=0) / len(first) ** 0.5
    sums = products.sum(axis=1)
    # Many components may each agree a little, or a few a lot.
    together = sums.mean() - SURE * sums.std() / len(sums) ** 0.5
    alone = means[means > (SURE + 1) * np.maximum(errors, len(first) ** -0.5)].sum()
    return means.clip(0), float(max(together, alone))


def _spread(own: np.ndarray, linked: sp.csr_array, restart: float) -> None:
    """Personalised PageRank, in place."""
    looped = linked + sp.eye_array(len(own), dtype=np.float32)
    degrees = looped.sum(axis=1)
    step = sp.diags_array((1 - restart) * degrees ** (NEIGHBOUR_DAMPING - 1)) @ looped
    step = sp.csr_array(step @ sp.diags_array(degrees**-NEIGHBOUR_DAMPING), dtype=np.float32)
    for block in _blocks(own.shape[1], COLUMNS_AT_ONCE):
        spread = np.ascontiguousarray(own[:, block])
        restarts = restart * spread
        for _ in range(SPREAD_STEPS):
            spread = step @ spread
            spread += restarts
        own[:, block] = spread


def _sharpen(points: np.ndarray, sample: np.ndarray) -> None:
    """Turn the rows onto the sample's principal axes, shorten the weak axes, and make the rows unit. In place."""
    centre, variances, axes = _principal_axes(units(points[sample]), points.shape[1])
    variances /= max(variances[0], 1e-30)
    for power in np.linspace(0, MOST_SHARPENING, 21):
        raised = variances ** (1 + power)
        if raised.sum() ** 2 <= STRONG_DIRECTIONS * (raised**2).sum():
            break
    axes *= variances ** float(power / 2)
    for block in _blocks(len(points), ROWS_AT_ONCE):
        points[block] = units((units(points[block]) - centre) @ axes)


def _principal_axes(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points' centre, their `count` greatest variances, and those axes as columns. Missing ones are zero."""
    centre = points.sum(axis=0) / (len(points) + 1)
    centred = points - centre
    squares, axes = _main_axes(centred.T @ centred, 1e-7)
    missing = max(count - len(squares), 0)
    return centre, np.pad(squares[:count], (0, missing)), np.pad(axes[:, :count], ((0, 0), (0, missing)))


def _main_axes(gram: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, greatest first, and their vectors; without those under this share of the greatest."""
    squares, axes = np.linalg.eigh(gram.astype(float))
    kept = np.flatnonzero(squares > max(least * squares.max(initial=0), 1e-12))[::-1]
    return squares[kept].astype(np.float32), axes[:, kept].astype(np.float32)


def _some(marked: np.ndarray, most: int) -> np.ndarray:
    rows = np.flatnonzero(marked)
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def _blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
