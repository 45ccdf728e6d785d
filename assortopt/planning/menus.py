"""The prices of a menu that a fitted model can speak for."""

from typing import TYPE_CHECKING, Any

import numpy as np

from assortopt.io.tables import Table
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError
from oracles.reductions.price_menus import PricingProblem

if TYPE_CHECKING:
    from assortopt.fitting.base import Fit


def usable_prices(
    problem: PricingProblem, model: "Fit", entries: Table, current: Ints | None, extrapolate: bool
) -> Bools:
    """Which entries to consider. `entries` has a row for each. Raises if the model cannot choose prices."""
    kept = np.ones(problem.n_items, dtype=bool) if extrapolate else _within_log(problem.item_of, model, entries)
    if current is not None:
        kept[current] = True  # changing nothing is always a choice
    has_choice = np.bincount(problem.item_of, kept).max() > 1
    _require_falling_demand(problem, np.flatnonzero(kept) if has_choice else np.arange(len(kept)))
    if not kept.any():
        raise InputError(
            f"every price of {entries.name} is beyond those that the model's log holds for its item: "
            "add prices within them, or pass extrapolate=True (--extrapolate)"
        )
    return kept


def require_logged_values(model: "Fit", entries: Table) -> None:
    """A logged item must keep its price, or any other feature, if the log never shows one change."""
    from assortopt.fitting.fixed_features import on_changed_values  # pandas is slow to import

    if problem := on_changed_values(model, entries):
        raise InputError(
            f"{entries.name}: {problem}. Keep the logged value, fit a log in which it changes, "
            "or pass extrapolate=True (--extrapolate)"
        )


def beyond_log(model: "Fit", entries: Table, margin: float) -> tuple[Floats, Bools]:
    """The entries' numeric features, and whether each is outside its item's logged range by more than this share."""
    values = model.design.read_amounts(entries)
    if model.ranges is None:
        return values, np.zeros(values.shape, dtype=bool)
    codes, labels = entries.codes("item")
    lowest, highest = (ends[codes] for ends in model.ranges.of(list(labels)))
    slack = margin * np.maximum(np.abs(lowest), np.abs(highest))
    return values, (values < lowest - slack) | (values > highest + slack)


def _within_log(item_of: Ints, model: "Fit", entries: Table) -> Bools:
    """Whether each feature that moves along an item's menu, as a discount does, is within the item's logged range."""
    values, is_beyond = beyond_log(model, entries, 1e-6)  # a log may hold single-precision numbers
    moves = np.zeros((item_of.max() + 1, values.shape[1]), dtype=bool)
    np.logical_or.at(moves, item_of, values != values[item_of.searchsorted(item_of)])
    return np.count_nonzero(is_beyond & moves[item_of], axis=1) == 0


def _require_falling_demand(problem: PricingProblem, entries: Ints) -> None:
    """Each item must sell less at its highest price than at any other, or that price would win by default."""
    entries = entries[np.lexsort((problem.prices[entries], problem.item_of[entries]))]
    items = problem.item_of[entries]
    dearest = entries[items.searchsorted(items, side="right") - 1]
    bought, left = problem.model.choices(np.arange(problem.n_items)[:, None])  # of each entry, offered alone
    # This has the sign of the rise in the odds of a sale, which tells two prices apart even where nearly all buy.
    rises = bought[dearest, 0] * left[entries] - bought[entries, 0] * left[dearest]
    if (is_wrong := (entries != dearest) & (rises >= 0)).any():
        at = int(is_wrong.argmax())
        labels: Any = problem.labels
        (item, low), (_, high) = labels[entries[at]], labels[dearest[at]]
        finding, remedy = (
            ("rises with price", "Fit a log in which each item's own price varies")
            if rises[at] > 0
            else ("does not depend on price", "Fit a model with the price among its features")
        )
        raise InputError(
            f"the model cannot choose prices, because its demand {finding}: {item!r} sells no less at {high:.12g} "
            f"than at {low:.12g}. {remedy}, or give each item one price"
        )
