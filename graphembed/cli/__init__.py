"""The `graphembed` command: options in, one library call, results out."""

import errno
from typing import Any

import click

from graphembed.cli import evaluate, queries, recommend, training
from walks.support.errors import InputError, UnknownKeyError


class Program(click.Group):
    """Ends with one line on any failure that a user can cause."""

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except (InputError, UnknownKeyError) as error:
            raise click.ClickException(str(error)) from None
        except MemoryError as error:
            raise click.ClickException(f"out of memory{f': {error}' if str(error) else ''}") from None
        except OSError as error:
            if error.errno == errno.EPIPE:  # click ends quietly
                raise
            cause = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
            raise click.ClickException(cause) from None
        except KeyboardInterrupt as stop:
            click.echo(f"Stopped{f': {stop}' if str(stop) else '.'}", err=True)
            context.exit(130)

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    "graphembed", cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="graphembed")
def main() -> None:
    """Vectors for nodes, words, items and click sessions. To see it work, run `graphembed demo`."""


for module in (training, queries, recommend, evaluate):
    for command in module.COMMANDS:
        main.add_command(command)
