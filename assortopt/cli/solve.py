"""`assortopt solve`."""

import json
import os
from typing import TYPE_CHECKING, Any

import click

import assortopt as ao
from assortopt.cli.options import BACKENDS, ORACLES, make_oracle

if TYPE_CHECKING:
    from oracles.solution import Solution


def _visibilities(text: str) -> list[float]:
    return [float(part) for part in text.split(",")]


@click.command()
@click.argument("catalog", type=click.Path())
@click.option("-k", "--max-items", type=click.IntRange(min=0), help="The most items to offer.  [default: no limit]")
@click.option("--rules", type=click.Path(), help="A TOML file of business rules.")
@click.option("--slots", type=_visibilities, metavar="1,0.6,…", help="The visibility of each position, first to last.")
@click.option("--rule-costs", is_flag=True, help="Also show what dropping each rule would gain.")
@click.option("--model", type=click.Path(), help="A model from 'assortopt fit', to compute the utilities with.")
@click.option("--market-share", type=float, help="The share of visits that buy from the current range.")
@click.option("--extrapolate", is_flag=True, help="Also consider menu prices beyond those in the model's log.")
@click.option("--report", type=click.Path(dir_okay=False), help="Write the plan as an HTML page.")
@click.option("--outside-weight", default=1.0, show_default=True, help="The weight of buying nothing.")
@click.option("--oracle", type=ORACLES, default="auto", show_default=True, help="How to solve.")
@click.option("--backend", type=BACKENDS, help="The solver library under lp and mip.  [default: highs]")
@click.option("--gap", default=0.0, help="Stop once within this share of the optimum.")
@click.option("--time-limit", default=60.0, show_default=True, help="Seconds for the whole command, or inf.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of a table.")
def solve(
    catalog: str, max_items: int | None, rules: str | None, rule_costs: bool, outside_weight: float, oracle: str,
    backend: str | None, gap: float, time_limit: float, model: str | None, market_share: float | None,
    extrapolate: bool, slots: list[float] | None, report: str | None, as_json: bool,
) -> None:  # fmt: skip
    """Find the best set of items to offer.

    CATALOG is a table (CSV, TSV, xlsx or Parquet) with the columns item, revenue, and weight or utility. With the
    columns segment and share it has a row per item and segment; with price, it may have a row per item and price.
    With --model it needs the model's features in place of weights, and may mark today's range in a column 'current'.
    """
    from assortopt.io.atomic import check_output
    from oracles.compiled import start_uncompiled

    start_uncompiled()
    if report:
        check_output(report, [catalog, model, rules])
    method, plan = make_oracle(oracle, backend, gap), None
    try:
        plan = ao.plan(
            catalog, ao.load(model) if model else None, max_items=max_items, rules=rules, market_share=market_share,
            outside_weight=outside_weight, oracle=method, extrapolate=extrapolate, time_limit=time_limit,
            slots=slots,
        )  # fmt: skip
        answer = _as_object(plan.solution)
        if model and plan.current is not None:
            answer |= {"uplift": plan.uplift, "uplift_interval": plan.uplift_interval}
            answer["against"] = "current range" if "current" in plan.catalog.table else "whole catalog"
        if notes := plan.notes:
            answer["notes"] = notes
        if plan.price_note:
            answer |= {"left_out": plan.left_out, "price_note": plan.price_note}
        if rule_costs:
            answer |= {"rule_costs": plan.rule_costs, "unproved_rule_costs": plan.rule_costs.unproved}
        if report:
            plan.write_report(report)
    except KeyboardInterrupt as interrupt:
        if (best := getattr(interrupt, "solution", None) if plan is None else plan.solution) is None:
            raise
        click.echo("\nStopped. This is the best set so far.", err=True)
        _echo(_as_object(best), best, as_json)
        os._exit(130)  # a solver may still be running on another thread, which a normal exit would crash
    _echo(answer, plan.solution, as_json)


def _echo(answer: dict[str, Any], solution: "Solution", as_json: bool) -> None:
    click.echo(json.dumps(answer, default=str) if as_json else _as_text(answer, solution))


def _as_object(solution: "Solution") -> dict[str, Any]:
    labels: Any = solution.labels
    offer = {"items": labels}
    if hasattr(solution.problem, "prices"):
        offer = {"items": [item for item, _ in labels], "prices": [price for _, price in labels]}
    names = "revenue", "profit", "bound", "status", "solved_by", "repaired", "no_purchase"
    if solution.problem.slots is not None:
        offer["slots"] = (solution.ranking.argsort() + 1).tolist()
    fields = {name: getattr(solution, name) for name in names}
    return offer | fields | {"probabilities": solution.probabilities.tolist()}


def _as_text(answer: dict[str, Any], solution: "Solution") -> str:
    earnings = solution.probabilities * solution.problem.revenues[solution.items]
    columns = {"item": [*answer["items"], "(no purchase)"]}
    if "prices" in answer:
        columns["price"] = [f"{price:.12g}" for price in answer["prices"]]
    if "slots" in answer:
        columns["slot"] = list(map(str, answer["slots"]))
    columns["purchase probability"] = [f"{chance:.2%}" for chance in [*answer["probabilities"], solution.no_purchase]]
    columns["share of revenue"] = [f"{earned / solution.revenue:.1%}" for earned in earnings if solution.revenue]
    status = solution.status + ", after asking the solver again" * solution.repaired
    if solution.status != "optimal" or solution.gap > 1e-9:
        status += f"; no set earns over {solution.bound:.6g}"
    profit = "" if solution.problem.fixed_costs is None else f", and {solution.profit:.6g} after fixed costs"
    parts = [
        _table(columns),
        f"Offer {len(earnings)} item{'s' * (len(earnings) != 1)}. "
        f"Expected revenue per visit: {solution.revenue:.6g}{profit} ({status}).",
    ]
    if "uplift" in answer:
        low, high = answer["uplift_interval"]
        change = f"{answer['uplift']:+.4g} (95% interval {low:+.4g} to {high:+.4g})"
        parts[-1] += f"\nAgainst the {answer['against']}: {change}."
    parts += answer.get("notes", [])
    if costs := answer.get("rule_costs"):
        gains = {rule: f"{cost:.6g}" for rule, cost in costs.items()}
        gains |= {rule: f"not proved: {low:.6g} to {high:.6g}" for rule, (low, high) in costs.unproved.items()}
        parts.append(_table({"rule": list(gains), "gain without it": list(gains.values())}))
    return "\n\n".join(parts)


def _table(columns: dict[str, list[str]]) -> str:
    from tabulate import tabulate

    return tabulate(columns, headers="keys", colalign=["left"] + ["right"] * (len(columns) - 1), disable_numparse=True)
