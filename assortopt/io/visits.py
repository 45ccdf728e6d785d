"""A sales log in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from assortopt.io.tables import Table, column_key
from oracles.compiled import Bools, Floats, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """The rows of a log, grouped by visit. Visit t has the rows `starts[t]` to `starts[t + 1]` of `table`.

    Attributes
    ----------
    units : (rows,)
        What each row sold.
    traffic : (visits,)
        The visitors of each visit: 1, unless visits are periods. None if they are unknown.
    has_periods
        Whether a visit is a period, such as a store's week, that sums the purchases of many visitors.
    notes
        What a fit's summary should say of how the log was read.
    unsold
        By store, the items that never sold and were left out as not stocked. With no stores, the key is "".
    """

    table: Table
    starts: Ints
    units: Floats
    traffic: Floats | None
    visit_column: str | Sequence[str]
    item_column: str
    chosen_column: str
    traffic_column: str | None = None
    has_periods: bool = False
    store_column: str | None = None
    notes: tuple[str, ...] = ()
    unsold: dict[str, list[str]] = field(default_factory=dict)

    @property
    def n_visits(self) -> int:
        return len(self.starts) - 1

    @property
    def keys(self) -> list[str]:
        """The columns that identify a visit."""
        return [self.visit_column] if isinstance(self.visit_column, str) else list(self.visit_column)

    def visit_name(self, row: int) -> str:
        return ", ".join(self.table.cell(row, key) for key in self.keys)

    @cached_property
    def chosen(self) -> Bools:
        """Whether each row sold."""
        return self.units > 0

    @cached_property
    def totals(self) -> Floats:
        """The units that each visit bought."""
        return np.add.reduceat(self.units, self.starts[:-1])

    @cached_property
    def bought(self) -> Bools:
        """Whether each visit chose an item."""
        return self.totals > 0

    @cached_property
    def has_outside(self) -> bool:
        """Whether the log shows visitors who bought nothing."""
        return self.traffic is not None and bool((self.traffic > self.totals).any())

    @cached_property
    def has_counts(self) -> bool:
        """Whether a visit may hold more than a single choice."""
        return self.has_periods or bool(self.totals.max() > 1 or (self.units != self.chosen).any())

    def take(self, visits: Bools) -> "Log":
        """The log of the visits that this mask marks."""
        return self.take_rows(visits.repeat(np.diff(self.starts)))

    def take_rows(self, rows: Bools) -> "Log":
        """The log of the rows that this mask marks."""
        if rows.all():
            return self
        sizes = np.add.reduceat(rows, self.starts[:-1], dtype=np.intp)
        starts, traffic = np.append(0, sizes[sizes > 0].cumsum()), self.traffic
        traffic = None if traffic is None else traffic[sizes > 0]
        return replace(self, table=self.table.take(rows), starts=starts, units=self.units[rows], traffic=traffic)

    def other_columns(self, *used: str | None) -> list[str]:
        own = *self.keys, self.item_column, self.chosen_column, self.traffic_column, "available"
        keys = {column_key(name) for name in (*own, *used) if name}
        return [name for name in self.table.columns if column_key(name) not in keys]

    def per_visit(self, values: Floats | Ints, column: str) -> np.ndarray:
        """One value per visit, from a column that must not vary within any."""
        firsts = values[self.starts[:-1]]
        self.table.require(
            values == np.repeat(firsts, np.diff(self.starts)), column, "differs from the visit's first row"
        )
        return firsts

    def groups(self, column: str) -> Ints:
        """Each visit's group, counting from 0, by a column such as a household or a week."""
        return np.unique(self.per_visit(self.table.codes(column)[0], column), return_inverse=True)[1]

    def weights(self, column: str | None) -> Floats:
        """How many visits each one stands for."""
        if column is None:
            return np.ones(self.n_visits)
        self.table.require((values := self.table.numbers(column)) >= 0, column, "is negative")
        return self.per_visit(values, column)

    def __repr__(self) -> str:
        if self.has_periods:
            visitors = "no traffic" if self.traffic is None else f"{self.traffic.sum():,.0f} visitors"
            return (
                f"Log({self.n_visits:,} periods, {len(self.table):,} rows, {self.units.sum():,.0f} units, {visitors})"
            )
        return f"Log({self.n_visits:,} visits, {len(self.table):,} rows, {self.bought.mean():.1%} with a purchase)"
