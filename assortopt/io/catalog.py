"""Catalogs: a row per item, or per item and price, and per customer segment if there are several."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from assortopt.io.cells import joint_codes
from assortopt.io.formats import Source, read_table
from assortopt.io.rules_file import read_rules
from assortopt.io.tables import Table, column_key
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError
from oracles.labels import TableIds
from oracles.problem import Problem
from oracles.reductions.price_menus import PricingProblem
from oracles.rules.kinds import Exclude, Rule
from oracles.rules.rows import as_rules

Rules = str | os.PathLike[str] | Iterable[Rule] | None


def read_catalog(
    source: Source, *, max_items: int | None = None, rules: Rules = None, outside_weight: float = 1.0
) -> Problem:
    """The problem for a file or data frame with the columns `item`, `revenue`, and `weight` or `utility`.

    `rules` is a list of rules, or the path of a rules file, whose size limit `max_items` overrides.

    Examples
    --------
    >>> ao.solve(ao.read_catalog("examples/catalog.csv", max_items=2)).labels
    ['house-blend-1kg', 'capsules-50']
    """
    catalog = Catalog(source)
    return catalog.problem(*catalog.own_model(), max_items, rules, outside_weight)


class Catalog:
    """A catalog's rows, sorted into items, offers (an item at a price) and segments."""

    def __init__(self, source: Source) -> None:
        self.table = table = _without_total(read_table(source, ["item", "revenue"]))
        self._item_of = table.encoded("item")[0]
        self.labels = table.labels("item")[_is_first(self._item_of)]
        self._segment_of, self._segments = np.zeros(len(table), np.intp), None
        if "segment" in table and "share" in table:
            self._segment_of, self._segments = table.codes("segment")
        self._offer_of, self._prices = self._item_of, None
        if "price" in table and not _is_first(self._entry_of()).all():
            self._prices = table.numbers("price")
            self._offer_of = joint_codes(self._item_of, np.unique(self._prices, return_inverse=True)[1])
        entries = self._entry_of()
        if not (is_first := _is_first(entries)).all():
            row = int(is_first.argmin())
            first = table.row_numbers[np.argmax(entries == entries[row])]
            lacks_shares = "segment" in table and self._segments is None
            hint = " (segments need the columns 'segment' and 'share')" if lacks_shares else ""
            label = table.cell(row, "item")
            raise table.error(row, "item", f"duplicate label {label!r}, first seen in row {first}{hint}")

    @property
    def has_segments(self) -> bool:
        return self._segments is not None

    @property
    def entry_rows(self) -> Ints:
        """The row of the table behind each entry of the problem: its first, if there are segments."""
        offers = np.flatnonzero(_is_first(self._offer_of))
        return offers[np.argsort(self._item_of[offers], kind="stable")]

    @property
    def available(self) -> Bools:
        """Whether each item can be offered."""
        if "available" not in self.table:
            return np.ones(len(self.labels), dtype=bool)
        flags = self.table.flags("available", may_be_marks=False)
        return flags[self._first_rows(self._item_of, flags, "available")]

    def own_model(self) -> tuple[str, Floats]:
        """The name of the table's own "weights" or "utilities", and their values."""
        table = self.table
        if ("weight" in table) == ("utility" in table):
            raise InputError(
                f"{table.name} must have exactly one of the columns 'weight' and 'utility', or come with a fitted "
                f"model: it has {table.columns}"
            )
        if "utility" in table:
            return "utilities", table.numbers("utility")
        weights = table.numbers("weight")
        table.require(weights >= 0, "weight", "is negative, but a weight cannot be")
        return "weights", weights

    def problem(
        self, kind: str, values: Floats, max_items: int | None, rules: Rules, outside_weight: float = 1.0
    ) -> Problem:
        """The problem whose "weights" or "utilities" (`kind`) are `values`, one per row."""
        if isinstance(rules, str | os.PathLike):
            own_limit, rules = read_rules(rules, self.items)
            max_items = own_limit if max_items is None else max_items
        if (gone := ~self.available).any():
            rules = [*as_rules(rules or ()), Exclude(self.labels[gone], name="the items that are not available")]
        options: dict[str, Any] = {
            "max_items": max_items,
            "rules": rules or (),
            "outside_weight": outside_weight,
            "labels": TableIds(self.labels.tolist()),
        }
        revenues = self.table.numbers("revenue")
        offers = self._first_rows(self._offer_of, revenues, "revenue")
        grid = np.full((self._segment_of.max() + 1, len(offers)), np.nan)
        grid[self._segment_of, self._offer_of] = values
        if self._segments is not None:
            options["shares"] = self._shares()
            for segment, offer in np.argwhere(np.isnan(grid))[:1]:
                raise self.table.error(
                    offers[offer], "item", f"this has no row for the segment {self._segments[segment]!r}"
                )
        by_offer = grid[0] if self._segments is None else grid
        if self._prices is None:
            options[kind] = by_offer
            return Problem(revenues[offers], **options)

        items = self._item_of[offers]
        order = np.argsort(items, kind="stable")
        slots = np.empty_like(items)  # each offer's place among those of its item
        slots[order] = np.arange(len(items)) - np.searchsorted(items[order], items[order])

        def menu(entries: Floats) -> Floats:
            padded = np.full((*entries.shape[:-1], len(self.labels), slots.max() + 1), np.nan)
            padded[..., items, slots] = entries
            return padded

        options[kind] = menu(by_offer)
        return PricingProblem(menu(self._prices[offers]), revenues=menu(revenues[offers]), **options)

    def items(self, column: str) -> Table:
        """The first row of each item, if its other rows agree with it in `column`."""
        if len(self.labels) == len(self.table):
            return self.table
        return self.table.take(self._first_rows(self._item_of, self.table.categories(column), column))

    def _entry_of(self) -> Ints:
        """A code for each row's offer and segment."""
        return self._offer_of if self._segments is None else joint_codes(self._offer_of, self._segment_of)

    def _shares(self) -> Floats:
        shares = self.table.numbers("share")
        shares = shares[self._first_rows(self._segment_of, shares, "share")]
        if shares.min() < 0 or not any(abs(shares.sum() / whole - 1) <= 0.011 for whole in (1, 100)):
            raise InputError(f"{self.table.name}: the segments' shares must sum to 1 or 100, but are {shares.tolist()}")
        return shares / shares.sum()

    def _first_rows(self, groups: Ints, values: np.ndarray, column: str) -> Ints:
        firsts = np.flatnonzero(_is_first(groups))
        if (differs := values != values[firsts[groups]]).any():
            first = self.table.row_numbers[firsts[groups[row := int(differs.argmax())]]]
            raise self.table.error(row, column, f"the value must be the same as in row {first}")
        return firsts


def _is_first(codes: Ints) -> Bools:
    """Whether each code is new, given that they are counted in order of appearance."""
    return np.diff(np.maximum.accumulate(codes), prepend=-1) > 0


def _without_total(table: Table) -> Table:
    """The table less a last row of column sums. An item that is merely named "Total" stays."""
    last = len(table) - 1
    if last < 2 or column_key(table.cell(last, "item")).strip(":") not in ("total", "totals", "grand_total", "sum"):
        return table
    columns = [table.numbers(name) for name in ("revenue", "weight", "utility") if name in table]
    # Cells are often shown rounded while their sum is not.
    adds_up = [abs(values[:last].sum() - values[last]) <= 0.03 * abs(values[:last]).sum() for values in columns]
    if any(adds_up) and not all(adds_up):
        raise table.error(last, "item", "this looks like a row of totals: remove it, or rename the item")
    return table.take(np.arange(last)) if all(adds_up) else table
