"""The commands that judge and show vectors: evaluate, tune and plot."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from graphembed import plotting
from graphembed.cli import options as flags
from graphembed.cli import scorecards, training
from graphembed.cli.command import Group, announcing_compiles, command
from graphembed.cli.options import given
from graphembed.cli.queries import json_option, model_argument
from graphembed.options import evaluation as defaults
from walks.support.errors import InputError

FOR_FILES_ONLY = ("output", "replace_spaces", "checkpoint", "checkpoint_interval")
LOG_LAYOUT = ("user", "item", "time", "time_format", "weight", "weighted", "header", "delimiter")
GRAPH_LAYOUT = ("directed", "source", "target", "weight", "weighted", "header", "delimiter")

seed_option = click.option("--seed", type=int, help=f"Fixes the split, and any training.  [default: {defaults.SEED}]")


def options_of(trainer: click.Command) -> Callable[[click.Command], click.Command]:
    """Also take the options of a training command, apart from those that this one has itself."""

    def extend(target: click.Command) -> click.Command:
        own = {*FOR_FILES_ONLY, *(parameter.name for parameter in target.params)}
        options = (each for each in trainer.params if isinstance(each, click.Option) and not each.hidden)
        target.params += [option for option in options if option.name not in own]
        return target

    return extend


def held_out_option(what: str, default: float) -> flags.Decorator:
    return click.option("--held-out", type=float, help=f"The share of {what} to test on.  [default: {default}]")


def list_option(name: str, kind: type, usual: str) -> flags.Decorator:
    def parse(context: click.Context, option: click.Parameter, text: str | None) -> list[Any] | None:
        convert = click.types.convert_type(kind).convert
        return None if text is None else [convert(part, option, context) for part in text.split(",")]

    return click.option(name, metavar="A,B,...", callback=parse, help=f"The values to try.  [default: {usual}]")


def only(options: dict[str, Any], allowed: tuple[str, ...], flag: str) -> dict[str, Any]:
    """The options that were given, for a form of a command that trains nothing."""
    options = {name: value for name, value in given(options).items() if name != "verbose"}
    for parameter in click.get_current_context().command.params:
        if parameter.name in options.keys() - set(allowed):
            raise click.UsageError(f"{parameter.opts[0]} does not apply with {flag}.")
    return options


def show(scores: dict[str, Any], scorecard: Callable[[dict[str, Any]], str], as_json: bool) -> None:
    click.echo(json.dumps(scores) if as_json else scorecard(scores))


def refuse_model(path: str, way_out: str) -> None:
    """Whatever a model was trained on cannot be hidden from it afterwards."""
    from graphembed.evaluation.common import is_model_file
    from graphembed.readers.graph_formats import READERS
    from graphembed.tables.streams import format_suffix

    if is_model_file(path) and format_suffix(path) not in READERS:
        raise InputError(f"{path} holds vectors, which may have seen all the data; {way_out}")


@click.group(cls=Group)
def evaluate() -> None:
    """Score vectors, ours or another tool's, beside a trivial baseline."""


@evaluate.command()
@model_argument
@click.argument("labels")
@click.option("--splits", type=int, help=f"Random splits to average over.  [default: {defaults.SPLITS}]")
@click.option("--train-share", type=float, help=f"Of the nodes, for the classifier.  [default: {defaults.TRAIN_SHARE}]")
@click.option("--kind", help="The kind of key that is labelled, such as item.")
@flags.together(flags.column("key", "keys"), flags.column("label", "labels"), flags.table_options)
@flags.together(seed_option, json_option)
def nodes(path: str, labels: str, as_json: bool, **options: Any) -> None:
    """Predict each node's LABELS from its vector."""
    from graphembed.evaluation.nodes import evaluate_nodes

    show(evaluate_nodes(path, labels, **given(options)), scorecards.nodes, as_json)


@options_of(training.nodes)
@evaluate.command()
@click.argument("path", metavar="EDGES|MODEL")
@held_out_option("edges", defaults.HIDDEN_EDGES)
@click.option("--write-split", metavar="DIR", help="Only write train.txt and test.txt here, for another tool.")
@click.option("--split", metavar="DIR", help="Score a MODEL that was trained on this folder's train.txt.")
@flags.together(seed_option, json_option)
def links(path: str, write_split: str | None, split: str | None, as_json: bool, **options: Any) -> None:
    """Hide edges, train on the rest, and tell the hidden ones from non-edges."""
    from graphembed.evaluation.link_split import split_links
    from graphembed.evaluation.links import evaluate_links, score_links

    if split is not None:
        scores = score_links(path, split, **only(options | {"write_split": write_split}, ("seed",), "--split"))
        return show(scores, scorecards.links, as_json)
    refuse_model(path, "give the edges instead, or pass --split DIR if it was trained on one from --write-split")
    if write_split is not None:
        parts = split_links(path, **only(options, ("held_out", "seed", *GRAPH_LAYOUT), "--write-split"))
        parts.save(write_split)
        counts = {"hidden": int(parts.linked.sum()), "kept": parts.train.edge_count}
        return show(counts, scorecards.EDGE_COUNTS.format_map, as_json)
    with announcing_compiles(options["verbose"]):
        show(evaluate_links(path, **given(options)), scorecards.links, as_json)


@options_of(training.items)
@evaluate.command()
@click.argument("path", metavar="LOG|MODEL|RECS")
@click.option("--split", type=click.Choice(defaults.LOG_SPLITS), help=f"[default: {defaults.LOG_SPLITS[0]}]")
@held_out_option("pairs", defaults.HELD_OUT)
@click.option("--test", metavar="LOG", help="Test on this log, and split nothing.")
@click.option("--train", metavar="LOG", help="Score a MODEL, or a table of RECS, that was made from this log.")
@click.option("-k", type=int, help=f"Items offered to each user.  [default: {defaults.CUTOFF}]")
@flags.together(seed_option, json_option)
def recs(path: str, train: str | None, as_json: bool, **options: Any) -> None:
    """Hold out part of a LOG, train on the rest, and measure recall and NDCG."""
    from graphembed.evaluation.recs import evaluate_recs, score_recs

    if train is not None:
        if options["test"] is None:
            raise click.UsageError("--train needs --test.")
        scores = score_recs(path, train, **only(options, ("test", "k", *LOG_LAYOUT), "--train"))
        return show(scores, scorecards.recs, as_json)
    refuse_model(path, "give the log instead, or pass --train and --test")
    with announcing_compiles(options["verbose"]):
        show(evaluate_recs(path, **given(options)), scorecards.recs, as_json)


@options_of(training.sessions)
@evaluate.command()
@click.argument("path", metavar="LOG|MODEL")
@held_out_option("booked sessions", defaults.HELD_OUT)
@click.option("--candidates", type=int, help=f"Listings to rank for each booking.  [default: {defaults.CANDIDATES}]")
@click.option("--test", metavar="FILE", help="Score a MODEL on JSON lines of clicks and candidates, booked first.")
@flags.together(seed_option, json_option)
def bookings(path: str, test: str | None, as_json: bool, **options: Any) -> None:
    """Hold out booked sessions, train on the rest, and rank each booking by the clicks before it."""
    from graphembed.evaluation.bookings import evaluate_bookings, score_bookings

    if test is not None:
        only(options, (), "--test")
        return show(score_bookings(path, test), scorecards.bookings, as_json)
    refuse_model(path, "give the log instead, or pass --test FILE")
    with announcing_compiles(options["verbose"]):
        show(evaluate_bookings(path, **given(options)), scorecards.bookings, as_json)


@evaluate.command()
@model_argument
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option(
    "--vocabulary", type=int, help=f"Analogies use this many of the commonest words.  [default: {defaults.VOCABULARY}]"
)
@json_option
def words(path: str, files: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Answer each FILE of analogies, or of word pairs with ratings."""
    from graphembed.evaluation.words import evaluate_words

    show(evaluate_words(path, *files, **given(options)), scorecards.words, as_json)


@options_of(training.nodes)
@command()
@click.argument("edges")
@flags.output_options
@click.option("--labels", metavar="FILE", help="Tune for these labels.  [default: for link prediction]")
@list_option("--p", float, ",".join(f"{value:g}" for value in defaults.P_AND_Q))
@list_option("--q", float, "the same")
@list_option("--window-size", int, f"the usual one, then {','.join(map(str, defaults.OTHER_WINDOWS))}")
@flags.together(seed_option, json_option)
def tune(edges: str, as_json: bool, **options: Any) -> None:
    """Search p, q and the window for a graph, and write the best model."""
    from graphembed.evaluation import tuning

    with announcing_compiles(options["verbose"]):
        show(tuning.tune(edges, **given(options))[1], scorecards.tuning, as_json)


@command()
@model_argument
@click.option("-o", "--output", required=True, type=Path, help=f"An .html page, or {' '.join(plotting.PICTURES)}.")
@click.option("--labels", metavar="FILE", help="Colour by these labels.")
@click.option("--color", type=click.Choice(plotting.COLORS), help="[default: the first that applies]")
@click.option("--clusters", type=int, help=f"How many to colour by.  [default: {plotting.CLUSTERS}]")
@click.option("--kind", help="Show only this kind of key.")
@click.option("--find", metavar="KEY", multiple=True, help="Show and name this key. May be repeated.")
@click.option("--projection", type=click.Choice(list(plotting.POINTS)), help="t-SNE, the default, or the quicker PCA.")
@click.option(
    "--max-points",
    type=int,
    help="Sample a larger model.  [default: "
    + ", ".join(f"{usual} for {name}" for name, (usual, _) in plotting.POINTS.items())
    + "]",
)
@click.option("--title", help="A heading.")
@click.option("--seed", type=int, help="Another seed gives another sample and layout.")
def plot(path: str, output: Path, **options: Any) -> None:
    """Draw a two-dimensional map of the keys."""
    plotting.plot(path, output, verbose=True, **given(options))
    click.echo(f"Wrote {output}", err=True)


COMMANDS = [evaluate, tune, plot]
