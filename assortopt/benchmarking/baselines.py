"""The alternatives, each written as well as its users would write it. None checks its input or its answer."""

import importlib
from dataclasses import replace

import numpy as np

from oracles.assortment.formulations import choice_lp
from oracles.assortment.problem import Problem
from oracles.backends import Backend, HighsBackend, Program, Result
from oracles.backends.highs import read_result
from oracles.binary.through_backend import COST_SCALE, as_program
from oracles.compiled import Floats, Ints
from oracles.errors import SolverError
from oracles.mixture.segments import Mixture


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
    """The fixed point with a solver's 0/1 program as its inner step."""
    revenues, weights, program = problem.revenues, problem.weights, as_program(problem.family, problem.revenues)
    best, items = 0.0, np.empty(0, np.intp)
    while True:
        scores = weights * (revenues - best)
        found = np.flatnonzero(backend.solve(replace(program, objective=scores)).optimum() > 0.5)
        if (revenue := problem.revenue(found)) <= best * (1 + 1e-12):
            return items
        best, items = revenue, found


def big_m(problem: Problem, backend: Backend, gap: float = 1e-4, time_limit: float | None = None) -> Result:
    """The usual MIP, in x, then y = 1/D and z = x y for each segment, with M = 1 over an outside weight of 1."""
    from scipy import sparse

    (revenues, weights, shares), rules = Mixture.of(problem), as_program(problem.family, problem.revenues)
    n_items, n_segments = weights.shape
    each_x = sparse.kron(np.ones((n_segments, 1)), sparse.eye_array(n_items))
    each_y, each_z = sparse.kron(sparse.eye_array(n_segments), np.ones((n_items, 1))), sparse.eye_array(weights.size)
    blocks = [
        [None, sparse.eye_array(n_segments), sparse.block_diag([row[None] for row in weights.T])],
        [-each_x, None, each_z],
        [None, -each_y, each_z],
        [each_x, each_y, -each_z],
        [rules.matrix, None, None],
    ]
    upper = np.concatenate([np.ones(n_segments), np.zeros(2 * weights.size), np.ones(weights.size), rules.row_upper])
    rest = np.zeros(n_segments + weights.size)
    program = Program(
        np.append(np.zeros(n_items + n_segments), shares[:, None] * weights.T * revenues),
        sparse.csr_array(sparse.block_array(blocks)), np.where(np.arange(len(upper)) < n_segments, 1.0, -np.inf), upper,
        np.append(rules.lower, rest), np.append(rules.upper, rest + 1), np.append(np.ones(n_items), rest) > 0,
    )  # fmt: skip
    return backend.solve(program, gap=gap, time_limit=time_limit)
