"""The linear program of Davis, Gallego and Topaloglu, with its answer certified by the fixed point.

Where the solver misses the optimum, as it does on weights of very different sizes, it is asked again, for each inner
step of the fixed point, and the solution is marked `repaired`. If that fails too, it is a `SolverError`.
"""

from dataclasses import replace

import numpy as np

from oracles.backends import Backend, ask, name_of
from oracles.binary.program import Family, Found, Goal
from oracles.binary.through_backend import scored_program
from oracles.compiled import Floats, Ints
from oracles.errors import SolverError, UnsupportedError
from oracles.models.mnl import fixed_point
from oracles.models.mnl.ascent import ascend
from oracles.models.mnl.fixed_point import table_of
from oracles.models.mnl.formulations import choice_lp
from oracles.models.mnl.top_k import set_revenue
from oracles.run import SOLVER_TOLERANCE, Run

_FRACTIONAL = "under these rules the LP's optimum is fractional: use MIP() or Auto()"


def solve(run: Run) -> None:
    problem, name, table = run.problem, name_of(run.backend), table_of(run.problem)
    optimum = run.fallback = Run(problem, deadline=run.deadline)
    fixed_point.solve(optimum)
    if optimum.items is None:
        run.bound = optimum.bound
        return
    useful = _useful_items(table, run.family)
    table = table[:, useful]
    try:
        values = ask(run.backend, choice_lp(table, run.family.restricted(useful)), deadline=run.deadline).optimum()
    except SolverError:
        values = None
    if values is not None:
        run.offer(useful[values[:-1] > values[-1] / 2], name)
    run.bound = optimum.bound
    may_have_underflowed = run.value == 0 and not np.array_equal(run.incumbent, optimum.items)
    if run.is_over and not may_have_underflowed:
        return
    if values is not None and problem.rules and _beats_every_set(table, values, optimum.value):
        raise UnsupportedError(_FRACTIONAL)
    inner_step, run.repaired = _RoundedLP(run.backend), True
    ascend(run, run.family, inner_step, name)
    run.bound = optimum.bound
    if run.value < optimum.value - SOLVER_TOLERANCE * abs(optimum.value) and not run.is_late:
        if problem.rules and inner_step.met_fractions:
            raise UnsupportedError(_FRACTIONAL)
        if run.items is None:
            raise SolverError(
                f"{name} found no set, though one meets the limits: it stopped, or called the LP infeasible"
            )
        raise SolverError(f"{name}'s best set earns {run.value}, but another earns {optimum.value}")


def _useful_items(table: Floats, family: Family) -> Ints:
    """A presolve: an item priced under the revenue of a greedy set only helps if a rule calls for it."""
    greedy = np.argsort(-table[0] * table[1])[: family.max_items]
    level = set_revenue(table, greedy) if greedy in family else -np.inf
    return family.needed_with(table[0] >= level - 1e-9 * abs(level))


def _beats_every_set(table: Floats, values: Floats, optimum: float) -> bool:
    """Whether the LP's point is fractional, and earns more than any set."""
    scaled, no_purchase = values[:-1], values[-1]
    is_fractional = (np.minimum(scaled, no_purchase - scaled) > 1e-6 * no_purchase).any()
    return bool(is_fractional and scaled @ (table[0] * table[1]) > optimum + 1e-4 * abs(optimum))


class _RoundedLP:
    """A search by the relaxation of the 0/1 program. It proves nothing.

    Interior-point solvers split ties. Where every vertex is whole, a variable that is fractional at an optimum is 1 at
    another, so it is fixed there and the solver is asked again.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend, self.met_fractions = backend, False

    def __call__(self, family: Family, goal: Goal) -> Found:
        program = replace(scored_program(family, goal.scores)[0], integer=None)
        while (values := ask(self.backend, program, deadline=goal.deadline).values) is not None:
            undecided = np.where(np.abs(values - 0.5) < 0.49, values, 0.0)
            if not undecided.any():
                items = np.flatnonzero(values > 0.5)
                return Found(items if items in family else None)
            self.met_fractions = True
            program = replace(program, lower=np.where(np.arange(len(values)) == undecided.argmax(), 1, program.lower))
        return Found(None)
