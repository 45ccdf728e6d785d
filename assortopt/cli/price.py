"""`assortopt price`."""

import json
import math
from typing import TYPE_CHECKING

import click

import assortopt as ao
from assortopt.cli.plan_output import as_table, stop_with

if TYPE_CHECKING:
    from oracles.pricing.solve import PricedOffer


@click.command()
@click.argument("catalog", type=click.Path())
@click.option("-k", "--max-items", type=click.IntRange(min=0), help="The most items to offer.  [default: no limit]")
@click.option("--rules", type=click.Path(), help="A TOML file of business rules.")
@click.option("--outside-weight", default=1.0, show_default=True, help="The weight of buying nothing.")
@click.option("--time-limit", default=60.0, show_default=True, help="Seconds for the search, or inf.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of a table.")
def price(
    catalog: str, max_items: int | None, rules: str | None, outside_weight: float, time_limit: float, as_json: bool
) -> None:
    """Find the best items to offer, and their prices.

    CATALOG is a table (CSV, TSV, xlsx or Parquet) with the columns item, intercept and sensitivity: an item's utility
    is intercept - sensitivity * price. It may also have cost, the lower and upper price, and available.
    """
    from assortopt.io.price_catalog import read_price_catalog
    from oracles.compiled import start_uncompiled

    start_uncompiled()
    arguments, show = read_price_catalog(catalog, max_items, rules), _as_json if as_json else _as_text
    seconds = None if time_limit == math.inf else time_limit
    try:
        offer = ao.solve_prices(**arguments, outside_weight=outside_weight, time_limit=seconds)
    except KeyboardInterrupt as interrupt:
        if (best := getattr(interrupt, "solution", None)) is None:
            raise
        stop_with(show(best))
    click.echo(show(offer))


def _as_json(offer: "PricedOffer") -> str:
    answer = {"items": offer.labels, "prices": offer.prices.tolist(), "probabilities": offer.probabilities.tolist()}
    totals = {name: getattr(offer, name) for name in ("no_purchase", "profit", "bound", "status")}
    return json.dumps(answer | totals, default=str)


def _as_text(offer: "PricedOffer") -> str:
    columns = {
        "item": [*(offer.labels or ()), "(no purchase)"],
        "price": [f"{amount:.8g}" for amount in offer.prices],
        "purchase probability": [f"{chance:.2%}" for chance in [*offer.probabilities, offer.no_purchase]],
    }
    table = as_table(columns)
    status = "optimal" if offer.status == "optimal" else f"feasible; no offer earns over {offer.bound:.6g}"
    size = len(offer.items)
    return f"{table}\n\nOffer {size} item{'s' * (size != 1)}. Expected profit per visit: {offer.profit:.6g} ({status})."
