"""What a plan's reader should know about the evidence behind it."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from assortopt.planning.demand import Demand
from assortopt.planning.menus import beyond_log
from oracles.compiled import Ints

_FAR = 0.1  # a value that is this share beyond its range in the log gets a note
_MOST_LISTED = 10


def on_prices(demand: Demand, left_out: list[Any]) -> str:
    if demand.fit is not None and demand.fit.ranges is None and demand.catalog.prices is not None:
        return "The model has no record of its log's prices, so the menus may go beyond them: fit it again."
    return _note(
        "Left out, as beyond the item's prices in the log: {}. "
        "To consider them, pass extrapolate=True (--extrapolate).",
        map(entry_name, left_out),
    )


def on_slots(demand: Demand) -> str:
    if demand.slots is None or demand.current is None or len(demand.current) < 2:
        return ""
    return _note(
        "Today's items are taken to fill the slots in the order of the catalog's rows: {}.",
        demand.catalog.names(demand.rows[demand.current]),
    )


def on_stores(demand: Demand) -> str:
    if demand.fit is None:
        return ""
    from assortopt.fitting.offers import on_unknown_stores  # pandas is slow to import

    return on_unknown_stores(demand.catalog.table, demand.fit.totals)


def on_unsold(demand: Demand, planned: Ints) -> str:
    if not len(entries := np.flatnonzero(demand.may_not_sell)):
        return ""
    entries = entries[np.isin(entries, planned if demand.current is None else np.append(planned, demand.current))]
    return _note(
        "Listed in the log but never sold, so taken not to have been stocked: {}. The forecast assumes so, but the "
        "interval also allows that they do not sell. To settle it, give the log a column 'available'.",
        demand.catalog.names(demand.rows[entries]),
    )


def on_items(demand: Demand, planned: Ints) -> list[str]:
    """The items that the fit has not seen, and the values at which it extrapolates. Planned items come first."""
    fit = demand.fit
    if fit is None or fit.ranges is None:
        return []
    items, seen_as, logged = demand.catalog.table.text("item"), demand.table.text("item"), set(fit.ranges.items)
    rows = np.concatenate([demand.rows[planned], np.delete(demand.rows, planned)])
    names = demand.catalog.names(np.arange(len(items)))
    name_of = dict(zip(items, names, strict=True))
    values, is_far = beyond_log(fit, demand.table, _FAR)
    places, columns = is_far[rows].nonzero()
    far = (
        f"{names[row]} at {fit.design.amounts[at]} {values[row, at]:.12g}"
        for row, at in zip(rows[places].tolist(), columns.tolist(), strict=True)
    )
    unseen = (names[row] for row in rows if seen_as[row] not in logged)
    borrowed = (
        f"{names[row]} like {name_of.get(seen_as[row], seen_as[row])}"
        for row in demand.rows
        if items[row] != seen_as[row]
    )
    return [
        _note("Not in the model's log, so forecast from their features alone: {}.", unseen),
        _note("Taken to be as well liked as a logged item: {}.", borrowed),
        _note("The forecast extrapolates well beyond the log for {}.", far),
    ]


def entry_name(label: Any) -> str:
    """An item, or an item at a price."""
    return f"{label[0]} at {label[1]:.12g}" if isinstance(label, tuple) else str(label)


def listed(names: Iterable[str]) -> str:
    """The first of these names, and how many more there are."""
    names = list(names)
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def _note(template: str, names: Iterable[str]) -> str:
    return template.format(text) if (text := listed(dict.fromkeys(names))) else ""
