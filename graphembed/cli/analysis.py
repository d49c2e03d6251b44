"""The commands that label, group and draw a model's keys."""

from pathlib import Path
from typing import Any

import click

from graphembed import plotting
from graphembed.cli.command import command
from graphembed.cli.options import given
from graphembed.cli.queries import model_argument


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


COMMANDS = [plot]
