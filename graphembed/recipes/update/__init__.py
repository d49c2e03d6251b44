"""Adding new data to a model. Old keys keep their rows, and each moves only as far as its data has changed."""

from typing import Any

import numpy as np

from graphembed.model.loading import load
from graphembed.options.training import Settings, names_of
from graphembed.recipes.run import Run
from graphembed.recipes.update import items, nodes, sessions, words
from graphembed.tables.streams import is_path
from walks.graph import counted
from walks.support.errors import InputError

# These shape the space, so an update takes them from the model.
FIXED = ("dimensions", "loss", "temperature", "cbow", "noise_exponent")
RECIPES: dict[str, Any] = {"nodes": nodes, "items": items, "words": words, "sessions": sessions}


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
    foreign = set().union(*(_option_names(kind) for kind in RECIPES)) - _option_names(recipe)
    if stray := sorted(name for name in foreign if options.get(name) is not None):
        raise InputError(f"--{stray[0].replace('_', '-')} does not apply to a model of {recipe}")
    defaults = {name: old.settings.get(name) for name in names_of(Settings) if name != "seed"}
    inputs = [model, data, options.get("attributes"), options.get("regions")]
    run = Run(
        options,
        {name: value for name, value in defaults.items() if value is not None},
        inputs,
        *RECIPES[recipe].OPTIONS,
    )
    with run:
        new, moved = RECIPES[recipe].extend(run, old, data, bool(freeze))

    kept = np.flatnonzero(old.trained & ~moved[: len(old)])
    for table in ("vectors", "input_vectors", "context_vectors"):
        getattr(new, table)[kept] = getattr(old, table)[kept]
    run.console.say(
        f"{counted(len(new) - len(old), 'new key')}; {len(kept):,} of {len(old):,} old vectors are unchanged"
    )
    return run.finish(new, **old.settings)


def _option_names(recipe: str) -> set[str]:
    return {name for group in RECIPES[recipe].OPTIONS for name in group}
