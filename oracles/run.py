"""One solve in progress."""

from collections.abc import Callable

import numpy as np

from oracles.backends import Backend, HighsBackend
from oracles.clock import now
from oracles.compiled import Ints
from oracles.conflicts import any_feasible, conflict_error
from oracles.errors import SolverError
from oracles.problem import Problem
from oracles.reporting import reporting
from oracles.solution import TOLERANCE, Solution

#: A solver that misses the optimum by less than this share is within its tolerances: imprecise, but not at fault.
SOLVER_TOLERANCE = 1e-6


class Run:
    """The incumbent and the bound of a solve, and when to stop: within `gap`, or at `deadline` on `clock.now`."""

    def __init__(
        self, problem: Problem, gap: float = 0.0, deadline: float = np.inf, backend: Backend | None = None
    ) -> None:
        self.problem, self.gap, self.deadline = problem, gap, deadline
        self.family, self.backend = problem.family, HighsBackend() if backend is None else backend
        #: Whether the user chose the deadline, and so would wait for it even with no hope of a proof.
        self.has_stated_limit = deadline < np.inf
        self.items: Ints | None = None
        self.value, self.bound = -np.inf, np.inf
        self.solved_by, self.repaired = "", False
        #: Another method's run. Its set is returned, under its own name, only if this one is stopped short,
        #: and is then never called "optimal", since the oracle that was named did not find it.
        self.fallback: Run | None = None
        self.has_fallen_back = False

    def child(self, problem: Problem) -> "Run":
        """A new run on `problem`, with these settings."""
        other = Run(problem, self.gap, self.deadline, self.backend)
        other.has_stated_limit = self.has_stated_limit
        return other

    @property
    def incumbent(self) -> Ints:
        """`items`, once a set has been found."""
        assert self.items is not None
        return self.items

    @property
    def search_gap(self) -> float:
        """The gap to search with. It is a little under the one allowed, which leaves room for rounding."""
        return 0.999 * max(self.gap, TOLERANCE / 2)

    @property
    def solver_gap(self) -> float:
        """The gap to hand a solver, which may measure it against its bound and not its incumbent."""
        return 0.9 * self.search_gap / (1 + self.search_gap)

    @property
    def cutoff(self) -> float:
        """What a set must earn to be worth finding."""
        return -np.inf if self.items is None else self.value + self.search_gap * abs(self.value)

    @property
    def is_proved(self) -> bool:
        return self.bound <= self.cutoff

    @property
    def is_late(self) -> bool:
        return now() >= self.deadline

    @property
    def is_over(self) -> bool:
        return self.is_proved or self.is_late

    def offer(self, items: Ints | None, solved_by: str) -> bool:
        """Make `items` the incumbent if they are feasible and better. Return whether they are feasible."""
        if items is None or items not in self.family:
            return False
        if (value := self.problem.value(items)) > self.value:
            self.items, self.value, self.solved_by = items, value, solved_by
        return True

    def start(self, solved_by: str) -> Ints:
        """Offer some small feasible set, and return it."""
        if (items := any_feasible(self.problem, self.deadline)) is None:
            raise conflict_error(self.problem)
        self.offer(items, solved_by)
        return items

    def tighten(self, bound: float) -> None:
        """Take in a bound on the sets that earn over the cutoff."""
        self.bound = min(self.bound, max(bound, self.cutoff))

    def check_against(self, reference: "Run") -> None:
        """Test a solver's bound on the set that another method found, and take that method's bound but not its set."""
        if self.bound == -np.inf:
            raise SolverError("the solver calls the rules infeasible, but a set meets them")
        if reference.value > self.bound + SOLVER_TOLERANCE * abs(self.bound):
            raise SolverError(f"the solver claims that no set earns over {self.bound}, but one earns {reference.value}")
        is_beaten = reference.value > self.bound + TOLERANCE / 10 * abs(self.bound)
        self.bound, self.fallback = reference.bound if is_beaten else min(self.bound, reference.bound), reference

    def finish(self, method: Callable[["Run"], object], progress: bool | None = False) -> Solution:
        """Let `method` work on this run. Ctrl-C raises `KeyboardInterrupt`, with the best set so far as `.solution`."""
        with reporting(self._describe, self._best_so_far, progress):
            method(self)
        if self.items is None or (self.is_late and not self.is_proved):
            self._fall_back()
        if self.items is None and self.bound == -np.inf:
            raise conflict_error(self.problem)
        if self.items is None:
            self.start("feasibility search")
        return self.solution()

    def _best_so_far(self) -> Solution | None:
        self._fall_back()
        return None if self.items is None else self.solution()

    def _describe(self) -> str:
        other = self.fallback or self
        return f"best {max(self.value, other.value):.6g}, bound {min(self.bound, other.bound):.6g}"

    def _fall_back(self) -> None:
        if self.fallback is not None:
            self.has_fallen_back = self.fallback.value > self.value
            self.offer(self.fallback.items, self.fallback.solved_by)
            self.bound = min(self.bound, self.fallback.bound)

    def solution(self) -> Solution:
        bound = self.bound if self.is_proved else min(self.bound, self.problem.trivial_bound)
        solution = self.problem.solution_of(self.incumbent, self.value, bound, self.gap)
        solution.solved_by, solution.repaired = self.solved_by, self.repaired
        solution.status = "feasible" if self.has_fallen_back else solution.status
        return solution
