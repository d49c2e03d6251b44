"""What every recipe does before and after training."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from graphembed.engine.cluster.connection import check_request, connected
from graphembed.engine.loss import resolve_loss
from graphembed.formats.output import check_output, keeps_model
from graphembed.model.embedding import Model
from graphembed.options.training import Settings, names_of, split_options
from walks.graph import counted
from walks.support.console import Console
from walks.support.keys import Keys


def keywords_of(reader: Callable[..., Any], *but: str) -> list[str]:
    parameters = inspect.signature(reader).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY and each.name not in but]


class Run:
    """Checks the options and the output at once. `groups` holds the options given for each group of names.

    As a context manager it keeps one Ray connection for the whole recipe, made before the input is read.
    """

    def __init__(
        self, options: Mapping[str, Any], defaults: Mapping[str, Any], inputs: list[Any], *groups: Iterable[str]
    ) -> None:
        self.given, saving, *self.groups = split_options(
            options, names_of(Settings), ["output", "replace_spaces"], *groups
        )
        self.settings = Settings(**{**defaults, **self.given})
        self.objective, self.terms = resolve_loss(self.settings)
        check_request(self.settings)
        self.console = Console(self.settings.verbose)
        self.output, self.replace_spaces = saving.get("output"), saving.get("replace_spaces")
        if self.output is not None:
            check_output(self.output, None, inputs, self.replace_spaces)

    def __enter__(self) -> "Run":
        self._connection = connected(self.settings)
        self._connection.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._connection.__exit__(*error)

    def check_keys(self, keys: Keys) -> None:
        """Refuse now an output format that could not hold the keys after training."""
        if self.output is not None:
            check_output(self.output, keys, (), self.replace_spaces)

    def finish(self, model: Model, **settings: Any) -> Model:
        model.settings = model.settings | settings
        model.vectors[~model.trained] = 0  # type: ignore[operator]  # how vector files mark them
        if untrained := len(model) - int(np.count_nonzero(model.trained)):  # type: ignore[arg-type]
            self.console.say(
                f"{counted(untrained, 'key')} stood in no pair; those have zero vectors and appear in no ranking"
            )
        if self.output is not None:
            model.save(self.output, self.replace_spaces)
            note = "" if keeps_model(self.output) else " (vectors only: `update` and `recommend` need an .arrow file)"
            self.console.say(f"Wrote {len(model):,} × {model.dimensions} to {self.output}{note}")  # noqa: RUF001
        return model
