"""The built-in oracles. Each is a name that routes serve, with the settings of its runs."""

import copy
import math
import warnings
from typing import ClassVar

from oracles.backends import Backend, as_backend
from oracles.checks import as_positive
from oracles.clock import now
from oracles.models.mnl.fixed_point import solve_size_limit
from oracles.models.mnl.staircase import Steps
from oracles.problem import Oracle, Problem
from oracles.route import QUICK_CHECK, Route
from oracles.routes import route_for, unsupported
from oracles.run import Run
from oracles.solution import Solution

DEFAULT_SECONDS = 60.0


class _Routed:
    name: ClassVar[str]
    gap: float = 0.0
    time_limit: float | None = None
    progress: bool | None = None
    backend: Backend | None = None

    def __call__(self, problem: Problem) -> Solution:
        if problem.is_plain and self.name in ("Auto", "FixedPoint"):
            return solve_size_limit(problem)
        run = Run(problem, self.gap, math.inf if self.time_limit is None else now() + self.time_limit, self.backend)
        return run.finish(self._solve, self.progress)

    def _route(self, problem: Problem) -> Route:
        if (route := route_for(problem, self.name)) is None:
            raise unsupported(problem, self.name)
        return route

    def _solve(self, run: Run) -> None:
        self._route(run.problem).solve(run)


class Auto(_Routed):
    """The fastest exact route for the problem at hand. With no oracle named, `solve` takes this one for 60 s at most.

    Where a problem has no other exact route, as on your own model, its sets are listed. Past a million of them, it gets
    a local search, and the status "feasible".

    Parameters
    ----------
    gap
        Stop once the revenue is proved to be within this share of the optimum.
    time_limit
        Stop after about this many seconds, with the best set so far, a valid bound and the status "feasible".
    progress
        Whether a long solve shows a status line. By default, only on a terminal.

    Examples
    --------
    >>> problem = ao.Problem([3, 8], weights=[[9, 0], [1, 1]], shares=[0.5, 0.5])
    >>> ao.solve(problem, ao.Auto(gap=1e-4, time_limit=10))
    Solution(items=[0, 1], revenue=3.18333, status='optimal')
    """

    name = "Auto"

    def __init__(self, *, gap: float = 0.0, time_limit: float | None = None, progress: bool | None = None) -> None:
        self.gap, self.progress = as_positive(gap, "gap", or_zero=True), progress
        self.time_limit = None if time_limit is None else as_positive(time_limit, "time_limit")


class Unnamed(Auto):
    """What solves when no oracle is named: `Auto`, with a limit so that a hard problem does not run for ever."""

    def __init__(self) -> None:
        self.time_limit = DEFAULT_SECONDS

    def _solve(self, run: Run) -> None:
        run.has_stated_limit = False
        super()._solve(run)
        if run.is_late and not run.is_proved:
            advice = "For longer, pass ao.Auto(time_limit=...); for no limit, ao.Auto()"
            warnings.warn(f"No set was proved optimal within {self.time_limit:g} s. {advice}", stacklevel=5)


class MIP(Auto):
    """The model's 0/1 program on a back end: "highs", "cvxpy", "pulp", or a `Backend`. See `Auto` for the rest.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8], weights=[1, 1]), ao.MIP("highs")).solved_by
    'highs'
    """

    name = "MIP"

    def __init__(
        self,
        backend: str | Backend = "highs",
        *,
        gap: float = 0.0,
        time_limit: float | None = None,
        progress: bool | None = None,
    ) -> None:
        super().__init__(gap=gap, time_limit=time_limit, progress=progress)
        self.backend = as_backend(backend)

    def _solve(self, run: Run) -> None:
        super()._solve(run)
        if run.fallback is None and (reference := quick_run(run.problem)) is not None:
            run.check_against(reference)


class LP(_Routed):
    """The model's linear program on a back end: "highs", "cvxpy", "pulp", or a `Backend`.

    Its answer is certified by the model's exact route. Rules that make its optimum fractional are refused.

    References
    ----------
    Davis, Gallego and Topaloglu, "Assortment Planning under the Multinomial Logit Model with Totally Unimodular
    Constraint Structures".

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8], weights=[1, 1]), ao.LP("highs"))
    Solution(items=[1], revenue=4, status='optimal')
    """

    name = "LP"

    def __init__(self, backend: str | Backend = "highs") -> None:
        self.backend = as_backend(backend)


class FixedPoint(_Routed):
    """For one MNL: raise λ to the revenue of the best set for the scores v_i (r_i − λ), until it stops rising.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8], weights=[1, 1]), ao.FixedPoint()).solved_by
    'fixed point'
    """

    name = "FixedPoint"


class Staircase(_Routed):
    """For one MNL: sweep λ upward and follow the K highest of the lines v_i (r_i − λ). One of those sets is optimal.

    References
    ----------
    Rusmevichientong, Shen and Shmoys (2010), "Dynamic Assortment Optimization with a Multinomial Logit Choice Model
    and Capacity Constraint".

    Examples
    --------
    >>> [step.items.tolist() for step in ao.Staircase().steps(ao.Problem([3, 8], weights=[1, 1]))]
    [[0, 1], [1], []]
    """

    name = "Staircase"

    def steps(self, problem: Problem) -> Steps:
        """Every set that the sweep visits, ending with the empty one."""
        self._route(problem)
        return Steps(problem)


class Enumerate(_Routed):
    """Evaluate every set, on any model. Refuses problems with more than five million.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8], weights=[1, 1]), ao.Enumerate())
    Solution(items=[1], revenue=4, status='optimal')
    """

    name = "Enumerate"


class LocalSearch(_Routed):
    """Add, drop and swap items while that helps, on any model. Its bound is weak, so it is rarely "optimal".

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8], weights=[[9, 0], [1, 1]], shares=[0.5, 0.5]), ao.LocalSearch()).status
    'feasible'
    """

    name = "LocalSearch"


BUILT_IN = (Auto, MIP, LP, FixedPoint, Staircase, Enumerate, LocalSearch)


def within(oracle: Oracle | None, seconds: float) -> Oracle:
    """`oracle`, with a time limit of at most `seconds` if it is a built-in one."""
    if not isinstance(limited := Auto() if oracle is None else oracle, _Routed) or seconds == math.inf:
        return limited
    limited = copy.copy(limited)
    limited.time_limit = min(seconds, limited.time_limit or math.inf)
    return limited


def quick_run(problem: Problem) -> Run | None:
    """A good set and a valid bound, if they can be found in a few hundredths of a second."""
    if (route := route_for(problem, QUICK_CHECK)) is None:
        return None
    route.solve(run := Run(problem))
    return None if run.items is None else run
