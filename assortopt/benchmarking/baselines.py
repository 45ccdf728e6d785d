"""The alternatives, each written as well as its users would write it. None checks its input or its answer."""

from dataclasses import replace

import numpy as np

from oracles.assortment.formulations import COST_SCALE, choice_lp
from oracles.assortment.problem import Problem
from oracles.backends import Backend, HighsBackend, Program, Result
from oracles.backends.highs import read_result
from oracles.compiled import Floats, Ints


def numpy_fixed_point(revenues: Floats, weights: Floats, max_items: int) -> tuple[Ints, float]:
    """The fixed point with `argpartition`, for 1 ≤ K ≤ N: a best set and its revenue."""
    best, items, cut = 0.0, np.empty(0, np.intp), len(revenues) - max_items
    while True:
        scores = revenues - best
        scores *= weights
        top = scores.argpartition(cut)[cut:]
        top = top[scores[top] > 0]
        offered = weights[top]
        revenue = offered.dot(revenues[top]) / (1 + offered.sum())
        if revenue <= best * (1 + 1e-12):
            return items, best
        best, items = revenue, top


class PlainHighs:
    """highspy with its own default tolerances, and no hook for Ctrl-C."""

    def __init__(self, **options: bool | int | float | str) -> None:
        defaults = {
            "mip_abs_gap": 1e-6,
            "mip_feasibility_tolerance": 1e-6,
            "primal_feasibility_tolerance": 1e-7,
        }
        self.loader = HighsBackend(**(defaults | options))

    def solve(self, program: Program, *, gap: float = 0.0, time_limit: float | None = None) -> Result:
        highs = self.loader.load(program, gap=gap, time_limit=time_limit)
        highs.run()
        return read_result(highs, program.is_mip)


def textbook_lp(problem: Problem, backend: Backend) -> Ints:
    """One solve of the LP of Davis, Gallego and Topaloglu, rounded."""
    program = choice_lp(problem)
    values = backend.solve(replace(program, objective=program.objective / COST_SCALE)).optimum()
    return np.flatnonzero(values[:-1] > values[-1] / 2)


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
