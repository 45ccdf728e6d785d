"""The compact LP for one MNL under a size limit K, with a stock per item, solved without an LP solver.

    maximise Σ r_i v_i y_i   under   y_0 + Σ v_i y_i ≤ 1,   Σ y_i − K y_0 ≤ 0,   0 ≤ y_i ≤ min(y_0, cap_i)

Here cap_i = stock_i / (horizon v_i). Given the duals z and μ of the two rows, one pass over the items in order of cap
finds the best y. A master of three rows mixes those answers and moves the duals (Dantzig-Wolfe decomposition).
"""

import numpy as np

from oracles.checks import LARGEST_AMOUNT
from oracles.compiled import Floats
from oracles.policy.master import advance, new_master
from oracles.policy.stock_run import StockRun

_MOST_PASSES = 300
#: A limit on y that keeps each pass finite. The first row holds y to 1, so this one ends with a dual of 0.
_LARGEST_Y = 2.0


def suits(run: StockRun) -> bool:
    """Whether a problem that suits the compact LP has this form."""
    family, n_items = run.problem.family, run.problem.n_items
    has_own_stocks = run.uses.shape[1] == run.uses.nnz == n_items and (run.uses.diagonal() == 1).all()
    return bool(has_own_stocks and not len(family.limits) and not family.forced.any())


def solve(run: StockRun) -> tuple[Floats, Floats]:
    """Return y, with y_0 last, and the bid prices. With extreme numbers they may be far from optimal."""
    problem, family = run.problem, run.problem.family
    items = np.flatnonzero(family.allowed & (problem.revenues > 0) & (run.weights > 0))
    with np.errstate(over="ignore"):
        caps = np.minimum(run.stock[items] / run.horizon / run.weights[items], _LARGEST_Y)
    order = np.argsort(-caps)
    items, caps = items[order], caps[order]
    knapsack = _Knapsack(problem.revenues[items], run.weights[items], caps, family.max_items)

    master = new_master(np.array([1.0, 0.0]), np.array([1.0, max(family.max_items, 1.0)]))
    columns: dict[int, Floats] = {}  # each slot's y
    for _ in range(_MOST_PASSES):
        column = knapsack.best_y(*master.trial)
        slot, is_done = advance(master, knapsack.rows @ column, 0.0)
        columns[slot] = column
        if is_done or run.is_late or not (master.trial <= LARGEST_AMOUNT).all():
            break

    y, prices = np.zeros(problem.n_items + 1), np.zeros(problem.n_items)
    in_use = master.mix > 0
    y[np.append(items, -1)] = sum(
        share * columns[slot] for slot, share in zip(master.basis[in_use], master.mix[in_use], strict=True)
    )
    prices[items] = knapsack.bid_prices(*master.prices)
    return y, prices


class _Knapsack:
    """The LP with its two rows priced into the objective. The items come in falling order of cap."""

    def __init__(self, revenues: Floats, weights: Floats, caps: Floats, max_items: int) -> None:
        self.revenues, self.weights, self.caps, self.max_items = revenues, weights, caps, max_items
        #: The objective and the two rows, with y_0 last.
        self.rows = np.column_stack([[revenues * weights, weights, np.ones(len(caps))], [0, 1, -max_items]])

    def best_y(self, z: float, mu: float) -> Floats:
        gains, first_capped, _ = self._break_even(z, mu)
        y_0 = self.caps[first_capped] if first_capped < len(gains) else 0.0
        if z < self.max_items * mu:  # raising y_0 pays by itself
            y_0 = _LARGEST_Y
        return np.append(np.minimum(self.caps, y_0) * (gains > 0), y_0)

    def bid_prices(self, z: float, mu: float) -> Floats:
        """The duals of the caps, per unit of stock. Each takes away as much of its item's gain as y_0 does not need."""
        _, first_capped, unpaid = self._break_even(z, mu)
        with np.errstate(over="ignore"):
            prices = self.revenues - z - mu / self.weights
            prices[first_capped : first_capped + 1] -= unpaid / self.weights[first_capped : first_capped + 1]
        prices[:first_capped] = prices[self.caps == _LARGEST_Y] = 0.0
        return prices.clip(min=0)

    def _break_even(self, z: float, mu: float) -> tuple[Floats, int, float]:
        """Raising y_0 costs z − K μ a unit, and earns the gains of the items that are not yet at their caps.

        Return each item's gain a unit, the first item at which their running total covers that cost, and how much of
        the cost the items before it leave unpaid.
        """
        gains, cost = np.maximum(self.weights * (self.revenues - z) - mu, 0.0), max(z - self.max_items * mu, 0.0)
        totals = gains.cumsum()
        first_capped = int(totals.searchsorted(cost))
        return gains, first_capped, cost - (totals[first_capped - 1] if first_capped else 0.0)
