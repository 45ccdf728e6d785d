"""The entry point for continuous prices."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from oracles.checks import LARGEST_AMOUNT, as_count, as_positive
from oracles.clock import now
from oracles.compiled import Floats, Ints
from oracles.errors import OutOfTimeError
from oracles.labels import LabelList
from oracles.models.mnl.model import MNL
from oracles.named import Auto, within
from oracles.pricing.demand import Demand, as_demand
from oracles.pricing.fixed_point import GAP, best_offer, best_prices, next_probe
from oracles.problem import Problem
from oracles.reporting import reporting
from oracles.rules.kinds import Rule
from oracles.rules.rows import as_rules
from oracles.solution import TOLERANCE


@dataclass(slots=True, eq=False)
class PricedOffer:
    """What to offer, and at which prices.

    Attributes
    ----------
    items, prices, probabilities : (k,)
        The sorted positions of the items to offer, the price of each, and the chance that a visitor buys it.
    profit, bound
        The expected price less cost per visit, and an upper bound on that of every feasible offer.
    labels
        The labels of `items`, or None if there are none.
    """

    items: Ints
    prices: Floats
    probabilities: Floats
    profit: float
    bound: float
    labels: list[Hashable] | None

    @property
    def status(self) -> Literal["optimal", "feasible"]:
        """Whether the profit is within 1e-9 of the bound."""
        return "optimal" if self.bound - self.profit <= TOLERANCE * abs(self.profit) else "feasible"

    @property
    def no_purchase(self) -> float:
        """The probability that a visitor buys nothing."""
        return max(1 - float(self.probabilities.sum()), 0.0)


def solve_prices(
    intercepts: ArrayLike,
    sensitivities: ArrayLike,
    *,
    costs: ArrayLike | None = None,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    max_items: int | None = None,
    rules: Iterable[Rule] | None = None,
    outside_weight: float = 1.0,
    labels: Iterable[Hashable] | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> PricedOffer:
    """Choose items and their prices for the most profit per visit, under an MNL.

    One number stands for every item. Series are matched by their index, which becomes the labels.

    Parameters
    ----------
    intercepts, sensitivities : (N,)
        An item's utility is its intercept − its sensitivity × its price. A sensitivity of 0 or less needs `upper`.
    costs : (N,)
        What each sale costs. By default, nothing.
    lower, upper : (N,)
        The range of each price. By default, from 0 up.
    max_items, rules, outside_weight, labels
        As in `Problem`.
    time_limit, progress
        As in `Auto`. Only rules can make a solve long.

    Examples
    --------
    >>> offer = ao.solve_prices([3, 2, 1], 0.5, costs=[2, 1, 1], upper=[6, 9, 9], max_items=2)
    >>> offer.items, offer.prices.round(2), round(offer.profit, 3)
    (array([0, 1]), array([6.  , 5.48]), 2.478)
    """
    inputs = (
        intercepts,
        sensitivities,
        0.0 if costs is None else costs,
        0.0 if lower is None else lower,
        math.inf if upper is None else upper,
    )
    demand, names = as_demand(inputs, outside_weight, labels)
    n_items = len(demand.costs)
    limit = n_items if max_items is None else min(as_count(max_items, "max_items"), n_items)
    deadline = math.inf if time_limit is None else now() + as_positive(time_limit, "time_limit")
    items, prices, probabilities, profit, bound = best_offer(demand, limit)
    offered = None if names is None else LabelList(names[item] for item in items)
    relaxed = PricedOffer(items, prices, probabilities, float(profit), float(bound), offered)
    if rules is None or not (rules := as_rules(rules)):
        return relaxed
    limits = Problem(np.zeros(n_items), weights=np.ones(n_items), max_items=limit, rules=rules, labels=names)
    if limits.is_feasible(items):
        return relaxed
    search = _RuledSearch(demand, limits, relaxed.bound)
    with reporting(search.describe, search.result, progress):
        search.run(deadline)
    result = search.result()
    assert result is not None
    return result


class _RuledSearch:
    """The fixed point under rules. At the best prices for λ, some set earns over λ, or no offer at any prices does."""

    def __init__(self, demand: Demand, limits: Problem, bound: float) -> None:
        self.demand, self.limits, self.bound = demand, limits, bound
        self.best = -math.inf
        self.offer: PricedOffer | None = None

    def run(self, deadline: float) -> None:
        probe, step = self.bound, 0
        while True:
            try:
                offer = self._best_at(probe, deadline)
            except OutOfTimeError:
                if self.offer is None:
                    raise
                return
            has_moved = offer.profit > self.best or offer.bound <= probe
            if offer.profit >= self.best - GAP * abs(self.best):  # on a tie, the later prices are the more accurate
                self.offer, self.best = offer, max(offer.profit, self.best)
            if offer.bound <= probe:
                self.bound = min(self.bound, probe)
            if self.bound <= self.best + GAP * abs(self.best) or not has_moved or now() >= deadline:
                return
            step += 1
            probe = next_probe(step, self.best, self.bound)

    def _best_at(self, probe: float, deadline: float) -> PricedOffer:
        """The best set at the prices for λ = `probe`. Its bound holds for those prices alone."""
        prices = best_prices(self.demand, probe)
        margins = prices - self.demand.costs
        unit = 2.0**400 if np.abs(margins).max(initial=0.0) > LARGEST_AMOUNT else 1.0
        model = MNL(utilities=self.demand.intercepts - self.demand.sensitivities * prices)
        problem = self.limits.with_demand(revenues=margins / unit, model=model)
        found = within(Auto(progress=False), deadline - now())(problem)
        return PricedOffer(
            found.items, prices[found.items], found.probabilities, found.profit * unit, found.bound * unit, found.labels
        )

    def result(self) -> PricedOffer | None:
        return None if self.offer is None else replace(self.offer, bound=float(max(self.bound, self.offer.profit)))

    def describe(self) -> str:
        return f"best {self.best:.6g}, bound {self.bound:.6g}"
