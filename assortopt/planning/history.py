"""What a fit remembers of its log: its stores, their traffic, and what they sold."""

from typing import TYPE_CHECKING

import numpy as np

from assortopt.io.catalog_rows import with_column
from assortopt.io.tables import Table, category_key, column_key
from oracles.compiled import Bools
from oracles.errors import InputError

if TYPE_CHECKING:
    from assortopt.fitting.base import Fit
    from assortopt.fitting.totals import Totals


def catalogs_by(table: Table, by: str, fit: "Fit | None") -> dict[str, Table]:
    """A catalog with no column `by`, once for each store of the fit's log."""
    totals = None if fit is None else fit.totals
    if totals is None or column_key(totals.store_column or "") != column_key(by):
        raise InputError(
            f"{table.name} has no column {by!r}, nor does a model know its values: give it a row for each {by} and "
            f"item. Its columns are {table.columns}"
        )
    tables = {store: with_column(table, by, [store] * len(table)) for store in totals.stores}
    if "current" not in table:
        return tables
    logged = set(totals.items)
    is_current, is_new = table.flags("current"), np.array([item not in logged for item in table.text("item")])
    return {
        store: _with_current(own, is_current & (is_new | _was_sold(table, totals, place)))
        for place, (store, own) in enumerate(tables.items())
    }


def with_stores_range(table: Table, fit: "Fit | None") -> Table:
    """A catalog for one store of the log, in which what that store has sold is current, unless it says otherwise."""
    totals = None if fit is None else fit.totals
    if totals is None or "current" in table or (store := _store(table, totals)) is None:
        return table
    has_menus = table.encoded("item")[0].max() < len(table) - 1  # which do not say what today's price is
    return table if has_menus else _with_current(table, _was_sold(table, totals, store))


def usual_period(table: Table, fit: "Fit | None", market_share: float | None) -> tuple[float, str] | None:
    """The mean visits in a period of the catalog's store, or else of any, and what the log calls a period."""
    if fit is None or fit.totals is None or fit.totals.n_periods is None:
        return None
    totals, store = fit.totals, _store(table, fit.totals)
    units, n_periods, visits = totals.by_item[:, 0].sum(), fit.totals.n_periods, fit.n_visits
    if store is not None:
        units, _, n_periods, _, visits = totals.by_store[store]
    if market_share is not None:  # it says how many visits lie behind the units
        visits = units / market_share
    return (float(visits / n_periods), totals.period) if visits else None


def may_not_sell(table: Table, fit: "Fit | None") -> Bools:
    """Whether each row's item never sold in its store, and so was taken not to be stocked there.

    For a catalog that names no store of the log, those are the items that no store sold.
    """
    totals = None if fit is None else fit.totals
    if totals is None or not totals.unsold:
        return np.zeros(len(table), bool)
    unsold = set().union(*totals.unsold.values()).difference(totals.items)
    if (store := _store(table, totals)) is not None:
        unsold.update(totals.unsold.get(totals.stores[store], ()))
    return np.array([item in unsold for item in table.text("item")], bool)


def _store(table: Table, totals: "Totals") -> int | None:
    """The place among the log's stores of the one that all rows of the catalog are for."""
    if totals.store_column is None or totals.store_column not in table:
        return None
    own, keys = set(table.categories(totals.store_column)), list(map(category_key, totals.stores))
    return keys.index(own.pop()) if len(own) == 1 and own <= set(keys) else None


def _was_sold(table: Table, totals: "Totals", store: int) -> Bools:
    stores, items = totals.sold.T
    sold = {totals.items[item] for item in items[stores == store]}
    return np.array([item in sold for item in table.text("item")])


def _with_current(table: Table, is_current: Bools) -> Table:
    return with_column(table, "current", np.where(is_current, "1", "0"))
