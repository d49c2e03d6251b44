"""What a model says about itself: in a terminal, in a notebook and as a curve."""

import html
from typing import Any

import numpy as np

from graphembed.formats.deferred import peek
from graphembed.formats.model_file import Contents
from graphembed.support.extras import require
from walks.support.errors import InputError

PERSONAL = {
    "nodes": "every node's key and vector, and all its links",
    "items": "every user's key and vector, and each item that they took, rated or disliked",
    "sessions": "each session's items in order, with no id of a session or a visitor",
    "words": "every word that the text used often enough, which may be a name",
}


def facts(model: Contents) -> dict[str, Any]:
    keys = model.keys
    return {
        "keys": len(keys),
        "kinds": {kind: int(keys.is_kind(kind).sum()) for kind in keys.kind_names},
        "untrained": int((~model.trained).sum()),
        "dimensions": peek(model, "vectors").shape[1],
        "first_keys": [str(keys.name(row)) for row in range(min(len(keys), 5))],
        "personal_data": personal_data(model),
        "settings": model.settings,
        "training": {name: value for name, value in model.report.items() if name != "curve"},
    }


def personal_data(model: Contents) -> list[str]:
    """What the model's file could tell of people, if its keys or its data are about them."""
    recipe = model.settings.get("recipe", "")
    held = [PERSONAL.get(recipe, "every key with its vector")]
    events = getattr(model, "events", None)
    if events is not None and events.times is not None:
        held.append("when each session began" if recipe == "sessions" else "the time of each event")
    for kind, features in getattr(model, "features", {}).items():
        held.append(f"{kind or 'key'}s' features as written ({', '.join(map(repr, features.column_types))})")
    return held


def lines(model: Contents) -> list[tuple[str, str]]:
    """Without the ranker's weights, which are too many to read."""
    shown = facts(model) | {"settings": {name: value for name, value in model.settings.items() if name != "weights"}}
    return [(name.replace("_", " "), _readable(value)) for name, value in shown.items() if value]


def as_html(model: Contents) -> str:
    cell = '<{0} style="text-align: left">{1}</{0}>'.format
    rows = "".join(f"<tr>{cell('th', name)}{cell('td', html.escape(text))}</tr>" for name, text in lines(model))
    # The classes keep a notebook from typesetting keys that hold dollar signs.
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{type(model).__name__}</caption>{rows}</table>'


def plot_loss(model: Contents, axes: Any) -> Any:
    curve = model.report.get("curve")
    if not curve:
        raise InputError("these vectors have no loss curve: only a trained model or an .arrow file keeps it")
    if axes is None:
        axes = require("matplotlib.pyplot", "plot").subplots()[1]
    axes.plot(np.arange(1, len(curve) + 1) * 100 / len(curve), curve)
    axes.set(xlabel="share of the run (%)", ylabel="mean loss for each pair")
    return axes


def _readable(value: Any) -> str:
    if isinstance(value, dict):
        shown = {
            name: f"({_readable(each)})" if isinstance(each, dict) else _readable(each) for name, each in value.items()
        }
        return ", ".join(f"{name} {text}" for name, text in shown.items())
    if isinstance(value, list):
        return ", ".join(map(_readable, value))
    if isinstance(value, float):
        return f"{value:.4g}"
    return f"{value:,}" if type(value) is int else str(value)
