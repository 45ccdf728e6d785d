"""`assortopt solve`."""

import json
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import assortopt as ao
from assortopt.cli.options import BACKENDS, ORACLES, cluster, dask_option, echo_frame, make_oracle
from assortopt.cli.plan_output import as_text, plan_object, plans_object, rule_tables, solution_object, stop_with

if TYPE_CHECKING:
    from assortopt.planning.stores import Plans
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
@click.option("--extrapolate", is_flag=True, help="Also consider prices for which the model's log has no evidence.")
@click.option("--report", type=click.Path(dir_okay=False), help="Write the plan as an HTML page.")
@click.option("--currency", metavar="SIGN", help="The report's currency, such as € or CHF.")
@click.option("--visits", type=float, help="The visits that the report's totals are for.  [default: the log's period]")
@click.option("--period", metavar="NAME", help="What the report calls those visits, such as week.")
@click.option("--by", metavar="COLUMN", help="Make a plan for each value of this column, such as store.")
@click.option("-j", "--jobs", "n_jobs", type=int, help="Workers for --by.  [default: every core, if that is worth it]")
@dask_option
@click.option("--outside-weight", default=1.0, show_default=True, help="The weight of buying nothing.")
@click.option("--oracle", type=ORACLES, default="auto", show_default=True, help="How to solve.")
@click.option("--backend", type=BACKENDS, help="The solver library under lp and mip.  [default: highs]")
@click.option("--gap", default=0.0, help="Stop once within this share of the optimum.")
@click.option("--time-limit", default=60.0, show_default=True, help="Seconds for all of a plan's solves, or inf.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of a table.")
def solve(
    catalog: str,
    model: str | None,
    report: str | None,
    rule_costs: bool,
    dask: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the best set of items to offer.

    CATALOG is a table (CSV, TSV, xlsx or Parquet) with the columns item, revenue, and weight or utility. With the
    columns segment and share it has a row per item and segment; with price, it may have a row per item and price.
    With --model it needs the model's features in place of weights, and may mark today's range in a column 'current'.
    """
    from assortopt.io.atomic import check_output
    from oracles.compiled import start_uncompiled

    start_uncompiled()
    if report:
        check_output(report, [catalog, model, options["rules"]])
    wording = {name: value for name in ("currency", "visits", "period") if (value := options.pop(name)) is not None}
    if wording and not report:
        raise click.UsageError(f"--{next(iter(wording))} goes with --report")
    if options["by"] is None and (dask or options["n_jobs"]):
        raise click.UsageError("--jobs and --dask go with --by")
    options["oracle"] = make_oracle(options["oracle"], options.pop("backend"), options.pop("gap"))
    make_plan = partial(ao.plan, catalog, ao.load(model) if model else None, **options)
    if options["by"] is None:
        _solve_one(make_plan, report, wording, rule_costs, as_json)
        return
    with cluster(dask):
        plans = make_plan()
    if report:
        plans.write_report(report, **wording)
    _echo_stores(plans, rule_costs, as_json)


def _solve_one(
    make_plan: Callable[[], Any], report: str | None, wording: dict[str, Any], rule_costs: bool, as_json: bool
) -> None:
    plan = None
    try:
        answer = plan_object(plan := make_plan(), rule_costs)
        if report:
            if click.get_current_context().get_parameter_source("time_limit") is not ParameterSource.DEFAULT:
                wording["time_limit"] = None  # whoever states a limit is ready to wait for it
            plan.write_report(report, **wording)
    except KeyboardInterrupt as interrupt:
        if (best := getattr(interrupt, "solution", None) if plan is None else plan.solution) is None:
            raise
        stop_with(_shown(solution_object(best), best, as_json))
    click.echo(_shown(answer, plan.solution, as_json))


def _shown(answer: dict[str, Any], solution: "Solution", as_json: bool) -> str:
    return json.dumps(answer, default=str) if as_json else as_text(answer, solution)


def _echo_stores(plans: "Plans", rule_costs: bool, as_json: bool) -> None:
    """Print the stores that have a plan, and then fail if any has none."""
    answer = plans_object(plans, rule_costs)
    if as_json:
        click.echo(json.dumps(answer, default=str))
    else:
        echo_frame(plans.summary().drop(columns="error", errors="ignore").reset_index())
        click.echo("\nAmounts are per visit. For each plan's items, pass --report or --json.")
        if plans.limits_note:
            click.echo(plans.limits_note)
        for note, stores in plans.notes.items():
            where = (
                f"every {plans.by}" if len(stores) == len(plans) > 1 else f"{plans.by} {', '.join(map(str, stores))}"
            )
            click.echo(f"{where}: {note}")
        for store, plan in answer["plans"].items():
            for table in rule_tables(plan) if rule_costs else []:
                click.echo(f"{plans.by} {store}: \n{table}")
    if plans.failures:
        reasons = (f"{plans.by} {store} has no plan: {reason}" for store, reason in plans.failures.items())
        raise click.ClickException("\n".join(reasons))
