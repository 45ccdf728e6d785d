"""The fixed point around any search for the feasible set with the largest total score."""

import math
from dataclasses import replace

import numpy as np

from oracles.binary.program import Family, Goal, Search
from oracles.compiled import Bools, Floats
from oracles.models.mnl.top_k import PROBE
from oracles.problem import Problem
from oracles.run import Run

#: A search tells apart totals to 1e-12 of the largest score, so to 1e-9 of a score this much smaller.
_RESOLVED = 1e-3


def ascend(
    run: Run, family: Family, search: Search, solved_by: str, guess: float = 0.0, is_tight: bool = False
) -> None:
    """Raise the run's incumbent to the member of `family` with the highest revenue, and bound that.

    With no incumbent, the first λ is `guess`. Any member will do there, unless the guess `is_tight`: so near the
    optimum that the best member for it may be the proof. If there is no member, the bound becomes −∞.
    """
    problem, start = run.problem, run.items
    while True:
        best, is_first = run.value, run.items is None
        probe = guess if is_first else best + max(0.999 * run.gap, PROBE - 1) * abs(best)
        scores, target, unit = _scores(problem, family.allowed, probe)
        if not is_first and np.maximum(scores, 0.0).sum() <= target and abs(target) >= _RESOLVED:
            break
        goal = Goal(scores, -np.inf if is_first else target, is_first and not is_tight, run.deadline, run.items)
        found, open_bound = search(family, goal)
        revenue = -np.inf if found is None else problem.value(found)
        if revenue > best or (revenue == best == 0 and run.items is start):  # at 0, a better set may have underflowed
            run.items, run.value, run.solved_by = found, revenue, solved_by
        if open_bound is not None or (revenue > best and not goal.any_will_do):
            # R(S) − λ is the total score less λ, over a denominator of at least 1.
            top = scores[found].sum() if open_bound is None else open_bound
            run.bound = min(run.bound, probe + max(top - target + 1e-12, 0.0) * unit)
            if revenue <= best or run.is_late or (is_first and is_tight and run.is_proved):
                return
        elif run.items is None:
            probe = -np.inf
            break
        elif revenue <= best:
            # No better set has an item with a large score. Without those, the search can see the small ones.
            if abs(target) >= _RESOLVED or not scores.any():
                break
            family = replace(family, allowed=family.allowed & (np.abs(scores) < _RESOLVED))
            if (family.forced > family.allowed).any():
                break
    run.bound = min(run.bound, probe)


def _scores(problem: Problem, allowed: Bools, probe: float) -> tuple[Floats, float, float]:
    """The scores v (r − λ) and the target λ, both divided by the largest of them, and that divisor."""
    margins = (problem.revenues - probe) * allowed
    if problem.table is not None:
        margins *= problem.table[1]
        unit = max(np.abs(margins).max(initial=0.0), abs(probe)) or 1.0
        return margins / unit, probe / unit, unit
    margins = np.append(margins, probe)
    with np.errstate(divide="ignore"):
        sizes = np.append(problem.utilities - math.log(problem.outside_weight), 0.0) + np.log(np.abs(margins))
    shift = max(sizes.max(), -1e300)
    scaled = np.copysign(np.exp(sizes - shift), margins)
    return scaled[:-1], scaled[-1], math.exp(min(shift, 700))
