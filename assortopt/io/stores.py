"""The stores of a log of periods, and the items that each one does not stock."""

import re
from collections.abc import Sequence

import numpy as np

from assortopt.io.cells import joint_codes
from assortopt.io.tables import Table, column_key
from assortopt.io.units import names_period
from oracles.compiled import Bools, Floats, Ints

_STORE = re.compile(r"(store|shop|branch|outlet|site|location)_?(id|no|number|key|code|name)?")


def store_column(table: Table, keys: Sequence[str], starts: Ints) -> str | None:
    """The column that says where each period was: one named like a store, or else the one key that is not a time."""
    for name in [*keys, *table.columns]:
        if _STORE.fullmatch(column_key(name)):
            codes = table[name].encoded[0]
            if (codes == codes[starts[:-1]].repeat(np.diff(starts))).all() and not table.is_blank(name).any():
                return name
    places = [key for key in keys if not names_period(key)]
    return places[0] if len(keys) > 1 and len(places) == 1 else None


def unstocked(table: Table, item: str, store: str | None, units: Floats) -> Bools:
    """The rows of the items that a store never sold, where it probably did not stock them.

    That is so if the item's rows there leave a cell blank that every sale fills, such as the price, or if chance is
    the less likely reason for selling none. Leaving out every unsold item would flatter those that sell rarely.
    """
    items = table.codes(item)[0]
    stores = np.zeros_like(items) if store is None else table.codes(store)[0]
    pairs = joint_codes(stores, items)
    is_unsold = np.bincount(pairs, units) == 0
    if not is_unsold.any() or is_unsold.all():
        return np.zeros(len(table), bool)
    has_gap = np.zeros(len(table), bool)
    for column in table.columns:
        if not (is_blank := table.is_blank(column))[units > 0].any():
            has_gap |= is_blank

    # Each item's sales per row, scaled by how busy the store is. A row that sold counts once, as sales come in lumps.
    sales = np.minimum(units, 1)
    rates = (np.bincount(items, sales) / np.bincount(items))[items]
    rates *= (np.bincount(stores, sales) / np.bincount(stores, rates).clip(1e-300))[stores]
    chances = np.exp(-np.bincount(pairs, rates))  # of selling none, if stocked
    unstocked_share = (is_unsold.sum() - chances.sum()) / (len(chances) - chances.sum())
    is_likelier = (unstocked_share > (1 - unstocked_share) * chances) & (chances < 1)
    return (is_unsold & (is_likelier | (np.bincount(pairs, has_gap) > 0)))[pairs]


def items_by_store(table: Table, item: str, store: str | None, rows: Bools) -> dict[str, list[str]]:
    """The items of each store among these rows. With no column of stores, the key is empty."""
    items, labels = table.codes(item)
    stores, names = (np.zeros_like(items), [""]) if store is None else table.codes(store)
    found: dict[str, list[str]] = {}
    for pair in np.unique(stores[rows].astype(np.intp) * len(labels) + items[rows]).tolist():
        found.setdefault(names[pair // len(labels)], []).append(labels[pair % len(labels)])
    return found
