"""The commands that train."""

from pathlib import Path
from typing import Any

import click

import graphembed
from graphembed.cli import options as flags
from graphembed.cli.command import announcing_compiles, command
from graphembed.cli.options import FROM_DATA, given
from graphembed.options import uses as defaults
from graphembed.options.training import Settings
from graphembed.options.uses import SessionOptions


def call(recipe: str, *data: Any, **options: Any) -> None:
    with announcing_compiles(options["verbose"]):
        getattr(graphembed, recipe)(*data, **given(options))


def pecanpy_option(name: str, default: Any, reason: str) -> flags.Decorator:
    """A flag that is accepted only with PecanPy's default."""

    def check(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value != default:
            raise click.ClickException(f"{name} {value} is not supported: {reason}")

    return click.option(name, default=default, hidden=True, expose_value=False, callback=check)


@command()
@click.argument("edges", required=False)
@flags.output_options
@flags.walk_options
@flags.switch("--refine/--no-refine", help="Spectral propagation after training.  [default: refine]")
@flags.graph_options
@flags.training_options(
    window_size=FROM_DATA, pair_share=FROM_DATA, epochs=f"{Settings.epochs}, or more where walks meet dead ends"
)
@click.option("--input", "other_edges", hidden=True)
@click.option("--mode", hidden=True, expose_value=False)
@pecanpy_option("--task", "pecanpy", "nothing needs converting, so leave it out and give the edges themselves")
@pecanpy_option("--gamma", 0.0, "--extend always compares a weight with its node's mean, as gamma 0 does")
@click.option("--verbose", "_verbose", is_flag=True, hidden=True, expose_value=False)
def nodes(edges: str | None, other_edges: str | None, **options: Any) -> None:
    """Learn a vector for each node of a graph.

    node2vec's and PecanPy's spellings also work: --input, --iter, --random_state, --verbose and --mode.
    """
    if (edges is None) == (other_edges is None):
        raise click.UsageError("Name one file of edges.")
    call("embed_nodes", edges or other_edges, **options)


@command()
@click.argument("corpus", nargs=-1, required=True, type=Path)
@flags.output_options
@flags.text_options
@flags.switch("--cbow", help="Predict each word from the mean of its window.")
@flags.training_options(**defaults.WORDS, epochs=defaults.WORD_EPOCHS)
def words(corpus: tuple[Path, ...], **options: Any) -> None:
    """Learn a vector for each word of files, folders or standard input (-)."""
    call("embed_words", list(corpus), **options)


@command()
@click.argument("log")
@flags.together(flags.output_options, flags.attributes_option, flags.log_options)
@flags.together(flags.weight_options, flags.table_options)
@flags.training_options(**defaults.ITEMS, window_size="unused", sample="unused", temperature="by short trials")
def items(log: str, **options: Any) -> None:
    """Learn a recommender from a table of users and items."""
    call("embed_items", log, **options)


@command()
@click.argument("log")
@flags.together(flags.output_options, flags.region_options)
@flags.number("--oversample", help="A booked session counts this many times.", default=SessionOptions.oversample)
@flags.term_weight("booked", "the pull to the booked listing")
@flags.term_weight("region", "the push from others in the region")
@flags.term_weight("impression", "the push from what was skipped")
@flags.together(flags.log_options, flags.event_options, flags.table_options)
@flags.training_options(**defaults.SESSIONS, epochs=defaults.SESSION_EPOCHS)
def sessions(log: str, **options: Any) -> None:
    """Learn a vector for each listing from a log of clicks and bookings."""
    call("embed_sessions", log, **options)


@command()
@click.argument("model")
@click.argument("new_data")
@flags.output_options
@flags.switch("--freeze", help="Keep every old vector exactly as it is.")
@flags.number("--epochs", help="Passes over the new data.", default="the model's")
@flags.number("--min-count", help="Drop new words that occur less often.", default="the model's")
@flags.together(flags.workers_option, flags.seed_option, flags.column("source", "sources"))
@flags.together(flags.column("target", "targets"), flags.weight_options, flags.log_options, flags.event_options)
@flags.together(flags.attributes_option, flags.region_options, flags.table_options, flags.long_run_options)
def update(model: str, new_data: str, **options: Any) -> None:
    """Add new edges, interactions, sentences or sessions to a model."""
    call("update", model, new_data, **options)


@command()
@click.argument("edges")
@click.option("-o", "--output", required=True, help="A text file.")
@click.option("--replace-spaces", metavar="TEXT", help="Write this for spaces in keys.")
@flags.together(flags.walk_options, flags.graph_options, flags.seed_option, flags.workers_option)
def walks(edges: str, output: str, replace_spaces: str | None, workers: int | None, **options: Any) -> None:
    """Write random walks, one on each line."""
    from graphembed.formats.output import check_path
    from graphembed.formats.sequences import write_sequences

    Settings(workers=workers)
    check_path(output, [edges])
    with announcing_compiles():
        corpus = graphembed.random_walks(edges, **given(options))
        click.echo(f"Read {corpus.graph.summary()}", err=True)
        write_sequences(output, corpus, replace_spaces, workers)


@command()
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
        "  graphembed similar friends.arrow alice"
    )


COMMANDS = [demo, nodes, words, items, sessions, update, walks]
