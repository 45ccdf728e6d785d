"""Many size-limited problems at once, on all cores."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from oracles.checks import as_count, as_floats, as_positive, require_amounts
from oracles.compiled import Bools, Floats, kernel
from oracles.errors import InputError
from oracles.labels import align, labels_on
from oracles.models.mnl.fixed_point import solve_size_limit
from oracles.models.mnl.model import require_valid, weights_or_utilities
from oracles.models.mnl.top_k import best_set
from oracles.models.mnl.working_weights import load
from oracles.problem import Problem
from oracles.threads import n_cores

_CHUNK = 65_536  # entries per task: its weights stay in cache, and outlast the cost of a thread


@dataclass(frozen=True, eq=False)
class Batch:
    """The optimal sets of B problems: `offered` (B, N) marks their items, `revenue` (B,) is what they earn."""

    offered: Bools
    revenue: Floats


def solve_batch(
    revenues: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    utilities: ArrayLike | None = None,
    max_items: int | None = None,
    outside_weight: float = 1.0,
    n_jobs: int | None = None,
) -> Batch:
    """Solve one problem per row of `weights` or `utilities` (B, N), exactly.

    `revenues` is (N,), shared by all rows, or (B, N). `n_jobs` threads run, by default one per core.

    Examples
    --------
    >>> ao.solve_batch([3, 8], weights=[[1, 1], [9, 0.1]], max_items=1).revenue
    array([4. , 2.7])
    """
    (name, given), logs = weights_or_utilities(weights, utilities), weights is None
    revenues = align(revenues, labels_on(given), "revenues")
    if getattr(revenues, "ndim", 1) == 2:
        revenues = align(revenues, labels_on(given, 0), "revenues", axis=0)
    prices, values = as_floats(revenues, "revenues"), as_floats(given, name)
    if values.ndim != 2 or prices.shape not in (values.shape, values.shape[1:]):
        raise InputError(
            f"{name} has shape {values.shape} and revenues has shape {prices.shape}, "
            f"but {name} must be (problems, items) and revenues (items,) or the same"
        )
    n_problems, n_items = values.shape
    limit = n_items if max_items is None else min(as_count(max_items, "max_items"), n_items)
    outside = as_positive(outside_weight, "outside_weight")
    threads = n_cores() if n_jobs in (None, -1) else as_count(n_jobs, "n_jobs", least=1)
    batch = Batch(np.zeros(values.shape, dtype=bool), np.empty(n_problems))

    def solve_rows(rows: slice) -> None:
        with np.errstate(over="ignore"):
            relative = np.exp(values[rows] - np.log(outside)) if logs else values[rows] / outside
        some_prices = prices[rows] if prices.ndim == 2 else prices[None]
        _solve_rows(some_prices, relative, limit, batch.offered[rows], batch.revenue[rows])

    step = max(1, _CHUNK // max(1, n_items))
    chunks = [slice(start, start + step) for start in range(0, n_problems, step)]
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(solve_rows, chunks) if len(chunks) > 1 else map(solve_rows, chunks))

    unsafe = np.flatnonzero(np.isnan(batch.revenue))
    if len(unsafe):
        require_amounts(prices, "revenues")
        require_valid(values, name)
    for row in unsafe:
        problem = Problem(
            prices[row] if prices.ndim == 2 else prices,
            weights=None if logs else values[row],
            utilities=values[row] if logs else None,
            max_items=limit,
            outside_weight=outside,
        )
        solution = solve_size_limit(problem)
        batch.offered[row, solution.items], batch.revenue[row] = True, solution.revenue
    return batch


@kernel
def _solve_rows(revenues: Floats, weights: Floats, max_items: int, offered: Bools, earned: Floats) -> None:
    """Solve the rows whose weights are safe as they stand. The others earn NaN."""
    table, chosen = np.empty((2, weights.shape[1])), np.empty(max_items, np.intp)
    for row in range(len(weights)):
        earned[row] = np.nan
        if load(revenues[row % len(revenues)], weights[row], False, table):
            count, earned[row] = best_set(table, chosen)
            for slot in range(count):
                offered[row, chosen[slot]] = True
