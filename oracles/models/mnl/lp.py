"""The LP oracle."""

from dataclasses import replace

import numpy as np

from oracles.backends import Backend, as_backend, ask, name_of
from oracles.binary.program import Family, Found, Goal
from oracles.binary.through_backend import scored_program
from oracles.compiled import Floats
from oracles.errors import SolverError, UnsupportedError
from oracles.models.mnl.ascent import ascend
from oracles.models.mnl.fixed_point import require_one_segment, solve_segment
from oracles.models.mnl.formulations import choice_lp
from oracles.problem import Problem
from oracles.run import SOLVER_TOLERANCE, Run
from oracles.solution import Solution

_FRACTIONAL = "under these rules the LP's optimum is fractional: use MIP() or Auto()"


class LP:
    """The linear program of Davis, Gallego and Topaloglu, with its answer certified by a fixed-point step.

    Where the solver misses the optimum, as it does on weights of very different sizes, it is asked again, for each
    inner step of the fixed point, and the solution is marked `repaired`. If that fails too, it is a `SolverError`.
    Rules that make the optimum fractional are refused.

    Parameters
    ----------
    backend
        "highs", "cvxpy", "pulp", or a `Backend`.
    """

    def __init__(self, backend: str | Backend = "highs") -> None:
        self.backend = as_backend(backend)

    def __call__(self, problem: Problem) -> Solution:
        require_one_segment(problem, "LP")
        return Run(problem).finish(self._solve)

    def _solve(self, run: Run) -> None:
        problem, name = run.problem, name_of(self.backend)
        optimum = solve_segment(problem)
        try:
            values = ask(self.backend, choice_lp(problem)).optimum()
        except SolverError:
            values = None
        if values is not None:
            run.offer(np.flatnonzero(values[:-1] > values[-1] / 2), name)
        run.bound = optimum.bound
        if run.is_proved and (
            run.value or np.array_equal(run.incumbent, optimum.items)
        ):  # at 0, sets may have underflowed
            return
        if values is not None and problem.rules and _beats_every_set(problem, values, optimum.revenue):
            raise UnsupportedError(_FRACTIONAL)
        inner_step, run.repaired = _RoundedLP(self.backend), True
        ascend(run, problem.family, inner_step, name)
        run.bound = optimum.bound
        if run.value < optimum.revenue - SOLVER_TOLERANCE * abs(optimum.revenue):
            if problem.rules and inner_step.met_fractions:
                raise UnsupportedError(_FRACTIONAL)
            raise SolverError(f"{name}'s best set earns {run.value}, but another earns {optimum.revenue}")


def _beats_every_set(problem: Problem, values: Floats, optimum: float) -> bool:
    """Whether the LP's point is fractional, and earns more than any set."""
    scaled, no_purchase = values[:-1], values[-1]
    is_fractional = (np.minimum(scaled, no_purchase - scaled) > 1e-6 * no_purchase).any()
    return bool(is_fractional and scaled @ (problem.table[0] * problem.table[1]) > optimum + 1e-4 * abs(optimum))


class _RoundedLP:
    """A search by the relaxation of the 0/1 program. It proves nothing.

    Interior-point solvers split ties. Where every vertex is whole, a variable that is fractional at an optimum is 1 at
    another, so it is fixed there and the solver is asked again.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend, self.met_fractions = backend, False

    def __call__(self, family: Family, goal: Goal) -> Found:
        program = replace(scored_program(family, goal.scores)[0], integer=None)
        while (values := ask(self.backend, program).values) is not None:
            undecided = np.where(np.abs(values - 0.5) < 0.49, values, 0.0)
            if not undecided.any():
                items = np.flatnonzero(values > 0.5)
                return Found(items if items in family else None)
            self.met_fractions = True
            program = replace(program, lower=np.where(np.arange(len(values)) == undecided.argmax(), 1, program.lower))
        return Found(None)
