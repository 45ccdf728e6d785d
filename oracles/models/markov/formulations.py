"""The LP and the MIP on the flows of visitors: bought_i + passed_i = arrivals_i + Σ_j ρ_ji passed_j."""

import numpy as np

from oracles.backends import Program
from oracles.binary.through_backend import COST_SCALE, as_program
from oracles.models.markov.tableau import Tableau
from oracles.problem import Problem

#: Entries under this are too close to a solver's tolerances to be handed over.
_VISIBLE = 1e-6


def flow_lp(problem: Problem) -> Program:
    """The LP of Feldman and Topaloglu (2017) over [bought, passed], for a problem with no limits.

    One set is best for all arrivals, so each item gets one visitor, and no flow is too small for a solver to see.
    """
    from scipy import sparse

    revenues, ones = problem.revenues.clip(min=0), np.ones(problem.n_items)
    identity = sparse.identity(problem.n_items, format="csr")
    return Program(
        objective=np.append(revenues / (revenues.max(initial=0.0) or 1.0) * COST_SCALE, 0 * ones),
        matrix=sparse.csr_array(sparse.hstack([identity, identity - problem.model.walk.matrix().T])),
        row_lower=ones,
        row_upper=ones,
        lower=np.zeros(2 * len(ones)),
        upper=np.append(np.where(revenues > 0, np.inf, 0.0), np.inf * ones),
    )


def flow_mip(problem: Problem, tableau: Tableau) -> tuple[Program, float]:
    """The MIP over [x, bought / reach, passed / visits], and the unit of its objective. Its rows are the flows' and

        arrivals_i x_i ≤ bought_i ≤ reach_i x_i,    arrivals_i (1 − x_i) ≤ passed_i ≤ visits_i (1 − x_i).

    Each upper limit is met when no other free item is offered, so neither could be smaller.
    """
    from scipy import sparse

    family, walk, n_items = problem.family, problem.model.walk, problem.n_items
    is_used = family.forced.copy()
    is_used[tableau.free] = True
    is_visited = tableau.reach > 1e-300
    visits, reach = np.where(is_visited, tableau.visits, 1.0), np.where(is_visited, tableau.reach, 1.0)
    may_buy, may_pass = is_visited & is_used, is_visited & ~family.forced
    costs = problem.costs
    objective = np.concatenate([-costs * is_used, problem.revenues * reach * may_buy, np.zeros(n_items)])
    unit = (np.abs(objective).max() or 1.0) / COST_SCALE

    choice, diagonal, first_choices = as_program(family, np.zeros(n_items)), sparse.diags, walk.arrivals / visits
    identity, zeros, ones = sparse.identity(n_items), np.zeros(n_items), np.ones(n_items)
    inflows = diagonal(1 / visits) @ (walk.matrix().T @ diagonal(visits * may_pass))
    blocks, row_lower, row_upper = zip(
        ([None, diagonal(reach / visits), identity - inflows], first_choices, first_choices),
        ([-identity, identity, None], -np.inf * ones, zeros),
        ([identity, None, identity], -np.inf * ones, ones),
        ([-diagonal(walk.arrivals / reach), identity, None], zeros, np.inf * ones),
        ([diagonal(first_choices), None, identity], first_choices, np.inf * ones),
        ([choice.matrix, None, None], choice.row_lower, choice.row_upper),
        strict=True,
    )
    # Every variable is between 0 and 1, so widening a row by its faint entries keeps every set's flows feasible.
    matrix = sparse.csr_array(sparse.bmat(blocks))
    faint = matrix.copy()
    faint.data[np.abs(faint.data) >= _VISIBLE] = 0.0
    # Flow rows that are all but equations lead HiGHS to cut off the optimum, so they get room past its tolerances.
    room = (np.arange(matrix.shape[0]) < n_items) * (_VISIBLE / 10 if faint.data.any() else 0.0)
    program = Program(
        objective=objective / unit,
        matrix=matrix - faint,
        row_lower=np.concatenate(row_lower) - faint.maximum(0).sum(axis=1) - room,
        row_upper=np.concatenate(row_upper) - faint.minimum(0).sum(axis=1) + room,
        lower=np.concatenate([family.forced, zeros, zeros]),
        upper=np.concatenate([is_used, may_buy, may_pass]).astype(float),
        integer=np.arange(3 * n_items) < n_items,
    )
    return program, unit
