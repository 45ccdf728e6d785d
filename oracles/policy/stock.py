"""The choice-based LP: a mix of assortments that earns the most within stock."""

import math

from numpy.typing import ArrayLike

from oracles.checks import as_floats, as_oracle, as_positive, require, require_sizes
from oracles.clock import now
from oracles.compiled import Floats
from oracles.errors import InputError
from oracles.labels import align, labels_on
from oracles.named import Auto
from oracles.policy import stock_columns, stock_lp
from oracles.policy.stock_run import StockPlan, StockRun
from oracles.problem import Oracle, Problem
from oracles.reporting import reporting
from oracles.solve import require_problem


def solve_stock(
    problem: Problem,
    stock: ArrayLike,
    horizon: float,
    *,
    uses: ArrayLike | None = None,
    oracle: Oracle | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> StockPlan:
    """Plan `horizon` visits so that expected sales stay within `stock`.

    Parameters
    ----------
    stock : (N,), or (R,) with `uses`; a Series is matched by label
        How much there is of each item or resource. It is infinite where there is no limit.
    uses : (N, R)
        What a sale of each item takes of R shared resources.
    oracle
        Supplies every set: at bid prices q, the best one for the revenues r − uses @ q. By default, one MNL is
        solved as a compact LP where that is exact and quicker.
    time_limit, progress
        As in `Auto`. A plan that is stopped short keeps within stock, and its bound holds.

    Examples
    --------
    >>> plan = ao.solve_stock(ao.Problem([3, 8], weights=[1, 1]), stock=[np.inf, 10], horizon=100)
    >>> plan.sales.round(1)
    array([45., 10.])
    """
    from scipy import sparse

    require_problem(problem)
    index, item_of = problem.item_index, problem.item_of
    if uses is None:
        stock = align(stock, index.labels, "stock")
    stock, uses = as_stock(stock, align(uses, index.labels, "uses", axis=0))
    if (stock if uses is None else uses).shape[0] != index.n_items:
        raise InputError(f"{'stock' if uses is None else 'uses'} must have an entry for each of {index.n_items} items")
    deadline = math.inf if time_limit is None else now() + as_positive(time_limit, "time_limit")
    by_item = sparse.csr_array(sparse.identity(len(stock)) if uses is None else uses)
    supplier = Auto(progress=False) if oracle is None else as_oracle(oracle)
    run = StockRun(problem, stock, by_item[item_of], as_positive(horizon, "horizon"), supplier, deadline)
    with reporting(run.describe, run.plan, progress):
        is_settled = type(supplier) is Auto and stock_lp.suits(run) and stock_lp.solve(run)
        if not is_settled:
            stock_columns.solve(run)
    return run.plan()


def as_stock(stock: ArrayLike, uses: ArrayLike | None) -> tuple[Floats, Floats | None]:
    """Checked copies of the stock (R,) and of what each item uses of it (N, R)."""
    stock = align(stock, labels_on(uses), "stock")
    stock, uses = as_floats(stock, "stock").copy(), None if uses is None else as_floats(uses, "uses").copy()
    if stock.ndim != 1 or (uses is not None and uses.shape[1:] != stock.shape):
        raise InputError(
            f"stock has shape {stock.shape}, but it must be (items,), or (resources,) with uses (items, resources)"
        )
    require(stock >= 0, stock, "stock", "0 or more")
    if uses is not None:
        require_sizes(uses, "uses")
    return stock, uses
