"""Any solver that PuLP 3 or 4 can reach."""

import os
import tempfile
import time
from typing import Any

import numpy as np

from oracles.backends.program import Program, Result, within_gap
from oracles.errors import InputError, SolverError

_STOPPED = ("Stopped", "NotSolved", "TimeLimit", "NodeLimit", "IterationLimit", "SolutionLimit", "MemoryLimit")


class PulpBackend:
    """PuLP on the named `solver`, by default CBC in a subprocess; keywords go to that solver.

    PuLP reports no bound, so one is worked out from `gapRel` and `gapAbs`. Raw `options=` could hold any gap, so with
    them an answer to a 0/1 program has no bound, and is "optimal" only where it is proved in another way.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8], weights=[1, 1]), ao.LP(ao.PulpBackend("COIN_CMD", cuts=False))).items
    array([1])
    """

    name = "pulp"

    def __init__(self, solver: str = "COIN_CMD", **options: Any) -> None:
        self.solver, self.options = solver, options

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        import pulp

        model, variables, origins = _translate(program)
        options = self._options(gap, time_limit)
        solver, start = self._solver(options), time.monotonic()
        # PuLP splits CBC's command line at spaces, so its files need a path without any.
        with tempfile.TemporaryDirectory(dir=_plain_temporary_folder()) as solver.tmpDir:
            try:
                status, found = _status(model, model.solve(solver))
            except pulp.PulpSolverError as error:
                raise SolverError(f"PuLP failed on {self.solver}: {error}") from error

        # Failed solves fill the variables too, and unused ones come back as None.
        values = np.clip([variable.varValue or 0.0 for variable in variables], program.lower, program.upper)
        # When time runs out in an early step, CBC can write "Optimal" over a fractional point.
        is_late = time.monotonic() - start >= (options["timeLimit"] or np.inf)
        if is_late or status in _STOPPED:
            return Result("stopped", values if found and not program.fault(values) else None)
        if status == "Infeasible":
            return Result("infeasible")
        if status not in ("Optimal", "GapLimit"):
            raise SolverError(f"PuLP failed on {self.solver}: {status}")
        objective = float(program.objective @ values)
        if program.is_mip:
            gaps = options.get("gapRel") or 0.0, options.get("gapAbs") or 0.0
            return Result("optimal", values, np.inf if options.get("options") else within_gap(objective, *gaps))
        duals = np.zeros(len(program.row_lower))
        np.subtract.at(duals, origins, [constraint.pi or 0.0 for constraint in model.constraints()])
        return Result("optimal", values, objective, duals)

    def _options(self, gap: float, time_limit: float | None) -> dict[str, Any]:
        options: dict[str, Any] = {"msg": False} | ({"gapRel": gap} if self.solver != "GLPK_CMD" else {})
        if self.solver == "COIN_CMD":  # PuLP 3 looks for CBC on PATH only, which misses an inactive environment's
            import cbcbox

            options["path"] = cbcbox.cbc_bin_path()
        limits = [limit for limit in (time_limit, self.options.get("timeLimit")) if limit is not None]
        return options | self.options | {"timeLimit": min(limits, default=None)}

    def _solver(self, options: dict[str, Any]) -> Any:
        import pulp

        try:
            solver = pulp.getSolver(self.solver, **options)
        except (pulp.PulpSolverError, TypeError) as error:
            raise InputError(f"PuLP cannot set up the solver {self.solver!r}: {error}") from None
        if not solver.available():
            raise InputError(f"PuLP's solver {self.solver!r} is not installed")
        return solver


def _status(model: Any, outcome: Any) -> tuple[str, bool]:
    """The status in PuLP 4's words, and whether there is a point."""
    import pulp

    if not isinstance(outcome, int):
        return outcome.status.name, outcome.has_solution
    # PuLP 3 calls a run that met a limit "Optimal": sol_status tells them apart.
    is_stopped = pulp.LpStatus[outcome] == "Not Solved" or model.sol_status == 2
    return "Stopped" if is_stopped else pulp.LpStatus[outcome], model.sol_status in (1, 2)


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
