"""The alternatives, each written as well as its users would write it. None checks its input or its answer."""

import importlib
from dataclasses import replace

import numpy as np

from assortopt.benchmarking.presolve import greedy_start, shortlist
from oracles.backends import Backend, HighsBackend, Program, Result
from oracles.backends.highs import read_result
from oracles.binary.through_backend import COST_SCALE, as_program
from oracles.compiled import Floats, Ints
from oracles.errors import SolverError
from oracles.models.mnl.formulations import choice_lp
from oracles.problem import Problem

#: With fewer items than this, dropping some costs NumPy more calls than it saves.
_MANY_ITEMS = 500


def numpy_fixed_point(revenues: Floats, weights: Floats, max_items: int, start: float = 0.0) -> tuple[Ints, float]:
    """The fixed point with `argpartition`, for K ≥ 1: a best set and its revenue, or no items if none beats `start`."""
    best, items, positions = start, np.empty(0, np.intp), None
    while True:
        if best and len(revenues) > _MANY_ITEMS and np.count_nonzero(useful := revenues > best) < len(revenues) / 2:
            kept = np.flatnonzero(useful)
            revenues, weights = revenues[kept], weights[kept]
            positions = kept if positions is None else positions[kept]
        scores = revenues - best
        scores *= weights
        if (cut := len(scores) - max_items) > 0:
            top = scores.argpartition(cut)[cut:]
            top = top[scores[top] > 0]
        else:
            top = np.flatnonzero(scores > 0)
        offered = weights[top]
        revenue = offered.dot(revenues[top]) / (1 + offered.sum())
        if revenue <= best * (1 + 1e-12):
            return items, best
        best, items = revenue, top if positions is None else positions[top]


def numpy_batch(revenues: Floats, weights: Floats, max_items: int) -> Floats:
    """The best revenue for each row of `weights`, for 1 ≤ K ≤ N: the fixed point on all open rows at once."""
    best, rows, cut = np.zeros(len(weights)), np.arange(len(weights)), len(revenues) - max_items
    while len(rows):
        level = best[rows, None]
        top = (weights * (revenues - level)).argpartition(cut, axis=1)[:, cut:]
        prices = revenues[top]
        offered = np.take_along_axis(weights, top, axis=1) * (prices > level)
        revenue = (offered * prices).sum(axis=1) / (1 + offered.sum(axis=1))
        rising = revenue > level[:, 0] * (1 + 1e-12)
        rows, weights = rows[rising], weights[rising]
        best[rows] = revenue[rising]
    return best


class PlainHighs:
    """highspy with its own default tolerances and presolve, and no hook for Ctrl-C."""

    def __init__(self, **options: bool | int | float | str) -> None:
        defaults: dict[str, float | str] = {
            "presolve": "choose",
            "mip_abs_gap": 1e-6,
            "mip_feasibility_tolerance": 1e-6,
            "primal_feasibility_tolerance": 1e-7,
        }
        self.loader = HighsBackend(**(defaults | options))

    def solve(
        self, program: Program, *, gap: float = 0.0, time_limit: float | None = None, start: Floats | None = None
    ) -> Result:
        highs = self.loader.load(program, gap=gap, time_limit=time_limit)
        if start is not None:
            highs.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
        highs.run()
        return read_result(highs, program.is_mip)


def textbook_lp(problem: Problem, backend: Backend) -> Ints:
    """One solve of the LP of Davis, Gallego and Topaloglu, rounded, over the items that one greedy pass leaves.

    More passes would be the fixed point, which is another baseline.
    """
    useful = shortlist(problem, greedy_start(problem, passes=1)[1])
    program = choice_lp(useful.table, useful.family)
    values = backend.solve(replace(program, objective=program.objective / COST_SCALE)).optimum()
    return useful.positions[values[:-1] > values[-1] / 2]


class Glop:
    """OR-Tools' GLOP, loaded through its sparse interface."""

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        from scipy.sparse import csr_matrix

        ortools = importlib.import_module("ortools.linear_solver.python.model_builder_helper")
        model, solver = ortools.ModelBuilderHelper(), ortools.ModelSolverHelper("glop")
        bounds = program.row_lower, program.row_upper
        model.fill_model_from_sparse_data(
            program.lower, program.upper, program.objective, *bounds, csr_matrix(program.matrix)
        )
        model.set_maximize(True)
        solver.solve(model)
        if solver.status() != ortools.SolveStatus.OPTIMAL:
            raise SolverError(f"GLOP failed: {solver.status().name}")
        return Result("optimal", solver.variable_values(), solver.objective_value(), solver.dual_values())


class WarmHighs:
    """highspy's simplex, started from the basis of its last solve."""

    def __init__(self) -> None:
        self.basis = None

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        highs = PlainHighs().loader.load(program, time_limit=time_limit)
        if self.basis is not None:
            highs.setBasis(self.basis)
        highs.run()
        self.basis = highs.getBasis()
        return read_result(highs)


def mip_fixed_point(problem: Problem, backend: Backend) -> Ints:
    """The fixed point from a greedy start, with a solver's 0/1 program over the useful items as its inner step."""
    items, best = greedy_start(problem, passes=20)
    while True:
        useful, level = shortlist(problem, best), best if best > -np.inf else 0.0
        if not len(useful.positions):
            return items
        revenues, weights = useful.table
        scores = weights * (revenues - level)
        found = useful.positions[backend.solve(as_program(useful.family, scores)).optimum() > 0.5]
        if (revenue := problem.revenue(found)) <= best + 1e-12 * abs(level):
            return items
        best, items = revenue, found
