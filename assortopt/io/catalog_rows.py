"""A catalog's rows: one per item, or per item and price, and per customer segment if there are several."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from assortopt.io import arrow
from assortopt.io.cells import Cells, joint_codes
from assortopt.io.formats import Source, read_table
from assortopt.io.tables import Table, column_key, spelling_key
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError
from oracles.labels import TableIds

#: The column that keeps the own id of a new item while it bears that of a logged one.
NEW_ITEM = "(new item)"
#: The columns whose absence changes the answer in silence, and what else people call them.
_OPTIONAL = {
    "available": [],
    "current": [],
    "fixed_cost": ["listing_cost", "listing_fee"],
    "dissimilarity": [],
    "nest_outside_weight": ["nest_outside"],
}


def read_rows(source: Source, required: Sequence[str] = ("revenue",)) -> Table:
    """A catalog's table, less any row of totals."""
    return _without_total(read_table(source, ["item", *required]))


def with_column(table: Table, column: str, texts: Iterable[str]) -> Table:
    """The table with these cells in a column, which takes the place of any of that name."""
    kept = [at for at, name in enumerate(table.columns) if column_key(name) != column_key(column)]
    cells = [*(table.cells[at] for at in kept), Cells(arrow.from_strings(texts))]
    return replace(table, columns=[*(table.columns[at] for at in kept), column], cells=cells)


class CatalogRows:
    """A catalog's rows, sorted into items, offers (an item at a price) and segments."""

    def __init__(self, source: Source | Table, required: Sequence[str] = ("revenue",)) -> None:
        self.table = table = source if isinstance(source, Table) else read_rows(source, required)
        refuse_misspelt(table, _OPTIONAL)
        self.item_of, distinct = table.encoded("item")
        self.n_items = len(distinct)
        self._segment_of, self._segments = np.zeros(len(table), np.intp), None
        if "segment" in table and "share" in table:
            self._segment_of, self._segments = self.groups("segment")
        self.offer_of, self.prices = self.item_of, None
        if "price" in table and not _is_first(self._entry_of()).all():
            self.prices = table.numbers("price")
            self.offer_of = joint_codes(self.item_of, np.unique(self.prices, return_inverse=True)[1])
        entries = self._entry_of()
        if not (is_first := _is_first(entries)).all():
            row = int(is_first.argmin())
            first = table.row_numbers[np.argmax(entries == entries[row])]
            lacks_shares = "segment" in table and self._segments is None
            hint = " (segments need the columns 'segment' and 'share')" if lacks_shares else ""
            label = table.cell(row, "item")
            raise table.error(row, "item", f"duplicate label {label!r}, first seen in row {first}{hint}")

    @cached_property
    def labels(self) -> np.ndarray:
        """Each item's id, of the type that the table gives it."""
        return self.table.labels("item")[_is_first(self.item_of)]

    @cached_property
    def ids(self) -> TableIds:
        """`labels`, as a problem holds them."""
        return TableIds(self.table.codes("item")[1] if self.table["item"].is_plain_text else self.labels.tolist())

    @property
    def has_segments(self) -> bool:
        return self._segments is not None

    @cached_property
    def entry_rows(self) -> Ints:
        """The row of the table behind each entry of the problem: its first, if there are segments."""
        offers = np.flatnonzero(_is_first(self.offer_of))
        return offers if self.prices is None else offers[np.argsort(self.item_of[offers], kind="stable")]

    @property
    def available(self) -> Bools:
        """Whether each item can be offered."""
        if "available" not in self.table:
            return np.ones(self.n_items, dtype=bool)
        flags = self.table.flags("available", may_be_marks=False)
        return flags[self._first_rows(self.item_of, flags, "available")]

    @property
    def current_rows(self) -> Ints:
        """The entries' rows that the column `current` marks. An item is current at one price at most."""
        rows = self.entry_rows[self.table.flags("current")[self.entry_rows]]
        self.table.take(rows).require(np.diff(self.item_of[rows], prepend=-1) != 0, "item", "is current at two prices")
        return rows

    def groups(self, column: str) -> tuple[Ints, list[str]]:
        """A code for each row's category, whatever its case, counted in order of appearance; and their names."""
        codes, names = self.table.codes(column)
        places: dict[str, int] = {}
        merged = np.array([places.setdefault(spelling_key(name), len(places)) for name in names])
        return merged[codes], [names[first] for first in np.flatnonzero(_is_first(merged))]

    def names(self, rows: Ints) -> list[str]:
        """What to call the items of these rows: the cell in the column `name`, or else the id."""
        if not len(table := self.table.take(rows)):
            return []
        names = table.text("name" if "name" in table else "item")
        return [name or item for name, item in zip(names, table.text("item"), strict=True)]

    def borrows(self, logged: list[str] | None) -> Bools:
        """Whether each row's item is new, and names in the column `like` one of the `logged` items to stand for it."""
        table = self.table
        if "like" not in table:
            return np.zeros(len(table), dtype=bool)
        likes = table.text("like")
        self._first_rows(self.item_of, likes, "like")
        if logged is None:
            table.require(likes == "", "like", "cannot be found, as the model has no record of its items: fit again")
        known = set(logged or ())
        borrows = (likes != "") & np.array([item not in known for item in table.text("item")])
        table.require(~borrows | [like in known for like in likes], "like", "is not an item of the model's log")
        return borrows

    def as_logged(self, logged: list[str] | None) -> Table:
        """The table, in which each row that `borrows` bears the id of the item that it is like. See `NEW_ITEM`."""
        if not (borrows := self.borrows(logged)).any():
            return self.table
        items = self.table.text("item")
        table = with_column(self.table, NEW_ITEM, np.where(borrows, items, ""))
        return with_column(table, "item", np.where(borrows, table.text("like"), items))

    def per_group(self, groups: Ints, column: str) -> Floats:
        """Each group's number in `column`, if its rows agree. `groups` counts in order of appearance."""
        values = self.table.numbers(column)
        return values if groups[-1] == len(groups) - 1 else values[self._first_rows(groups, values, column)]

    def by_segment(self, values: Floats) -> Floats:
        """A value for each row, as (segments, entries)."""
        assert self._segments is not None
        rows, grid = self.entry_rows, np.full((len(self._segments), self.offer_of.max() + 1), np.nan)
        grid[self._segment_of, self.offer_of] = values
        grid = grid[:, self.offer_of[rows]]
        if len(gaps := np.argwhere(np.isnan(grid))):
            segment, entry = gaps[0]
            raise self.table.error(rows[entry], "item", f"this has no row for the segment {self._segments[segment]!r}")
        return grid

    def items(self, column: str) -> Table:
        """The first row of each item, if its other rows agree with it in `column`."""
        if self.n_items == len(self.table):
            return self.table
        return self.table.take(self._first_rows(self.item_of, self.table.categories(column), column))

    def _entry_of(self) -> Ints:
        """A code for each row's offer and segment."""
        return self.offer_of if self._segments is None else joint_codes(self.offer_of, self._segment_of)

    def shares(self) -> Floats:
        shares = self.per_group(self._segment_of, "share")
        if shares.min() < 0 or not any(abs(shares.sum() / whole - 1) <= 0.011 for whole in (1, 100)):
            raise InputError(f"{self.table.name}: the segments' shares must sum to 1 or 100, but are {shares.tolist()}")
        return shares / shares.sum()

    def _first_rows(self, groups: Ints, values: np.ndarray, column: str) -> Ints:
        firsts = np.flatnonzero(_is_first(groups))
        if (differs := values != values[firsts[groups]]).any():
            first = self.table.row_numbers[firsts[groups[row := int(differs.argmax())]]]
            raise self.table.error(row, column, f"the value must be the same as in row {first}")
        return firsts


def refuse_misspelt(table: Table, optional: dict[str, list[str]]) -> None:
    """Raise if the table lacks one of the `optional` columns, but has one spelt nearly as it or a synonym."""
    others = {column_key(column): column for column in table.columns if column_key(column) not in optional}
    for name, synonyms in optional.items():
        for spelling in [] if name in table else [name, *synonyms]:
            for near in difflib.get_close_matches(spelling, others, n=1, cutoff=0.85):
                raise InputError(
                    f"{table.name} has the column {others[near]!r}, which is not read: if it means {name!r}, call it "
                    "that, and otherwise give it a name that is less alike"
                )


def _is_first(codes: Ints) -> Bools:
    """Whether each code is new, given that they are counted in order of appearance."""
    if codes[-1] == len(codes) - 1:
        return np.ones(len(codes), dtype=bool)
    return np.diff(np.maximum.accumulate(codes), prepend=-1) > 0


def _without_total(table: Table) -> Table:
    """The table less a last row of column sums. An item that is merely named "Total" stays."""
    last = len(table) - 1
    if last < 2 or column_key(table.cell(last, "item")).strip(":") not in ("total", "totals", "grand_total", "sum"):
        return table
    columns = [table.numbers(name) for name in ("revenue", "weight", "utility") if name in table]
    # Cells are often shown rounded while their sum is not.
    adds_up = [abs(values[:last].sum() - values[last]) <= 0.03 * abs(values[:last]).sum() for values in columns]
    if not columns or (any(adds_up) and not all(adds_up)):
        raise table.error(last, "item", "this looks like a row of totals: remove it, or rename the item")
    return table.take(np.arange(last)) if all(adds_up) else table
