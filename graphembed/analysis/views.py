"""The views of a key. Each learns from the known labels, and gives every key log odds for every label."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from graphembed.analysis.classifier import MEAN_LENGTH, Classifier, common_scale
from graphembed.analysis.evidence import Evidence
from graphembed.analysis.roles import Neighbourhoods, role_columns
from graphembed.analysis.trees import fit_trees
from graphembed.data.features import NUMBER, Features
from graphembed.features.joining import Components
from graphembed.features.map import compact
from graphembed.ranking.search import units

# The names of the views, as the report gives them.
VECTORS = "vectors"
OWN_FEATURES = "own features"
NEIGHBOURS_FEATURES = "neighbours' features"
SPREAD_FEATURES = "spread features"
ROLE = "role and surroundings"
FEATURE_TREES = "trees on features"
VOTES = "neighbours' labels"
FAR_VOTES = "labels further off"
GUESSES = "neighbours' guesses"
DEGREE = "degree"

SURE = 10.0  # log odds that stand in for infinite ones
FLOOR = 0.02  # a share of votes is kept this far from 0 and 1, relative to an even share
RESTART, SPREAD_STEPS = 0.2, 8  # of personalised PageRank
# The trees and the neighbours' views hold arrays of keys by labels, so more labels than this do without them.
MOST_LABELS = 128
TREE_COLUMNS = 16  # the trees see this many columns of the vectors, of the components, and of the votes
MOST_RAW_COLUMNS = 64
DEGREE_BANDS = 16

Opinion = Callable[[np.ndarray], np.ndarray]  # from rows to their log odds, rows by labels


class Examples(NamedTuple):
    rows: np.ndarray
    truth: np.ndarray  # bool, examples by labels

    def take(self, places: Any) -> "Examples":
        return Examples(self.rows[places], self.truth[places])

    @property
    def prior(self) -> np.ndarray:
        return self.truth.mean(axis=0, dtype=np.float32)


class LinearView(NamedTuple):
    """A wide table with a row for each key, for a logistic regression."""

    table: np.ndarray | sp.csr_array
    scale: float

    def fit(self, examples: Examples, penalty: float) -> Opinion:
        classifier = Classifier.fit(self.table[examples.rows] * self.scale, examples.truth, penalty)

        def opinion(rows: np.ndarray) -> np.ndarray:
            odds = classifier.log_odds(self.table[rows] * self.scale)
            return np.nan_to_num(odds, posinf=SURE, neginf=-SURE)

        return opinion


class Views:
    """What the views need that does not depend on which labels are known, worked out once."""

    def __init__(self, evidence: Evidence, examples: Examples, seed: int) -> None:
        self.seed = seed
        self.size = len(evidence.keys)
        self.linear = {VECTORS: LinearView(evidence.vectors, common_scale(evidence.vectors[examples.rows]))}
        self.around = None if evidence.links is None else Neighbourhoods(evidence.links)
        columns = []
        if self.around is not None:
            columns.append(role_columns(self.around, seed))
        if evidence.features is not None:
            columns += self._add_features(evidence.features)
        self.tree_columns = None
        if columns and examples.truth.shape[1] <= MOST_LABELS:
            self.tree_columns = np.hstack([*columns, evidence.vectors[:, :TREE_COLUMNS]], dtype=np.float32)

    def beyond_linear(self, examples: Examples, linear: dict[str, Opinion]) -> dict[str, Opinion]:
        """The opinions of the other views, from these examples alone. `linear` was fitted on none but these."""
        if self.tree_columns is None:
            return {}
        if self.around is None:
            return {FEATURE_TREES: self._trees(examples, [self.tree_columns])}

        labels = np.zeros((self.size, examples.truth.shape[1]), np.float32)
        labels[examples.rows] = examples.truth
        known = np.zeros((self.size, 1), np.float32)
        known[examples.rows] = 1

        # The trees learn from the examples' own votes. That is safe, since no node is its own neighbour.
        counts = self.around.sums @ labels
        votes = (counts + examples.prior) / (self.around.sums @ known + 1)
        commonest = np.argsort(-examples.prior, kind="stable")[:TREE_COLUMNS]
        trees = self._trees(examples, [self.tree_columns, votes[:, commonest], np.log1p(counts[:, commonest])])

        # These come back to an example along a cycle, so they are only ever read for keys that are not examples.
        tiny = 1e-3
        far_votes = (self._further_off(labels) + tiny * examples.prior) / (self._further_off(known) + tiny)
        guesses = self._guesses(linear)
        guesses[examples.rows] = examples.truth
        guesses = self._further_off(guesses)
        guesses[self.around.degrees == 0] = examples.prior
        tables = {VOTES: votes, FAR_VOTES: far_votes, GUESSES: guesses}
        return {ROLE: trees} | {name: partial(_looked_up, table) for name, table in tables.items()}

    def degree_alone(self, examples: Examples) -> Opinion:
        """A baseline for a graph: the labels of the examples whose degree lies in the same band."""
        assert self.around is not None
        degrees = self.around.degrees
        band_count = min(DEGREE_BANDS, int(len(examples.rows) ** 0.5))
        borders = np.quantile(degrees[examples.rows], np.linspace(0, 1, band_count + 1)[1:-1])
        bands = np.searchsorted(borders, degrees)
        counts = np.tile(examples.prior, (band_count, 1))
        np.add.at(counts, bands[examples.rows], examples.truth)
        sizes = np.bincount(bands[examples.rows], minlength=band_count) + 1
        return lambda rows: _log_odds((counts / sizes[:, None])[bands[rows]])

    def _add_features(self, features: Features) -> list[np.ndarray]:
        """Add the linear views of the features. Returns their columns for the trees."""
        components = Components.of(features)
        self.linear[OWN_FEATURES] = LinearView(compact(components.encoded), MEAN_LENGTH)
        own = units(components.at(slice(None)))
        narrow = _narrow_features(features, own)
        if self.around is None:
            return [narrow]
        if own.shape[1]:
            self.linear[NEIGHBOURS_FEATURES] = LinearView(units(self.around.means @ own), MEAN_LENGTH)
            self.linear[SPREAD_FEATURES] = LinearView(units(self._page_rank(own)), MEAN_LENGTH)
        nearby = self.around.means @ narrow
        return [narrow, nearby, self.around.means @ nearby]

    def _trees(self, examples: Examples, tables: list[np.ndarray]) -> Opinion:
        def columns_of(rows: np.ndarray) -> np.ndarray:
            return np.hstack([table[rows] for table in tables])

        probabilities = fit_trees(columns_of, examples.rows, examples.truth, self.seed)
        return lambda rows: _log_odds(probabilities(rows))

    def _guesses(self, linear: dict[str, Opinion]) -> np.ndarray:
        """Keys by labels: the mean probability by the linear views."""
        rows = np.arange(self.size)
        return np.mean([expit(opinion(rows)) for opinion in linear.values()], axis=0)

    def _page_rank(self, values: np.ndarray) -> np.ndarray:
        """Each node's mean of these rows, over the ends of short random walks from it."""
        assert self.around is not None
        spread = values
        for _ in range(SPREAD_STEPS):
            spread = self.around.means @ spread
            spread *= 1 - RESTART
            spread += RESTART * values
        return spread

    def _further_off(self, values: np.ndarray) -> np.ndarray:
        """As `_page_rank`, over walks of at least one step."""
        assert self.around is not None
        return self.around.means @ self._page_rank(values)


def _narrow_features(features: Features, components: np.ndarray) -> np.ndarray:
    """Keys by a few columns: the features as they are if they are few, else their numbers and main components."""
    counts = np.diff(features.values.indptr).astype(np.float32)[:, None]
    if features.values.shape[1] <= MOST_RAW_COLUMNS:
        return np.hstack([features.values.toarray(), counts])
    numbers = np.flatnonzero(features.feature_types == NUMBER)[:MOST_RAW_COLUMNS]
    return np.hstack([features.values[:, numbers].toarray(), components[:, :TREE_COLUMNS], counts])


def _looked_up(shares: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return _log_odds(shares[rows])


def _log_odds(shares: np.ndarray) -> np.ndarray:
    floor = FLOOR / shares.shape[1]
    shares = shares.clip(0, 1)
    return np.log((shares + floor) / (1 - shares + floor))
