"""`assortopt solve`."""

import json
from typing import TYPE_CHECKING, Any

import click

import assortopt as ao
from assortopt.cli.options import BACKENDS, ORACLES, make_oracle

if TYPE_CHECKING:
    from oracles.assortment.solution import Solution


@click.command()
@click.argument("catalog", type=click.Path())
@click.option("-k", "--max-items", type=click.IntRange(min=0), help="The most items to offer.  [default: no limit]")
@click.option("--outside-weight", default=1.0, show_default=True, help="The weight of buying nothing.")
@click.option("--oracle", type=ORACLES, default="auto", show_default=True, help="How to solve.")
@click.option("--backend", type=BACKENDS, help="The solver library under lp and mip.  [default: highs]")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of a table.")
def solve(
    catalog: str,
    max_items: int | None,
    outside_weight: float,
    oracle: str,
    backend: str | None,
    as_json: bool,
) -> None:
    """Find the best set of items to offer.

    CATALOG is a table (CSV, TSV, xlsx or Parquet) with the columns item, revenue, and weight or utility.
    """
    problem = ao.read_catalog(catalog, max_items=max_items, outside_weight=outside_weight)
    solution = ao.solve(problem, make_oracle(oracle, backend))
    click.echo(json.dumps(_as_object(solution)) if as_json else _as_table(solution))


def _as_object(solution: "Solution") -> dict[str, Any]:
    fields = {name: getattr(solution, name) for name in ("revenue", "bound", "status", "repaired", "no_purchase")}
    return {"items": solution.labels, **fields, "probabilities": solution.probabilities.tolist()}


def _as_table(solution: "Solution") -> str:
    from tabulate import tabulate

    probabilities = solution.probabilities
    earnings = probabilities * solution.problem.revenues[solution.items]
    rows = [
        (label, f"{probability:.2%}", f"{earned / solution.revenue:.1%}" if solution.revenue else "")
        for label, probability, earned in zip(solution.labels or [], probabilities, earnings, strict=True)
    ]
    table = tabulate(
        [*rows, ("(no purchase)", f"{solution.no_purchase:.2%}", "")],
        headers=["item", "purchase probability", "share of revenue"],
        colalign=["left", "right", "right"],
        disable_numparse=True,
    )
    notes = solution.status + ", after repairing the solver's answer" * solution.repaired
    return (
        f"{table}\n\nOffer {len(rows)} of {solution.problem.n_items} items. "
        f"Expected revenue per visit: {solution.revenue:.6g} ({notes})."
    )
