"""The flow LP and MIP on a back end, whose claims are tested."""

import numpy as np

from oracles.backends import ask, name_of
from oracles.errors import SolverError
from oracles.models.markov import stopping
from oracles.models.markov.formulations import flow_lp, flow_mip
from oracles.models.markov.local_search import climb
from oracles.models.markov.tableau import Tableau
from oracles.run import SOLVER_TOLERANCE, Run

_MOST_ASKS = 8
#: What a solver may overlook, in the units of its objective.
_RESOLUTION = 2e-6
#: A solver's error in a row returns at each step of a walk. Past this many steps, its bound is no proof.
_LONGEST_TRUSTED_WALK = 1e4


def solve_lp(run: Run) -> None:
    """The answer is the back end's, and optimal stopping certifies it."""
    optimum = run.fallback = Run(run.problem, deadline=run.deadline)
    stopping.solve(optimum)
    run.bound, name = optimum.bound, name_of(run.backend)
    result = ask(run.backend, flow_lp(run.problem), deadline=run.deadline)
    if result.status == "stopped" and run.is_late:
        return
    bought, passed = result.optimum().reshape(2, -1)
    run.offer(np.flatnonzero(bought > passed), name)
    if run.value < optimum.value - SOLVER_TOLERANCE * abs(optimum.value):
        raise SolverError(f"{name}'s best set earns {run.value}, but another earns {optimum.value}: use Auto()")


def ask_for_sets(run: Run, tableau: Tableau, reference: Run) -> None:
    """Give `run` its back end's sets and bound. That is tested on the reference's set and on those near its own.

    The program is a slight relaxation, so a set may earn less than it seems to. The back end is then asked for another.
    """
    program, unit = flow_mip(run.problem, tableau)
    gap, bound = run.solver_gap, np.inf
    for _ in range(_MOST_ASKS):
        result = ask(run.backend, program, gap, run.deadline)
        bound = min(bound, (result.bound + _RESOLUTION) * unit)
        if result.values is None:
            break
        chosen = result.values[: run.problem.n_items] > 0.5
        run.offer(np.flatnonzero(chosen), name_of(run.backend))
        if result.status != "optimal" or run.is_late or min(bound, reference.bound) <= run.cutoff:
            break
        program = program.with_row(np.where(chosen, 1.0, -1.0), chosen.sum() - 1)
    if run.items is not None:
        climb(reference, tableau, run.items)
    if tableau.longest_walk <= _LONGEST_TRUSTED_WALK:
        run.bound = max(bound, run.value)
    run.check_against(reference)
