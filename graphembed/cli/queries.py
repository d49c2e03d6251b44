"""Commands that read a model: similar, analogy, info and export."""

import contextlib
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from graphembed.cli.command import command
from graphembed.options.queries import NEIGHBOURS
from walks.support.errors import InputError

if TYPE_CHECKING:
    from graphembed.cli.results import Results

COMPLETIONS = 200

model_argument = click.argument("path", metavar="MODEL", type=click.Path(allow_dash=True))
k_option = click.option(
    "-k", type=click.IntRange(1), default=NEIGHBOURS, show_default=True, help="Results for each query."
)
kind_option = click.option("--kind", help="The kind of key to return, such as item. By default, the query's own.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def complete_key(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    """Only model files open quickly enough to complete from."""
    import pyarrow.compute as pc

    from graphembed.formats.model_file import read_model

    with contextlib.suppress(InputError, OSError):
        if (path := context.params.get("path") or "").endswith(".arrow"):
            names = read_model(path)["keys"].names()
            return [
                name
                for name in names.filter(pc.starts_with(names, typed))[:COMPLETIONS].to_pylist()
                if name.isprintable()
            ]
    return []


@command()
@model_argument
@click.argument("keys", metavar="[KEY]...", nargs=-1, shell_complete=complete_key)
@k_option
@kind_option
@click.option("--all", "every_key", is_flag=True, help="List the neighbours of every key (of --kind).")
@click.option("--positive", metavar="KEY", multiple=True, shell_complete=complete_key, help="Add this key's vector.")
@click.option(
    "--negative", metavar="KEY", multiple=True, shell_complete=complete_key, help="Subtract this key's vector."
)
@click.option("--same-region", is_flag=True, help="Keep to the listing's own region (models from `sessions`).")
@json_option
def similar(
    path: str,
    keys: tuple[str, ...],
    k: int,
    kind: str | None,
    every_key: bool,
    positive: tuple[str, ...],
    negative: tuple[str, ...],
    same_region: bool,
    as_json: bool,
) -> None:
    """List the keys nearest to each KEY, by cosine.

    With --positive or --negative, all the keys add up to one query. In a pipe, each line has the query, a key and
    its score, with tabs between.
    """
    if every_key and (keys or positive or negative or same_region):
        raise click.UsageError("--all takes no KEY, --positive, --negative or --same-region")
    if not (every_key or keys or positive):
        raise click.UsageError("give at least one KEY, or --all")
    from graphembed.cli.results import Results, print_results

    model = _open(path)
    if same_region and not hasattr(model, "region"):
        raise InputError(
            f"--same-region needs an .arrow model from `graphembed sessions --regions`, which {path} is not"
        )
    if every_key:
        print_results(_all_results(model, k, kind), as_json)
        return
    added, subtracted = _resolved(model, keys + positive, kind), _resolved(model, negative, kind)
    options: dict[str, Any] = {"kind": kind, "same_region": True} if same_region else {"kind": kind}
    if positive or negative:
        queries = [" - ".join([" + ".join(keys + positive), *negative])]
        rankings = [model.similar(added[0], k, positive=added[1:], negative=subtracted, **options)]
    else:
        queries = added if model.keys.kinds is None else list(keys)
        rankings = (
            [model.similar(key, k, **options) for key in added]
            if same_region
            else model.similar_batch(added, k, kind=kind)
        )
    print_results(map(Results.of, queries, rankings), as_json)


@command()
@model_argument
@click.argument("keys", metavar="A B C", nargs=3, shell_complete=complete_key)
@k_option
@kind_option
@json_option
def analogy(path: str, keys: tuple[str, str, str], k: int, kind: str | None, as_json: bool) -> None:
    """List the keys nearest to B - A + C: A is to B as C is to what?"""
    from graphembed.cli.results import Results, print_results

    model = _open(path)
    ranking = model.analogy(*_resolved(model, keys, kind), k, kind=kind)
    print_results([Results.of("{1} - {0} + {2}".format(*keys), ranking)], as_json)


@command()
@model_argument
@json_option
def info(path: str, as_json: bool) -> None:
    """Describe a model, and check all of it for damage."""
    from graphembed.cli.results import printable
    from graphembed.formats.model_file import verify_model
    from graphembed.model import summary
    from graphembed.tables.streams import format_suffix

    model = _open(path)
    checked = format_suffix(path) == ".arrow"  # other formats are read whole on loading
    if checked:
        verify_model(path)
    if as_json:
        click.echo(json.dumps(summary.facts(model), indent=2))
        return
    for name, text in summary.lines(model) + [("checksums", "all match")] * checked:
        click.echo(f"{name:12}{printable(text)}")


@command()
@model_argument
@click.option("-o", "--output", required=True, type=click.Path(), help="Its suffix picks the format.")
@click.option("--replace-spaces", metavar="TEXT", help="Write this in place of white space in keys, such as _.")
@click.option("--serving", is_flag=True, help="Write users and items whose inner product is the score of `recommend`.")
def export(path: str, output: str, replace_spaces: str | None, serving: bool) -> None:
    """Write a model's vectors in another format.

    \b
    .emb .vec .txt   word2vec text        .parquet .tsv .csv   key, kind, v0, v1, ...
    .bin             word2vec binary      .npz                 keys, kinds, vectors
    .arrow           the whole model      .projector           a folder for TensorBoard
    """
    from graphembed.formats.output import check_output

    check_output(output, inputs=[path], replace_spaces=replace_spaces)
    model = _open(path)
    if serving and not hasattr(model, "for_serving"):
        raise InputError(f"--serving needs an .arrow model from `graphembed items`, which {path} is not")
    model = model.for_serving() if serving else model
    model.save(output, replace_spaces)
    click.echo(f"Wrote {len(model):,} vectors of {model.dimensions} dimensions to {output}", err=True)


def _open(path: str) -> Any:
    from graphembed.model.loading import load

    model = load(path)
    if repeats := model.report.get("repeated_keys"):
        click.echo(f"{path} repeats a key in {repeats:,} rows; the first row of each key is used", err=True)
    return model


def _resolved(model: Any, texts: tuple[str, ...], kind: str | None) -> list[Any]:
    return [model.keys.name(model.keys.row_of_text(text, prefer=kind)) for text in texts]


def _all_results(model: Any, k: int, kind: str | None) -> Iterator["Results"]:
    from graphembed.cli.results import Results
    from walks.support.keys import Keys

    keys = Keys(model.keys.values) if kind else model.keys  # one kind needs no prefixes
    for queries, rows, scores in model.all_neighbours(k, kind=kind):
        found = rows >= 0
        yield Results(keys.take(queries.repeat(found.sum(axis=1))), keys.take(rows[found]), scores[found])


COMMANDS = [similar, analogy, info, export]
