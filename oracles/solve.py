"""The entry point for assortment problems."""

import math
from dataclasses import replace

from oracles.backends import name_of
from oracles.checks import as_oracle
from oracles.errors import InfeasibleError, InputError, SolverError
from oracles.models.mnl.fixed_point import solve_size_limit
from oracles.named import BUILT_IN, Unnamed, quick_run
from oracles.problem import Oracle, Problem
from oracles.solution import TOLERANCE, Solution


def solve(problem: Problem, oracle: Oracle | None = None) -> Solution:
    """Solve `problem` with `oracle`, by default `Auto` for 60 s at most, which warns if that is too short for a proof.

    Raises `InfeasibleError` if no set meets the rules, and `SolverError` if the oracle returns an infeasible set or
    a wrong revenue.

    Examples
    --------
    >>> ao.solve(ao.Problem([9.5, 9, 7, 4.5], weights=[0.2, 0.6, 0.3, 5.2], max_items=3))
    Solution(items=[0, 1, 2], revenue=4.47619, status='optimal')
    """
    if type(problem) is not Problem:
        require_problem(problem)
    if oracle is None:
        return solve_size_limit(problem) if problem.is_plain else Unnamed()(problem)
    if type(oracle) in BUILT_IN:
        return oracle(problem)
    return verify(problem, as_oracle(oracle)(problem), name_of(oracle))


def require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"expected a Problem, not {type(problem).__name__}")


def verify(problem: Problem, answer: object, oracle_name: str = "") -> Solution:
    """`answer` rebuilt from its items, if its claims hold. Its bound is tested on the sets that are cheap to find."""
    if not isinstance(answer, Solution):
        raise SolverError(f"the oracle returned {type(answer).__name__}: return problem.solution(items)")
    try:
        checked = problem.solution(
            answer.items if answer.slot_order is None else answer.slot_order, bound=answer.bound, gap=answer.allowed_gap
        )
    except (InputError, InfeasibleError) as error:
        raise SolverError(f"the oracle's answer is wrong: {error}") from error
    if not abs(answer.revenue - checked.revenue) <= TOLERANCE * abs(checked.revenue):
        raise SolverError(f"the oracle claims a revenue of {answer.revenue}, but its set earns {checked.revenue}")
    if checked.bound < problem.trivial_bound and checked.bound < (rival := _rival(problem)) - TOLERANCE * abs(rival):
        raise SolverError(f"the oracle claims that no set earns over {checked.bound}, but one earns {rival}")
    checked.status = "feasible" if answer.status == "feasible" else checked.status
    return replace(checked, solved_by=answer.solved_by or oracle_name, repaired=answer.repaired)


def _rival(problem: Problem) -> float:
    """What a set that is cheap to find earns."""
    if problem.is_plain:
        return solve_size_limit(problem).revenue
    return -math.inf if (run := quick_run(problem)) is None else run.value
