"""Users, items and their attributes in one graph."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.readers.attributes import read_attributes
from graphembed.readers.interaction_log import Interactions
from walks.graph import Graph
from walks.support.errors import InputError
from walks.support.keys import Keys


def interaction_graph(interactions: Interactions, attributes: Any = None, *, known: Keys | None = None) -> Graph:
    """Users, then items, then attributes. The log's users and items keep their order; attribute edges weigh 1.

    `attributes` is whatever `read_attributes` takes or returns. It must name an item of the log or a `known` one.
    """
    users, items, weights = interactions.users, interactions.items, interactions.strengths
    sources, targets = interactions.user_rows, interactions.item_rows + len(users)
    traits = Keys([])
    if attributes is not None:
        owners, values = (column.dictionary_encode() for column in read_attributes(attributes))
        items, rows = items.union(Keys(owners.dictionary), as_text=True)
        if rows.min() >= len(interactions.items) and (
            known is None or known.find_text(owners.dictionary, "item").max() < 0
        ):
            raise InputError(
                f"no item of the attributes, such as {owners[0].as_py()!r}, is in the log, which has {items[0]!r}; "
                "put the log's items in their first column"
            )
        traits = Keys(values.dictionary)
        ends = rows[owners.indices.to_numpy()], values.indices.to_numpy()
        links = sp.csr_array((np.ones(len(values), bool), ends), (len(items), len(traits))).tocoo()
        sources = np.concatenate([sources, links.col + len(users) + len(items)])
        targets = np.concatenate([targets, links.row + len(users)])
        weights = None if weights is None else np.concatenate([weights, np.ones(links.nnz, np.float32)])
    keys = Keys.of_kinds({"user": users, "item": items, "attribute": traits})
    return Graph.from_edges(keys, sources, targets, weights)
