"""Adding new data to a model. Old keys keep their rows, and each moves only as far as its data has changed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import orthogonal_procrustes

from graphembed.embedding import Embedding
from graphembed.engine import spectral
from graphembed.engine.job import WarmStart
from graphembed.engine.training import fit, with_summed_vectors
from graphembed.io.events import read_sessions
from graphembed.io.graphs import read_graph
from graphembed.io.interactions import interaction_graph, read_interactions
from graphembed.io.streams import is_path
from graphembed.io.text import read_text
from graphembed.listings import grown, with_listings
from graphembed.loading import load
from graphembed.recipes import items, nodes, sessions, words
from graphembed.recipes.calibration import with_popularity
from graphembed.recipes.run import Run, keywords_of
from graphembed.search import inverse_norms
from graphembed.settings import Settings, names_of
from walks.errors import InputError
from walks.graph import Graph
from walks.keys import Keys
from walks.options import WalkOptions
from walks.paths import Paths
from walks.random_walks import RandomWalks

# These shape the space, so an update takes them from the model.
FIXED = ("dimensions", "loss", "temperature", "cbow", "noise_exponent")
# A new node starts this share of the steps that a node had in the first run. Its walks are one window long.
NEW_NODE_STEPS = 0.3
ANCHORS = 20_000


def update(model: Any, data: Any, *, freeze: bool = False, **options: Any) -> Any:
    """A new model that has also learnt from new edges, interactions, sentences or sessions.

    `model` is a model or its `.arrow` file. `freeze` keeps every old vector's bits. The options are the reading
    options of the model's recipe, and those of `Settings` that do not shape the space.
    """
    old = load(model) if is_path(model) else model
    if (recipe := old.settings.get("recipe")) not in RECIPES or old.input_vectors is None:
        raise InputError("update needs an .arrow model that nodes, words, items or sessions wrote")
    if fixed := [name for name in FIXED if options.get(name) is not None]:
        raise InputError(f"an update keeps the model's {fixed[0]}; to change it, train anew")
    defaults = {name: old.settings.get(name) for name in names_of(Settings) if name != "seed"}
    extend, groups = RECIPES[recipe]
    inputs = [model, data, options.get("attributes"), options.get("regions")]
    run = Run(options, {name: value for name, value in defaults.items() if value is not None}, inputs, *groups)
    with run:
        new, moved = extend(run, old, data, bool(freeze))

    kept = np.flatnonzero(old.trained & ~moved[: len(old)])
    for table in ("vectors", "input_vectors", "context_vectors"):
        getattr(new, table)[kept] = getattr(old, table)[kept]
    run.console.say(f"{len(new) - len(old):,} new keys; {len(kept):,} of {len(old):,} old vectors are unchanged")
    return run.finish(new, **old.settings)


Updated = tuple[Any, np.ndarray]  # the model, and which rows have moved


def _union(run: Run, old: Embedding, keys: Keys, data: Any) -> tuple[Keys, np.ndarray]:
    keys, rows = old.keys.union(keys, as_text=is_path(data) or old.keys.is_text)
    run.check_keys(keys)
    return keys, rows


def _add_links(old: Embedding, added: sp.csr_array, rows: np.ndarray, size: int) -> tuple[sp.csr_array, np.ndarray]:
    """All the links, and for each row the share of its own that are new. Booleans stay booleans."""
    before, entries = old.columns["links"], added.tocoo()
    before = sp.csr_array(
        (before.data, before.indices, np.pad(before.indptr, (0, size - len(old)), "edge")), (size, size)
    )
    links = before + sp.csr_array(
        (entries.data.astype(before.dtype), (rows[entries.row], rows[entries.col])), (size, size)
    )
    links.sort_indices()
    ones = np.ones(size)
    then, now = (matrix @ ones + ones @ matrix for matrix in (before, links))
    return links, (now - then) / np.where(now > 0, now, 1)


def _paces(old: Embedding, shares: np.ndarray, freeze: bool) -> np.ndarray:
    paces = np.ones(len(shares), np.float32)
    paces[: len(old)] = np.where(old.trained, 0 if freeze else shares[: len(old)], 1)  # type: ignore[arg-type]
    return paces


def _nodes(run: Run, old: Embedding, data: Any, freeze: bool) -> Updated:
    directed, weighted = old.settings["directed"], old.columns["links"].dtype != bool
    added = read_graph(data, directed=directed, **run.groups[0])
    run.console.say(f"Read {added.summary()}")
    if added.weights is not None and not weighted:
        raise InputError("the model's graph has no weights, but the new edges do; pass --unweighted, or train anew")
    keys, rows = _union(run, old, added.keys, data)
    links, shares = _add_links(old, added.to_scipy(), rows, len(keys))
    graph = Graph.from_csr(keys, links, links.data if weighted else None, directed=directed)
    if not shares.any():
        raise InputError("the model already has every one of these edges")
    paces = _paces(old, shares, freeze)

    first = WalkOptions(**{name: old.settings[name] for name in names_of(WalkOptions)})
    walking = replace(first, walk_length=min(first.walk_length, run.settings.window_size + 1), num_walks=1)
    # Frozen nodes start walks too: in a directed graph, they may be the only way to a new one.
    walks = np.ceil(shares * NEW_NODE_STEPS * first.num_walks * first.walk_length / walking.walk_length).astype(int)
    corpus = RandomWalks(graph, walking, run.settings.seed, np.arange(len(keys), dtype=np.int32).repeat(walks))
    new = fit(corpus, run.settings, WarmStart(_among_neighbours(old, keys, links), paces))
    spectral.merge_tables(new)
    if old.settings["refine"]:
        nodes.refine_vectors(new.vectors, graph, run.settings)
    _turn_onto(new, old, paces > 0)
    new.columns["links"] = nodes.as_links(graph)
    return new, paces > 0


def _among_neighbours(old: Embedding, keys: Keys, links: sp.csr_array) -> Embedding:
    """The model with first values for the new nodes: the mean of their trained neighbours, where they have any."""
    trained = grown(old.trained, len(keys))
    fresh = np.flatnonzero(~trained)
    near = (links[fresh] + links[:, fresh].T).astype(float).multiply(trained).tocsr()[:, : len(old)]
    totals = near.sum(axis=1)
    means = (sp.diags_array(1 / np.where(totals > 0, totals, 1)) @ near).astype(np.float32)
    inputs, contexts = grown(old.input_vectors, len(keys)), grown(old.context_vectors, len(keys))
    inputs[fresh], contexts[fresh], trained[fresh] = means @ old.input_vectors, means @ old.context_vectors, totals > 0
    return Embedding(
        keys, inputs, grown(old.counts, len(keys)), trained, inputs, contexts, columns=_biases(old, len(keys))
    )


def _biases(old: Embedding, size: int) -> dict[str, np.ndarray]:
    bias = old.columns.get("bias")
    return {} if bias is None else {"bias": np.pad(bias, (0, size - len(old)), "median")}


def _turn_onto(new: Embedding, old: Embedding, moved: np.ndarray) -> None:
    """Centring and whitening pick their own origin and axes. Carry the moved rows back to the old ones."""
    anchors = np.flatnonzero(old.trained)  # type: ignore[arg-type]
    anchors = anchors[:: len(anchors) // ANCHORS + 1]
    now, then = new.vectors[anchors], old.vectors[anchors]
    turn = orthogonal_procrustes(now - now.mean(axis=0), then - then.mean(axis=0))[0]
    turned = (new.vectors[moved] - now.mean(axis=0)) @ turn + then.mean(axis=0)
    new.vectors[moved] = turned * inverse_norms(turned)[:, None] if old.settings["refine"] else turned


def _items(run: Run, old: Embedding, data: Any, freeze: bool) -> Updated:
    interactions = read_interactions(data, **run.groups[0])
    run.console.say(f"Read {interactions.summary()}")
    added = interaction_graph(
        interactions, run.groups[1].get("attributes"), known=old.keys.take(old.keys.is_kind("item"))
    )
    keys, rows = _union(run, old, added.keys, data)
    links, shares = _add_links(old, items.owned_items(added), rows, len(keys))
    if not old.settings["weighted"] and interactions.strengths is None:
        links.data[:] = 1  # as in one log, where repeats without strengths count once
    paces = _paces(old, np.sqrt(shares), freeze)
    new = items.train_items(keys, links, run.settings, WarmStart(old, paces), shares > 0)
    return with_popularity(new, old.settings["popularity"]), paces > 0


def _count_shares(old: Embedding, rows: np.ndarray, size: int) -> np.ndarray:
    added = np.bincount(rows, minlength=size)
    return added / (added + grown(old.counts, size)).clip(1)


def _words(run: Run, old: Embedding, data: Any, freeze: bool) -> Updated:
    reading = old.settings["text"] | run.groups[0]
    text = read_text(data, **reading, known=old.keys, workers=run.settings.workers, console=run.console)
    keys, rows = _union(run, old, text.keys, data)
    corpus = Paths(keys, rows[text.rows], text.offsets)
    paces = _paces(old, _count_shares(old, corpus.rows, len(keys)), freeze)
    return with_summed_vectors(fit(corpus, run.settings, WarmStart(old, paces))), paces > 0


def _sessions(run: Run, old: Embedding, data: Any, freeze: bool) -> Updated:
    listings = sessions.read_regions(run.groups[1].get("regions"), run.groups[1].get("region"), run.groups[0])
    log = read_sessions(data, **run.groups[0])
    run.console.say(f"Read {log.summary()}")
    base = old if listings is None else with_listings(old, listings)
    keys, rows = _union(run, base, log.keys, data)
    booked = np.where(log.booked < 0, -1, rows[log.booked])
    log = replace(log, keys=keys, rows=rows[log.rows], booked=booked, skipped_rows=rows[log.skipped_rows])
    columns = {name: grown(values, len(keys)) for name, values in base.columns.items()}

    # A cold-start estimate has no trained tables behind it.
    learnt = replace(base, trained=base.trained & ~base.columns.get("estimated", np.False_))
    paces = _paces(learnt, _count_shares(base, log.rows, len(keys)), freeze)
    weights = sessions.SessionOptions(**{name: old.settings[name] for name in names_of(sessions.SessionOptions)})
    new = sessions.train_sessions(run, log, columns.get("region"), weights, WarmStart(learnt, paces))
    moved = (paces > 0) & np.asarray(new.trained) & ~(freeze & grown(old.trained, len(keys)))
    if "estimated" in columns:
        columns["estimated"] &= ~moved
        rows = np.flatnonzero(columns["estimated"])
        new.vectors[rows], new.trained[rows] = base.vectors[rows], True  # type: ignore[index]
    new.columns = columns | new.columns
    return new, moved


RECIPES: dict[str, tuple[Callable[[Run, Embedding, Any, bool], Updated], list[list[str]]]] = {
    "nodes": (_nodes, [keywords_of(read_graph, "directed")]),
    "items": (_items, [items.LOG_OPTIONS, ["attributes"]]),
    "words": (_words, [words.TEXT_OPTIONS]),
    "sessions": (_sessions, [keywords_of(read_sessions), ["regions", "region"]]),
}
