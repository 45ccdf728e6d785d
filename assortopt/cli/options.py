"""What several commands share."""

import ast
import importlib
import inspect
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import assortopt as ao
from assortopt.io.atomic import check_output, replacing

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from oracles.problem import Oracle

_PLAIN = {
    "fixed-point": "FixedPoint",
    "staircase": "Staircase",
    "enumerate": "Enumerate",
    "local-search": "LocalSearch",
}
ORACLES = click.Choice(["auto", *_PLAIN, "lp", "mip"], case_sensitive=False)
BACKENDS = click.Choice(["highs", "cvxpy", "pulp"], case_sensitive=False)


dask_option = click.option("--dask", metavar="ADDRESS", help="Run on the Dask cluster whose scheduler is there.")


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send joblib's tasks to the Dask scheduler at `address`, if one is given."""
    if address is None:
        yield
        return
    from joblib import parallel_config

    try:
        from distributed import Client

        client = Client(address)
    except ImportError:
        raise click.UsageError('--dask needs the extra: pip install ".[dask]"') from None
    except (OSError, ValueError) as error:
        raise click.ClickException(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client, parallel_config(backend="dask", n_jobs=-1):
        yield


def make_oracle(name: str, backend: str | None, gap: float = 0.0) -> "Oracle":
    if backend and name not in ("lp", "mip"):
        raise click.UsageError("--backend goes with --oracle lp or --oracle mip")
    if name == "auto":
        return ao.Auto(gap=gap)
    if name == "mip":
        return ao.MIP(backend or "highs", gap=gap)
    if gap:
        raise click.UsageError("--gap goes with --oracle auto or --oracle mip")
    return ao.LP(backend or "highs") if name == "lp" else getattr(ao, _PLAIN[name])()


def parse_settings(text: str) -> tuple[str, dict[str, Any]]:
    """Split "name,key=value,..." into the name and its settings."""
    name, *pairs = text.split(",")
    settings = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise click.UsageError(f"{pair!r} in {text!r} must have the form key=value")
        try:
            settings[key] = ast.literal_eval(value.title() if value.lower() in ("true", "false", "none") else value)
        except (ValueError, SyntaxError):
            settings[key] = value
    return name.strip(), settings


def with_settings(function: Any, settings: dict[str, Any]) -> partial[Any]:
    if not callable(function):
        raise click.UsageError(f"expected a class or a function, not {function!r}")
    known = [name for name, kind in inspect.signature(function).parameters.items() if kind.kind != kind.VAR_KEYWORD]
    if unknown := [key for key in settings if key not in known]:
        raise click.UsageError(f"unknown setting {unknown[0]!r}: choose from {', '.join(known)}")
    return partial(function, **settings)


def import_object(text: str, built_in: Iterable[str]) -> Any:
    """The object that "module:name" names. The module may be a file in the current folder."""
    module, colon, name = text.partition(":")
    if not (module and colon):
        raise click.UsageError(f"unknown name {text!r}: choose from {', '.join(built_in)}, or give module:name")
    sys.path.append(os.getcwd())
    try:
        _require_unhidden(module.partition(".")[0])
        return getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError) as error:
        raise click.UsageError(f"cannot load {text!r}: {error}") from None


def _require_unhidden(module: str) -> None:
    """Refuse a module in the current folder whose name an installed one has, such as our own `oracles`."""
    local = PathFinder.find_spec(module, [os.getcwd()])
    if local and local.origin:
        found = getattr(importlib.import_module(module), "__file__", None)
        if not (found and os.path.samefile(found, local.origin)):
            raise ImportError(f"the installed module {module!r} hides {local.origin}: give yours another name")


def names(values: Iterable[str]) -> list[str]:
    """The names in a repeatable option whose values may also be lists with commas."""
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def write_results(folder: Path, tables: dict[str, "pd.DataFrame"], plot: "Figure") -> None:
    """Write each table as CSV under its name, and the plot as plot.png."""
    from assortopt.io.export import to_csv

    for name, table in tables.items():
        with replacing(folder / name) as file:
            file.write(to_csv(table).encode())
    with replacing(folder / "plot.png") as file:
        plot.savefig(file, format="png")


def prepare_folder(folder: Path, outputs: Iterable[str], inputs: Collection[object]) -> None:
    """Before a long run: make the folder, and see that none of these files in it must be kept."""
    folder.mkdir(parents=True, exist_ok=True)
    for name in outputs:
        check_output(folder / name, inputs)


def echo_frame(frame: "pd.DataFrame") -> None:
    from tabulate import tabulate

    text = [index for index, kind in enumerate(frame.dtypes) if kind.kind not in "iuf"]
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    click.echo(tabulate(rows, headers=list(frame.columns), floatfmt=",.5g", disable_numparse=text))
