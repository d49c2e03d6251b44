"""Commands that read a model: similar, analogy and info."""

import contextlib
import json
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from graphembed.cli.command import command
from graphembed.options.queries import NEIGHBOURS, NamesFile
from graphembed.support.console import Console
from walks.support.errors import InputError

if TYPE_CHECKING:
    from graphembed.models.embedding import Embedding
    from graphembed.models.rankings import Results

COMPLETIONS = 200

model_argument = click.argument("path", metavar="MODEL", type=click.Path(allow_dash=True))
k_option = click.option(
    "-k", type=click.IntRange(1), default=NEIGHBOURS, show_default=True, help="Results for each query."
)
kind_option = click.option("--kind", help="The kind of key to return, such as item. By default, the query's own.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
output_option = click.option(
    "-o", "--output", type=click.Path(), help="Write a .tsv or .csv file with a header, or a .json file."
)
where_option = click.option(
    "--where",
    metavar="CONDITION",
    multiple=True,
    help="Keep results with this feature, as in genre=Horror or 'year>=2000'. May be repeated.",
)
approximate_option = click.option(
    "--approximate", is_flag=True, help="Search a large model with an index, which is built once and kept beside it."
)
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The encoding of text files, such as latin-1.  [default: utf-8]"
)


def names_option(run: Callable[..., None]) -> Callable[..., None]:
    """--names, with the two options that choose its columns."""

    @click.option("--names", metavar="FILE", multiple=True, help="Show titles beside keys, from a table of the two.")
    @click.option("--names-key", metavar="COLUMN", help="The column of keys in --names, by name or by number from 1.")
    @click.option("--names-title", metavar="COLUMN", help="The column of titles in --names.")
    @wraps(run)
    def with_columns(names: tuple[Any, ...], names_key: str | None, names_title: str | None, **options: Any) -> None:
        if names_key or names_title:
            if not names:
                raise click.UsageError("--names-key and --names-title need --names")
            names = tuple(NamesFile(path, names_key, names_title) for path in names)
        run(names=names, **options)

    return with_columns


def complete_key(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """Only model files open quickly enough to complete from."""
    import pyarrow.compute as pc

    from graphembed.formats.model_file import read_model

    path = context.params.get("path") or ""
    with contextlib.suppress(InputError, OSError):
        if path.endswith(".arrow"):
            names = read_model(path)["keys"].names()
            matches = names.filter(pc.starts_with(names, typed))[:COMPLETIONS].to_pylist()
            return [name for name in matches if name.isprintable()]
    return []


@command(
    example="similar friends.arrow alice -k 5\nsimilar shop.arrow --all --kind item --where category=coffee -o near.csv"
)
@model_argument
@click.argument("keys", metavar="[KEY]...", nargs=-1, shell_complete=complete_key)
@k_option
@click.option("--all", "every_key", is_flag=True, help="List the neighbours of every key (of --kind).")
@output_option
@names_option
@where_option
@kind_option
@approximate_option
@json_option
@click.option("--positive", metavar="KEY", multiple=True, shell_complete=complete_key, help="Add this key's vector.")
@click.option(
    "--negative", metavar="KEY", multiple=True, shell_complete=complete_key, help="Subtract this key's vector."
)
@click.option("--same-region", is_flag=True, help="Keep to the listing's own region (models from `sessions`).")
@encoding_option
def similar(
    path: str,
    keys: tuple[str, ...],
    every_key: bool,
    output: str | None,
    names: tuple[str, ...],
    as_json: bool,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    same_region: bool,
    encoding: str | None,
    **search: Any,
) -> None:
    """List the keys nearest to each KEY, by cosine.

    With --positive or --negative, all the keys add up to one query. In a pipe, each line has the query, a key and
    its score, with tabs between.
    """
    if every_key and (keys or positive or negative or same_region):
        raise click.UsageError("--all takes no KEY, --positive, --negative or --same-region")
    if not (every_key or keys or positive):
        raise click.UsageError("give at least one KEY, or --all")
    from graphembed.cli.results import ResultWriter
    from graphembed.models.rankings import Results

    writer = ResultWriter(output, as_json, [path, *names])
    model = open_model(path, encoding)
    kind = search["kind"]
    if every_key:
        blocks = (Results(*block) for block in model.all_neighbours(**search))
        return writer.write(model, blocks, names=names, encoding=encoding, kind=kind, prefixed=kind is None)
    if same_region and not hasattr(model, "region"):
        raise InputError(
            f"--same-region needs an .arrow model from `graphembed sessions --regions`, which {path} is not"
        )
    if same_region:
        search["same_region"] = True
    added, subtracted = ([_key_of(model, text, kind) for text in texts] for texts in (keys + positive, negative))
    queries = added if model.keys.kinds is None else list(keys)
    if positive or negative:
        queries = [" - ".join([" + ".join(keys + positive), *negative])]
        rankings = [model.similar(added[0], positive=added[1:], negative=subtracted, **search)]
    elif same_region:
        rankings = [model.similar(key, **search) for key in added]
    else:
        rankings = model.similar_batch(added, **search)
    results = [_results(model, *each, kind) for each in zip(queries, rankings, added, strict=False)]
    writer.write(model, results, names=names, encoding=encoding, kind=kind or _kind_of(model, added[0]))


@command(example="analogy words.arrow man king woman")
@model_argument
@click.argument("keys", metavar="A B C", nargs=3, shell_complete=complete_key)
@k_option
@names_option
@kind_option
@json_option
@encoding_option
def analogy(
    path: str,
    keys: tuple[str, str, str],
    k: int,
    names: tuple[str, ...],
    kind: str | None,
    as_json: bool,
    encoding: str | None,
) -> None:
    """List the keys nearest to B - A + C: A is to B as C is to what?"""
    from graphembed.cli.results import ResultWriter

    model = open_model(path, encoding)
    a, b, c = (_key_of(model, text, kind) for text in keys)
    results = _results(model, "{1} - {0} + {2}".format(*keys), model.analogy(a, b, c, k, kind=kind), b, kind)
    ResultWriter(None, as_json).write(model, [results], names=names, encoding=encoding, kind=kind or _kind_of(model, b))


@command(example="info friends.arrow")
@model_argument
@json_option
@encoding_option
def info(path: str, as_json: bool, encoding: str | None) -> None:
    """Describe a model, and check all of it for damage."""
    from graphembed.cli.results import printable
    from graphembed.formats.model_file import verify_model
    from graphembed.models import summary
    from graphembed.tables.streams import format_suffix

    model = open_model(path, encoding)
    checked = format_suffix(path) == ".arrow"  # other formats are read whole on loading
    if checked:
        verify_model(path)
    if as_json:
        click.echo(json.dumps(summary.facts(model), indent=2))
        return
    lines = summary.lines(model)
    if checked:
        lines.append(("checksums", "all match"))
    for name, text in lines:
        click.echo(f"{name:15}{printable(text)}")


def open_model(path: str, encoding: str | None) -> "Embedding":
    from graphembed.models.loading import load

    model = load(path, encoding=encoding)
    model.indexes.console = Console(verbose=True)
    repeats = model.report.get("repeated_keys")
    if repeats:
        click.echo(f"{path} repeats a key in {repeats:,} rows; the first row of each key is used", err=True)
    return model


def _results(model: "Embedding", query: Any, ranking: Any, first: Any, kind: str | None) -> "Results":
    """`first` is the first key that was asked about, and may be the whole query."""
    import numpy as np

    from graphembed.models.rankings import Results
    from walks.support.keys import Keys

    rows = model.keys.rows([key for key, _ in ranking], kind or _kind_of(model, first))
    is_key = str(query) in (str(first), str(first).partition(":")[2])
    own = model.keys.find([first]) if is_key and first in model.keys else Keys([query])
    return Results(own, rows[None], np.array([[score for _, score in ranking]]), labels=Keys([query]))


def _key_of(model: "Embedding", text: str, kind: str | None) -> Any:
    """The key that was typed. `kind` settles one that several kinds have."""
    from graphembed.models.vector_table import spelling

    if model.settings.get("subwords") and text not in model:
        return text
    return model.keys.name(model.keys.row(spelling(model, text), prefer=kind))


def _kind_of(model: "Embedding", key: Any) -> str | None:
    return None if model.keys.kinds is None else model.keys.kind_of(model.keys.row(key))


COMMANDS = [similar, analogy, info]
