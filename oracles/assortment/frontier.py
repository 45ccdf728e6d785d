"""The best revenue for each size limit."""

import numpy as np

from oracles.assortment.problem import Oracle, Problem
from oracles.assortment.solve import require_problem, solve
from oracles.compiled import Floats


def frontier(problem: Problem, oracle: Oracle | None = None) -> Floats:
    """The best revenue with at most k items, for k = 0 to `problem.max_items` (and at most N).

    `solve(problem.with_limits(max_items=k))` gives the set behind an entry. The sets are not nested.
    """
    require_problem(problem)
    size = min(problem.max_items, problem.n_items)
    revenues = np.empty(size + 1)
    while size >= 0:
        solution = solve(problem.with_limits(max_items=size), oracle)
        revenues[len(solution.items) : size + 1] = solution.revenue  # it is best for every limit that it fits
        size = len(solution.items) - 1
    return revenues
