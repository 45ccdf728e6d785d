"""Sales logs: a row per item shown in a visit."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from assortopt.io import arrow
from assortopt.io.cells import as_text, joint_codes
from assortopt.io.formats import Source, read_table
from assortopt.io.tables import Table, column_key, spelling_key
from assortopt.io.traffic import read_traffic
from assortopt.io.units import are_periods, read_units, require_counts
from oracles.compiled import Bools, Floats, Ints, lean_kernel
from oracles.errors import InputError

_OUTSIDE = re.compile(r"\(?(?:no[ _-]?(?:purchase|choice)|(?P<may_be_real>none|outside(?:[ _]option)?))\)?", re.I)
_RESHAPE = (
    ". A log has a row per item shown in a visit. If its columns have other names, give them. If it has a column per "
    "item and feature, such as price_tea, reshape it: "
    'long = pandas.wide_to_long(wide, ["price"], i="visit", j="item", sep="_", suffix=".+").reset_index(), '
    'and then long["chosen"] = long["chosen"] == long["item"]'
)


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
    notes: tuple[str, ...] = ()

    @property
    def n_visits(self) -> int:
        return len(self.starts) - 1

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
        own = *_as_names(self.visit_column), self.item_column, self.chosen_column, self.traffic_column, "available"
        keys = {column_key(name) for name in (*own, *used) if name}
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
    source: Source,
    visit: str | Sequence[str] = "visit",
    item: str = "item",
    chosen: str = "chosen",
    no_purchase: Hashable | None = None,
    traffic: str | None = None,
) -> Log:
    """Read a log from a path or a data frame, given the names of its key columns. Several may identify a visit.

    Visits may show any number of items, and rows may be in any order. A visit with nothing chosen took the outside
    option. If the log has rows for that option, give their item label as `no_purchase`; "" says that it has none.
    Rows with 0 in a column `available` were not shown, and are left out.

    Examples
    --------
    >>> ao.read_log("examples/visits.csv")
    Log(500 visits, 2,279 rows, 72.6% with a purchase)
    """
    if not (keys := _as_names(visit)):
        raise InputError("visit must name at least one column")
    table = _shown(
        read_table(source, required=[*keys, item, chosen, *filter(None, [traffic])], advice=_RESHAPE), chosen
    )
    visits, units = _visit_codes(table, keys), read_units(table, chosen)
    items, labels = table.codes(item)
    if (visits[1:] < visits[:-1]).any():
        order = visits.argsort(kind="stable")
        table, visits, units, items = table.take(order), visits[order], units[order], items[order]
    picks = units > 0

    def visit_of(row: int) -> str:
        return "visit " + ", ".join(table.cell(row, key) for key in keys)

    if (row := _first_repeat(visits, items, np.full(len(labels), visits[0] - 1))) >= 0:
        advice = "If visit numbers start again, as for each customer, give all the columns that identify a visit"
        raise table.error(row, item, f"{visit_of(row)} shows {labels[items[row]]!r} twice. {advice}")
    _require_one_spelling(table, item, visits)
    if no_purchase is None and picks.sum() == np.count_nonzero(visits[1:] != visits[:-1]) + 1:
        _refuse_outside_rows(table, item, chosen, visits, picks)
    if no_purchase not in (None, ""):
        if as_text(no_purchase) not in labels or len(labels) == 1:
            raise InputError(f"{table.name} needs rows for the item {no_purchase!r}, and for some other")
        real = items != labels.index(as_text(no_purchase))
        table, visits, units = table.take(real), visits[real], units[real]
    starts = np.flatnonzero(np.concatenate([[True], visits[1:] != visits[:-1], [True]]))
    require_counts(table, chosen, units, starts)
    log = Log(table, starts, units.clip(0), np.ones(len(starts) - 1), keys[0] if len(keys) == 1 else keys, item, chosen)
    if traffic:
        return replace(log, traffic=read_traffic(table, traffic, starts), traffic_column=traffic, has_periods=True)
    return replace(log, traffic=None, has_periods=True) if are_periods(keys, log.units, log.totals) else log


def _as_names(names: str | Sequence[str]) -> list[str]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _shown(table: Table, chosen: str) -> Table:
    if "available" not in table or (available := table.flags("available", may_be_marks=False)).all():
        return table
    absent = table.take(~available & (table.text(chosen) != ""))
    if (picks := read_units(absent, chosen) > 0).any():
        raise absent.error(int(picks.argmax()), chosen, "the item is chosen, but not available")
    if not available.any():
        raise InputError(f"no row of {table.name} is available")
    return table.take(available)


def _require_one_spelling(table: Table, item: str, visits: Ints) -> None:
    """Labels such as Tea and tea are probably one item, unless some visit shows them side by side."""
    items, labels = table.codes(item)
    firsts: dict[str, int] = {}
    alike = np.array([firsts.setdefault(spelling_key(label), code) for code, label in enumerate(labels)])
    if len(firsts) < len(labels) and _first_repeat(visits, alike[items], np.full(len(labels), visits[0] - 1)) < 0:
        row = int(np.argmax(alike[items] != items))
        one, other = labels[items[row]], labels[alike[items[row]]]
        raise table.error(row, item, f"{one!a} looks like {other!a}: spell one item one way, or rename one of the two")


def _refuse_outside_rows(table: Table, item: str, chosen: str, visits: Ints, picks: Bools) -> None:
    """In a log where every visit has a choice, refuse an item that plainly stands for buying nothing."""
    items, labels = table.codes(item)
    for code, label in enumerate(labels):
        if not (name := _OUTSIDE.fullmatch(label)):
            continue
        rows = items == code
        if name["may_be_real"]:
            is_everywhere = rows.sum() == picks.sum() or picks[rows].all()
            others = (table[column].encoded for column in table.columns if column_key(column) != column_key(chosen))
            has_features = any(  # a number other than 0, in a column that varies within visits
                arrow.matches(texts, "[1-9]")[codes[rows]].any() and np.diff(codes)[np.diff(visits) == 0].any()
                for codes, texts in others
            )
            if has_features or not is_everywhere:
                continue
        advice = f'pass no_purchase={label!r} (--no-purchase), or no_purchase="" if it is a real item'
        raise table.error(int(rows.argmax()), item, f"{label!r} seems to stand for buying nothing: {advice}")


def _visit_codes(table: Table, keys: list[str]) -> Ints:
    cells = table[keys[0]]
    if len(keys) == 1 and cells.is_numeric and (ids := np.asarray(cells.values)).dtype.kind == "i":
        return ids.astype(np.intp)  # whole numbers are codes already
    return reduce(joint_codes, (table.encoded(key)[0] for key in keys))


@lean_kernel
def _first_repeat(visits: Ints, items: Ints, last_visit: Ints) -> int:
    for row in range(len(visits)):
        if last_visit[items[row]] == visits[row]:
            return row
        last_visit[items[row]] = visits[row]
    return -1
