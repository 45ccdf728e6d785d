"""Evaluating every set: the reference for small problems, and the exact route for a model that has no other."""

from functools import partial

import numpy as np

from oracles.binary.listing import MOST_SETS, members, too_many_sets
from oracles.models.mnl.model import MNL
from oracles.models.mnl.working_weights import FLOOR
from oracles.problem import Problem
from oracles.route import QUICK_CHECK, Route
from oracles.run import Run


def _solve(run: Run) -> None:
    problem, best = _without_underflow(run.problem), -np.inf
    for sets in members(run.family):
        if (values := problem.values(sets)).max() > best:
            best, run.items = values.max(), sets[values.argmax()].copy()
            run.value, run.solved_by = run.problem.value(run.items), "enumeration"
        if run.is_late:
            return
    run.bound = run.value + 1e-12 * abs(run.value) if run.items is not None else -np.inf


def _without_underflow(problem: Problem) -> Problem:
    """A problem whose sets rank the same. Where every weight is tiny, all revenues would round to 0."""
    if type(problem.model) is MNL and problem.table is None and problem.fixed_costs is None:
        utilities = problem.utilities - np.log(problem.outside_weight)
        if -np.inf < (top := utilities.max()) < FLOOR:
            return problem.with_demand(model=MNL(utilities=utilities - top + FLOOR))
    return problem


def _too_large(problem: Problem, most_sets: int) -> str | None:
    return too_many_sets(problem.family, most_sets)


ROUTES = [
    Route((oracle,), _solve, None, {"rules", "fixed costs"}, partial(_too_large, most_sets=most_sets))
    for oracle, most_sets in [("Enumerate", MOST_SETS), ("Auto", 2**20), (QUICK_CHECK, 2**10)]
]
