"""What a recipe chose before training, kept in the checkpoint's folder so that a later run chooses the same."""

import json
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from typing import Any, TypeVar

from graphembed.engine.checkpoint import (
    FORMAT,
    checkpoint_folder,
    has_reached_main_stage,
    saved_position,
    unless_unwritable,
)
from graphembed.engine.identity import as_stored, check_same, digest
from graphembed.formats.replacing import replacing
from graphembed.options.training import LongRuns, Settings, Threaded
from graphembed.support.console import Console
from walks.support.errors import InputError

FILE_NAME = "choices.json"
# Options that a run may change when it goes on.
FREE = {*LongRuns.names(), *Threaded.names(), "verbose"}
# By a checkpoint's format, the defaults of its time that it did not record.
EARLIER_DEFAULTS: dict[int, dict[str, Any]] = {1: {"oversample": 5, "sequences": False}, 2: {"sequences": False}}
Choice = TypeVar("Choice")
Given = TypeVar("Given", bound=Settings)


def remembered(settings: Settings, name: str, data: Iterable[Any], choose: Callable[[], Choice]) -> Choice:
    """The result of `choose`, which must be JSON. With a checkpoint, only the first run calls it.

    `data` are the arrays that the choice is made on. A run with others, or with other settings, is refused.
    """
    folder = checkpoint_folder(settings)
    if folder is None:
        return as_stored(choose())  # type: ignore[no-any-return]
    path = folder / FILE_NAME
    options = {each: getattr(settings, each) for each in Settings.names() if each not in FREE}
    plain = {each: value for each, value in options.items() if not isinstance(value, list | tuple)}
    identity = as_stored({"data": digest(data)} | plain)

    def read() -> dict[str, Any]:
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (ValueError, TypeError):
            raise InputError(f"{path} is damaged; delete it, and the run makes its trials again") from None

    found = read().get(name)
    if found:
        check_same(path, found["identity"], identity)
        Console(settings.verbose).say(f"Using what the trials chose before, from {path}")
    elif has_reached_main_stage(folder):
        return as_stored(choose())  # type: ignore[no-any-return]
    else:
        found = {"identity": identity, "choice": as_stored(choose())}
        with unless_unwritable(path), replacing(path) as temporary:
            temporary.write_text(json.dumps(read() | {name: found}))
    return found["choice"]  # type: ignore[no-any-return]


def as_first_run(options: Given) -> Given:
    """The options of an earlier format's checkpoint in place of defaults, which have moved since."""
    position = saved_position(options)
    if position is None or position.get("format") == FORMAT:
        return options
    saved = EARLIER_DEFAULTS[position.get("format", 1)] | position["identity"]
    unset = [
        each.name for each in fields(options) if each.name in saved and getattr(options, each.name) == each.default
    ]
    return replace(options, **{name: saved[name] for name in unset if saved[name] not in (None, [])})
