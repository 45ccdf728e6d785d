"""The assortment problem as programs for a back end."""

import numpy as np

from oracles.assortment.problem import Problem
from oracles.backends.program import Program
from oracles.compiled import Floats

#: The size of the largest cost handed to a solver. Its tolerances are absolute, about 1e-7, so this
#: lets it tell apart scores that differ by 1e-12 of the largest.
COST_SCALE = 1e5


def choice_lp(problem: Problem) -> Program:
    """The LP of Davis, Gallego and Topaloglu, in y_i = x_i y_0 and then the no-purchase probability y_0.

    Maximise Σ r_i v_i y_i under y_0 + Σ v_i y_i = 1, y_i ≤ y_0 and Σ y_i ≤ K y_0.
    """
    from scipy import sparse

    revenues, weights = problem.table[:2]
    n_items, ones = problem.n_items, np.ones((1, problem.n_items))
    limit = min(problem.max_items, n_items)
    matrix = sparse.block_array(
        [[weights[None], [[1.0]]], [sparse.eye_array(n_items), -ones.T], [ones, [[-limit]]]], format="csr"
    )
    return Program(
        objective=np.append(_scaled(revenues * weights), 0.0),
        matrix=matrix,
        row_lower=np.append(1.0, np.full(n_items + 1, -np.inf)),
        row_upper=np.append(1.0, np.zeros(n_items + 1)),
        lower=np.zeros(n_items + 1),
        upper=np.append(np.where(revenues * weights > 0, np.inf, 0.0), np.inf),
    )


def selection(problem: Problem, scores: Floats, *, integer: bool) -> Program:
    """The inner step of the fixed point: the feasible 0/1 vector with the largest total score."""
    from scipy import sparse

    n_items = problem.n_items
    return Program(
        objective=_scaled(scores),
        matrix=sparse.csr_array(np.ones((1, n_items))),
        row_lower=np.array([-np.inf]),
        row_upper=np.array([float(min(problem.max_items, n_items))]),
        lower=np.zeros(n_items),
        upper=(scores > 0).astype(float),
        integer=np.full(n_items, integer),
    )


def _scaled(gains: Floats) -> Floats:
    gains = np.maximum(gains, 0.0)
    return gains / (gains.max(initial=0.0) or 1.0) * COST_SCALE
