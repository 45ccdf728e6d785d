"""HiGHS, through highspy."""

import threading
from typing import Any

import numpy as np

from oracles.backends.program import Program, Result, within_gap
from oracles.backends.worker import on_own_thread
from oracles.errors import InputError, SolverError

#: The model statuses of a run that met a limit.
_STOPPED = ("kTimeLimit", "kIterationLimit", "kSolutionLimit", "kMemoryLimit", "kObjectiveTarget", "kObjectiveBound")


class HighsBackend:
    """HiGHS in process. Keywords are its options, such as `solver="ipm"`.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8], weights=[1, 1]), ao.LP(ao.HighsBackend(solver="ipm"))).items
    array([1])
    """

    name = "highs"

    def __init__(self, **options: bool | int | float | str) -> None:
        self.options = options

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        highs, pressed = self.load(program, gap=gap, time_limit=time_limit), threading.Event()
        for hook in (highs.cbMipInterrupt, highs.cbSimplexInterrupt, highs.cbIpmInterrupt):
            hook.subscribe(lambda event: event.interrupt(pressed.is_set()))
        on_own_thread(highs.run, pressed.set)
        return read_result(highs, program.is_mip)

    def load(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Any:
        """A `highspy.Highs` that holds `program`."""
        import highspy

        highs = highspy.Highs()
        for name, value in ({"output_flag": False} | exact_options(program, gap, time_limit, self.options)).items():
            if highs.setOptionValue(name, value) == highspy.HighsStatus.kError:
                raise InputError(f"HiGHS refuses the option {name}={value!r}")
        matrix = program.matrix.tocsr()
        rows, columns = matrix.shape
        integer = np.zeros(columns) if program.integer is None else program.integer
        sizes = columns, rows, matrix.nnz
        layout = int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMaximize), 0.0
        bounds = program.lower, program.upper, program.row_lower, program.row_upper
        entries = matrix.indptr, matrix.indices, matrix.data
        status = highs.passModel(*sizes, *layout, program.objective, *bounds, *entries, integer.astype(np.int32))
        if status == highspy.HighsStatus.kError:
            raise SolverError("HiGHS refuses the program: a coefficient or a bound is out of its range")
        return highs


def exact_options(program: Program, gap: float, time_limit: float | None, own: dict[str, Any]) -> dict[str, Any]:
    """HiGHS's options for an exact answer, overridden by the user's `own`. Of two time limits, the shorter holds."""
    # Its defaults stop at an absolute gap of 1e-6, and accept rows broken by 1e-6.
    options: dict[str, Any] = {"mip_rel_gap": float(gap), "mip_abs_gap": 0.0}
    options |= {"mip_feasibility_tolerance": 1e-9, "primal_feasibility_tolerance": 1e-9}
    # On such programs, presolve can cut off the optimum.
    if program.is_mip and (program.has_faint_costs or not program.is_well_scaled):
        options["presolve"] = "off"
    options |= own
    if time_limit is not None:
        options["time_limit"] = float(min(time_limit, own.get("time_limit", np.inf)))
    return options


def read_result(highs: Any, is_mip: bool = False) -> Result:
    """The outcome of the last run of a `highspy.Highs`."""
    status, info, solution = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
    if status.name == "kInfeasible":
        return Result("infeasible")
    if status.name not in ("kOptimal", *_STOPPED):
        raise SolverError(f"HiGHS failed: {highs.modelStatusToString(status)}")
    values, objective = np.array(solution.col_value), info.objective_function_value
    is_optimal, has_point = status.name == "kOptimal", info.primal_solution_status == 2
    if not is_mip and is_optimal:
        return Result("optimal", values, objective, np.array(solution.row_dual))
    bound = info.mip_dual_bound if is_mip and info.mip_dual_bound > -np.inf else np.inf
    if has_point:  # HiGHS's bound forgets the branches that its gaps let it drop
        gaps = (highs.getOptionValue(name)[1] for name in ("mip_rel_gap", "mip_abs_gap"))
        bound = max(bound, within_gap(objective, *gaps))
    return Result("optimal" if is_optimal else "stopped", values if has_point else None, bound)
