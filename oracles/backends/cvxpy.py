"""Any solver that cvxpy can reach."""

import warnings
from typing import Any

import numpy as np

from oracles.backends.highs import EXACT_OPTIONS
from oracles.backends.program import Program, Result, within_gap
from oracles.errors import InputError, SolverError, UnsupportedError


class CvxpyBackend:
    """cvxpy on the named `solver`; keywords go to that solver.

    cvxpy has no common names for a gap and a time limit, so they reach HiGHS only. Give another solver its own.
    """

    def __init__(self, solver: str = "HIGHS", **options: Any) -> None:
        self.solver, self.options = solver.upper(), options

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        import cvxpy as cp

        self._require_solver(program)
        integer = np.nonzero(program.integer) if program.integer is not None and program.is_mip else False
        x: Any = cp.Variable(len(program.objective), integer=integer, bounds=[program.lower, program.upper])
        matrix, (equal, at_most, at_least) = program.matrix.tocsr(), program.row_senses()
        blocks = [(equal, 1.0, matrix[equal] @ x == program.row_upper[equal])] if len(equal) else []
        for rows, sign, sides in ((at_most, 1.0, program.row_upper), (at_least, -1.0, program.row_lower)):
            if len(rows):
                blocks.append((rows, sign, sign * matrix[rows] @ x <= sign * sides[rows]))
        model = cp.Problem(cp.Maximize(program.objective @ x), [constraint for _, _, constraint in blocks])
        options = self.options
        if self.solver == "HIGHS":
            limits = {
                "mip_rel_gap": float(gap),
                "time_limit": np.inf if time_limit is None else float(time_limit),
            }
            options = EXACT_OPTIONS | limits | options
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the status says the same
                model.solve(solver=self.solver, **options)
        except (cp.SolverError, ValueError, TypeError) as error:
            raise SolverError(f"cvxpy failed on {self.solver}: {error}") from error

        if model.status == cp.INFEASIBLE:
            return Result("infeasible")
        if model.status == cp.USER_LIMIT:  # with nothing found, cvxpy fills in zeros
            return Result("stopped", x.value if x.value is not None and _holds(program, x.value) else None)
        if model.status != cp.OPTIMAL or x.value is None:
            raise SolverError(f"cvxpy failed on {self.solver}: {model.status}")
        objective = float(program.objective @ x.value)
        if program.is_mip:
            return Result("optimal", x.value, within_gap(objective, gap))
        duals = np.zeros(matrix.shape[0])
        for rows, sign, constraint in blocks:
            duals[rows] += sign * np.asarray(constraint.dual_value)
        return Result("optimal", x.value, objective, duals)

    def _require_solver(self, program: Program) -> None:
        from cvxpy.reductions.solvers.defines import INSTALLED_MI_SOLVERS, INSTALLED_SOLVERS

        if self.solver not in INSTALLED_SOLVERS:
            raise InputError(f"cvxpy has no solver {self.solver!r} here: choose from {INSTALLED_SOLVERS}")
        if program.is_mip and self.solver not in INSTALLED_MI_SOLVERS:
            raise UnsupportedError(f"{self.solver} takes no integer variables: use one of {INSTALLED_MI_SOLVERS}")


def _holds(program: Program, values: Any) -> bool:
    activity = np.concatenate([program.matrix @ values, values])
    lower, upper = np.append(program.row_lower, program.lower), np.append(program.row_upper, program.upper)
    return bool(((lower - 1e-6 <= activity) & (activity <= upper + 1e-6)).all())
