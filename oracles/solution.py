"""What every assortment oracle returns."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

from oracles.compiled import Floats, Ints
from oracles.labels import LabelList

#: Revenues that agree to this relative tolerance count as equal.
TOLERANCE = 1e-9


@dataclass(slots=True, eq=False, repr=False)
class Solution:
    """An offer and what is known of it. Build one with `Problem.solution`.

    Attributes
    ----------
    problem
        The `Problem` that was solved.
    items : (k,)
        The sorted positions of the items to offer.
    revenue
        Their expected revenue per visit.
    bound
        An upper bound on the profit of every feasible set.
    status
        "optimal" when the profit is proved to be within the oracle's gap of the optimum, else "feasible".
    solved_by
        The route, back end or oracle whose answer this is.
    repaired
        Whether the back end's first answer was unusable or beaten, so that it was asked again.
    allowed_gap
        The relative gap that the oracle was allowed.
    slot_order
        `ranking`, if the problem has slots.
    """

    problem: Any
    items: Ints
    revenue: float
    bound: float
    status: Literal["optimal", "feasible"]
    solved_by: str = ""
    repaired: bool = False
    allowed_gap: float = 0.0
    slot_order: Ints | None = None

    @property
    def profit(self) -> float:
        """The revenue less any fixed costs: what is maximised, and what `bound` bounds."""
        costs = self.problem.fixed_costs
        return self.revenue if costs is None else self.revenue - float(costs[self._offer].sum())

    @property
    def _offer(self) -> Ints:
        return self.items if self.slot_order is None else self.slot_order

    @property
    def ranking(self) -> Ints:
        """The items, first slot first. With no slots, those that add most to the revenue come first."""
        if self.slot_order is not None:
            return self.slot_order
        gains = self.probabilities * (self.problem.revenues[self.items] - self.revenue)
        return self.items[(-gains).argsort(kind="stable")]

    @property
    def gap(self) -> float:
        """The gap that was proved: the share of the profit by which a better set could beat it."""
        profit = self.profit
        shortfall = self.bound - profit
        return shortfall / abs(profit) if profit else math.inf if shortfall else 0.0

    @property
    def labels(self) -> list[Hashable] | None:
        """The labels of `items`, or None if the problem has none."""
        labels = self.problem.labels
        return None if labels is None else LabelList(labels[item] for item in self.items)

    @property
    def probabilities(self) -> Floats:
        """The purchase probability of each of `items`."""
        return self.problem.probabilities(self._offer)[0][self._offer.argsort()]

    @property
    def no_purchase(self) -> float:
        """The probability that a visitor buys nothing."""
        return self.problem.probabilities(self._offer)[1]

    def __repr__(self) -> str:
        offer = f"items={self.items.tolist()}" if self.labels is None else f"labels={self.labels}"
        notes = ("" if self.status == "optimal" else f", bound={self.bound:.6g}") + ", repaired=True" * self.repaired
        offer += "" if self.slot_order is None else f", ranking={self.slot_order.tolist()}"
        profit = "" if self.profit == self.revenue else f", profit={self.profit:.6g}"
        return f"Solution({offer}, revenue={self.revenue:.6g}{profit}, status={self.status!r}{notes})"
