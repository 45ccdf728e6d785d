"""The exact fixed-point (Dinkelbach) oracle."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from oracles.backends import Backend, name_of
from oracles.binary.program import Search
from oracles.binary.searches import fastest_search, general_search
from oracles.binary.through_backend import through_backend
from oracles.compiled import Ints
from oracles.errors import UnsupportedError
from oracles.models.mnl.ascent import ascend
from oracles.models.mnl.top_k import PROBE, best_set, set_revenue
from oracles.problem import Problem
from oracles.run import Run
from oracles.solution import Solution

NAME = "fixed point"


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


def solve_segment(problem: Problem) -> Solution:
    """The optimum of a problem with one segment."""
    return solve_size_limit(problem) if problem.is_plain else Run(problem).finish(fixed_point)


def fixed_point(run: Run, general: Search = general_search) -> None:
    """Solve a problem with one segment. `general` is the inner step where nothing quicker is exact."""
    family, relaxed = run.problem.family, solve_size_limit(run.problem)
    run.bound = relaxed.bound
    if relaxed.items in family:
        run.items, run.value, run.solved_by = relaxed.items, relaxed.revenue, NAME
    else:  # just under the optimum without rules, few items have a positive score, and they are the right ones
        ascend(run, family, fastest_search(family, general), NAME, guess=0.9 * relaxed.revenue)


def fixed_point_on(run: Run, backend: Backend) -> None:
    """The fixed point with a back end as its inner step."""
    search, guess = partial(through_backend, backend=backend), 0.9 * solve_size_limit(run.problem).revenue
    ascend(run, run.problem.family, search, name_of(backend), guess)


def solve_size_limit(problem: Problem) -> Solution:
    """The optimum under the size limit alone, ignoring any rules."""
    chosen = np.empty(min(problem.max_items, problem.n_items), np.intp)
    count, revenue = best_set(problem.table, chosen)
    items = chosen if count == len(chosen) else chosen[:count].copy()
    if not problem.is_faithful:
        return from_working_optimum(problem, items, NAME)
    return Solution(problem, items, revenue, revenue * PROBE, "optimal", NAME)


def from_working_optimum(problem: Problem, items: Ints, solved_by: str) -> Solution:
    """The solution for a set that is optimal under the working weights."""
    # An item priced under the optimum never helps, and its true weight may be far above its working one.
    items = items[problem.table[0, items] * PROBE >= set_revenue(problem.table, items)]
    revenue = problem.revenue(items)
    return Solution(problem, items, revenue, revenue * PROBE, "optimal", solved_by)
