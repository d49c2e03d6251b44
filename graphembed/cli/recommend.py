"""The recommend command."""

from pathlib import Path
from typing import Any

import click

from graphembed.cli.command import command
from graphembed.cli.queries import json_option, k_option, model_argument
from walks.support.errors import InputError

LIST_HELP = "a file with one a line, or items with commas between. May be repeated."


@command()
@model_argument
@click.argument("names", metavar="[USER]...", nargs=-1)
@k_option
@click.option("--all", "everyone", is_flag=True, help="Recommend for every user.")
@click.option("--basket", is_flag=True, help="The arguments are the items of someone who is not in the model.")
@click.option("--allow", metavar="ITEMS", multiple=True, help=f"Offer only these: {LIST_HELP}")
@click.option("--deny", metavar="ITEMS", multiple=True, help=f"Never offer these: {LIST_HELP}")
@click.option("--explain", is_flag=True, help="Add the user's own items that are nearest to each result.")
@click.option("-o", "--output", type=click.Path(), help="Write a .tsv or .csv file with a header, or a .json file.")
@json_option
def recommend(
    path: str,
    names: tuple[str, ...],
    k: int,
    everyone: bool,
    basket: bool,
    allow: tuple[str, ...],
    deny: tuple[str, ...],
    explain: bool,
    output: str | None,
    as_json: bool,
) -> None:
    """List the best items for each USER, leaving out those that they have.

    In a pipe, each line has the user, an item and its score, with tabs between.
    """
    if everyone == bool(names) or (everyone and basket):
        raise click.UsageError("give one of: USER..., --basket ITEM..., --all")
    import numpy as np

    from graphembed.cli import offers
    from graphembed.formats.output import check_path
    from graphembed.model.loading import load

    if output:
        check_path(output, [path, *allow, *deny])
    writer = offers.writer_for(output, as_json)
    model = load(path)
    if not hasattr(model, "recommend"):
        raise InputError(f"recommend needs an .arrow model from `graphembed items`, which {path} is not")
    lists = {name: _items(model, texts, name) for name, texts in (("allow", allow), ("deny", deny)) if texts}
    if basket:
        items = [item for name in names for item in _typed_items(model, name)]
        blocks = iter([offers.for_basket(model, items, k, explain, **lists)])
    else:
        rows = None if everyone else np.array([model.user_row(name, typed=True) for name in names])
        blocks = (offers.for_users(model, *top, explain=explain) for top in model.top_item_blocks(rows, k, **lists))
    count = offers.write(blocks, writer, output, explain)
    if output:
        click.echo(f"Wrote {count:,} recommendations to {output}", err=True)


def _typed_items(model: Any, text: str) -> list[Any]:
    parts = [text] if model.keys.find_text([text], "item")[0] >= 0 else [part.strip() for part in text.split(",")]
    return [model.keys[model.keys.row_of_text(part, "item")] for part in parts]


def _items(model: Any, texts: tuple[str, ...], option: str) -> list[Any]:
    """Typed items must be in the model, so that a misspelt file name is not taken for one."""
    items = []
    for text in texts:
        try:
            items += _typed_items(model, text)
        except KeyError as error:
            if text != "-" and not Path(text).exists():
                raise InputError(f"--{option} {text} is not a file, and {error}") from None
            items += _items_in_file(model, text)
    return items


def _items_in_file(model: Any, path: str) -> list[str]:
    from graphembed.tables.streams import format_suffix
    from graphembed.tables.table import read_table

    if Path(path).is_file() and not Path(path).stat().st_size:
        return []
    items = read_table(path, header=False, delimiter="," if format_suffix(path) == ".csv" else "\t").text(0).to_pylist()
    unknown = int((model.keys.find_text(items, "item") < 0).sum())
    if unknown == len(items):
        raise InputError(f"{path} names no item of the model; write one a line, not {items[-1]!r:.60}")
    if unknown:
        click.echo(f"{unknown:,} of the {len(items):,} lines of {path} name no item of the model", err=True)
    return items


COMMANDS = [recommend]
