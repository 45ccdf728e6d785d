"""The columns of a log that become features when none are named."""

import re
from typing import NamedTuple

import numpy as np

from assortopt.io import arrow
from assortopt.io.cells import joint_codes
from assortopt.io.log import Log
from assortopt.io.tables import column_key
from assortopt.io.units import names_period, names_shopper
from oracles.compiled import Ints

_NAMING_SHARE = 0.9  # of the number of items: a few may share a name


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
    if log.has_counts:
        for name, reason in _redundant_labels(log, features).items():
            features.remove(name)
            notes.append(f"Left out {name!r}, which {reason}.")
    return Columns(features, notes, had_constant)


def _redundant_labels(log: Log, features: list[str]) -> dict[str, str]:
    """The columns of text that only name the item, or that a finer one settles, as a subcategory does its category."""
    items, labels = log.table.codes(log.item_column)
    codes = {name: log.table[name].encoded[0] for name in features if _is_words(log, name)}
    kept: list[str] = []
    reasons = {}
    for name in sorted(codes, key=lambda name: -codes[name].max()):
        if codes[name].max() + 1 > _NAMING_SHARE * len(labels) > 2 and _settles(items, codes[name]):
            reasons[name] = "names the item"
        elif finer := next((other for other in kept if _settles(codes[other], codes[name])), None):
            reasons[name] = f"follows from {finer!r}"
        else:
            kept.append(name)
    return reasons


def _is_words(log: Log, name: str) -> bool:
    """Whether every value has a word. Unlike `is_text`, this refuses nothing."""
    cells = log.table[name]
    return not cells.is_numeric and bool(arrow.matches(cells.encoded[1], r"^\pL.*\pL|^\pL$|\pL{4}").all())


def _settles(first: Ints, second: Ints) -> bool:
    """Whether rows that share the first code share the second."""
    return bool(joint_codes(first, second).max() == first.max())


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
