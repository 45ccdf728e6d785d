"""The budget guard."""

import math
from collections.abc import Sequence

import numpy as np

from oracles.compiled import Floats


def largest_costs(costs: Floats) -> Floats:
    """The most that one round can cost, (R,), by a table of costs (X, A, R)."""
    return costs.max(axis=(0, 1))


class BudgetGuard:
    """What is left of each budget. Amounts are counted in whole, tiny units, so that no rounding builds up."""

    def __init__(self, budgets: Floats) -> None:
        self._scales = [2.0 ** min(80 - math.frexp(budget)[1], 600) for budget in budgets.tolist()]
        self._left = [int(budget * scale) for budget, scale in zip(budgets.tolist(), self._scales, strict=True)]

    @property
    def left(self) -> Floats:
        """Each budget, less what is spent or reserved."""
        return np.array([left / scale for left, scale in zip(self._left, self._scales, strict=True)])

    def fits(self, costs: Sequence[float]) -> bool:
        return all(
            cost * scale <= left or not cost for cost, scale, left in zip(costs, self._scales, self._left, strict=True)
        )

    def reserve(self, costs: Sequence[float]) -> None:
        """Set `costs` aside. Unless they are released, they stay spent."""
        for budget, cost in enumerate(costs):
            self._left[budget] -= math.ceil(cost * self._scales[budget])

    def release(self, costs: Sequence[float]) -> None:
        for budget, cost in enumerate(costs):
            self._left[budget] += math.ceil(cost * self._scales[budget])
