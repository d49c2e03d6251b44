"""Flags that several commands share. One that is not given is None, and the library chooses."""

from collections.abc import Callable
from typing import Any

import click

from graphembed.settings import LOSSES, Settings
from walks.options import WalkOptions

Decorator = Callable[[Any], Any]


def together(*options: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != ()}


def switch(*names: str, help: str) -> Decorator:
    return click.option(*names, is_flag=True, default=None, help=help)


def column(name: str, holding: str) -> Decorator:
    return click.option(f"--{name}", metavar="COLUMN", help=f"The column of {holding}, by name or by number from 1.")


table_options = together(
    switch("--header/--no-header", help="Whether row 1 names the columns.  [default: from the file]"),
    click.option("--delimiter", help="What separates the cells.  [default: from the file]"),
)
weight_options = together(
    switch("--weighted/--unweighted", help="Whether to use weights.  [default: if the file has them]"),
    column("weight", "weights"),
)
graph_options = together(
    switch("--directed/--undirected", help="Whether edges point one way.  [default: if the file says so]"),
    column("source", "sources"),
    column("target", "targets"),
    weight_options,
    table_options,
)
walk_options = together(
    click.option("--p", type=float, help=f"Below 1, walks turn back more often.  [default: {WalkOptions.p:g}]"),
    click.option("--q", type=float, help=f"Below 1, walks stray further.  [default: {WalkOptions.q:g}]"),
    click.option("--walk-length", type=int, help=f"Nodes in a walk.  [default: {WalkOptions.walk_length}]"),
    click.option("--num-walks", type=int, help=f"Walks from each node.  [default: about {WalkOptions.num_walks}]"),
    switch("--extend", help="node2vec+: let weights decide which neighbours count as near."),
)
seed_option = click.option("--seed", "--random_state", "seed", type=int, help="Gives the same result every time.")
workers_option = click.option("--workers", type=int, help="Threads.  [default: every core]")
training_options = together(
    click.option("--dimensions", type=int, help="The length of a vector."),
    click.option("--window-size", type=int, help="The furthest context on each side."),
    click.option("--negative", type=int, help="Negatives for each context."),
    click.option("--epochs", "--iter", "epochs", type=int, help="Passes over the data."),
    click.option("--sample", type=float, help="Thin out keys more frequent than this; 0 keeps all."),
    click.option("--learning-rate", type=float, help="The first rate, which falls to 0."),
    click.option("--loss", type=click.Choice(LOSSES), help="The main term of the loss."),
    click.option("--noise-exponent", type=float, help="Negatives are drawn by count to this power."),
    click.option("--temperature", type=float, help="Of the sampled softmax."),
    workers_option,
    seed_option,
)
long_run_options = together(
    click.option("--checkpoint", metavar="DIR", help="Save here now and then, and go on from here when run again."),
    click.option(
        "--checkpoint-interval", type=float, help=f"Seconds between saves.  [default: {Settings.checkpoint_interval:g}]"
    ),
    click.option("--ray", metavar="ADDRESS", help="Train on this Ray cluster, or on a private one with 'local'."),
)
output_options = together(
    click.option("-o", "--output", required=True, help="Its suffix picks the format; .arrow keeps the whole model."),
    click.option("--replace-spaces", metavar="TEXT", help="Write this for spaces in keys, as word2vec files need."),
    click.option("--quiet", "verbose", flag_value=False, default=True, help="Print nothing but errors."),
)
text_options = together(
    click.option("--min-count", type=int, help="Drop words that occur less often."),
    click.option("--max-vocab", type=int, help="Keep only this many of the commonest words."),
    switch("--lowercase", help="Lower-case raw prose and strip its punctuation."),
    switch("--phrases", help="Join words that go together, as in new_york."),
    click.option("--phrase-threshold", type=float, help="Higher joins fewer."),
    click.option("--segment", type=click.Choice(["chinese", "japanese", "spaces"]), help="How to find the words."),
)
log_options = together(
    column("user", "users"),
    column("item", "items"),
    column("time", "times"),
    click.option("--time-format", help="How to read times that could mean two things; the error lists the choices."),
)
event_options = together(
    column("session", "sessions"),
    column("event", "kinds of event"),
    *(
        click.option(
            f"--{name}", metavar="VALUE", multiple=True, help=f"A kind of event {meaning}. * matches any text."
        )
        for name, meaning in (
            ("click", "that is a click"),
            ("book", "that is a booking"),
            ("impression", "that is an item shown"),
            ("ignore", "to leave out"),
        )
    ),
    click.option("--gap", type=float, metavar="MINUTES", help="A pause this long ends a session."),
    click.option("--min-dwell", type=float, metavar="SECONDS", help="Drop a click if the next follows this soon."),
)
region_options = together(
    click.option("--regions", metavar="FILE", help="Listings with their regions, and any attributes or coordinates."),
    column("region", "regions"),
)
attributes_option = click.option("--attributes", metavar="FILE", help="Items with their genres, brands or tags.")
