"""Click's options, with what our commands add to them."""

from typing import Any

import click

from walks.support.errors import InputError

COMMON = "Options"


class Flag(click.Option):
    """An option that `--help` lists under a heading."""

    def __init__(self, *arguments: Any, heading: str = COMMON, **details: Any) -> None:
        super().__init__(*arguments, **details)
        self.heading = heading


class OffFlag(Flag):
    """A flag that gives another option the value False. Click cannot share one value between the two."""

    def __init__(self, *arguments: Any, turns_off: str, **details: Any) -> None:
        super().__init__(*arguments, is_flag=True, **details)
        self.turns_off = turns_off

    def apply(self, values: dict[str, Any]) -> None:
        if values.pop(str(self.name)):
            if values[self.turns_off] is not None:
                raise InputError(f"{self.turns_off}= and {self.opts[0]} contradict each other; pass one of the two")
            values[self.turns_off] = False
