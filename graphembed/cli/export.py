"""The command that writes a model's vectors, and those of keys that it has never seen."""

import click

from graphembed.cli.command import command
from graphembed.cli.queries import model_argument, open_model
from walks.support.errors import InputError


@command(example="export words.arrow --keys wanted.txt -o wanted.vec")
@model_argument
@click.option("-o", "--output", required=True, type=click.Path(), metavar="FILE", help="Its suffix picks the format.")
@click.option("--keys", "key_file", metavar="FILE", help="Write these keys, one on each line, known or not.")
@click.option("--features", metavar="FILE", help="Add the new nodes, items, users or listings that this describes.")
@click.option("--edges", metavar="FILE", help="Add the new nodes in these edges, each among its neighbours.")
@click.option("--kind", help="The kind of key in --keys and --features, such as user.")
@click.option("--key", metavar="COLUMN", help="The column of keys in --features, by name or by number from 1.")
@click.option("--replace-spaces", metavar="TEXT", help="Write this in place of white space in keys, such as _.")
@click.option("--serving", is_flag=True, help="Write users and items for a database that ranks by inner product.")
@click.option("--encoding", metavar="NAME", help="That of the text files, if it is not UTF-8.")
def export(
    path: str,
    output: str,
    key_file: str | None,
    features: str | None,
    edges: str | None,
    kind: str | None,
    key: str | None,
    replace_spaces: str | None,
    serving: bool,
    encoding: str | None,
) -> None:
    """Write a model's vectors in another format, or give vectors to new keys without training.

    \b
    .emb .vec .txt   word2vec text        .parquet .tsv .csv   key, kind, v0, v1, ...
    .bin             word2vec binary      .npz                 keys, kinds, vectors
    .arrow           the whole model      .projector           a folder for TensorBoard
    """
    from graphembed.formats.output import check_output
    from graphembed.models.recommender import Recommender
    from walks.graph import counted

    if kind and not (key_file or features):
        raise click.UsageError("--kind needs --keys or --features")
    if key and not features:
        raise click.UsageError("--key needs --features")
    check_output(output, inputs=[path, *filter(None, (key_file, features, edges))], replace_spaces=replace_spaces)
    model = open_model(path, encoding)
    if serving and not isinstance(model, Recommender):
        raise InputError(f"--serving needs an .arrow model from `graphembed items`, which {path} is not")
    if features or edges:
        before = len(model)
        model = model.with_new(features, edges=edges, kind=kind, key=key, encoding=encoding)
        new = model.keys.take(before + model.trained[before:].nonzero()[0])
        kinds = {name: int(new.is_kind(name).sum()) for name in new.kind_names} or {"key": len(new)}
        counts = ", ".join(counted(count, name) for name, count in kinds.items() if count)
        click.echo(f"New with a vector: {counts or 'nothing'}", err=True)
    model = model.for_serving() if serving and isinstance(model, Recommender) else model
    if key_file:
        model = model.vectors_for(_lines(key_file, encoding), kind=kind)
        if not model.trained.any():
            raise InputError(f"{path} has a vector for no key of {key_file}, such as {model.keys[0]!r:.100}")
        missing = int((~model.trained).sum())
        if missing:
            first = model.keys[int(model.trained.argmin())]
            click.echo(f"Keys with nothing to go by get zeros: {missing:,}, such as {first!r:.100}", err=True)
    model.save(output, replace_spaces)
    click.echo(f"Wrote {len(model):,} vectors of {model.dimensions} dimensions to {output}", err=True)


def _lines(path: str, encoding: str | None) -> list[str]:
    from graphembed.tables.streams import input_name, numbered_lines

    keys = [line for _, line in numbered_lines(path, encoding)]
    if not keys:
        raise InputError(f"{input_name(path)} holds no keys")
    return keys


COMMANDS = [export]
