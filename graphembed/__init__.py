"""Vectors for nodes, words, items and click sessions, from one skip-gram engine.

Names load on first use, so that a query never imports Numba.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "graphembed.embedding": ["Embedding"],
    "graphembed.engine.objectives": ["NCE", "Negatives", "SampledSoftmax", "Softmax"],
    "graphembed.engine.terms": ["CustomTerm", "ExplicitNegatives", "GlobalContext", "GroupNegatives"],
    "graphembed.engine.training": ["train"],
    "graphembed.evaluation.bookings": ["evaluate_bookings", "score_bookings"],
    "graphembed.evaluation.link_split": ["split_links"],
    "graphembed.evaluation.links": ["evaluate_links", "score_links"],
    "graphembed.evaluation.nodes": ["evaluate_nodes"],
    "graphembed.evaluation.recs": ["evaluate_recs", "score_recs"],
    "graphembed.evaluation.tuning": ["tune"],
    "graphembed.evaluation.words": ["evaluate_words"],
    "graphembed.io.events": ["read_sessions"],
    "graphembed.io.interactions": ["interaction_graph", "read_interactions"],
    "graphembed.io.labels": ["read_labels"],
    "graphembed.plotting": ["plot"],
    "graphembed.io.graphs": ["read_graph"],
    "graphembed.io.text": ["read_text"],
    "graphembed.listings": ["Listings"],
    "graphembed.loading": ["load"],
    "graphembed.recipes.items": ["embed_items"],
    "graphembed.recipes.nodes": ["embed_nodes", "random_walks"],
    "graphembed.recipes.sessions": ["embed_sessions"],
    "graphembed.recipes.transformer": ["NodeTransformer"],
    "graphembed.recipes.update": ["update"],
    "graphembed.recipes.words": ["embed_words"],
    "graphembed.recommender": ["Recommender"],
    "walks.errors": ["InputError", "UnknownKeyError"],
    "walks.graph": ["Graph"],
    "walks.keys": ["Keys"],
    "walks.paths": ["path_walks"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'graphembed' has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
