"""The library names an option by its keyword. On the command line, a message names the flag instead."""

import re

import click

from graphembed.cli.flags import OffFlag

QUOTED = r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# The user's own text stands in quotes, and is matched first so that it is left alone.
MENTION = re.compile(
    rf"{QUOTED}|(?<![\w/.=-])(?P<name>\w+)=(?P<value>{QUOTED}|\w+(?:[.,]\w+)*)?|^(?P<subject>\w+)(?= (?:must|takes) )"
)


def with_flags(message: str, command: click.Command) -> str:
    """`weight=2` becomes `--weight 2`, `weighted=False` becomes `--unweighted`, and `k must` becomes `-k must`."""
    options = {option.name: option for option in command.params if isinstance(option, click.Option)}
    off_flags = {flag.turns_off: flag.opts[0] for flag in command.params if isinstance(flag, OffFlag)}

    def flag(mention: re.Match[str]) -> str:
        if (option := options.get(mention["name"] or mention["subject"])) is None:
            return mention[0]
        if mention["value"] == "False" and option.name in off_flags:
            return off_flags[option.name]
        name, value = next((each for each in option.opts if each.startswith("--")), option.opts[0]), mention["value"]
        if option.is_flag:
            return option.secondary_opts[0] if value == "False" and option.secondary_opts else name
        if value == "True":
            return name
        if value and re.fullmatch(r"""['"][\w,.:-]+['"]""", value):
            value = value[1:-1]
        return f"{name} {value}" if value else name

    return MENTION.sub(flag, message)
