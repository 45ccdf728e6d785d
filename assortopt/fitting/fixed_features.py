"""Features that no item's rows differ in. Their coefficients compare items, and say nothing of changing one."""

import numpy as np

from assortopt.fitting.summary import FitSummary
from assortopt.io.tables import Table, column_key
from oracles.compiled import Bools

_ROUNDING = 1e-3  # of a value, as between a log and a catalog
_SMALL_CHANGE = 0.2  # of a feature's standard deviation across the log's items
_SMALL_PRICE_CHANGE = 0.02  # of the price, since a cheap item's can double within a small part of that deviation


def fixed_price_doubts(fit: FitSummary) -> list[str]:
    """A doubt for each price among them. Others, such as a size, are not expected to change."""
    return [
        f"Not identified: no item's {name!r} ever changes in the log, so its coefficient only compares items. If dear "
        "items are better liked, it understates the effect of a change in price, and may have the wrong sign."
        for name, is_fixed in zip(fit.design.amounts, _are_fixed(fit), strict=True)
        if is_fixed and _is_price(name)
    ]


def on_changed_values(fit: FitSummary, table: Table) -> str:
    """What is wrong with a table that gives a logged item a materially different value of such a feature, if any."""
    if fit.ranges is None or not (is_fixed := _are_fixed(fit)).any():
        return ""
    items, known = table.text(fit.design.item_column), set(fit.ranges.items)
    values, logged = fit.design.read_amounts(table), fit.ranges.of(list(items))[0]
    is_logged = np.array([item in known for item in items], bool)
    slack, is_price = _SMALL_CHANGE * fit.ranges.lowest.std(axis=0), list(map(_is_price, fit.design.amounts))
    slack = np.where(is_price, np.minimum(slack, _SMALL_PRICE_CHANGE * np.abs(logged)), slack)
    is_changed = np.abs(values - logged) > np.maximum(slack, _ROUNDING * np.abs(logged))
    changes = np.argwhere(is_changed & is_fixed & is_logged[:, None])
    if not len(changes):
        return ""
    row, at = changes[0]
    name = fit.design.amounts[at]
    return (
        f"{items[row]!r} has the {name} {values[row, at]:.12g}, but {logged[row, at]:.12g} throughout the model's log. "
        f"No item's {name} ever changes there, so the model cannot tell what a change does"
    )


def _is_price(name: str) -> bool:
    return "price" in column_key(name)


def _are_fixed(fit: FitSummary) -> Bools:
    """For each of the design's amounts. With `item_effects=False`, the user vouches that items can be compared."""
    allows_effects = any(factor.is_item for factor in fit.design.factors) or (
        fit.totals is not None and fit.totals.may_miss_effects
    )
    if fit.ranges is None or not allows_effects:
        return np.zeros(len(fit.design.amounts), bool)
    return np.asarray(np.isclose(fit.ranges.lowest, fit.ranges.highest, rtol=1e-6, atol=0).all(axis=0))
