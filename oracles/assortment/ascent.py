"""The fixed point around any search for the feasible set with the largest total score."""

import math
import time
from dataclasses import replace

import numpy as np

from oracles.assortment.problem import Problem
from oracles.assortment.top_k import PROBE
from oracles.binary.program import Family, Goal, Search
from oracles.compiled import Ints

#: A search tells apart totals to 1e-12 of the largest score, so to 1e-9 of a score this much smaller.
_RESOLVED = 1e-3


def ascend(
    problem: Problem, family: Family, search: Search, start: Ints | None, gap: float = 0.0, deadline: float = np.inf
) -> tuple[Ints | None, float]:
    """The member of `family` with the highest revenue, from a known member if there is one, and an upper bound.

    Returns None if no member was found, with a bound of −∞ if that is proved.
    """
    revenues, utilities = problem.revenues, problem.utilities - math.log(problem.outside_weight)
    items, best = start, -np.inf if start is None else problem.revenue(start)
    while True:
        probe = 0.0 if items is None else best + max(gap, PROBE - 1) * abs(best)
        # The scores v (r − λ) and the target λ, divided by the largest of them so that none overflows.
        margins = np.append(np.where(family.allowed, revenues - probe, 0.0), probe)
        with np.errstate(divide="ignore"):
            sizes = np.append(utilities, 0.0) + np.log(np.abs(margins))
        shift = max(sizes.max(), -1e300)
        scaled = np.copysign(np.exp(sizes - shift), margins)
        scores, target = scaled[:-1], scaled[-1]
        if items is not None and scores[scores > 0].sum() <= target and abs(target) >= _RESOLVED:
            return items, probe

        found, open_bound = search(family, Goal(scores, -np.inf if items is None else target, False, deadline))
        revenue = -np.inf if found is None else problem.revenue(found)
        improved = revenue > best
        if improved or (revenue == best == 0 and items is start):  # at 0, a better set may have underflowed
            items, best = found, revenue
        if open_bound is not None or (improved and time.monotonic() > deadline):
            top = scores[found].sum() if open_bound is None else open_bound
            return items, probe + max(top - target + 1e-12, 0.0) * math.exp(min(shift, 700))
        if items is None:
            return None, -np.inf
        if not improved:
            # No better set has an item with a large score. Without those, the search can see the small ones.
            if abs(target) >= _RESOLVED or not scores.any():
                return items, probe
            family = replace(family, allowed=family.allowed & (np.abs(scores) < _RESOLVED))
            if (family.forced > family.allowed).any():
                return items, probe
