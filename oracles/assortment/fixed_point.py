"""The exact fixed-point (Dinkelbach) oracle."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from oracles.assortment.problem import Problem
from oracles.assortment.solution import Solution
from oracles.assortment.top_k import PROBE, best_set, set_revenue
from oracles.compiled import Floats, Ints


@dataclass(frozen=True)
class FixedPoint:
    """Raise λ to the revenue of the best set for the scores v_i (r_i − λ), until it stops rising.

    Compiled, and linear in the number of items.
    """

    def __call__(self, problem: Problem) -> Solution:
        return solve_size_limit(problem)


def solve_size_limit(problem: Problem) -> Solution:
    """The optimum under the size limit alone."""
    chosen = np.empty(min(problem.max_items, problem.n_items), np.intp)
    count, revenue = best_set(problem.table, chosen)
    items = chosen if count == len(chosen) else chosen[:count].copy()
    if not problem._faithful:
        return from_working_optimum(problem, items)
    return Solution(problem, items, revenue, revenue * PROBE, "optimal")


def from_working_optimum(problem: Problem, items: Ints) -> Solution:
    """The solution for a set that is optimal under the working weights."""
    # An item priced under the optimum never helps, and its true weight may be far above its working one.
    items = items[problem.table[0, items] * PROBE >= set_revenue(problem.table, items)]
    return problem.solution(items, bound=problem.revenue(items) * PROBE)


def ascend(problem: Problem, step: Callable[[Floats], Ints]) -> Ints:
    """The fixed point around any `step` that returns a feasible set with the largest total score."""
    revenues, weights = problem.table[:2]
    best, items = 0.0, np.empty(0, np.intp)
    while True:
        found = step(weights * (revenues - best * PROBE))
        revenue = set_revenue(problem.table, found)
        if revenue <= best:
            return items
        best, items = revenue, found
