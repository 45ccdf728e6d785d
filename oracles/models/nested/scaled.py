"""Arithmetic that cannot overflow. A nest's weight is raised to a power, so no one scale suits every set."""

import math

from oracles.compiled import Floats, Ints, inner, lean_kernel

#: (m, e) stands for m × exp(e).
Scaled = tuple[float, float]
#: (e, V, W) stands for a set's weight Σ v and its sum Σ v r, both over exp(e). V is 0, or at least 1.
Point = tuple[float, float, float]

NO_WEIGHT: Point = (-math.inf, 0.0, 0.0)


@inner
def plus(left: Scaled, right: Scaled) -> Scaled:
    if left[0] == 0 or right[0] == 0:
        return right if left[0] == 0 else left
    if left[1] >= right[1]:
        return left[0] + right[0] * math.exp(right[1] - left[1]), left[1]
    return right[0] + left[0] * math.exp(left[1] - right[1]), right[1]


@inner
def exceeds(left: Scaled, right: Scaled) -> bool:
    return plus(left, (-right[0], right[1]))[0] > 0


@inner
def with_item(point: Point, log_weight: float, revenue: float) -> Point:
    shift, weight, earned = point
    if log_weight <= shift:
        added = math.exp(log_weight - shift)
        return shift, weight + added, earned + added * revenue
    factor = math.exp(shift - log_weight)
    return log_weight, weight * factor + 1, earned * factor + revenue


@inner
def surplus(point: Point, dissimilarity: float, level: float) -> Scaled:
    """V^γ (W / V − λ): what a nest's set adds to the fixed point's inner step at the level λ."""
    shift, weight, earned = point
    if weight == 0:
        return 0.0, 0.0
    return earned / weight - level, dissimilarity * (shift + math.log(weight))


@lean_kernel
def add_nest(totals: Floats, surpluses: Floats, sizes: Ints) -> None:
    """One stage of a multiple-choice knapsack, in place. Row k of either table is the best with at most k items.

    `sizes[k]` becomes the number of those k that go to the new nest.
    """
    for room in range(len(totals) - 1, -1, -1):
        best = 0.0, 0.0
        for size in range(min(room + 1, len(surpluses))):
            total = plus((totals[room - size, 0], totals[room - size, 1]), (surpluses[size, 0], surpluses[size, 1]))
            if size == 0 or exceeds(total, best):
                best, sizes[room] = total, size
        totals[room, 0], totals[room, 1] = best
