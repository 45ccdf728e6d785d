"""Sales logs: a row per item shown in a visit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from assortopt.io.formats import Source, read_table
from assortopt.io.tables import Table, column_key
from oracles.compiled import Bools, Floats, Ints, lean_kernel
from oracles.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """The rows of a log, grouped by visit. Visit t has the rows `starts[t]` to `starts[t + 1]` of `table`."""

    table: Table
    starts: Ints
    chosen: Bools
    visit_column: str
    item_column: str
    chosen_column: str

    @property
    def n_visits(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def bought(self) -> Bools:
        """Whether each visit chose an item."""
        return np.logical_or.reduceat(self.chosen, self.starts[:-1])

    def other_columns(self, *used: str | None) -> list[str]:
        keys = {column_key(name) for name in (self.visit_column, self.item_column, self.chosen_column, *used) if name}
        return [name for name in self.table.columns if column_key(name) not in keys]

    def per_visit(self, values: Floats | Ints, column: str) -> np.ndarray:
        """One value per visit, from a column that must not vary within any."""
        firsts = values[self.starts[:-1]]
        self.table.require(
            values == np.repeat(firsts, np.diff(self.starts)), column, "differs from the visit's first row"
        )
        return firsts

    def weights(self, column: str | None) -> Floats:
        """How many visits each one stands for."""
        if column is None:
            return np.ones(self.n_visits)
        self.table.require((values := self.table.numbers(column)) >= 0, column, "is negative")
        return self.per_visit(values, column)

    def __repr__(self) -> str:
        return f"Log({self.n_visits:,} visits, {len(self.table):,} rows, {self.bought.mean():.1%} with a purchase)"


def read_log(
    source: Source, visit: str = "visit", item: str = "item", chosen: str = "chosen", no_purchase: str | None = None
) -> Log:
    """Read a log from a path or a data frame, given the names of its three key columns.

    Visits may show any number of items, and rows may be in any order. A visit with nothing chosen took the outside
    option. If the log has rows for that option, give their item label as `no_purchase`.
    """
    labelled = column_key(visit), column_key(item)
    table = read_table(source, required=[visit, item, chosen], numeric=lambda key: key not in labelled)
    visits, picks = _visit_codes(table, visit), table.flags(chosen)
    items, labels = table.codes(item)
    if (visits[1:] < visits[:-1]).any():
        order = visits.argsort(kind="stable")
        table, visits, picks, items = table.take(order), visits[order], picks[order], items[order]
    if (row := _first_repeat(visits, items, np.full(len(labels), visits[0] - 1))) >= 0:
        raise table.error(row, item, f"visit {table.text(visit).iloc[row]} shows {labels[items[row]]!r} twice")
    if (again := np.diff(visits[picks]) == 0).any():
        row = int(np.flatnonzero(picks)[1:][again.argmax()])
        raise table.error(row, chosen, f"visit {table.text(visit).iloc[row]} has two choices: give each its own visit")
    if no_purchase is not None:
        if no_purchase not in labels or len(labels) == 1:
            raise InputError(f"{table.name} needs rows for the item {no_purchase!r}, and for some other")
        real = items != labels.index(no_purchase)
        table, visits, picks = table.take(real), visits[real], picks[real]
    return Log(
        table, np.flatnonzero(np.concatenate([[True], visits[1:] != visits[:-1], [True]])), picks, visit, item, chosen
    )


def _visit_codes(table: Table, column: str) -> Ints:
    if isinstance(kind := table[column].dtype, np.dtype) and kind.kind == "i":
        return table[column].to_numpy(dtype=np.intp, copy=True)  # whole numbers are codes already
    return table.codes(column)[0]


@lean_kernel
def _first_repeat(visits: Ints, items: Ints, last_visit: Ints) -> int:
    for row in range(len(visits)):
        if last_visit[items[row]] == visits[row]:
            return row
        last_visit[items[row]] = visits[row]
    return -1
