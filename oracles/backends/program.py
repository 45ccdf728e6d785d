"""What a back end takes and what it returns."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

import numpy as np

from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError, SolverError

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Program:
    """Maximise objective · x under row_lower ≤ matrix @ x ≤ row_upper and lower ≤ x ≤ upper.

    Bounds may be infinite. `integer` marks the variables that must be whole.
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

    @property
    def is_mip(self) -> bool:
        return self.integer is not None and bool(self.integer.any())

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
        "optimal" (within the gap asked for), "infeasible", or "stopped" at the time limit.
    values
        The best point found, if there is one.
    bound
        An upper bound on the objective, infinite if the solver gave none to trust.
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
    """Anything that solves a `Program`. It raises `SolverError` when the solver fails."""

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        """Solve to a relative `gap`, within `time_limit` seconds."""
        ...


def within_gap(objective: float, gap: float) -> float:
    """The bound that a solver proved by stopping at `objective`, whichever of the two it divides by."""
    return objective + abs(objective) * gap / (1 - gap) if gap < 1 else np.inf
