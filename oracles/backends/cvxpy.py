"""Any solver that cvxpy can reach."""

import copy
import time
import warnings
from functools import partial
from typing import Any

import numpy as np

from oracles.backends.highs import exact_options
from oracles.backends.program import Program, Result, within_gap
from oracles.backends.worker import on_own_thread
from oracles.errors import InputError, SolverError, UnsupportedError


class CvxpyBackend:
    """cvxpy on the named `solver`; keywords go to that solver.

    cvxpy has no common names for a gap, a time limit or a bound. They are known here for HIGHS and SCIPY. Any other
    solver's answer to a 0/1 program comes with no bound, so it is "optimal" only where it is proved in another way.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8], weights=[1, 1]), ao.LP(ao.CvxpyBackend("CLARABEL"))).items
    array([1])
    """

    name = "cvxpy"

    def __init__(self, solver: str = "HIGHS", **options: Any) -> None:
        self.solver, self.options = solver.upper(), options

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        import cvxpy as cp

        self._require_solver(program)
        x, bounds = _variable(program)
        matrix, (equal, at_most, at_least) = program.matrix.tocsr(), program.row_senses()
        blocks = [(equal, 1.0, matrix[equal] @ x == program.row_upper[equal])] if len(equal) else []
        for rows, sign, sides in ((at_most, 1.0, program.row_upper), (at_least, -1.0, program.row_lower)):
            if len(rows):
                blocks.append((rows, sign, sign * matrix[rows] @ x <= sign * sides[rows]))
        model = cp.Problem(cp.Maximize(program.objective @ x), bounds + [constraint for _, _, constraint in blocks])
        options = self._options(program, gap, time_limit)
        status = self._run(model, options)

        if status == cp.INFEASIBLE:
            return Result("infeasible")
        if status in (cp.USER_LIMIT, cp.OPTIMAL_INACCURATE):  # with nothing found, cvxpy fills in zeros
            return Result("stopped", None if x.value is None or program.fault(x.value) else x.value)
        if status != cp.OPTIMAL or x.value is None:
            raise SolverError(f"cvxpy failed on {self.solver}: {status}")
        objective = float(program.objective @ x.value)
        if program.is_mip:
            return Result("optimal", x.value, self._bound(objective, options))
        duals = np.zeros(matrix.shape[0])
        for rows, sign, constraint in blocks:
            duals[rows] += sign * np.asarray(constraint.dual_value)
        return Result("optimal", x.value, objective, duals)

    def _options(self, program: Program, gap: float, time_limit: float | None) -> dict[str, Any]:
        if self.solver == "HIGHS":
            own = dict(self.options)
            own |= own.pop("highs_options", {})
            return {"highs_options": exact_options(program, gap, time_limit, own)}
        if self.solver == "SCIPY":  # it is HiGHS too, but takes only these options
            own = self.options.get("scipy_options", {})
            exact = exact_options(program, gap, time_limit, own)
            known = {name: exact[name] for name in ("mip_rel_gap", "time_limit") if name in exact}
            return self.options | {"scipy_options": {"presolve": "presolve" not in exact} | own | known}
        return self.options

    def _bound(self, objective: float, options: dict[str, Any]) -> float:
        """The bound that the gaps which the solver ran with prove."""
        if self.solver not in ("HIGHS", "SCIPY"):
            return np.inf
        used = options[f"{self.solver.lower()}_options"]
        return within_gap(objective, used["mip_rel_gap"], used.get("mip_abs_gap", 1e-6))

    def _run(self, model: Any, options: dict[str, Any]) -> str:
        """Solve, and return cvxpy's status."""
        import cvxpy as cp

        start = time.monotonic()
        try:
            with warnings.catch_warnings(action="ignore"):  # the status says the same
                on_own_thread(partial(model.solve, solver=self.solver, **copy.deepcopy(options)))  # it edits them
        except (cp.SolverError, ValueError, TypeError) as error:
            # SCIPY's time limit, with nothing found, comes back as a failure.
            if time.monotonic() - start >= options.get("scipy_options", {}).get("time_limit", np.inf):
                return str(cp.USER_LIMIT)
            raise SolverError(f"cvxpy failed on {self.solver}: {error}") from error
        return str(model.status)

    def _require_solver(self, program: Program) -> None:
        from cvxpy.reductions.solvers.defines import INSTALLED_MI_SOLVERS, INSTALLED_SOLVERS

        if self.solver not in INSTALLED_SOLVERS:
            raise InputError(f"cvxpy has no solver {self.solver!r} here: choose from {INSTALLED_SOLVERS}")
        if program.is_mip and self.solver not in INSTALLED_MI_SOLVERS:
            raise UnsupportedError(f"{self.solver} takes no integer variables: use one of {INSTALLED_MI_SOLVERS}")


def _variable(program: Program) -> tuple[Any, list[Any]]:
    """The program's variable, and constraints for the bounds that it cannot hold itself."""
    import cvxpy as cp

    size, lower, upper = len(program.objective), program.lower, program.upper
    integer = np.nonzero(program.integer) if program.integer is not None and program.is_mip else False
    if not (integer and cp.__version__.startswith("1.6.")):  # there, a variable is integer or bounded, but not both
        return cp.Variable(size, integer=integer, bounds=[lower, upper]), []
    x, bounds = cp.Variable(size, integer=integer), []
    for sign, sides in ((1.0, upper), (-1.0, lower)):
        if len(finite := np.flatnonzero(np.isfinite(sides))):
            bounds.append(sign * x[finite] <= sign * sides[finite])
    return x, bounds
