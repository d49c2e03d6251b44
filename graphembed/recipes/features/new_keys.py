"""Vectors at once for keys that training never saw. Imports no Numba."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse as sp

from graphembed.models.embedding import Embedding
from graphembed.models.growth import with_features, with_keys
from graphembed.models.listings import Listings
from graphembed.models.means import unit_mean, vectors_of, words_of
from graphembed.models.network import Network
from graphembed.models.recommender import Recommender
from graphembed.models.vector_table import learnt, schema_of
from graphembed.models.words import Words
from graphembed.readers.features.objects import as_matrix, sources_of
from graphembed.readers.listings import read_listings
from graphembed.recipes.features import items
from graphembed.recipes.features.cold_items import with_cold_item_biases
from graphembed.recipes.features.listings import with_listings
from graphembed.recipes.features.nodes import neighbours, with_estimated_nodes
from graphembed.recipes.features.tables import column_types, merged, read_any_features
from graphembed.support.sparse import moved
from walks.support.errors import InputError
from walks.support.keys import Keys


def with_new(
    model: Embedding,
    features: Any = None,
    *,
    edges: Any = None,
    kind: str | None = None,
    key: Any = None,
    **reading: Any,
) -> Embedding:
    """See `Embedding.with_new`."""
    if features is None and edges is None:
        raise InputError("give the new keys' features=, or for nodes their edges=")
    if edges is not None and isinstance(model, Recommender | Listings | Words):
        recipe = model.settings.get("recipe")
        raise InputError(f"edges= does not apply to a model of {recipe}; new data for it goes to `update`")
    if key is not None:
        reading["key_column"] = key
    if isinstance(model, Listings):
        return with_listings(model, read_listings(features, column_types=column_types(model, None), **reading))
    if isinstance(model, Recommender):
        return with_cold_item_biases(items.with_categories(_with_described(model, features, kind or "item", reading)))
    return _with_nodes(model, features, edges, kind, reading)


def vectors_for(
    model: Embedding, keys: Any, *, features: Any = None, edges: Any = None, kind: str | None = None, **reading: Any
) -> Embedding:
    """See `Embedding.vectors_for`."""
    wanted = list(dict.fromkeys([keys] if isinstance(keys, str) else Keys(keys)))
    matrix = as_matrix(features)
    if matrix and len(matrix[0]) == len(wanted) and not hasattr(features, "vectors"):
        features = SimpleNamespace(keys=Keys(wanted), vectors=matrix[1])
    if features is not None or edges is not None:
        model = replace(model, input_vectors=None, context_vectors=None)  # so that they are not copied
        if isinstance(model, Recommender) and edges is None:
            kind = kind or "item"
            model = _with_described(model, features, kind, {"key_column": reading.pop("key", None)} | reading)
        else:
            model = with_new(model, features, edges=edges, kind=kind, **reading)
    vectors = vectors_of(model, wanted, kind)
    for number, key in enumerate(wanted if isinstance(model, Words) else ()):
        if len(str(key).split()) > 1 and key not in model:
            vectors[number] = unit_mean(model, words_of(model, str(key)), None)
    return Embedding(Keys(wanted), vectors, trained=np.asarray(vectors.any(axis=1)))


def _with_described(model: Recommender, data: Any, kind: str, reading: dict[str, Any]) -> Recommender:
    if kind not in ("item", "user"):
        raise InputError(f"kind must be 'item' or 'user' for a shop's new keys, not {kind!r}")
    in_log = schema_of(model).options.get(kind)
    given = read_any_features(data, kind, key=in_log, column_types=column_types(model, kind), **reading)
    model = with_features(model, merged(model.keys, model.features.get(kind), [given], kind), kind)
    if kind not in model.feature_maps:
        model = items.with_map(model, kind, blend=False)
    return items.with_estimated(model, kind)


def _with_nodes(model: Embedding, features: Any, edges: Any, kind: str | None, reading: dict[str, Any]) -> Embedding:
    if features is not None:
        if None not in model.feature_maps or isinstance(model, Words):
            raise InputError("the model was trained without features, so it cannot tell what these mean")
        given = [
            read_any_features(data, "node", kind=own_kind or kind, column_types=column_types(model, None), **reading)
            for own_kind, data in sources_of(features, edges)
        ]
        model = with_features(model, merged(model.keys, model.features.get(None), given, None), None)
    if edges is not None:
        keys, added = _read_edges(model, edges, reading)
        model = with_keys(model, keys)
    is_new = ~learnt(model)
    links = model.links if isinstance(model, Network) else sp.csr_array((len(model), len(model)), dtype=bool)
    assert links is not None
    if edges is not None:  # edges between trained nodes are left for an update to learn from
        added = added.tocoo()
        added.data *= is_new[added.row] | is_new[added.col]
        links = sp.csr_array(links.maximum(added.astype(links.dtype)))
        model = replace(model, links=links) if isinstance(model, Network) else model
    return with_estimated_nodes(model, np.flatnonzero(is_new), neighbours(links))


def _read_edges(model: Embedding, edges: Any, reading: dict[str, Any]) -> tuple[Keys, sp.csr_array]:
    """The model's keys followed by the new ones, and the edges among those."""
    from graphembed.readers.graphs import read_graph

    given = {name: value for name, value in reading.items() if value is not None and name != "key_column"}
    graph = read_graph(edges, **schema_of(model).keywords({"directed": model.settings.get("directed")} | given))
    keys, rows = model.keys.union(graph.keys)
    return keys, moved(graph.to_scipy(), rows, rows, len(keys))
