"""Any solver that PuLP 3 or 4 can reach."""

import os
import tempfile
from typing import Any

import numpy as np

from oracles.backends.program import Program, Result, within_gap
from oracles.errors import InputError, SolverError


class PulpBackend:
    """PuLP on the named `solver`, by default CBC in a subprocess; keywords go to that solver."""

    def __init__(self, solver: str = "COIN_CMD", **options: Any) -> None:
        self.solver, self.options = solver, options

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        import pulp

        model, variables, origins = _translate(program)
        solver = self._solver(gap, time_limit)
        # PuLP splits CBC's command line at spaces, so its files need a path without any.
        with tempfile.TemporaryDirectory(dir=_plain_temporary_folder()) as solver.tmpDir:
            try:
                outcome = model.solve(solver)
            except pulp.PulpSolverError as error:
                raise SolverError(f"PuLP failed on {self.solver}: {error}") from error

        if isinstance(outcome, int):  # PuLP 3 calls a run that timed out "Optimal": sol_status tells them apart
            status, found = pulp.LpStatus[outcome], model.sol_status in (1, 2)
            status = "TimeLimit" if status == "Not Solved" or model.sol_status == 2 else status
        else:
            status, found = outcome.status.name, outcome.has_solution
        # Failed solves fill the variables too, and unused ones come back as None.
        values = np.clip([variable.varValue or 0.0 for variable in variables], program.lower, program.upper)
        if status == "Infeasible":
            return Result("infeasible")
        if status == "TimeLimit" and time_limit is not None:
            return Result("stopped", values if found else None)
        if status not in ("Optimal", "GapLimit"):
            raise SolverError(f"PuLP failed on {self.solver}: {status}")
        objective = float(program.objective @ values)
        if program.is_mip:
            return Result("optimal", values, within_gap(objective, gap))
        duals = np.zeros(len(program.row_lower))
        np.subtract.at(duals, origins, [constraint.pi or 0.0 for constraint in model.constraints()])
        return Result("optimal", values, objective, duals)

    def _solver(self, gap: float, time_limit: float | None) -> Any:
        import pulp

        options = {"msg": False, "timeLimit": time_limit} | ({"gapRel": gap} if self.solver != "GLPK_CMD" else {})
        if self.solver == "COIN_CMD":  # PuLP 3 looks for CBC on PATH only, which misses an inactive environment's
            import cbcbox

            options["path"] = cbcbox.cbc_bin_path()
        try:
            solver = pulp.getSolver(self.solver, **(options | self.options))
        except (pulp.PulpSolverError, TypeError) as error:
            raise InputError(f"PuLP cannot set up the solver {self.solver!r}: {error}") from None
        if not solver.available():
            raise InputError(f"PuLP's solver {self.solver!r} is not installed")
        return solver


def _translate(program: Program) -> tuple[Any, list[Any], list[int]]:
    """The PuLP model, its variables, and the program's row behind each of its constraints."""
    import pulp

    # Always minimise, with Python numbers: PuLP 3 and 4 differ in the signs of a maximum's duals.
    model = pulp.LpProblem("program", pulp.LpMinimize)
    integer = [False] * len(program.lower) if program.integer is None else program.integer.tolist()
    variables = [
        model.add_variable(
            f"x{column}", low if low > -np.inf else None, high if high < np.inf else None,
            "Integer" if whole else "Continuous",
        )
        for column, (low, high, whole) in enumerate(
            zip(program.lower.tolist(), program.upper.tolist(), integer, strict=True)
        )
    ]  # fmt: skip

    def expression(columns: Any, coefficients: Any) -> Any:
        terms = zip(columns.tolist(), coefficients.tolist(), strict=True)
        return pulp.lpSum([variables[column] * value for column, value in terms] or [variables[0] * 0.0])

    model += expression(np.arange(len(variables)), -program.objective)
    matrix, origins = program.matrix.tocsr(), []
    for sense, rows in enumerate(program.row_senses()):
        for row in rows.tolist():
            span = slice(matrix.indptr[row], matrix.indptr[row + 1])
            left = expression(matrix.indices[span], matrix.data[span])
            low, high = float(program.row_lower[row]), float(program.row_upper[row])
            model += left == high if sense == 0 else left <= high if sense == 1 else left >= low
            origins.append(row)
    return model, variables, origins


def _plain_temporary_folder() -> str:
    folders = (tempfile.gettempdir(), "/tmp", os.curdir)
    return next(folder for folder in folders if len(folder.split()) == 1 and os.access(folder, os.W_OK))
