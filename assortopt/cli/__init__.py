"""The command line. Each command imports the library when it runs, so that `--help` is instant."""

from typing import Any

import click

from assortopt import __version__
from assortopt.cli.benchmark import benchmark
from assortopt.cli.fit import fit
from assortopt.cli.learn import learn
from assortopt.cli.simulate import simulate
from assortopt.cli.solve import solve
from oracles.errors import AssortoptError


class _Commands(click.Group):
    """Turns a user's mistake into a short message and a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AssortoptError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if error.filename is None:
                raise
            raise click.ClickException(f"{error.filename}: {error.strerror}") from error


@click.group(
    cls=_Commands,
    commands=[solve, fit, learn, simulate, benchmark],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Decide what to offer."""
