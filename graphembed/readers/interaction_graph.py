"""Users, items and their attributes in one graph."""

from typing import Any

import numpy as np

from graphembed.data.event_log import EventLog
from graphembed.data.features import CATEGORY
from graphembed.readers.features.reader import read_features
from walks.graph import Graph
from walks.support.keys import Keys


def interaction_graph(interactions: EventLog, attributes: Any = None) -> Graph:
    """Users, then items, then the items' categories. Users and items keep their order; attribute edges weigh 1.

    `attributes` is whatever `read_features` takes or returns. Its numbers and texts are left out.
    """
    interactions = interactions.likes
    keys = Keys.of_kinds({"user": interactions.users, "item": interactions.items, "attribute": Keys([])})
    sources = interactions.user_rows
    targets = interactions.item_rows + len(interactions.users)
    weights = interactions.strengths if interactions.weighted else None
    if attributes is not None:
        features = read_features(attributes, "item")
        features.rows_in(keys, "item")
        keys, rows = features.joined(keys, "item")
        categories = np.flatnonzero(features.feature_types == CATEGORY)
        links = features.values[:, categories].tocoo()
        sources = np.append(sources, links.col + len(keys))
        targets = np.append(targets, rows[links.row])
        weights = None if weights is None else np.append(weights, np.ones(links.nnz, np.float32))
        keys = keys.union(Keys.of_kinds({"attribute": Keys(features.names.take(categories))}))[0]
    return Graph.from_edges(keys, sources, targets, weights)
