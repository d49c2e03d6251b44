"""The steps that every use goes through: split, train, fit the ranker, score, and train on."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

from graphembed.data.features import Features
from graphembed.data.growth import grown
from graphembed.engine.choices import remembered
from graphembed.engine.identity import digest
from graphembed.formats.typed_values import Packer, Unpacker
from graphembed.models.embedding import Embedding, Model
from graphembed.models.ranking_model import RankingModel, task_of
from graphembed.models.vector_table import learnt
from graphembed.options.training import Settings
from graphembed.ranking.ranker import LATER, VECTORS, Ranker
from graphembed.ranking.signal import first_weights
from graphembed.ranking.task import Task
from graphembed.recipes.check.examples import Fold, Observed
from graphembed.recipes.check.outcome import Check, announcement, run_check
from graphembed.recipes.recipe import RankingRecipe, Recipe
from graphembed.recipes.run import Run
from walks.graph import counted
from walks.support.errors import InputError

TABLES = ("vectors", "input_vectors", "context_vectors")
FINGERPRINT_LENGTH = 16
LARGE_UPDATE = 1.5  # times as much data after it as before


def first_run(run: Run[Any], recipe_class: type[Recipe[Model]], data: Any) -> Model:
    with run:
        recipe = recipe_class(run, data)
        check = _check(recipe) if isinstance(recipe, RankingRecipe) else None
        model = _with_check(recipe.model(recipe.train()), check)
        model = recipe.features.finish(model)
    model = replace(model, report=model.report | {"learnt_from": [_fingerprint(recipe)]})
    return run.finish(model, recipe=recipe.NAME, **recipe.settings())


def updated(
    run: Run[Any],
    recipe_class: type[Recipe[Model]],
    old: Model,
    data: Any,
    *,
    freeze: bool = False,
    again: bool = False,
) -> Model:
    """Old keys keep their rows, and each moves only as far as its data has changed. `data` may be None."""
    base = _as_trained(old)
    with run:
        recipe = recipe_class(run, data, base)
        learnt_from = old.report.get("learnt_from", [])
        if data is not None:
            fingerprint = _fingerprint(recipe)
            if fingerprint in learnt_from and not again:
                raise InputError("the model has already learnt from this very data; to count it twice, pass again=True")
            learnt_from = [*learnt_from, fingerprint]
        check = None
        if isinstance(recipe, RankingRecipe) and isinstance(old, RankingModel):
            check = Check({}, None) if data is None else _check_on_new(recipe, old)
        rates = _rates(base, recipe.new_shares, freeze)
        new = recipe.model(_trained_on(recipe, base, rates))
        new = recipe.features.finish(_with_check(new, check, old), old.vectors)
    kept = old.trained if freeze else learnt(old) & (rates[: len(old)] == 0) & ~_redescribed(old, new)
    new = _with_rows_of(old, new, kept)
    run.console.say(
        f"{counted(len(new) - len(old), 'new key')}; {kept.sum():,} of {len(old):,} old vectors are unchanged"
    )
    # The next update starts from the first run's training options, and from whatever this one has chosen anew.
    renewed = {
        name: value for name, value in new.settings.items() if name not in Settings.names() or name not in old.settings
    }
    return replace(new, settings=old.settings | renewed, report=new.report | {"learnt_from": learnt_from})


def _check(recipe: RankingRecipe[Any]) -> Check:
    """Train a trial model on each fold, and fit the ranker on what those find."""
    folds = enumerate(recipe.folds(), 1)
    first = list(islice(folds, 1))

    def trained() -> Iterator[tuple[Embedding, Fold]]:
        for number, fold in chain([first.pop()] if first else [], folds):
            yield recipe.train_without(fold, f"trial{number}"), fold

    def trials() -> Iterator[tuple[Task, Fold]]:
        for embedding, fold in trained():
            yield task_of(recipe.features.for_check(recipe.model(embedding, fold.kept))), fold

    check = _remembered_check(recipe, trials()) if first else Check({}, None)
    for _ in trained():  # a resumed run remembers its check, and takes the trials' tables from their checkpoints
        pass
    if getattr(recipe.run.options, "check", True):
        recipe.run.console.say(announcement(check.report, recipe.ANSWERS, recipe.MEASURE))
    return check


def _check_on_new(recipe: RankingRecipe[Any], old: RankingModel) -> Check:
    """The old model has not seen the new data, so that is a held-out part as it stands.

    After a large update the counts are no longer like the old model's, and the ranker is fitted as in a first run.
    """
    if _size(recipe.observed) > LARGE_UPDATE * _size(Observed(old.links, old.dislikes, old.events)):
        return _check(recipe)
    fold = recipe.fold_of_update() if getattr(recipe.run.options, "check", True) is not False else None
    check = _remembered_check(recipe, [(task_of(old), fold)]) if fold else Check({}, None)
    if check.report is not None:
        recipe.run.console.say(announcement(check.report, recipe.ANSWERS, recipe.MEASURE))
    return check


def _size(observed: Observed) -> int:
    if observed.events is not None:
        return observed.events.size
    return 0 if observed.links is None else int(observed.links.nnz)


def _remembered_check(recipe: RankingRecipe[Any], trials: Iterable[tuple[Task, Fold]]) -> Check:
    def as_json() -> dict[str, Any]:
        return Packer().pack("check", run_check(trials, recipe.run.settings.workers))

    return Unpacker().unpack(remembered(recipe.run.settings, "ranker", recipe.fingerprint, as_json))  # type: ignore[no-any-return]


def _with_check(model: Any, check: Check | None, old: Any = None) -> Any:
    """The model with the check's fits over any that the old model had, and with its scores in the report."""
    if check is None:
        return model
    ranker = model.ranker if old is None else old.ranker
    ranker = Ranker({**ranker.fits, **check.fits}, ranker.recency)
    weights = dict.fromkeys((LATER, VECTORS), first_weights(model.signals))
    weights |= {name: dict(fit.weights) for name, fit in ranker.fits.items()}
    held_out = check.report or (None if old is None else old.report.get("held_out"))
    return replace(
        model,
        ranker=ranker,
        settings=model.settings | {"weights": weights if ranker.fits or check.report else None},
        report=model.report | {"held_out": held_out},
    )


def _fingerprint(recipe: Recipe[Any]) -> str:
    return digest(recipe.fingerprint)[:FINGERPRINT_LENGTH]


def _as_trained(model: Model) -> Model:
    """The model with the vectors that its training left, and none that were estimated."""
    vectors = model.vectors if model.plain_vectors is None else model.plain_vectors.astype(np.float32)
    return replace(model, vectors=vectors, trained=learnt(model))


def _rates(old: Embedding, new_shares: np.ndarray, freeze: bool) -> np.ndarray:
    """Each row's rate multiplier: 1 for a new or untrained row, and for an old one its share of new data."""
    rates = np.ones(len(new_shares), np.float32)
    rates[: len(old)] = np.where(old.trained, 0 if freeze else new_shares[: len(old)], 1)
    return rates


def _trained_on(recipe: Recipe[Any], old: Embedding, rates: np.ndarray) -> Embedding:
    """The tables after the update's training, beside the old model's features. Rows at rate 0 keep their bits."""
    tables = recipe.train_on(rates) if recipe.new_shares.any() else None
    size = len(recipe.keys)
    if tables is None:
        arrays = {name: grown(getattr(old, name), size) for name in (*TABLES, "counts", "trained", "biases")}
        tables = Embedding(recipe.keys, **arrays, settings=old.settings, report=old.report)
    still = np.flatnonzero(rates == 0)
    for name in TABLES:
        getattr(tables, name)[still] = getattr(old, name)[still]
    features = {kind: each.padded(recipe.keys) for kind, each in old.features.items()}
    return replace(tables, features=features, feature_maps=old.feature_maps, regions=grown(old.regions, size))


def _redescribed(old: Embedding, new: Embedding) -> np.ndarray:
    """Whether each old row's features have changed, in a model whose trained vectors depend on them."""
    changed = np.zeros(len(new), bool)
    for kind, features in new.features.items() if new.plain_vectors is not None else ():
        changed |= features.described if kind not in old.features else _differing(old.features[kind], features)
    return changed[: len(old)]


def _differing(old: Features, new: Features) -> np.ndarray:
    """The new features begin with the old ones' rows and columns."""
    before = old.padded(new.keys).values.copy()
    before.resize(new.values.shape)
    return np.diff((before != new.values).indptr) > 0


def _with_rows_of(old: Embedding, new: Model, kept: np.ndarray) -> Model:
    """The new model, with the old one's published vectors in the marked rows."""
    rows = np.flatnonzero(kept)
    vectors = new.vectors if new.vectors.flags.writeable else new.vectors.copy()
    vectors[rows] = old.vectors[rows]
    kept = grown(kept, len(new))
    estimated = new.estimated
    if old.estimated is not None:
        estimated = np.where(kept, grown(old.estimated, len(new)), False if estimated is None else estimated)
    return replace(new, vectors=vectors, trained=new.trained | kept, estimated=estimated)
