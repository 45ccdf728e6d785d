"""The oracles that solve through a back end."""

from dataclasses import replace

import numpy as np

from oracles.assortment import formulations
from oracles.assortment.fixed_point import ascend, solve_size_limit
from oracles.assortment.problem import Problem
from oracles.assortment.solution import Solution
from oracles.backends import Backend, as_backend
from oracles.compiled import Floats, Ints
from oracles.errors import SolverError


class LP:
    """The linear program of Davis, Gallego and Topaloglu, with its answer certified by a fixed-point step.

    Where the solver fails on it, as it does on weights of very different sizes, the fixed point runs with an
    LP as its inner step, and the solution is marked `repaired`.

    Parameters
    ----------
    backend
        "highs", "cvxpy", "pulp", or a `Backend`.
    """

    def __init__(self, backend: str | Backend = "highs") -> None:
        self.backend = as_backend(backend)

    def __call__(self, problem: Problem) -> Solution:
        try:
            values = self.backend.solve(formulations.choice_lp(problem)).optimum()
        except SolverError:
            return replace(_by_steps(problem, self.backend, integer=False), repaired=True)
        return _certified(problem, np.flatnonzero(values[:-1] > values[-1] / 2))


class MIP:
    """The fixed point with a 0/1 program as its inner step. It needs no big-M, so it suits any weights.

    Parameters
    ----------
    backend
        "highs", "cvxpy", "pulp", or a `Backend`.
    """

    def __init__(self, backend: str | Backend = "highs") -> None:
        self.backend = as_backend(backend)

    def __call__(self, problem: Problem) -> Solution:
        return _by_steps(problem, self.backend, integer=True)


def _by_steps(problem: Problem, backend: Backend, *, integer: bool) -> Solution:
    def step(scores: Floats) -> Ints:
        if not (scores > 0).any():
            return np.empty(0, np.intp)
        return np.flatnonzero(backend.solve(formulations.selection(problem, scores, integer=integer)).optimum() > 0.5)

    return _certified(problem, ascend(problem, step))


def _certified(problem: Problem, items: Ints) -> Solution:
    """The solver's set if it is feasible and optimal, and otherwise the optimum, marked as a repair."""
    exact = solve_size_limit(problem)
    if problem.is_feasible(items):
        solution = problem.solution(items, bound=exact.bound)
        if solution.status == "optimal" and solution.revenue:  # at 0, sets may differ only by underflow
            return solution
    return replace(exact, repaired=not np.array_equal(items, exact.items))
