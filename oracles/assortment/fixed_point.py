"""The exact fixed-point (Dinkelbach) oracle."""

from dataclasses import dataclass

import numpy as np

from oracles.assortment.ascent import ascend
from oracles.assortment.conflicts import conflict_error, out_of_time
from oracles.assortment.problem import Problem
from oracles.assortment.solution import Solution
from oracles.assortment.top_k import PROBE, best_set, set_revenue
from oracles.binary.program import Search
from oracles.binary.routes import fastest_search
from oracles.compiled import Ints
from oracles.errors import UnsupportedError


@dataclass(frozen=True)
class FixedPoint:
    """Raise λ to the revenue of the best set for the scores v_i (r_i − λ), until it stops rising.

    That inner step is compiled: a top K for a size limit, a greedy pass for disjoint or nested groups, and otherwise
    a branch and bound that passes hard cases on to HiGHS.
    """

    def __call__(self, problem: Problem) -> Solution:
        require_one_segment(problem, "FixedPoint")
        return solve_segment(problem)


def require_one_segment(problem: Problem, oracle: str) -> None:
    if problem.segments:
        raise UnsupportedError(f"{oracle} cannot solve a mixture of segments: use Auto(), MIP() or LocalSearch()")


def solve_segment(problem: Problem, gap: float = 0.0, deadline: float = np.inf, start: Ints | None = None) -> Solution:
    """The optimum of a problem with one segment, by the fastest route."""
    relaxed = solve_size_limit(problem)
    if problem.is_plain or relaxed.items in problem.family:
        return relaxed
    return solve_by_search(problem, fastest_search(problem.family), gap, deadline, start)


def solve_by_search(
    problem: Problem, search: Search, gap: float = 0.0, deadline: float = np.inf, start: Ints | None = None
) -> Solution:
    """The fixed point with `search` as its inner step, from a feasible `start` if one is known."""
    relaxed = solve_size_limit(problem)
    # Just under the optimum without rules, few items have a positive score, and they are the right ones.
    items, bound = ascend(problem, problem.family, search, start, 0.999 * gap, deadline, guess=0.9 * relaxed.revenue)
    if items is None:
        if bound == -np.inf:
            raise conflict_error(problem)
        if not problem.is_feasible(items := np.flatnonzero(problem.family.forced)):
            raise out_of_time()
    return problem.solution(items, bound=min(bound, relaxed.bound), gap=gap)


def solve_size_limit(problem: Problem) -> Solution:
    """The optimum under the size limit alone, ignoring any rules."""
    chosen = np.empty(min(problem.max_items, problem.n_items), np.intp)
    count, revenue = best_set(problem.table, chosen)
    items = chosen if count == len(chosen) else chosen[:count].copy()
    if not problem.is_faithful:
        return from_working_optimum(problem, items)
    return Solution(problem, items, revenue, revenue * PROBE, "optimal")


def from_working_optimum(problem: Problem, items: Ints) -> Solution:
    """The solution for a set that is optimal under the working weights."""
    # An item priced under the optimum never helps, and its true weight may be far above its working one.
    items = items[problem.table[0, items] * PROBE >= set_revenue(problem.table, items)]
    revenue = problem.revenue(items)
    return Solution(problem, items, revenue, revenue * PROBE, "optimal")
