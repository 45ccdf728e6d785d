"""Search by listing every set: the reference for small problems."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from oracles.binary.matrices import entries_of
from oracles.binary.program import Family, Found, Goal
from oracles.compiled import Bools, Ints
from oracles.errors import UnsupportedError

MOST_SETS = 5_000_000
_CHUNK = 5_000


def listing(family: Family, goal: Goal) -> Found:
    if reason := too_many_sets(family, MOST_SETS):
        raise UnsupportedError(f"{reason}: use the default solver")
    best, floor = None, goal.floor
    for sets in members(family):
        if (totals := goal.scores[sets].sum(axis=1)).max() > floor:
            best, floor = sets[totals.argmax()].copy(), totals.max()
    return Found(best)


def too_many_sets(family: Family, most_sets: int) -> str | None:
    n_items, most_changes = int((family.allowed > family.forced).sum()), _centre(family)[1]
    counts = (math.comb(n_items, size) for size in range(min(most_changes, n_items) + 1))
    if any(total > most_sets for total in itertools.accumulate(counts)):
        return f"{n_items} free items with {most_changes} places make over {most_sets:,} sets, too many to list"
    return None


def members(family: Family) -> Iterator[Ints]:
    """Every member, in arrays with a row for each."""
    (centre, most_changes), is_free = _centre(family), family.allowed > family.forced
    forced, held, absent = (
        np.flatnonzero(some).tolist() for some in (family.forced, is_free & centre, is_free > centre)
    )
    for n_dropped in range(min(most_changes, len(held)) + 1):
        for kept in itertools.combinations(held, len(held) - n_dropped):
            base = [*forced, *kept]
            for n_added in range(min(most_changes - n_dropped, family.max_items - len(base)) + 1):
                additions = itertools.combinations(absent, n_added)
                while chunk := list(itertools.islice(additions, _CHUNK)):
                    sets = np.array(chunk, dtype=np.intp)
                    sets = np.sort(np.hstack([sets, np.tile(base, (len(sets), 1))])) if base else sets
                    if len(sets := sets[family.holds(sets)]):
                        yield sets


def _centre(family: Family) -> tuple[Bools, int]:
    """A set, and the most items by which a member differs from it. A row of ±1, as `MaxChanges` gives, limits that."""
    is_free = family.allowed > family.forced
    centre, most_changes = family.forced, int(family.max_items - family.forced.sum())
    rows, items, values = entries_of(family.matrix)
    n_units = np.bincount(rows[is_free[items] & (np.abs(values) == 1)], minlength=len(family.limits))
    for index in np.flatnonzero((n_units == is_free.sum()) & is_free.any()).tolist():
        row = family.row(index)
        lowest = family.forced | (is_free & (row < 0))
        if (room := family.limits[index] - row @ lowest + 1e-6) < min(most_changes, is_free.sum()):
            centre, most_changes = lowest, math.floor(room)
    return centre, most_changes
