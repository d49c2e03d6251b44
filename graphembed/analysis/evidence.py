"""All that is known of a model's keys, apart from their labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.data.features import Features
from graphembed.data.growth import grown
from graphembed.models.embedding import Embedding
from graphembed.models.network import Network
from graphembed.readers.features.objects import sources_of
from graphembed.recipes.features.tables import column_types, merged, read_any_features
from walks.support.keys import Keys


@dataclass(frozen=True)
class Evidence:
    """Each array has a row for each key: first the model's keys, then those that only the given features name."""

    keys: Keys
    vectors: np.ndarray
    trained: np.ndarray  # whether the key has a vector
    links: sp.csr_array | None  # keys by keys, for a model of a graph
    features: Features | None

    @classmethod
    def of(cls, model: Embedding, features: Any, kind: str | None, **reading: Any) -> "Evidence":
        """`features` is as for `embed_nodes`, and is laid over the model's own. `reading` is for its reader."""
        links, known_features = graph_and_features(model)
        keys = model.keys
        vectors = model.vectors
        trained = model.trained
        if features is None:
            return cls(keys, vectors, trained, links, known_features)

        kind_names = [name.casefold() for name in keys.kind_names]
        holder = kind if kind in ("item", "user") else "node"
        known_types = {} if known_features is None else column_types(model, None)
        for source_kind, source in sources_of(features):
            given = read_any_features(source, holder, kind=source_kind, key=kind, column_types=known_types, **reading)
            given_kind = None if given.holder in kind_names else kind
            given.rows_in(model.keys, given_kind)  # refuses features that match no key
            known_features = merged(keys, known_features, [given], given_kind)
            keys = known_features.keys
        if len(keys) > len(model):
            vectors, trained, links = (grown(each, len(keys)) for each in (vectors, trained, links))
        return cls(keys, vectors, trained, links, known_features)


def graph_and_features(model: Embedding) -> tuple[sp.csr_array | None, Features | None]:
    """The links and the features that a model of a graph keeps. Any other model has neither."""
    if not isinstance(model, Network):
        return None, None
    return model.links, model.features.get(None)
