"""What a problem would earn under other limits."""

import numpy as np

from oracles.assortment.conflicts import describe, keeping, limits_of
from oracles.assortment.problem import Oracle, Problem
from oracles.compiled import Floats
from oracles.errors import InfeasibleError
from oracles.solve import require_problem, solve


def frontier(problem: Problem, oracle: Oracle | None = None) -> Floats:
    """The best revenue with at most k items, for k = 0 to `problem.max_items` (and at most N).

    It is NaN where the rules need more items. `solve(problem.with_limits(max_items=k))` gives the set behind an
    entry. The sets are not nested.
    """
    require_problem(problem)
    size = min(problem.max_items, problem.n_items)
    revenues = np.full(size + 1, np.nan)
    while size >= 0:
        try:
            solution = solve(problem.with_limits(max_items=size), oracle)
        except InfeasibleError:
            if size == len(revenues) - 1:
                raise
            break
        revenues[len(solution.items) : size + 1] = solution.revenue  # it is best for every limit that it fits
        size = len(solution.items) - 1
    return np.fmax.accumulate(revenues)


def rule_costs(problem: Problem, oracle: Oracle | None = None) -> dict[str, float]:
    """The revenue per visit that dropping each rule, or the size limit, would gain while the others stay."""
    revenue, limits, costs = solve(problem, oracle).revenue, limits_of(problem), {}
    for position, limit in enumerate(limits):
        freed = solve(keeping(problem, limits[:position] + limits[position + 1 :]), oracle)
        name = describe(problem, limit)
        costs[f"{name} #{position + 1}" if name in costs else name] = max(freed.revenue - revenue, 0.0)
    return costs
