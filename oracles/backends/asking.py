"""Calling a back end without taking its word."""

import numpy as np

from oracles.backends.program import Backend, Program, Result
from oracles.clock import now
from oracles.errors import SolverError


def ask(backend: Backend, program: Program, gap: float = 0.0, deadline: float = np.inf) -> Result:
    """The back end's result, if its point meets the program and its bound is not under that point.

    Whole variables come back rounded. `deadline` is on the clock of `oracles.clock`.
    """
    time_limit = None if deadline == np.inf else max(deadline - now(), 1e-3)
    result = backend.solve(program, gap=gap, time_limit=time_limit)
    if not isinstance(result, Result) or result.status not in ("optimal", "infeasible", "stopped"):
        raise SolverError(f"{name_of(backend)} must return a Result with a known status, not {result!r}")
    if result.status == "infeasible":
        return Result("infeasible", bound=-np.inf)
    bound = np.inf if result.bound is None or np.isnan(result.bound) else float(result.bound)
    fault = "is missing" if result.values is None else program.fault(result.values)
    if fault and result.status == "stopped":  # solvers that stop early may leave any point behind
        return Result("stopped", None, bound)
    if fault:
        raise SolverError(f"{name_of(backend)} reports an optimum, but its point {fault}")
    values = np.asarray(result.values, dtype=float)
    values = values if program.integer is None else np.where(program.integer, values.round(), values)
    if bound < program.objective @ values - 1e-5 * (1 + np.abs(program.objective) @ np.abs(values)):
        raise SolverError(f"{name_of(backend)} reports a bound that is under its own point's objective")
    return Result(result.status, values, bound, result.duals)


def name_of(plugin: object) -> str:
    """What a back end or an oracle is called in messages and in `Solution.solved_by`."""
    return getattr(plugin, "name", None) or getattr(plugin, "__name__", None) or type(plugin).__name__
