"""The columns of a log that become features when none are named."""

import re
from typing import NamedTuple

import numpy as np

from assortopt.io import arrow
from assortopt.io.log import Log
from assortopt.io.tables import column_key
from assortopt.io.units import names_period, names_shopper


class Columns(NamedTuple):
    """The features, what the summary should say of them, and whether one that was left out acted as a constant."""

    features: list[str]
    notes: list[str]
    had_constant: bool = False


def pick_columns(log: Log, *used: str | None) -> Columns:
    """Every column with no other use, less those that describe the visit and cannot be features."""
    features, notes, had_constant = [], [], False
    for name in log.other_columns(*used):
        is_id = names_shopper(name) or re.fullmatch(r"(.*[_.-])?id", column_key(name))
        if log.store_column is not None and name == log.store_column:
            continue
        if not is_per_visit(log, name):
            if log.has_counts and _follows_sales(log, name):
                notes.append(f"Left out {name!r}, which is 0 or blank just where nothing sold, as takings are.")
            elif log.has_counts and is_id:
                notes.append(f"Left out {name!r}, which looks like an id. To use it, say so (--categorical).")
            else:
                features.append(name)
        elif len(values := set(log.table.text(name))) == 1:
            notes.append(f"Left out {name!r}, which is the same on every row.")
            had_constant |= values.isdisjoint(["", "0"])
        elif is_id or (log.has_periods and names_period(name)):
            notes.append(f"Left out {name!r}, which looks like an id. To use it, name the features (--features).")
        elif not log.has_outside:
            notes.append(f"Left out {name!r}, which is constant within each visit: use its interaction with a feature.")
        else:
            features.append(name)
            notes.append(f"{name!r} describes the visit, and a catalog needs it too. If it is an id, leave it out.")
    return Columns(features, notes, had_constant)


def _follows_sales(log: Log, name: str) -> bool:
    """Whether a column other than a price is blank or 0 on the rows that sold nothing, and on few others."""
    if log.chosen.all() or "price" in column_key(name):
        return False
    codes, texts = log.table[name].encoded
    is_nothing = ~arrow.matches(texts, r"[1-9]|^\D*\pL\D*$")[codes]
    return bool(is_nothing[~log.chosen].mean() > 0.99 and is_nothing[log.chosen].mean() < 0.01)


def is_per_visit(log: Log, name: str) -> bool:
    """Whether the column is the same on all rows of each visit. The first visits usually tell that it is not."""
    return _is_per_visit(log, name, min(20, log.n_visits)) and _is_per_visit(log, name, log.n_visits)


def _is_per_visit(log: Log, name: str, n_visits: int) -> bool:
    """Whether the column is the same on all rows of each of the first visits."""
    starts = log.starts[: n_visits + 1]
    column = log.table[name]
    cells: np.ndarray
    if not (column.is_numeric and np.isfinite(cells := column.stored_numbers()[: starts[-1]]).all()):
        cells = (column if n_visits == log.n_visits else column.take(np.arange(starts[-1]))).encoded[0]
    return bool((cells == cells[starts[:-1]].repeat(np.diff(starts))).all())
