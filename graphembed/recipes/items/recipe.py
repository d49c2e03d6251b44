"""Recommending items, from a log of users and items."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from graphembed.data.growth import grown
from graphembed.engine.identity import digest
from graphembed.engine.objectives import SampledSoftmax
from graphembed.engine.start import Start
from graphembed.engine.trained import Trained
from graphembed.models.embedding import Embedding
from graphembed.models.recommender import Recommender
from graphembed.options.declaration import takes
from graphembed.options.items import ItemOptions
from graphembed.options.reading import InteractionReading
from graphembed.options.training import Settings
from graphembed.ranking.clock import Clock
from graphembed.ranking.evidence import histories_of
from graphembed.ranking.queries import Histories
from graphembed.ranking.ranker import Ranker
from graphembed.ranking.signal import Signal
from graphembed.readers.interactions import read_interactions
from graphembed.recipes.check.examples import Fold, Observed
from graphembed.recipes.features.steps import ItemFeatures
from graphembed.recipes.growth import joined_events, joined_keys, link_totals
from graphembed.recipes.items.order import order_helps
from graphembed.recipes.items.sequences import sequence_settings, sequence_vectors, train_sequences
from graphembed.recipes.items.splits import item_folds, observed_in
from graphembed.recipes.items.temperature import chosen_temperature
from graphembed.recipes.items.training import item_vectors, pair_epochs, train_items
from graphembed.recipes.pipeline import first_run
from graphembed.recipes.recipe import RankingRecipe
from graphembed.recipes.run import Run
from graphembed.recipes.start import given_start
from graphembed.signals.cosines import RecentCosines, UserCosines
from graphembed.signals.item_regression import ItemRegression
from graphembed.signals.own_history import OwnHistory
from graphembed.signals.popularity import Popularity
from graphembed.signals.query_shape import QueryShape
from graphembed.signals.sequences import Sequences
from graphembed.signals.similar_users import SimilarUsers
from graphembed.signals.text import Text
from graphembed.signals.trends import Trends
from walks.support.errors import InputError
from walks.support.keys import Keys

ONWARD_RATE = 0.6  # the share of the learning rate with which training goes on after a trial
RECENCY = 3  # where events have an order, the extra weight of a user's latest item


@takes(ItemOptions)
def embed_items(log: Any, options: ItemOptions) -> Recommender:
    """Users and items in one space, from a table, a users-by-items matrix or a bipartite graph.

    The ranking is fitted on a held-out part of the log, which is its latest if it has times. Then all is learnt from.
    """
    return first_run(Run(options, InteractionReading, log), ItemRecipe, log)


class ItemRecipe(RankingRecipe[Recommender]):
    NAME = "items"
    OPTIONS = ItemOptions
    READING = InteractionReading
    MODEL = Recommender
    ANSWERS = "interactions"

    features: ItemFeatures
    onward: Start | None = None  # the tables of the latest trial

    def __init__(self, run: Run[ItemOptions], data: Any, old: Recommender | None = None) -> None:
        super().__init__(run, data, old)
        if data is None and old is not None:
            self.keys = old.keys
            self.observed = Observed(old.links, old.dislikes, old.events)
        else:
            self._read(data)
        self.features = ItemFeatures(run, self.keys, old)
        links, _, events = self.observed
        assert links is not None and events is not None
        self.timed = Clock.of(events.times) is not None
        if old is None:
            follows_order = order_helps(events)
            self.ordered = self.timed or follows_order
            self._choose_training(self.timed and follows_order)
        else:
            self.ordered = self.timed or old.settings.get("ordered", False)
            self.on_sequences = old.settings.get("sequences", False)
            changes = link_totals(abs(links - grown(old.links, len(self.keys))))
            self.new_shares = np.sqrt(changes / np.maximum(link_totals(links), changes).clip(1e-30))

    def signals(self) -> list[Signal]:
        signals = [UserCosines(), Popularity(), SimilarUsers(), ItemRegression(), QueryShape(), Text("item")]
        if self.ordered:
            signals += [RecentCosines(), Sequences(), OwnHistory()]
        if self.timed:
            signals += [Trends()]
        return signals

    def folds(self) -> Iterator[Fold]:
        return item_folds(self.observed, self.ordered)

    def train_without(self, fold: Fold, stage: str) -> Embedding:
        run = self.run
        if run.settings.loss == SampledSoftmax.name and run.settings.temperature is None:
            run.settings = replace(run.settings, temperature=chosen_temperature(run, self.keys, self.observed, fold))
        tables, embedding = self._trained(fold.kept, self.onward, stage=stage, announce=False)
        self.onward = replace(tables.onward(), rate_multipliers=np.full(len(self.keys), ONWARD_RATE, np.float32))
        return embedding

    def train(self) -> Embedding:
        return self._trained(self.observed, self.given or self.onward)[1]

    def train_on(self, rates: np.ndarray) -> Embedding | None:
        """The users who have new events take turns."""
        assert self.observed.links is not None and self.old is not None
        users = (self.new_shares > 0) & (np.diff(self.observed.links.indptr) > 0)
        return self._trained(self.observed, Start.of(self.old, rates), users)[1] if users.any() else None

    def fields(self) -> dict[str, Any]:
        return {"ranker": Ranker(recency=RECENCY if self.timed else 0)}

    def settings(self) -> dict[str, Any]:
        assert self.observed.events is not None
        return {"weighted": self.observed.events.weighted, "ordered": self.ordered, "sequences": self.on_sequences}

    def _read(self, data: Any) -> None:
        log = read_interactions(data, **self.run.reading, workers=self.run.settings.workers)
        self.run.has_read(log.schema, log.summary())
        if self.old is None and not len(log):
            raise InputError("the log holds only dislikes; set the line between likes and dislikes with min_rating=")
        self.fingerprint = [digest([log.users, log.items, *log.columns.values()])]  # and not the arrays
        self.keys, rows = joined_keys(
            self.old, Keys.of_kinds({"user": log.users, "item": log.items, "attribute": Keys([])})
        )
        self.run.check_keys(self.keys)
        added = log.renumbered(self.keys, rows[: len(log.users)], self.keys, rows[len(log.users) :])
        del log
        self.observed = observed_in(joined_events(None if self.old is None else self.old.events, added))
        if self.old is not None:
            self.added = added

    def _choose_training(self, suits_sequences: bool) -> None:
        run = self.run
        self.on_sequences = suits_sequences if run.options.sequences is None else run.options.sequences
        if self.on_sequences:
            run.settings = sequence_settings(run.settings, run.options.epochs, self._histories(self.observed))
        else:
            run.settings = replace(run.settings, epochs=run.options.epochs or pair_epochs(self.observed.links))
            if run.options.window_size != Settings.window_size or run.options.sample is not None:
                warnings.warn("window_size= and sample= have no effect without sequences=True", stacklevel=1)
        self.given = given_start(run, self.keys)

    def _trained(
        self, observed: Observed, start: Start | None, users: np.ndarray | None = None, **stage: Any
    ) -> tuple[Trained, Embedding]:
        if self.on_sequences:
            histories = self._histories(observed)
            tables = train_sequences(self.keys, histories, self.run.settings, start, users, **stage)
            return tables, sequence_vectors(tables, histories)
        tables = train_items(self.keys, observed, self.run.settings, start, users, **stage)
        return tables, item_vectors(tables, observed.links)

    def _histories(self, observed: Observed) -> Histories:
        assert observed.events is not None
        return histories_of(observed.events.likes, len(self.keys), Clock.of(observed.events.times))
