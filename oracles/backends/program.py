"""What a back end takes and what it returns."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError, SolverError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: Ten times the loosest feasibility tolerance that the usual solvers come with.
_SLACK = 1e-5
_SMALLEST_ENTRY, _LARGEST_ENTRY = 1e-6, 1e3


@dataclass(frozen=True, eq=False)
class Program:
    """Maximise objective · x under row_lower ≤ matrix @ x ≤ row_upper and lower ≤ x ≤ upper.

    Bounds may be infinite. `integer` marks the variables that must be whole.

    Examples
    --------
    >>> from scipy.sparse import csr_array
    >>> program = ao.Program(np.ones(1), csr_array([[2.0]]), np.zeros(1), np.ones(1), np.zeros(1), np.ones(1))
    >>> ao.HighsBackend().solve(program).values  # the largest x with 2 x ≤ 1
    array([0.5])
    """

    objective: Floats
    matrix: "csr_array"
    row_lower: Floats
    row_upper: Floats
    lower: Floats
    upper: Floats
    integer: Bools | None = None

    def __post_init__(self) -> None:
        # Solvers call a program with a NaN cost "optimal", and read past the end of a short array.
        rows, columns = self.matrix.shape
        sizes = {
            "objective": columns,
            "lower": columns,
            "upper": columns,
            "row_lower": rows,
            "row_upper": rows,
        }
        for name, size in sizes.items():
            values = getattr(self, name)
            if np.shape(values) != (size,) or np.isnan(values).any():
                raise InputError(f"a program's {name} must be {size} numbers, none of them NaN")
        if not (np.isfinite(self.objective).all() and np.isfinite(self.matrix.data).all()):
            raise InputError("a program's objective and matrix must be finite")
        if self.matrix.format == "csr" and max(self.matrix.nnz, columns) < 2**31:
            # A back end may pass the matrix on to scipy's `milp`, which before 1.15 takes only 32-bit indices.
            self.matrix.indices = self.matrix.indices.astype(np.int32, copy=False)
            self.matrix.indptr = self.matrix.indptr.astype(np.int32, copy=False)

    @property
    def is_mip(self) -> bool:
        return self.integer is not None and bool(self.integer.any())

    @property
    def is_well_scaled(self) -> bool:
        """Whether every entry of the matrix stands clear of a solver's tolerances."""
        sizes = np.abs(self.matrix.data[self.matrix.data != 0])
        return bool(sizes.min(initial=1.0) >= _SMALLEST_ENTRY and sizes.max(initial=1.0) <= _LARGEST_ENTRY)

    @property
    def has_faint_costs(self) -> bool:
        """Whether some cost is not 0, but is lost beside the largest."""
        costs = np.abs(self.objective[self.objective != 0])
        return bool(costs.min(initial=np.inf) < 1e-8 * costs.max(initial=0.0))

    def fault(self, values: ArrayLike) -> str | None:
        """How a point fails this program by more than a solver's tolerance, or None."""
        point = np.asarray(values, dtype=float)
        if point.shape != self.objective.shape or not np.isfinite(point).all():
            return f"is not {len(self.objective)} finite numbers"
        if self.integer is not None and (np.abs(point - point.round())[self.integer] > _SLACK).any():
            return "is fractional where it must be whole"
        if (np.maximum(self.lower - point, point - self.upper) > _SLACK * (1 + np.abs(point))).any():
            return "breaks a variable's bounds"
        activity = self.matrix @ point
        excess = np.maximum(self.row_lower - activity, activity - self.row_upper)
        if (excess > _SLACK).any() and (excess > _SLACK * (1 + abs(self.matrix) @ (np.abs(point) + 1e-2))).any():
            return "breaks a row"
        return None

    def loosened(self) -> "Program":
        """This program with a little room in each row, for a solver that wrongly finds it infeasible."""
        return replace(self, row_lower=self.row_lower - _SLACK, row_upper=self.row_upper + _SLACK)

    def with_row(self, row: Floats, upper: float) -> "Program":
        """This program with row · x ≤ upper added. `row` may cover only the first variables."""
        from scipy import sparse

        matrix = sparse.vstack([self.matrix, np.pad(row, (0, len(self.objective) - len(row)))[None]], format="csr")
        return replace(
            self,
            matrix=matrix,
            row_lower=np.append(self.row_lower, -np.inf),
            row_upper=np.append(self.row_upper, upper),
        )

    def row_senses(self) -> tuple[Ints, Ints, Ints]:
        """The rows that are equations, and of the others those with an upper and with a lower bound."""
        equal = self.row_lower == self.row_upper
        at_most, at_least = ~equal & (self.row_upper < np.inf), ~equal & (self.row_lower > -np.inf)
        return np.flatnonzero(equal), np.flatnonzero(at_most), np.flatnonzero(at_least)


@dataclass(frozen=True, eq=False)
class Result:
    """A solver's answer.

    Attributes
    ----------
    status
        "optimal" (within the gap asked for), "infeasible", or "stopped" at a limit.
    values
        The best point found, if there is one.
    bound
        An upper bound on the objective, infinite if the solver gave none to trust. Proofs use this, not the status.
    duals
        For a solved LP, the gain in the objective per unit that each row's bounds are raised.
    """

    status: Literal["optimal", "infeasible", "stopped"]
    values: Floats | None = None
    bound: float = np.inf
    duals: Floats | None = None

    def optimum(self) -> Floats:
        """`values`, for a program that must have an optimum."""
        if self.status != "optimal" or self.values is None:
            raise SolverError(f"the solver found no optimum: its status is {self.status!r}")
        return self.values


@runtime_checkable
class Backend(Protocol):
    """Anything that solves a `Program`. It raises `SolverError` when the solver fails.

    Examples
    --------
    >>> backend: ao.Backend = ao.HighsBackend()
    >>> ao.solve(ao.Problem([3, 8], weights=[1, 1]), ao.MIP(backend)).items
    array([1])
    """

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        """Solve to a relative `gap`, within `time_limit` seconds."""
        ...


def within_gap(objective: float, relative: float, absolute: float = 0.0) -> float:
    """The bound that a solver proved by stopping at `objective`, whether it divides the gap by that or by the bound."""
    return objective + max(abs(objective) * relative / (1 - relative), absolute) if relative < 1 else np.inf
