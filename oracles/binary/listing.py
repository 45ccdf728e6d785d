"""Search by listing every set: the reference for small problems."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from oracles.binary.program import Family, Found, Goal
from oracles.compiled import Floats, Ints
from oracles.errors import UnsupportedError

MOST_SETS = 5_000_000
_CHUNK = 20_000


def listing(family: Family, goal: Goal) -> Found:
    return Found(best_listed(family, lambda sets: goal.scores[sets].sum(axis=1), goal.floor, "the default solver"))


def best_listed(family: Family, merit: Callable[[Ints], Floats], floor: float, instead: str) -> Ints | None:
    """The first member with the highest merit above `floor`. `merit` rates the rows of an array of sets."""
    n_items, sizes, best = len(family.allowed), range(family.max_items + 1), None
    if any(total > MOST_SETS for total in itertools.accumulate(math.comb(n_items, size) for size in sizes)):
        raise UnsupportedError(
            f"{n_items} items with max_items={family.max_items} make over {MOST_SETS:,} sets, too many to list: "
            f"use {instead}"
        )
    for size in sizes:
        combinations = itertools.combinations(range(n_items), size)
        while chunk := list(itertools.islice(combinations, _CHUNK)):
            sets = np.array(chunk, dtype=np.intp)
            merits = np.where(family.holds(sets), merit(sets), -np.inf)
            if merits.max() > floor:
                floor, best = merits.max(), sets[merits.argmax()].copy()
    return best
