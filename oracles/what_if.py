"""What a problem would earn under other limits."""

import contextlib
import warnings
from typing import NamedTuple

import numpy as np

from oracles.clock import now
from oracles.compiled import Bools, Floats
from oracles.conflicts import describe, keeping, limits_of
from oracles.errors import InfeasibleError, OutOfTimeError
from oracles.models.mnl.fixed_point import size_frontier
from oracles.named import within
from oracles.problem import Oracle, Problem
from oracles.solution import TOLERANCE, Solution
from oracles.solve import require_problem, solve


class Frontier(NamedTuple):
    """For each size limit from 0: the best revenue found, or NaN, and whether no set of that size can earn more."""

    revenues: Floats
    is_proved: Bools


class RuleCosts(dict[str, float]):
    """What dropping each limit would gain. For a figure that was not proved, `unproved` has the range that was."""

    def __init__(self) -> None:
        self.unproved: dict[str, tuple[float, float]] = {}

    def __repr__(self) -> str:
        return super().__repr__() + (f", but not proved: {self.unproved}" if self.unproved else "")


def frontier(problem: Problem, oracle: Oracle | None = None) -> Floats:
    """The best profit with at most k items, for k = 0 to `problem.max_items` (and at most N).

    It is NaN where the rules need more items. `solve(problem.with_limits(max_items=k))` gives the set behind an
    entry. The sets are not nested. An oracle that stops short of a proof gives the best revenues that it found.
    If you named none, that is a warning.

    Examples
    --------
    >>> ao.frontier(ao.Problem([3, 8, 6], weights=[1, 1, 1])).round(2)
    array([0.  , 4.  , 4.67, 4.67])
    """
    require_problem(problem)
    if oracle is None and problem.is_plain and problem.table is not None:
        return size_frontier(problem.table, min(problem.max_items, problem.n_items))
    revenues, is_proved = trace_frontier(problem, oracle)
    if oracle is None and not is_proved.all():
        warnings.warn(f"The frontier is not proved at the sizes {np.flatnonzero(~is_proved).tolist()}", stacklevel=2)
    return revenues


def trace_frontier(problem: Problem, oracle: Oracle | None, deadline: float = np.inf) -> Frontier:
    """The frontier, as far as it can be traced by `deadline`."""
    size = largest = min(problem.max_items, problem.n_items)
    revenues, is_proved = np.full(size + 1, np.nan), np.zeros(size + 1, dtype=bool)
    while size >= 0:
        try:
            solution = solve_in_share(problem.with_limits(max_items=size), oracle, deadline, size + 1)
        except InfeasibleError:
            if size == largest:
                raise
            is_proved[: size + 1] = True
            break
        if solution is None:
            break
        fits = slice(len(solution.items), size + 1)
        revenues[fits], is_proved[fits] = np.fmax(revenues[fits], solution.profit), solution.gap <= TOLERANCE
        size = len(solution.items) - 1 if solution.status == "optimal" else size - 1
    return Frontier(np.fmax.accumulate(revenues), is_proved)


def rule_costs(problem: Problem, oracle: Oracle | None = None) -> RuleCosts:
    """The profit per visit that dropping each rule, or the size limit, would gain while the others stay.

    Examples
    --------
    >>> costs = ao.rule_costs(ao.Problem([3, 8], weights=[1, 1], rules=[ao.Exclude([1])]))
    """
    return price_rules(solve(problem, oracle), oracle)


def price_rules(solution: Solution, oracle: Oracle | None, deadline: float = np.inf) -> RuleCosts:
    """The rule costs of a solved problem, as far as they can be proved by `deadline`."""
    problem, costs = solution.problem, RuleCosts()
    limits = limits_of(problem)
    for position, limit in enumerate(limits):
        others = keeping(problem, limits[:position] + limits[position + 1 :])
        freed = solve_in_share(others, oracle, deadline, len(limits) - position) or others.solution(solution.ranking)
        name = describe(problem, limit)
        name = f"{name} #{position + 1}" if name in costs else name
        costs[name] = max(freed.profit - solution.profit, 0.0)
        if max(solution.gap, freed.gap) > TOLERANCE:
            costs.unproved[name] = max(freed.profit - solution.bound, 0.0), freed.bound - solution.profit
    return costs


def solve_in_share(problem: Problem, oracle: Oracle | None, deadline: float, n_solves: int) -> Solution | None:
    """The first of `n_solves` solves, in its share of the time that is left. None if that gives no set."""
    if (seconds := deadline - now()) > 0:
        with contextlib.suppress(OutOfTimeError):
            # With no deadline, None must reach `solve`, to get its own time limit.
            return solve(problem, oracle if deadline == np.inf else within(oracle, seconds / n_solves))
    return None
