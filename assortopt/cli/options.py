"""What several commands share."""

from typing import TYPE_CHECKING

import click

import assortopt as ao

if TYPE_CHECKING:
    from oracles.assortment.problem import Oracle

_NATIVE = {"auto": "Auto", "fixed-point": "FixedPoint", "staircase": "Staircase", "enumerate": "Enumerate"}
ORACLES = click.Choice([*_NATIVE, "lp", "mip"], case_sensitive=False)
BACKENDS = click.Choice(["highs", "cvxpy", "pulp"], case_sensitive=False)


def make_oracle(name: str, backend: str | None) -> "Oracle":
    if name not in _NATIVE:
        return ao.LP(backend or "highs") if name == "lp" else ao.MIP(backend or "highs")
    if backend:
        raise click.UsageError("--backend goes with --oracle lp or --oracle mip")
    return getattr(ao, _NATIVE[name])()
