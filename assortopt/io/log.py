"""Sales logs: a row per item shown in a visit."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from assortopt.io import arrow
from assortopt.io.cells import Cells, as_text, joint_codes
from assortopt.io.counts import with_traffic
from assortopt.io.formats import Source, read_table
from assortopt.io.tables import Table, column_key, spelling_key
from assortopt.io.units import read_units, require_counts
from assortopt.io.visits import Log
from oracles.compiled import Bools, Floats, Ints, lean_kernel
from oracles.errors import InputError

__all__ = ["Log", "read_log"]

_OUTSIDE = re.compile(r"\(?(?:no[ _-]?(?:purchase|choice)|(?P<may_be_real>none|outside(?:[ _]option)?))\)?", re.I)
_VISITORS = "(visitors)"
_RESHAPE = (
    ". A log has a row per item shown in a visit. If its columns have other names, give them. If it has a column per "
    "item and feature, such as price_tea, reshape it: "
    'long = pandas.wide_to_long(wide, ["price"], i="visit", j="item", sep="_", suffix=".+").reset_index(), '
    'and then long["chosen"] = long["chosen"] == long["item"]'
)


def read_log(
    source: Source,
    visit: str | Sequence[str] = "visit",
    item: str = "item",
    chosen: str = "chosen",
    no_purchase: Hashable | None = None,
    traffic: str | int | None = None,
) -> Log:
    """Read a log from a path or a data frame, given the names of its key columns. Several may identify a visit.

    Visits may show any number of items, and rows may be in any order. A visit with nothing chosen took the outside
    option. If the log has rows for that option, give their item label as `no_purchase`; "" says that it has none.
    Rows with 0 in a column `available` were not shown, and are left out.

    `chosen` may hold units, and then `traffic` says what a visit is: a period whose visitors are in that column, a
    period whose visitors are unknown (""), or one shopper's basket (1). None tells the last two apart by the log.

    Examples
    --------
    >>> ao.read_log("examples/visits.csv")
    Log(500 visits, 2,279 rows, 72.6% with a purchase)
    """
    if not (keys := _as_names(visit)):
        raise InputError("visit must name at least one column")
    if not (isinstance(traffic, str) or traffic in (None, 1)):
        raise InputError(f'traffic must name a column of visitors, or be 1 or "", not {traffic!r}')
    counted = [traffic] if traffic and isinstance(traffic, str) else []
    table = _shown(read_table(source, required=[*keys, item, chosen, *counted], advice=_RESHAPE), chosen)
    visits, units = _visit_codes(table, keys), read_units(table, chosen)
    items, labels = table.codes(item)
    if (visits[1:] < visits[:-1]).any():
        order = visits.argsort(kind="stable")
        table, visits, units, items = table.take(order), visits[order], units[order], items[order]
    picks = units > 0

    def visit_of(row: int) -> str:
        return "visit " + ", ".join(table.cell(row, key) for key in keys)

    if (row := _first_repeat(visits, items, np.full(len(labels), visits[0] - 1))) >= 0:
        advice = (
            "If visit numbers start again, as for each customer or store, give all the columns that identify a visit"
        )
        raise table.error(row, item, f"{visit_of(row)} shows {labels[items[row]]!r} twice. {advice}")
    _require_one_spelling(table, item, visits)
    n_visits = np.count_nonzero(visits[1:] != visits[:-1]) + 1
    if no_purchase is None and not counted and np.count_nonzero(np.diff(visits[picks])) + picks.any() == n_visits:
        _refuse_outside_rows(table, item, chosen, visits, picks)
    if no_purchase not in (None, ""):
        if as_text(no_purchase) not in labels or len(labels) == 1:
            raise InputError(f"{table.name} needs rows for the item {no_purchase!r}, and for some other")
        real = items != labels.index(as_text(no_purchase))
        if not counted and units[~real].max() > 1:  # these rows count visitors, so they give the traffic
            table, traffic = _with_visitors(table, visits, units), _VISITORS
        table, visits, units = table.take(real), visits[real], units[real]
    starts = np.flatnonzero(np.concatenate([[True], visits[1:] != visits[:-1], [True]]))
    if (units != (units > 0)).any():
        require_counts(table, chosen, units, starts)
    log = Log(table, starts, units, np.ones(len(starts) - 1), keys[0] if len(keys) == 1 else keys, item, chosen)
    return with_traffic(log, traffic)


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


def _with_visitors(table: Table, visits: Ints, units: Floats) -> Table:
    """The table with a column of each visit's total units."""
    codes = np.unique(visits, return_inverse=True)[1]
    totals = Cells(np.bincount(codes, units.clip(0))[codes])
    return replace(table, columns=[*table.columns, _VISITORS], cells=[*table.cells, totals])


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
            is_everywhere = rows.sum() == len(np.unique(visits)) or picks[rows].all()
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
