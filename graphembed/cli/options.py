"""Flags that several commands share. One that is not given is None, and the library chooses."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import click

from graphembed.engine.objectives import Negatives, SampledSoftmax
from graphembed.options.training import LOSSES, Settings
from graphembed.options.uses import GAP, MIN_COUNT, SessionOptions
from walks.options import WalkOptions

Decorator = Callable[[Any], Any]
FROM_DATA = "from the data"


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


def number(*names: str, kind: type = int, help: str, default: Any, **details: Any) -> Decorator:
    """`default` is only shown."""
    shown = f"{default:g}" if isinstance(default, float) else default
    return click.option(*names, type=kind, help=f"{help}  [default: {shown}]", **details)


def term_weight(term: str, of: str) -> Decorator:
    default = getattr(SessionOptions, f"{term}_weight")
    return number(f"--{term}-weight", kind=float, help=f"Of {of}; 0 turns it off.", default=default)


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
    number("--p", kind=float, help="Below 1, walks turn back more often.", default=WalkOptions.p),
    number("--q", kind=float, help="Below 1, walks stray further.", default=WalkOptions.q),
    number("--walk-length", help="Nodes in a walk.", default=WalkOptions.walk_length),
    number("--num-walks", help="Walks from each node.", default=f"about {WalkOptions.num_walks}"),
    switch("--extend", help="node2vec+: let weights decide which neighbours count as near."),
)
seed_option = click.option("--seed", "--random_state", "seed", type=int, help="Gives the same result every time.")
workers_option = number("--workers", help="Threads.", default="every core", callback=lambda _, __, count: count or None)
long_run_options = together(
    click.option("--checkpoint", metavar="DIR", help="Save here now and then, and go on from here when run again."),
    number("--checkpoint-interval", kind=float, help="Seconds between saves.", default=Settings.checkpoint_interval),
    click.option("--ray", metavar="ADDRESS", help="Train on this Ray cluster, or on a private one with 'local'."),
)
output_options = together(
    click.option("-o", "--output", required=True, help="Its suffix picks the format; .arrow keeps the whole model."),
    click.option("--replace-spaces", metavar="TEXT", help="Write this for spaces in keys, as word2vec files need."),
    click.option("--quiet", "verbose", flag_value=False, default=True, help="Print nothing but errors."),
)
text_options = together(
    number("--min-count", help="Drop words that occur less often.", default=MIN_COUNT),
    click.option("--max-vocab", type=int, help="Keep only this many of the commonest words."),
    switch("--lowercase", help="Lower-case raw prose and strip its punctuation."),
    switch("--phrases", help="Join words that go together, as in new_york."),
    number("--phrase-threshold", kind=float, help="Higher joins fewer.", default=FROM_DATA),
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
    number(
        "--gap",
        kind=float,
        help="A pause of this many minutes ends a session.",
        default=f"{GAP:g}, or none if the log names sessions",
    ),
    click.option("--min-dwell", type=float, metavar="SECONDS", help="Drop a click if the next follows this soon."),
)
region_options = together(
    click.option("--regions", metavar="FILE", help="Listings with their regions, and any attributes or coordinates."),
    column("region", "regions"),
)
attributes_option = click.option("--attributes", metavar="FILE", help="Items with their genres, brands or tags.")


def training_options(**defaults: Any) -> Decorator:
    """The flags of every recipe, showing these defaults in place of those of `Settings`."""
    usual = (
        asdict(Settings())
        | {"sample": FROM_DATA, "pair_share": 1, "temperature": SampledSoftmax.temperature}
        | defaults
    )
    negatives = f"{Negatives.k}; {SampledSoftmax.k} for {SampledSoftmax.name}"
    return together(
        number("--dimensions", help="The length of a vector.", default=usual["dimensions"]),
        number("--window-size", help="The furthest context on each side.", default=usual["window_size"]),
        number("--negative", help="Negatives for each context.", default=negatives),
        number("--epochs", "--iter", "epochs", help="Passes over the data.", default=usual["epochs"]),
        number(
            "--sample", kind=float, help="Thin out keys more frequent than this; 0 keeps all.", default=usual["sample"]
        ),
        number("--pair-share", kind=float, help="Train at least this share of the pairs.", default=usual["pair_share"]),
        number("--learning-rate", kind=float, help="The first rate, which falls to 0.", default="suits the run"),
        click.option(
            "--loss", type=click.Choice(LOSSES), help=f"The main term of the loss.  [default: {usual['loss']}]"
        ),
        number(
            "--noise-exponent",
            kind=float,
            help="Negatives are drawn by count to this power.",
            default=Negatives.exponent,
        ),
        number("--temperature", kind=float, help="Of the sampled softmax.", default=usual["temperature"]),
        workers_option,
        seed_option,
        long_run_options,
    )
