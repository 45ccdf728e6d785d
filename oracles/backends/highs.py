"""HiGHS, through highspy."""

import signal
import threading
from typing import Any

import numpy as np

from oracles.backends.program import Program, Result
from oracles.errors import InputError, SolverError

#: HiGHS's defaults stop at an absolute gap of 1e-6, and accept rows broken by 1e-6.
EXACT_OPTIONS = {"mip_abs_gap": 0.0, "mip_feasibility_tolerance": 1e-9, "primal_feasibility_tolerance": 1e-9}


class HighsBackend:
    """HiGHS in process. Keywords are its options, such as `solver="ipm"`."""

    def __init__(self, **options: bool | int | float | str) -> None:
        self.options = options

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        highs = self.load(program, gap=gap, time_limit=time_limit)
        run_interruptibly(highs)
        return read_result(highs, program.is_mip)

    def load(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Any:
        """A `highspy.Highs` that holds `program`."""
        import highspy

        highs = highspy.Highs()
        limits = {
            "mip_rel_gap": float(gap),
            "time_limit": np.inf if time_limit is None else float(time_limit),
        }
        for name, value in ({"output_flag": False} | EXACT_OPTIONS | limits | self.options).items():
            if highs.setOptionValue(name, value) == highspy.HighsStatus.kError:
                raise InputError(f"HiGHS refuses the option {name}={value!r}")
        matrix = program.matrix.tocsr()
        rows, columns = matrix.shape
        integer = np.zeros(columns) if program.integer is None else program.integer
        status = highs.passModel(
            columns, rows, matrix.nnz, int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMaximize), 0.0,
            program.objective, program.lower, program.upper, program.row_lower, program.row_upper,
            matrix.indptr, matrix.indices, matrix.data, integer.astype(np.int32),
        )  # fmt: skip
        if status == highspy.HighsStatus.kError:
            raise SolverError("HiGHS refuses the program: a coefficient or a bound is out of its range")
        return highs


def read_result(highs: Any, is_mip: bool = False) -> Result:
    """The outcome of the last run of a `highspy.Highs`."""
    from highspy import HighsModelStatus as Status

    status, info, solution = highs.getModelStatus(), highs.getInfo(), highs.getSolution()
    if status == Status.kInfeasible:
        return Result("infeasible")
    if status not in (Status.kOptimal, Status.kTimeLimit):
        raise SolverError(f"HiGHS failed: {highs.modelStatusToString(status)}")
    values = np.array(solution.col_value) if info.primal_solution_status == 2 else None  # 2 is "feasible"
    if is_mip:
        return Result("optimal" if status == Status.kOptimal else "stopped", values, info.mip_dual_bound)
    if status == Status.kTimeLimit:
        return Result("stopped", values)
    return Result("optimal", np.array(solution.col_value), info.objective_function_value, np.array(solution.row_dual))


def run_interruptibly(highs: Any) -> None:
    """`highs.run()`, which by itself makes Ctrl-C wait until it is done."""
    main = threading.current_thread() is threading.main_thread()
    if not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        highs.run()
        return
    pressed = threading.Event()

    def poll(event: Any) -> None:
        event.interrupt(pressed.is_set())

    hooks = (highs.cbMipInterrupt, highs.cbSimplexInterrupt, highs.cbIpmInterrupt)
    signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        for hook in hooks:
            hook.subscribe(poll)
        highs.run()
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for hook in hooks:
            hook.clear()
    if pressed.is_set():
        raise KeyboardInterrupt
