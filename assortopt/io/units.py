"""What a log's column of sales holds: a mark for each choice, or a count of units."""

import re
from collections.abc import Sequence

import numpy as np

from assortopt.io import arrow
from assortopt.io.tables import Table, column_key
from oracles.checks import LARGEST_AMOUNT
from oracles.compiled import Floats, Ints

_PERIOD = re.compile(r"(.*_)?(hour|day|date|week|wk|month|quarter|year|period|time)s?(_.*|no|id|num|number)?")
_SHOPPER = re.compile(
    r"(customer|cust|client|household|hh|person|user|member|shopper|visitor|panelist|respondent|resp|subject|account"
    r"|session|order|basket|receipt|transaction|trip)_?(id|no|number|key|code)?"
)
_FEWEST_EMPTY = 0.05  # the share of visits that buy nothing, under which they are more like a shop's quiet periods
_LARGEST_BASKET = 5  # units in the median purchase


def names_period(column: str) -> bool:
    return bool(_PERIOD.fullmatch(column_key(column)))


def names_shopper(column: str) -> bool:
    """Ids go by name, since their values can look just like ages or incomes."""
    return bool(_SHOPPER.fullmatch(column_key(column)))


def read_units(table: Table, column: str) -> Floats:
    """Each row's units, with a yes as 1. A blank is 0 in a column that has no other way to say so."""
    if table[column].is_numeric and np.isfinite(table[column].stored_numbers()).all():
        units = table.numbers(column)
    else:
        codes, texts = table.encoded(column, may_be_blank=True)
        if not arrow.matches(texts, r"[2-9]|[\d.,]1|1\d|-1").any():
            return table.flags(column).astype(float)
        is_written, units = ~arrow.is_blank(texts)[codes], np.zeros(len(table))
        units[is_written] = (table if is_written.all() else table.take(is_written)).numbers(column)
        if not units[is_written].all():
            table.require(is_written, column, "the value is missing")
    table.require(np.abs(units) <= LARGEST_AMOUNT, column, "is too large")
    return units


def require_counts(table: Table, column: str, units: Floats, starts: Ints) -> None:
    """Refuse numbers that are plainly codes, and not amounts sold."""
    is_mark, sizes = (units == 0) | (units == 1), np.diff(starts)
    if len(sizes) < 2 or sizes.max() < 2:
        return
    if (units == units[starts[:-1]].repeat(sizes)).all():
        problem = "is on every row of its visit, so it is no count of units. If it names the chosen item, mark that row"
        table.require(is_mark, column, f"{problem} with 1 and the others with 0")
    if (others := units[~is_mark]).size and units.all() and others.min() == others.max():
        table.require(is_mark, column, "looks like a code: write 1 for chosen and 0 for not, or the units sold")


def are_periods(keys: Sequence[str], units: Floats, totals: Floats) -> bool:
    """Whether a log with no traffic sums many visitors in each of its visits, which sold `totals` units.

    If not, each visit is one shopper's basket.
    """
    if totals.max() <= 1 or any(map(names_shopper, keys)):
        return False
    if any(map(names_period, keys)):
        return True
    is_like_baskets = np.mean(totals == 0) >= _FEWEST_EMPTY and np.median(totals[totals > 0]) <= _LARGEST_BASKET
    return bool(units.max() > 1 and not is_like_baskets)
