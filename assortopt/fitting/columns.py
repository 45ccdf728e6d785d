"""The columns of a log that become features when none are named."""

import re
from typing import NamedTuple

import numpy as np

from assortopt.io.log import Log
from assortopt.io.tables import column_key
from assortopt.io.units import names_shopper


class Columns(NamedTuple):
    """The features, what the summary should say of them, and whether one that was left out acted as a constant."""

    features: list[str]
    notes: list[str]
    had_constant: bool = False


def pick_columns(log: Log, *used: str | None) -> Columns:
    """Every column with no other use, less those that describe the visit and cannot be features."""
    features, notes, had_constant = [], [], False
    for name in log.other_columns(*used):
        if not (_is_per_visit(log, name, min(100, log.n_visits)) and _is_per_visit(log, name, log.n_visits)):
            features.append(name)
        elif len(values := set(log.table.text(name))) == 1:
            notes.append(f"Left out {name!r}, which is the same on every row.")
            had_constant |= values.isdisjoint(["", "0"])
        elif names_shopper(name) or re.fullmatch(r"(.*[_.-])?id", column_key(name)):
            notes.append(f"Left out {name!r}, which looks like an id. To use it, name the features (--features).")
        elif not log.has_outside:
            notes.append(f"Left out {name!r}, which is constant within each visit: use its interaction with a feature.")
        else:
            features.append(name)
            notes.append(f"{name!r} describes the visit, and a catalog needs it too. If it is an id, leave it out.")
    return Columns(features, notes, had_constant)


def _is_per_visit(log: Log, name: str, n_visits: int) -> bool:
    """Whether the column is the same on all rows of each of the first visits."""
    starts = log.starts[: n_visits + 1]
    cells = log.table.take(np.arange(starts[-1])).text(name)
    return bool((cells == cells[starts[:-1]].repeat(np.diff(starts))).all())
