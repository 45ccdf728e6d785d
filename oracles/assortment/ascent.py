"""The fixed point around any search for the feasible set with the largest total score."""

import math
import time
from dataclasses import replace

import numpy as np

from oracles.assortment.problem import Problem
from oracles.assortment.top_k import PROBE
from oracles.binary.program import Family, Goal, Search
from oracles.compiled import Bools, Floats, Ints

#: A search tells apart totals to 1e-12 of the largest score, so to 1e-9 of a score this much smaller.
_RESOLVED = 1e-3


def ascend(
    problem: Problem, family: Family, search: Search, start: Ints | None, gap: float = 0.0, deadline: float = np.inf,
    guess: float = 0.0,
) -> tuple[Ints | None, float]:  # fmt: skip
    """The member of `family` with the highest revenue, from a known member if there is one, and an upper bound.

    With no member known, the first λ is `guess`. If none is found, the bound is −∞ where that is proved.
    """
    items, best = start, -np.inf if start is None else problem.revenue(start)
    while True:
        probe = guess if items is None else best + max(gap, PROBE - 1) * abs(best)
        scores, target, unit = _scores(problem, family.allowed, probe)
        if items is not None and np.maximum(scores, 0.0).sum() <= target and abs(target) >= _RESOLVED:
            return items, probe

        is_first = items is None  # then any member will do, and proving it the best would waste the time
        found, open_bound = search(family, Goal(scores, -np.inf if is_first else target, is_first, deadline))
        revenue = -np.inf if found is None else problem.revenue(found)
        improved = revenue > best
        if improved or (revenue == best == 0 and items is start):  # at 0, a better set may have underflowed
            items, best = found, revenue
        if open_bound is not None or (improved and not is_first and time.monotonic() > deadline):
            top = scores[found].sum() if open_bound is None else open_bound
            return items, probe + max(top - target + 1e-12, 0.0) * unit
        if items is None:
            return None, -np.inf
        if not improved:
            # No better set has an item with a large score. Without those, the search can see the small ones.
            if abs(target) >= _RESOLVED or not scores.any():
                return items, probe
            family = replace(family, allowed=family.allowed & (np.abs(scores) < _RESOLVED))
            if (family.forced > family.allowed).any():
                return items, probe


def _scores(problem: Problem, allowed: Bools, probe: float) -> tuple[Floats, float, float]:
    """The scores v (r − λ) and the target λ, both divided by the largest of them, and that divisor."""
    margins = (problem.table[0] - probe) * allowed
    if problem.is_faithful:
        margins *= problem.table[1]
        unit = max(np.abs(margins).max(initial=0.0), abs(probe)) or 1.0
        return margins / unit, probe / unit, unit
    margins = np.append(margins, probe)
    with np.errstate(divide="ignore"):
        sizes = np.append(problem.utilities - math.log(problem.outside_weight), 0.0) + np.log(np.abs(margins))
    shift = max(sizes.max(), -1e300)
    scaled = np.copysign(np.exp(sizes - shift), margins)
    return scaled[:-1], scaled[-1], math.exp(min(shift, 700))
