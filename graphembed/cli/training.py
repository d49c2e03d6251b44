"""The commands that train."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import graphembed
from graphembed.cli.command import announcing_compiles, command
from graphembed.cli.options import Decorator, flags_of, given
from graphembed.options.items import ItemOptions
from graphembed.options.nodes import NodeOptions, RandomWalkOptions
from graphembed.options.sessions import SessionOptions
from graphembed.options.training import Threaded
from graphembed.options.update import UpdateOptions
from graphembed.options.words import WordOptions


def call(function: Callable[..., Any], *data: Any, **options: Any) -> Any:
    with announcing_compiles(options["verbose"]):
        return function(*data, **given(options))


def one_or_list(paths: tuple[str, ...]) -> str | list[Path]:
    return paths[0] if len(paths) == 1 else list(map(Path, paths))


def pecanpy_option(name: str, default: Any, reason: str) -> Decorator:
    """A flag that is accepted only with PecanPy's default."""

    def check(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value != default:
            raise click.ClickException(f"{name} {value} is not supported: {reason}")

    return click.option(name, default=default, hidden=True, expose_value=False, callback=check)


@command(example="nodes datasets/friends.csv -o friends.arrow")
@click.argument("edges", nargs=-1)
@flags_of(NodeOptions)
@click.option("--input", "other_edges", multiple=True, hidden=True)
@click.option("--mode", hidden=True, expose_value=False)
@pecanpy_option("--task", "pecanpy", "nothing needs converting, so leave it out and give the edges themselves")
@pecanpy_option("--gamma", 0.0, "--extend always compares a weight with its node's mean, as gamma 0 does")
@click.option("--verbose", "--implicit_ids", "_ignored", is_flag=True, hidden=True, expose_value=False)
def nodes(edges: tuple[str, ...], other_edges: tuple[str, ...], **options: Any) -> None:
    """Learn node vectors, and missing links, from a graph.

    EDGES is a table with two nodes in each row, or a graph file. Several tables are joined into one graph.
    """
    if bool(edges) == bool(other_edges):
        order = " Put --kinds after the files." if options["kinds"] else ""
        raise click.UsageError(f"Name the file of edges, either as an argument or with --input.{order}")
    call(graphembed.embed_nodes, one_or_list(edges or other_edges), **options)


@command(example="words datasets/sentences.txt --lowercase -o words.arrow")
@click.argument("corpus", nargs=-1, required=True, type=Path)
@flags_of(WordOptions)
def words(corpus: tuple[Path, ...], **options: Any) -> None:
    """Learn a vector for each word of a text.

    CORPUS is files, folders, or - for standard input.
    """
    call(graphembed.embed_words, list(corpus), **options)


@command(example="items datasets/purchases.csv -o shop.arrow")
@click.argument("log")
@flags_of(ItemOptions)
def items(log: str, **options: Any) -> None:
    """Learn a recommender from a table of users and items."""
    call(graphembed.embed_items, log, **options)


@command(example="sessions datasets/clicks.csv -o homes.arrow")
@click.argument("log")
@flags_of(SessionOptions)
def sessions(log: str, **options: Any) -> None:
    """Learn the next click, and item vectors, from a click log."""
    call(graphembed.embed_sessions, log, **options)


@command(example="update friends.arrow more.csv -o more.arrow")
@click.argument("model")
@click.argument("new_data", nargs=-1)
@flags_of(UpdateOptions)
def update(model: str, new_data: tuple[str, ...], **options: Any) -> None:
    """Add new edges, interactions, sentences or sessions to a model.

    The data is read and trained on as the model's first data was, but for the options that you give.
    """
    call(graphembed.update, model, one_or_list(new_data) if new_data else None, **options)


@command(example="walks datasets/friends.csv -o walks.txt --q 2")
@click.argument("edges", nargs=-1, required=True)
@click.option("-o", "--output", required=True, help="A text file.")
@click.option("--replace-spaces", metavar="TEXT", help="Write this for spaces in keys.")
@flags_of(RandomWalkOptions)
@flags_of(Threaded)
def walks(edges: tuple[str, ...], output: str, replace_spaces: str | None, workers: int | None, **options: Any) -> None:
    """Write random walks, one on each line."""
    from graphembed.formats.output import check_path
    from graphembed.formats.sequences import write_sequences

    Threaded(workers=workers)
    check_path(output, edges)
    with announcing_compiles():
        corpus = graphembed.random_walks(one_or_list(edges), **given(options))
        click.echo(f"Read {corpus.graph.summary()}", err=True)
        write_sequences(output, corpus, replace_spaces, workers)


@command(example="demo")
def demo() -> None:
    """Embed a small real graph and show some neighbours."""
    import networkx

    click.echo("Characters of Les Misérables, linked when they share a chapter (Knuth's data, from NetworkX).\n")
    with announcing_compiles():
        model = graphembed.embed_nodes(networkx.les_miserables_graph(), seed=0, verbose=True)
    click.echo()
    for name, who in (("Myriel", "the bishop"), ("Fantine", "Cosette's mother"), ("Enjolras", "the students' leader")):
        neighbours = ", ".join(f"{key} {score:.2f}" for key, score in model.similar(name, 4))
        click.echo(f"Nearest to {name}, {who}: {neighbours}")
    click.echo(
        "\nNext, try a file with two names on each line, such as datasets/friends.csv in the checkout:\n"
        "  graphembed nodes datasets/friends.csv -o friends.arrow\n"
        "  graphembed recommend friends.arrow alice"
    )


COMMANDS = [demo, nodes, words, items, sessions, update, walks]
