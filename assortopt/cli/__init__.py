"""The command line. Each command imports the library when it runs, so that `--help` is instant."""

import io
import sys
from typing import Any

import click

from assortopt import __version__
from assortopt.cli.benchmark import benchmark
from assortopt.cli.fit import fit
from assortopt.cli.learn import learn
from assortopt.cli.price import price
from assortopt.cli.simulate import simulate
from assortopt.cli.solve import solve
from assortopt.cli.warm_up import warm_up
from oracles.errors import AssortoptError


class _Commands(click.Group):
    """Turns a user's mistake into a short message and a non-zero exit."""

    def main(self, *args: Any, **options: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a character of a label
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AssortoptError as error:
            raise click.ClickException(str(error)) from error
        except OSError as error:
            if isinstance(error, BrokenPipeError) or error.strerror is None:  # click ends quietly on a closed pipe
                raise
            place = "" if error.filename is None else f"{error.filename}: "
            raise click.ClickException(place + error.strerror) from error


@click.group(
    cls=_Commands,
    commands=[solve, price, fit, learn, simulate, benchmark, warm_up],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Decide what to offer."""
