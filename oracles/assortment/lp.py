"""The LP oracle."""

from dataclasses import replace
from functools import partial

import numpy as np

from oracles.assortment.fixed_point import require_one_segment, solve_by_search, solve_segment
from oracles.assortment.formulations import choice_lp
from oracles.assortment.problem import Problem
from oracles.assortment.solution import Solution
from oracles.backends import Backend, as_backend
from oracles.binary.program import Family, Found, Goal
from oracles.binary.routes import fastest_search
from oracles.binary.through_backend import through_backend
from oracles.compiled import Ints
from oracles.errors import SolverError, UnsupportedError


class LP:
    """The linear program of Davis, Gallego and Topaloglu, with its answer certified by a fixed-point step.

    Where the solver fails on it, as it does on weights of very different sizes, the fixed point runs with an
    LP as its inner step, and the solution is marked `repaired`. Rules that make its optimum fractional are refused.

    Parameters
    ----------
    backend
        "highs", "cvxpy", "pulp", or a `Backend`.
    """

    def __init__(self, backend: str | Backend = "highs") -> None:
        self.backend = as_backend(backend)

    def __call__(self, problem: Problem) -> Solution:
        require_one_segment(problem, "LP")
        if not problem.n_items:
            return solve_segment(problem)
        try:
            values = self.backend.solve(choice_lp(problem)).optimum()
        except SolverError:
            return replace(solve_by_search(problem, partial(_relaxed_step, backend=self.backend)), repaired=True)
        solution = certified(problem, np.flatnonzero(values[:-1] > values[-1] / 2))
        fractional = (np.minimum(values[:-1], values[-1] - values[:-1]) > 1e-6 * values[-1]).any()
        relaxed = float(values[:-1] @ (problem.table[0] * problem.table[1]))
        if problem.rules and fractional and relaxed > solution.revenue + 1e-4 * abs(solution.revenue):
            raise UnsupportedError("under these rules the LP's optimum is fractional: use MIP() or Auto()")
        return solution


def _relaxed_step(family: Family, goal: Goal, backend: Backend) -> Found:
    """The solver's answer to an inner step's LP, unless the compiled search beats it."""
    exact = fastest_search(family)(family, goal)
    theirs = through_backend(family, goal, backend, integer=False)
    if theirs.items is None or (
        exact.items is not None and goal.scores[exact.items].sum() > goal.scores[theirs.items].sum()
    ):
        return exact
    return theirs


def certified(problem: Problem, items: Ints) -> Solution:
    """A solver's set if it is feasible and optimal, and otherwise the optimum, marked as a repair."""
    start = items if problem.is_feasible(items) else None
    exact = solve_segment(problem, start=start)
    if start is not None:
        solution = problem.solution(items, bound=exact.bound)
        if solution.status == "optimal" and solution.revenue:  # at 0, sets may differ only by underflow
            return solution
    return replace(exact, repaired=not np.array_equal(items, exact.items))
