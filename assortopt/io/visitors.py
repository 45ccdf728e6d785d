"""Who is to get an offer, and from which items: a catalog, a table of visitors, or both."""

import numpy as np
import pandas as pd

from assortopt.io.catalog_rows import CatalogRows, refuse_misspelt
from assortopt.io.formats import Source, read_table
from assortopt.io.tables import Table, column_key
from oracles.compiled import Ints
from oracles.errors import InputError


class Visitors:
    """A table with a row per visitor, who may be offered the whole catalog, or with a row per visitor and item.

    Attributes
    ----------
    items, table
        The available rows of the catalog and of the visitors' table. With no catalog, `items` has the
        first row of each item.
    first_rows
        The first row of each visitor, even of one to whom nothing is available.
    """

    def __init__(self, source: Source, catalog: CatalogRows | None) -> None:
        table = read_table(source, ["visitor"] if catalog else ["visitor", "item", "revenue"], may_be_empty=True)
        self.lists_items = "item" in table
        visitor_of = table.encoded("visitor")[0]
        self.first_rows = self.table = table
        if catalog is not None:
            self.items = catalog.table.take(catalog.available)
        if not self.lists_items:
            return
        refuse_misspelt(table, {"available": []})
        self.first_rows = table.take(np.unique(visitor_of, return_index=True)[1])
        item_of, labels = table.codes("item")
        is_repeat = pd.MultiIndex.from_arrays([visitor_of, item_of]).duplicated()
        table.require(~is_repeat, "item", "is listed twice for this visitor: give each visit its own id")
        available = table.flags("available", may_be_marks=False) if "available" in table else np.ones(len(table), bool)
        if catalog is None:
            self.items = table.take(np.flatnonzero(available)[np.unique(item_of[available], return_index=True)[1]])
        else:
            is_known = pd.Index(labels).isin(catalog.table.text("item"))
            table.require(is_known[item_of], "item", f"is not in {catalog.table.name}")
        item_of = pd.Index(self.items.text("item")).get_indexer(labels)[item_of]
        rows = np.flatnonzero(available & (item_of >= 0))
        rows = rows[np.argsort(visitor_of[rows], kind="stable")]
        self.table, self._item_of = table.take(rows), item_of[rows]
        self._starts = np.searchsorted(visitor_of[rows], np.arange(len(self) + 1))

    def __len__(self) -> int:
        return len(self.first_rows)

    def rows(self, visitor: int) -> tuple[Ints, slice]:
        """The rows of `items` that this visitor may be offered, and the row or rows of `table` that go with them."""
        if not self.lists_items:
            return np.arange(len(self.items)), slice(visitor, visitor + 1)
        rows = slice(self._starts[visitor], self._starts[visitor + 1])
        return self._item_of[rows], rows

    def holder(self, column: str) -> Table | None:
        """The table that gives a column. What is said of a visitor and an item overrides the catalog."""
        if column_key(column) == "item" or column not in self.table:
            return self.items if column in self.items else None
        if column in self.items and not self.lists_items:
            raise InputError(f"both {self.items.name} and {self.table.name} have the column {column!r}: rename one")
        return self.table
