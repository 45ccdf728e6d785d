"""The choice-based LP: a mix of assortments that earns the most within stock."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from oracles.checks import as_floats, as_positive, require, require_sizes
from oracles.compiled import Floats, Ints
from oracles.errors import InputError, UnsupportedError
from oracles.labels import align, labels_on
from oracles.policy.master import advance, new_master
from oracles.problem import Oracle, Problem
from oracles.solution import TOLERANCE
from oracles.solve import require_problem, solve

MOST_RESOURCES = 1000


@dataclass(frozen=True, eq=False)
class StockPlan:
    """Which sets to offer, and how often. Amounts are expected totals over the horizon.

    Attributes
    ----------
    sets, shares
        The positions of each set's items, and the share of visits that sees it. The other visits see nothing.
    value, bound
        The revenue, and an upper bound on that of any way of selling the stock.
    sales : (N,)
        How many of each item sell.
    bid_prices : (R,)
        What one more unit of each stock would earn. An item is worth offering for its revenue less these.
    status
        "optimal" if the value is within 1e-9 of the bound, else "feasible".
    """

    problem: Problem
    sets: list[Ints]
    shares: Floats
    value: float
    bound: float
    sales: Floats
    bid_prices: Floats
    status: Literal["optimal", "feasible"]

    @property
    def labels(self) -> list[list[Hashable] | None]:
        """The labels of each of `sets`."""
        return [self.problem.solution(items).labels for items in self.sets]


def solve_stock(
    problem: Problem, stock: ArrayLike, horizon: float, *, uses: ArrayLike | None = None, oracle: Oracle | None = None
) -> StockPlan:
    """Plan `horizon` visits so that expected sales stay within `stock`.

    `stock` has an entry per item, infinite where there is no limit. With `uses` (N, R), what a sale of each item
    takes of R shared resources, it has an entry per resource. `oracle` supplies the columns: at bid prices q, the
    best set for the revenues r − uses @ q.

    Examples
    --------
    >>> plan = ao.solve_stock(ao.Problem([3, 8], weights=[1, 1]), stock=[np.inf, 10], horizon=100)
    >>> plan.sales.round(1)
    array([45., 10.])
    """
    require_problem(problem)
    index, item_of = problem.item_index, problem.item_of
    if uses is None:
        stock = align(stock, index.labels, "stock")
    stock, uses = as_stock(stock, align(uses, index.labels, "uses", axis=0))
    if (stock if uses is None else uses).shape[0] != index.n_items:
        raise InputError(f"{'stock' if uses is None else 'uses'} must have an entry for each of {index.n_items} items")
    horizon, bid_prices = as_positive(horizon, "horizon"), np.zeros(len(stock))
    # Few stocks bind in a large catalog, so each joins the master only once a plan overdraws it.
    watched = np.zeros(len(stock), dtype=bool)
    while True:
        columns = np.flatnonzero(watched)
        if len(columns) > MOST_RESOURCES:
            raise UnsupportedError(f"over {MOST_RESOURCES:,} stocks bind: pool some with uses=, or use StockAware")
        needs = (item_of[:, None] == columns) * 1.0 if uses is None else uses[item_of][:, columns]
        sets, shares, bound, bid_prices[columns] = _generate(
            problem, stock[columns] / horizon, needs, bid_prices[columns], oracle
        )
        sales = np.zeros(problem.n_items)
        for items, share in zip(sets, shares, strict=True):
            sales[items] += horizon * share * problem.probabilities(items)[0]
        overdrawn = (
            (np.bincount(item_of, sales, len(stock)) if uses is None else sales @ uses[item_of]) > stock
        ) & ~watched
        if not overdrawn.any():
            value = float(sales @ problem.revenues)
            status: Any = "optimal" if horizon * bound - value <= TOLERANCE * value else "feasible"
            return StockPlan(problem, sets, shares, value, max(horizon * bound, value), sales, bid_prices, status)
        watched |= overdrawn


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


def _generate(
    problem: Problem, budgets: Floats, uses: Floats, start: Floats, oracle: Oracle | None
) -> tuple[list[Ints], Floats, float, Floats]:
    """Column generation per visit: the sets in use, their shares, the bound, and the prices that prove it."""
    largest = uses.max(axis=0, initial=0.0)
    master, stored = new_master(budgets, np.where(budgets > 0, budgets, np.where(largest > 0, largest, 1.0))), {}
    master.trial[:], revenues = start, problem.revenues
    for _ in range(200 * (len(budgets) + 1)):
        best = solve(problem.with_demand(revenues=revenues - uses @ master.trial), oracle)
        items = best.items if best.revenue > 0 else best.items[:0]  # closing the shop is always allowed
        sold = problem.probabilities(items)[0]
        plan = np.append(sold @ revenues[items], sold @ uses[items])
        slot, done = advance(master, plan, max(best.bound, 0.0) - max(best.revenue, 0.0))
        stored[slot] = items
        if done:
            break
    rows = [row for row in np.argsort(-master.mix) if master.mix[row] > 0 and len(stored[master.basis[row]])]
    return [stored[master.basis[row]] for row in rows], master.mix[rows], float(master.bound[0]), master.prices
