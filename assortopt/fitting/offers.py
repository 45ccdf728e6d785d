"""A user's offer or catalog, as a fit sees it."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from assortopt.fitting.design import Design, Factor
from assortopt.fitting.diagnostics import listed
from assortopt.fitting.ranges import Ranges
from assortopt.fitting.totals import Totals
from assortopt.io.catalog_rows import CatalogRows
from assortopt.io.formats import Source, read_table
from assortopt.io.tables import Table, column_key, number_key


def read_offer(offer: Source | Iterable[str], column: str) -> tuple[Table, pd.Index]:
    """An offer's table, and its ids in their own type, so that a result joins back to the user's frame."""
    is_labels = isinstance(offer, Iterable) and not isinstance(offer, str | pd.DataFrame)
    table = read_table(pd.DataFrame({column: list(offer)}) if is_labels else offer, required=[column])  # type: ignore[arg-type]
    return table, pd.Index(np.asarray(table.labels(column)).tolist(), name=column)


def as_logged(table: Table, design: Design, ranges: Ranges | None) -> Table:
    """The table, in which a new item bears the id of the logged one that it is `like`, unless that is a feature."""
    factors = [*design.factors, *(term.factor for term in design.interactions if term.factor)]
    features = [*design.amounts, *(factor.column for factor in factors if not factor.is_store)]
    if "like" not in table or "like" in map(column_key, features) or design.item_column != "item":
        return table
    for column in features:
        table[column]  # raises while the table has only the user's own columns to list
    logged = None if ranges is None else ranges.items
    known, alike = set(logged or ()), {number_key(item): item for item in logged or ()}
    for row, (item, like) in enumerate(zip(table.text("item"), table.text("like"), strict=True)):
        if like and item not in known and like not in known and (near := alike.get(number_key(like))):
            raise table.error(row, "like", f"{like!r} is not an item of the model's log, but {near!r} is: write it so")
    return CatalogRows(table).as_logged(logged)


def on_unknown_stores(table: Table, totals: Totals | None) -> str:
    """A note on the stores that a table names but the log lacks. Empty if there are none."""
    if totals is None or (column := totals.store_column) is None or column not in table:
        return ""
    labels = [label for label in dict.fromkeys(table.text(column)) if label]
    places = Factor.of(column, totals.stores, [], has_base=False, is_item=False).places(labels)
    unknown = [label for label, place in zip(labels, places, strict=True) if place < 0]
    return f"Not in the model's log, so taken to be a typical {column}: {listed(unknown)}." if unknown else ""
