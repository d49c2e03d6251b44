"""Listings' regions and attributes, and vectors for listings that nobody has clicked."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.model.traits import stored_features, stored_ways
from graphembed.model.traits_encoding import REGION
from graphembed.model.traits_growth import ESTIMATED, Model, learnt, merged, set_estimates, with_features
from graphembed.model.traits_map import TraitMap
from graphembed.readers.features_columns import categories
from graphembed.readers.features_table import Features
from graphembed.readers.listings import read_listings
from walks.support.buffers import as_numpy

RIDGE = 0.3


def with_listings(model: Model, listings: Any, **options: Any) -> Model:
    """A model that records the listings' regions and attributes, with a vector for each that is new or untrained.

    `listings` and `options` are as for `read_listings`. Trained vectors keep their bits and their rows.
    """
    table = read_listings(listings, ways=stored_ways(model, None), **options)
    if REGION not in model.columns:
        table.features.rows_in(model.keys)
    model = with_features(model, merged(model.keys, stored_features(model, None), [table.features], None), None)
    regions = table.regions_of(model.keys)
    model.columns[REGION] = pc.coalesce(regions, model.columns.get(REGION, regions).cast(regions.type))
    estimate_listings(model)
    return model


def estimate_listings(model: Any) -> None:
    """Fit the map anew each time, since a later file may describe more of the trained listings."""
    regions: pa.Array = model.columns[REGION]
    placed = categories(REGION, np.flatnonzero(as_numpy(regions.is_valid())), regions.drop_null())
    described = Features.of(model.keys, [placed], {}, "the regions")
    described = described if (features := stored_features(model, None)) is None else features.overlaid(described)
    known = learnt(model)
    model.columns.setdefault(ESTIMATED, np.zeros(len(model), bool))
    if not known.all() and (known & described.described).any():
        predicted = TraitMap.fit(described, model.vectors, known, RIDGE)[1]
        set_estimates(model, np.flatnonzero(~known), predicted[~known], known)
