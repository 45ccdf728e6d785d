"""Catalogs for continuous prices: a row per item, with its demand and its range of prices."""

from typing import Any

import numpy as np

from assortopt.io.catalog import Catalog
from assortopt.io.catalog_rows import refuse_misspelt
from assortopt.io.formats import Source
from assortopt.io.tables import Table
from oracles.compiled import Floats
from oracles.errors import InputError


def read_price_catalog(source: Source, max_items: int | None, rules_file: str | None) -> dict[str, Any]:
    """The arguments of `solve_prices`. `max_items` overrides the size limit of the rules file."""
    catalog = Catalog(source, required=["intercept", "sensitivity"])
    table, limits = catalog.table, catalog.limits(max_items, rules_file, None)
    refuse_misspelt(table, {"cost": ["unit_cost"], "lower": ["min_price"], "upper": ["max_price"]})
    if catalog.n_items < len(table):
        raise InputError(f"{table.name} has several rows for an item, but continuous prices take one")
    for column in ("fixed_cost", "dissimilarity", "arrival"):
        if column in table:
            raise InputError(f"{table.name} has the column {column!r}, which needs a price menu, not continuous prices")
    if limits.pop("slots") is not None:
        raise InputError(f"{rules_file} has slots, which do not go with continuous prices: use a price menu")
    intercepts, sensitivities = table.numbers("intercept"), table.numbers("sensitivity")
    lower, upper = _limits(table, "lower", 0.0), _limits(table, "upper", np.inf)
    table.require((sensitivities > 0) | (upper < np.inf), "sensitivity", "is not positive, so it needs an upper price")
    table.require(lower <= upper, "upper", "is under the lower price")
    return {
        "intercepts": intercepts,
        "sensitivities": sensitivities,
        "costs": table.numbers("cost") if "cost" in table else None,
        "lower": lower,
        "upper": upper,
        "labels": catalog.ids,
        **limits,
    }


def _limits(table: Table, column: str, default: float) -> Floats:
    """A column of prices, with `default` for a blank cell, or for every item if there is no such column."""
    prices = np.full(len(table), default)
    if column in table and (is_given := table.text(column) != "").any():
        prices[is_given] = table.take(is_given).numbers(column)
    return prices
