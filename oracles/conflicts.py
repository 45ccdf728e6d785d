"""Finding a feasible set, and naming the rules that leave none."""

from collections.abc import Callable

import numpy as np

from oracles.binary.program import Goal
from oracles.binary.searches import fastest_search
from oracles.compiled import Ints
from oracles.errors import InfeasibleError, OutOfTimeError, SolverError
from oracles.problem import Problem
from oracles.rules.kinds import Rule

#: A rule, or None for the size limit.
Limit = Rule | None


def limits_of(problem: Problem) -> list[Limit]:
    return [None] * (problem.max_items < problem.n_items) + list(problem.rules)


def keeping(problem: Problem, limits: list[Limit]) -> Problem:
    """`problem` under these limits alone."""
    rules = [limit for limit in limits if limit is not None]
    return problem.with_limits(max_items=problem.max_items if None in limits else None, rules=rules)


def describe(problem: Problem, limit: Limit) -> str:
    return f"max_items={problem.max_items}" if limit is None else repr(limit)


def any_feasible(problem: Problem, deadline: float = np.inf) -> Ints | None:
    """Some feasible set, or None if there is none."""
    family = problem.family
    if (forced := np.flatnonzero(family.forced)) in family:
        return forced
    found = fastest_search(family)(family, Goal(-np.ones(problem.n_items), any_will_do=True, deadline=deadline))
    if found.items is None and found.open_bound is not None:
        raise OutOfTimeError("the time limit passed before any set that meets the rules was found: allow more time")
    return found.items


def conflict_error(problem: Problem) -> InfeasibleError:
    """The error for a problem with no feasible set. It names limits that conflict, none of which can be spared."""
    if any_feasible(problem) is not None:
        raise SolverError("the solver calls the rules infeasible, but a set meets them")
    conflict = _minimal([], limits_of(problem), lambda limits: any_feasible(keeping(problem, limits)) is None)
    lines = "".join(f"\n  {describe(problem, limit)}" for limit in conflict)
    error = InfeasibleError(f"no set meets {'these rules together' if len(conflict) > 1 else 'this rule'}:{lines}")
    error.rules = [limit for limit in conflict if limit is not None]
    return error


def _minimal(kept: list[Limit], limits: list[Limit], conflict: Callable[[list[Limit]], bool]) -> list[Limit]:
    """A minimal part of `limits` that conflicts once joined to `kept`, by halving (Junker's QuickXplain)."""
    if conflict(kept):
        return []
    if len(limits) == 1:
        return limits
    first, second = limits[: len(limits) // 2], limits[len(limits) // 2 :]
    needed = _minimal(kept + first, second, conflict)
    return _minimal(kept + needed, first, conflict) + needed
