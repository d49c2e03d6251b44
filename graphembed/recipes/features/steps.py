"""Features in a run: read before training, and brought into the model after it."""

from dataclasses import replace
from typing import Any, Generic

import numpy as np
import pyarrow as pa

from graphembed.data.features import Features
from graphembed.features.joining import Components, join
from graphembed.models.embedding import Embedding, Model
from graphembed.models.growth import with_features
from graphembed.models.listings import Listings
from graphembed.models.network import Network
from graphembed.models.recommender import Recommender
from graphembed.models.vector_table import learnt
from graphembed.options.features import ItemFiles, NodeFiles
from graphembed.readers.features.objects import sources_of
from graphembed.readers.listings import ListingTable, read_listings
from graphembed.recipes.features import items
from graphembed.recipes.features.cold_items import with_cold_item_biases
from graphembed.recipes.features.listings import regions_of, with_estimated_listings, with_listings
from graphembed.recipes.features.nodes import neighbours, with_estimated_nodes
from graphembed.recipes.features.tables import column_types, merged, read_any_features
from graphembed.recipes.run import Run
from walks.graph import counted
from walks.support.errors import InputError
from walks.support.keys import Keys

ITEM_FILES = {"item": "attributes", "user": "user_attributes"}


class FeatureStep(Generic[Model]):
    """Both methods take a model as training left it. Without features, they return it as it is."""

    def for_check(self, model: Model) -> Model:
        """A trial's model, changed as `finish` will change the final one, but with no further keys."""
        return model

    def finish(self, model: Model, like: np.ndarray | None = None) -> Model:
        """The model with better vectors, the keys that only the features name, and a map for later ones.

        Where the features change the axes, the result is turned to face `like`, by default the vectors as they were.
        """
        return model


class _TableStep(FeatureStep[Model]):
    """`features` has the given tables over the stored ones, by kind, for the run's keys and then the new ones."""

    def __init__(self, run: Run[Any], keys: Keys, old: Embedding | None) -> None:
        self.run = run
        self.keys = keys
        self.old = old
        self.features: dict[str | None, Features] = {}

    def _add(self, kind: str | None, sources: list[tuple[str | None, Any]]) -> None:
        """Read the tables for one kind. Each source comes after its kind of node, if that is known."""
        stored = None if self.old is None else self.old.features.get(kind)
        given = [self._read(data, kind, own_kind, must_match=stored is None) for own_kind, data in sources]
        if given or stored is not None:
            self.features[kind] = merged(self.keys, stored, given, kind)
            self.keys = self.features[kind].keys
            self.run.check_keys(self.keys)

    def _read(self, data: Any, kind: str | None, own_kind: str | None, must_match: bool) -> Features:
        holder = kind or "node"
        reading = {
            "key": self.run.schema.options.get(holder),
            "column_types": column_types(self.old, kind),
            **self.run.for_side_file(),
        }
        features = read_any_features(data, holder, kind=own_kind, key_column=self.run.options.key, **reading)
        matched = np.count_nonzero(features.rows_in(self.keys, kind, must_match=must_match) >= 0)
        noun = "attribute" if kind else "feature"
        read = f"{counted(len(features.names), noun)} of {counted(len(features.keys), holder)} [{features.summary()}]"
        among = (
            f"{counted(int(self.keys.is_kind(kind).sum()), holder)} in the {'data' if self.old is None else 'model'}"
        )
        self.run.console.say(f"Read {read}; they match {matched:,} of the {among}")
        return features

    def _described(self, model: Model) -> Model:
        """A trial's model with the features of its own keys."""
        rows = np.arange(len(model))
        return replace(
            model, features={kind: replace(each.take(rows), keys=model.keys) for kind, each in self.features.items()}
        )

    def _with_every_key(self, model: Model) -> Model:
        plain = model.vectors.astype(np.float16)
        model = replace(model, plain_vectors=plain)
        for kind, features in self.features.items():
            model = with_features(model, features, kind)
        return model


class NodeFeatures(_TableStep[Network]):
    def __init__(self, run: Run[Any], source: Any, keys: Keys, old: Embedding | None) -> None:
        """`source` is the graph as the user gave it, which may hold the features."""
        super().__init__(run, keys, old)
        data = run.options.keywords(NodeFiles).get("features")
        given = not (data is None or data is False or (isinstance(data, tuple) and not data))
        self._add(None, sources_of(data, source) if given else [])
        self.components = Components.of(self.features[None]) if self.features else None

    def for_check(self, model: Network) -> Network:
        return self._joined(self._described(model), model.vectors)[0] if self.features else model

    def finish(self, model: Network, like: np.ndarray | None = None) -> Network:
        if self.components is None:
            was_given_nodes = self.old is not None and self.old.estimated is not None
            if not was_given_nodes:
                return model
            return with_estimated_nodes(model, np.flatnonzero(~model.trained), neighbours(model.links))
        model, share = self._joined(self._with_every_key(model), model.vectors if like is None else like)
        linked = neighbours(model.links)
        known = learnt(model) & (np.diff(linked.indptr) > 0)
        report = model.report | {"feature_share": round(share, 3)}
        model = replace(model, feature_maps={None: self.components.map_onto(model.vectors, known)}, report=report)
        if known.any():
            model = with_estimated_nodes(model, np.flatnonzero(~known), linked)
        message = f"The features make up {share:.0%} of each vector"
        if not share:
            message = (
                "The features are no more alike in near nodes than by chance, so they are left out of trained vectors"
            )
        if model.estimated is not None and model.estimated.any():
            message += f"; {counted(int(model.estimated.sum()), 'node')} without edges got a vector from features alone"
        self.run.console.say(message)
        return model

    def _joined(self, model: Network, like: np.ndarray) -> tuple[Network, float]:
        """The model with the features in its vectors, and their share."""
        assert self.components is not None
        vectors = model.vectors.copy()
        share = join(vectors, neighbours(model.links), self.components, like)
        return replace(model, vectors=vectors), share


class ItemFeatures(_TableStep[Recommender]):
    def __init__(self, run: Run[Any], keys: Keys, old: Embedding | None) -> None:
        super().__init__(run, keys, old)
        for kind, option in ITEM_FILES.items():
            data = run.options.keywords(ItemFiles).get(option)
            self._add(kind, [] if data is None else [(None, data)])

    def for_check(self, model: Recommender) -> Recommender:
        return self._blended(self._described(model)) if self.features else model

    def finish(self, model: Recommender, like: np.ndarray | None = None) -> Recommender:
        if not self.features:
            return model
        model = self._blended(self._with_every_key(model))
        for kind in map(str, self.features):
            model = items.with_estimated(model, kind)
            count = int((model.estimated & model.keys.is_kind(kind)).sum())
            if count:
                self.run.console.say(f"Vectors from attributes alone: {counted(count, kind)}")
        return with_cold_item_biases(items.with_categories(model))

    def _blended(self, model: Recommender) -> Recommender:
        for kind in map(str, self.features):
            model = items.with_map(model, kind, blend=True)
        return model


class ListingFeatures(FeatureStep[Listings]):
    def __init__(self, run: Run[Any], old: Embedding | None) -> None:
        options = run.options
        self.stored_regions = None if old is None else old.regions
        self.table: ListingTable | None = None
        if options.regions is None and options.region is not None:
            raise InputError("region= names a column of the listings file; give that file with regions=")
        if options.regions is not None:
            reading = {"region": options.region, "column_types": column_types(old, None), **run.for_side_file("item")}
            self.table = read_listings(options.regions, key_column=options.key, **reading)
            run.console.say(f"Read {self.table.summary()}")

    def every_key(self, keys: Keys) -> Keys:
        """The log's keys and then the other listings. A first file must describe some of the log's."""
        if self.table is None:
            return keys
        self.table.features.rows_in(keys, must_match=self.stored_regions is None)
        return self.table.features.joined(keys)[0]

    def regions(self, keys: Keys) -> pa.Array | None:
        return regions_of(keys, self.table, self.stored_regions)

    def for_check(self, model: Listings) -> Listings:
        if self.table is None:
            return model
        features = merged(model.keys, None, [self.table.features], None).take(np.arange(len(model)))
        return replace(model, features={None: replace(features, keys=model.keys)})

    def finish(self, model: Listings, like: np.ndarray | None = None) -> Listings:
        if self.table is not None:
            return with_listings(model, self.table)
        return model if model.regions is None else with_estimated_listings(model)
