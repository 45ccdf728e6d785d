"""A stock plan, and the search for one in progress."""

import copy
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from oracles.checks import LARGEST_AMOUNT
from oracles.clock import now
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InfeasibleError, OutOfTimeError
from oracles.labels import LabelList
from oracles.models.base import BuiltInModel
from oracles.named import within
from oracles.problem import Oracle, Problem
from oracles.rules.kinds import Exclude
from oracles.solution import TOLERANCE, Solution
from oracles.solve import solve


@dataclass(frozen=True, eq=False)
class StockPlan:
    """Which sets to offer, and how often. Amounts are expected totals over the horizon.

    Attributes
    ----------
    sets, shares
        The positions of each set's items, first slot first if there are slots, and the share of visits that sees it.
        The other visits see nothing.
    value, bound
        The revenue less any fixed costs, and an upper bound on that of any way of selling the stock.
    sales : (N,)
        How many of each item sell.
    bid_prices : (R,)
        What one more unit of each stock would earn. An item is worth offering for its revenue less these.
        They prove the bound of an optimal plan, over the sets with no faint item that is sold out. Otherwise they are
        the prices of the last LP that was solved.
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
        labels = self.problem.labels
        return [None if labels is None else LabelList(labels[item] for item in items) for items in self.sets]


class StockRun:
    """The best plan within stock so far, and the lowest bound. `uses` is a sparse CSR matrix, entries × resources."""

    def __init__(
        self, problem: Problem, stock: Floats, uses: Any, horizon: float, oracle: Oracle, deadline: float
    ) -> None:
        self.problem, self.stock, self.uses, self.horizon = problem, stock, uses, horizon
        self.oracle, self.deadline = oracle, deadline
        self.is_sold_out = uses @ (stock == 0) > 0
        self._for_oracle = _without_faint_items(problem, self.is_sold_out)
        self.bound = horizon * problem.trivial_bound
        #: The prices that prove `bound`, and those of the last LP.
        self.bound_prices, self.lp_prices = np.zeros(len(stock)), np.zeros(len(stock))
        self._best = StockPlan(problem, [], np.zeros(0), 0.0, np.inf, np.zeros(problem.n_items), self.stock, "feasible")

    @property
    def weights(self) -> Floats:
        """Those of a single MNL, against an outside weight of 1."""
        assert self.problem.table is not None
        return self.problem.table[1]

    @property
    def is_proved(self) -> bool:
        return self.bound - self._best.value <= TOLERANCE * self._best.value

    @property
    def is_late(self) -> bool:
        return now() >= self.deadline

    def best_set(self, prices: Floats) -> Solution | None:
        """The oracle's set for the revenues less these bid prices. None if time ran out, or no set can be shown."""
        revenues = np.maximum(self.problem.revenues - self.uses @ prices, -LARGEST_AMOUNT)  # a bound still holds
        oracle = within(self.oracle, self.deadline - now())
        try:
            return solve(self._for_oracle.with_demand(revenues=revenues), oracle)
        except InfeasibleError as error:
            # An error that names no rules is about one set of the oracle's, and proves nothing.
            if self._for_oracle is self.problem or not error.rules:
                raise
            with suppress(OutOfTimeError):
                solve(self.problem, oracle)  # raises again if the rules are at fault, and not the stock
            self.tighten(0.0, prices)
            return None
        except OutOfTimeError:
            if self.is_late:
                return None
            raise

    def tighten(self, bound: float, prices: Floats) -> None:
        if bound < self.bound:
            self.bound, self.bound_prices = float(bound), prices.copy()

    def offer(self, items: Ints, set_of: Ints, chances: Floats, shares: Floats) -> Floats:
        """Take in a mix of feasible sets, shown less often where it overdraws a stock. Return what the whole uses.

        The sets' `items` lie end to end, each with the number of its set and its purchase probability there.
        """

        def sales_at(shares: Floats) -> Floats:
            return np.bincount(items, self.horizon * chances * shares[set_of], self.problem.n_items).astype(float)

        shares = shares / max(shares.sum(), 1.0)
        used: Floats = self.uses.T @ sales_at(shares)
        # A set shrinks by the worst ratio of stock to use among the resources that it draws on.
        room = self.stock * (1 - 1e-13)  # a hair inside, so that the sales fit however they are summed
        ratios = np.divide(room, used, out=np.ones(len(used)), where=used > room)
        item_ratios, set_ratios, entries = np.ones(self.problem.n_items), np.ones(len(shares)), self.uses.tocoo()
        np.minimum.at(item_ratios, entries.row, ratios[entries.col])
        np.minimum.at(set_ratios, set_of, np.where(chances > 0, item_ratios[items], 1.0))
        shares = shares * set_ratios
        sales, costs = sales_at(shares), self.problem.fixed_costs
        value = sales @ self.problem.revenues - (0.0 if costs is None else self.horizon * shares[set_of] @ costs[items])
        if value > self._best.value:
            starts = set_of.searchsorted(np.arange(len(shares) + 1))
            order = np.argsort(-shares, kind="stable")
            order = order[((shares > 0) & (np.diff(starts) > 0))[order]]
            shown = [items[start:end] for start, end in zip(starts[order], starts[order + 1], strict=True)]
            self._best = replace(self._best, sets=shown, shares=shares[order], value=float(value), sales=sales)
        return used

    def plan(self) -> StockPlan:
        bound = max(self.bound, self._best.value)
        if self.is_proved:
            return replace(self._best, bound=bound, bid_prices=self.bound_prices, status="optimal")
        return replace(self._best, bound=bound, bid_prices=self.lp_prices)

    def describe(self) -> str:
        return f"best {self._best.value:.6g}, bound {self.bound:.6g}"


def _without_faint_items(problem: Problem, is_sold_out: Bools) -> Problem:
    """The problem in which no set gains by an item that is sold out, and sells too faintly for an LP to see.

    No plan can show such an item. Yet no usable bid price outweighs its subsidy, or what it unlocks under the rules.
    """
    if not (is_sold_out.any() and problem.features - {"slots"} and isinstance(problem.model, BuiltInModel)):
        return problem
    least_sales = problem.model.choices(np.arange(problem.n_items))[0]  # what sells beside all others sells in any set
    may_not_sell = np.isin(problem.item_of, problem.item_of[least_sales == 0])
    is_faint = is_sold_out & (least_sales < TOLERANCE) & ~may_not_sell
    if not is_faint.any():
        return problem
    if "rules" in problem.features:
        return problem.with_limits(rules=[*problem.rules, Exclude(np.unique(problem.item_of[is_faint]))])
    other = copy.copy(problem)  # a named oracle may take fixed costs but no rules
    other.fixed_costs = np.where(is_faint, np.abs(problem.costs), problem.costs)
    return other
