"""The entry point for assortment problems, and the oracles that take any of them."""

import contextlib
import copy
import time
from dataclasses import replace
from functools import cache

import numpy as np

from oracles.backends import Backend, as_backend, name_of
from oracles.binary.searches import brief_search
from oracles.checks import as_oracle, as_positive
from oracles.errors import InfeasibleError, InputError, SolverError, UnsupportedError
from oracles.models.mixture.exact import quick_mixture, solve_mixture, solve_mixture_on
from oracles.models.mnl.fixed_point import FixedPoint, fixed_point, fixed_point_on, solve_size_limit
from oracles.models.mnl.lp import LP
from oracles.problem import Oracle, Problem
from oracles.rules.kinds import AtMost, Capacity, Rule
from oracles.run import Run
from oracles.solution import TOLERANCE, Solution


class Auto:
    """The default oracle: the fastest exact route for the problem at hand.

    Parameters
    ----------
    gap
        Stop once the revenue is proved to be within this share of the optimum.
    time_limit
        Stop after about this many seconds, with the best set so far, a valid bound and the status "feasible".
    progress
        Whether a long solve shows a status line. By default, only on a terminal.
    """

    def __init__(self, *, gap: float = 0.0, time_limit: float | None = None, progress: bool | None = None) -> None:
        self.gap, self.progress = as_positive(gap, "gap", or_zero=True), progress
        self.time_limit = None if time_limit is None else as_positive(time_limit, "time_limit")

    def __call__(self, problem: Problem) -> Solution:
        if problem.is_plain:
            return solve_size_limit(problem)
        return self._run(problem).finish(solve_mixture if problem.segments else fixed_point, self.progress)

    def _run(self, problem: Problem) -> Run:
        return Run(problem, self.gap, self._deadline(problem))

    def _deadline(self, problem: Problem) -> float:
        if self.time_limit is None:
            return np.inf
        _warm_up(bool(problem.segments), problem.has_rules)
        return time.monotonic() + self.time_limit


class MIP(Auto):
    """0/1 programs on a back end: the fixed point's inner step, or the strengthened program for segments.

    Parameters
    ----------
    backend
        "highs", "cvxpy", "pulp", or a `Backend`.

    See `Auto` for the other parameters.
    """

    def __init__(
        self, backend: str | Backend = "highs", *, gap: float = 0.0, time_limit: float | None = None,
        progress: bool | None = None,
    ) -> None:  # fmt: skip
        super().__init__(gap=gap, time_limit=time_limit, progress=progress)
        self.backend = as_backend(backend)

    def __call__(self, problem: Problem) -> Solution:
        return self._run(problem).finish(self._solve, self.progress)

    def _solve(self, run: Run) -> None:
        if run.problem.segments:
            solve_mixture_on(run, self.backend)
            return
        fixed_point_on(run, self.backend)
        if (reference := quick_solution(run.problem)) is not None:
            run.check_against(reference)


def within(oracle: Oracle | None, seconds: float) -> Oracle:
    """`oracle`, with a time limit of at most `seconds` if it takes one."""
    if not isinstance(limited := Auto() if oracle is None else oracle, Auto) or seconds == np.inf:
        return limited
    limited = copy.copy(limited)
    limited.time_limit = min(seconds, limited.time_limit or np.inf)
    return limited


def quick_solution(problem: Problem) -> Solution | None:
    """A good set and a valid bound, from compiled searches alone and in little time. None if they find no set."""
    if problem.is_plain:
        return solve_size_limit(problem)
    run = Run(problem)
    with contextlib.suppress(UnsupportedError):
        (quick_mixture if problem.segments else fixed_point)(run, brief_search)
    return None if run.items is None else run.solution()


@cache
def _warm_up(has_segments: bool, has_rules: bool) -> None:
    """Load or compile the kernels that such a problem uses, so that a time limit does not pay for them."""
    weights, shares = ([[0.1, 0.9, 0.1], [0.9, 0.1, 0.1]], [0.5, 0.5]) if has_segments else ([0.1, 0.1, 0.1], None)
    cases: list[list[Rule]] = [[AtMost(1, [0, 1])], [Capacity([2, 3, 4], 4)]] if has_rules else [[]]
    for rules in cases:
        solve(Problem([3, 2, 1], weights=weights, shares=shares, max_items=1 + has_rules, rules=rules))


def solve(problem: Problem, oracle: Oracle | None = None) -> Solution:
    """Solve `problem` with `oracle`, by default `Auto()`.

    Raises `InfeasibleError` if no set meets the rules, and `SolverError` if the oracle returns an infeasible set or
    a wrong revenue.
    """
    if type(problem) is not Problem:
        require_problem(problem)
    if oracle is None:
        return solve_size_limit(problem) if problem.is_plain else Auto()(problem)
    if type(oracle) in (Auto, MIP, LP, FixedPoint):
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
        checked = problem.solution(answer.items, bound=answer.bound, gap=answer.allowed_gap)
    except (InputError, InfeasibleError) as error:
        raise SolverError(f"the oracle's answer is wrong: {error}") from error
    if not abs(answer.revenue - checked.revenue) <= TOLERANCE * abs(checked.revenue):
        raise SolverError(f"the oracle claims a revenue of {answer.revenue}, but its set earns {checked.revenue}")
    is_a_claim = checked.bound < problem.revenues.max(initial=0.0)
    rival = quick_solution(problem) if is_a_claim else None
    if rival is not None and checked.bound < rival.revenue - TOLERANCE * abs(rival.revenue):
        raise SolverError(f"the oracle claims that no set earns over {checked.bound}, but one earns {rival.revenue}")
    return replace(checked, solved_by=answer.solved_by or oracle_name, repaired=answer.repaired)
