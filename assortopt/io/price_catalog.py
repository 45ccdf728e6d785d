"""Catalogs for continuous prices: a row per item, with its demand and its range of prices."""

from typing import Any

import numpy as np

from assortopt.io.formats import Source, read_table
from assortopt.io.rules_file import read_rules
from assortopt.io.tables import Table, column_key
from oracles.compiled import Floats
from oracles.labels import TableIds
from oracles.rules.kinds import Exclude


def read_price_catalog(source: Source, max_items: int | None, rules_file: str | None) -> dict[str, Any]:
    """The arguments of `solve_prices`. `max_items` overrides the size limit of the rules file."""
    table = read_table(source, ["item", "intercept", "sensitivity"])
    labels = _labels(table)
    intercepts, sensitivities = table.numbers("intercept"), table.numbers("sensitivity")
    lower, upper = _limits(table, "lower", 0.0), _limits(table, "upper", np.inf)
    table.require((sensitivities > 0) | (upper < np.inf), "sensitivity", "is not positive, so it needs an upper price")
    table.require(lower <= upper, "upper", "is under the lower price")
    own_limit, rules = (None, []) if rules_file is None else read_rules(rules_file, lambda _: table)
    if "available" in table and (gone := ~table.flags("available", may_be_marks=False)).any():
        rules.append(Exclude(labels[gone], name="the items that are not available"))
    return {
        "intercepts": intercepts,
        "sensitivities": sensitivities,
        "costs": table.numbers("cost") if "cost" in table else None,
        "lower": lower,
        "upper": upper,
        "max_items": own_limit if max_items is None else max_items,
        "rules": rules,
        "labels": TableIds(labels.tolist()),
    }


def _labels(table: Table) -> np.ndarray:
    codes = table.encoded("item")[0]  # counted in order of appearance
    for row in np.flatnonzero(codes != np.arange(len(codes)))[:1]:
        first = table.row_numbers[codes[row]]
        raise table.error(row, "item", f"duplicate label {table.cell(row, 'item')!r}, first seen in row {first}")
    if (last := len(table) - 1) >= 2 and column_key(table.cell(last, "item")).strip(":") in ("total", "grand_total"):
        raise table.error(last, "item", "this looks like a row of totals: remove it, or rename the item")
    return table.labels("item")


def _limits(table: Table, column: str, default: float) -> Floats:
    """A column of prices, with `default` for a blank cell, or for every item if there is no such column."""
    prices = np.full(len(table), default)
    if column in table and (is_given := table.text(column) != "").any():
        prices[is_given] = table.take(is_given).numbers(column)
    return prices
