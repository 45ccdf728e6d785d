"""Search by listing every set: the reference for small problems."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from oracles.binary.program import Family, Found, Goal
from oracles.compiled import Ints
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
    n_items, max_items = np.count_nonzero(family.allowed > family.forced), family.max_items - family.forced.sum()
    counts = (math.comb(n_items, size) for size in range(min(max_items, n_items) + 1))
    if any(total > most_sets for total in itertools.accumulate(counts)):
        return f"{n_items} free items with {max_items} places make over {most_sets:,} sets, too many to list"
    return None


def members(family: Family) -> Iterator[Ints]:
    """Every member, by rising size, in arrays with a row for each."""
    forced, free = (np.flatnonzero(some).tolist() for some in (family.forced, family.allowed > family.forced))
    for size in range(family.max_items - len(forced) + 1):
        combinations = itertools.combinations(free, size)
        while chunk := list(itertools.islice(combinations, _CHUNK)):
            sets = np.array(chunk, dtype=np.intp)
            sets = np.sort(np.hstack([sets, np.tile(forced, (len(sets), 1))])) if forced else sets
            if len(sets := sets[family.holds(sets)]):
                yield sets
