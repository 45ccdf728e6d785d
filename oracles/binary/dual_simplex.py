"""A compiled dual simplex for 0 ≤ x ≤ 1 and a few dense rows A x ≤ b.

It only proposes prices y ≥ 0. The bound y·b + Σ_j max(0, c_j − y·A_j) holds for any of them and is computed
afresh, so rounding in the simplex can weaken a bound but never make it wrong. Every basis stays dual feasible
when variables are fixed or freed, so each node starts from the last one's.
"""

from typing import NamedTuple

import numpy as np

from oracles.compiled import Bools, Floats, Ints, inner, kernel

_ROUNDING = 1e-14


class Simplex(NamedTuple):
    """The LP over n variables and m rows. Variable n + i is the slack of row i."""

    columns: Floats  # (n, m)
    costs: Floats  # (n,)
    is_free: Bools  # (n,) false once branching or reduced cost has fixed a variable
    x: Floats  # (n,)
    reduced: Floats  # (n,)
    basis: Ints  # (m,)
    is_basic: Bools  # (n + m,)
    inverse: Floats  # (m, m)
    prices: Floats  # (m,)
    spare: Floats  # (m,) scratch
    ratios: Floats  # (n + m,) scratch for the ratio test, as are the next two
    slopes: Floats
    candidates: Ints


@kernel
def new_simplex(columns: Floats, costs: Floats) -> Simplex:
    n, m = columns.shape
    return Simplex(
        columns, costs, np.empty(n, np.bool_), np.empty(n), np.empty(n), np.empty(m, np.intp),
        np.empty(n + m, np.bool_), np.empty((m, m)), np.empty(m), np.empty(m), np.empty(n + m), np.empty(n + m),
        np.empty(n + m, np.intp),
    )  # fmt: skip


@inner
def reset(lp: Simplex) -> None:
    """Return to the basis of slacks, which clears the rounding that the inverse has gathered."""
    n, m = lp.columns.shape
    for variable in range(n + m):
        lp.is_basic[variable] = variable >= n
    for row in range(m):
        lp.basis[row] = n + row
        for other in range(m):
            lp.inverse[row, other] = row == other


@inner
def start_from(lp: Simplex) -> None:
    """Move to a basis near the one that `is_basic` marks, and in which no price is negative."""
    (n, m), n_wanted = lp.columns.shape, 0
    for variable in range(n + m):
        lp.candidates[n_wanted] = variable
        n_wanted += variable < n and lp.is_basic[variable]
        lp.ratios[variable] = lp.is_basic[variable]
    reset(lp)
    for slot in range(n_wanted - 1, -1, -1):
        _express(lp, lp.candidates[slot])
        leaving, largest = -1, 1e-7
        for row in range(m):
            if lp.basis[row] >= n and not lp.ratios[lp.basis[row]] and abs(lp.spare[row]) > largest:
                leaving, largest = row, abs(lp.spare[row])
        if leaving >= 0:
            _pivot(lp, leaving, lp.candidates[slot])
    for _ in range(m):  # each pass brings back the slack of a row with a negative price, which makes that price 0
        entering, lowest, leaving, largest = -1, 0.0, -1, 1e-9
        for i in range(m):
            if not lp.is_basic[n + i] and _raw_price(lp, i) < lowest:
                entering, lowest = i, _raw_price(lp, i)
        if entering < 0:
            return
        for row in range(m):
            if lp.basis[row] < n and abs(lp.inverse[row, entering]) > largest:
                leaving, largest = row, abs(lp.inverse[row, entering])
        if leaving < 0:
            return
        _pivot(lp, leaving, n + entering)


@inner
def relax(lp: Simplex, free: Ints, room: Floats, cutoff: float) -> tuple[float, int]:
    """Bound the score of the `free` variables within `room`, stopping early at `cutoff`. Also count the pivots."""
    pivots = 0
    while True:
        bound = _price(lp, free, room)
        if not np.isfinite(bound):
            reset(lp)
            return _price(lp, free, room), pivots
        row, excess = _most_violated(lp)
        if bound <= cutoff or row < 0 or pivots > 20 + 10 * len(room):
            return bound, pivots
        sign = 1.0 if excess < 0 else -1.0
        entering = _ratio_test(lp, free, row, sign, abs(excess))
        if entering < 0:
            return (-np.inf if _proves_infeasible(lp, free, room, row, sign) else bound), pivots
        _pivot(lp, row, entering)
        pivots += 1


@inner
def _price(lp: Simplex, free: Ints, room: Floats) -> float:
    """Set the prices, reduced costs and non-basic values, leave the unused room in `spare`, and return the bound."""
    m, bound = len(lp.basis), 0.0
    for i in range(m):
        lp.prices[i], lp.spare[i] = max(_raw_price(lp, i), 0.0), room[i]
        bound += lp.prices[i] * (room[i] + _ROUNDING * abs(room[i]))
    for slot in range(len(free)):
        j = np.uint64(free[slot])
        reduced, size = lp.costs[j], abs(lp.costs[j])
        for i in range(m):
            reduced -= lp.prices[i] * lp.columns[j, i]
            size += lp.prices[i] * abs(lp.columns[j, i])
        lp.reduced[j] = reduced
        bound += max(reduced + _ROUNDING * size, 0.0)
        if not lp.is_basic[j]:
            lp.x[j] = reduced > 0 if abs(reduced) > 10 * _ROUNDING * size else lp.x[j] > 0.5
            if lp.x[j]:
                for i in range(m):
                    lp.spare[i] -= lp.columns[j, i]
    return bound


@inner
def _raw_price(lp: Simplex, i: int) -> float:
    price = 0.0
    for row in range(len(lp.basis)):
        price += lp.costs[lp.basis[row]] * lp.inverse[row, i] if lp.basis[row] < len(lp.costs) else 0.0
    return price


@inner
def _most_violated(lp: Simplex) -> tuple[int, float]:
    """Set the basic values. Return the row of the one furthest outside its range, and by how much, or −1."""
    n, m = lp.columns.shape
    worst, worst_excess, steepest = -1, 0.0, 0.0
    for row in range(m):
        value, norm, j = 0.0, 0.0, lp.basis[row]
        for i in range(m):
            value += lp.inverse[row, i] * lp.spare[i]
            norm += lp.inverse[row, i] ** 2
        nearest = max(0.0, value if j >= n else min(value, 1.0) if lp.is_free[j] else 0.0)
        if j < n and lp.is_free[j]:
            lp.x[j] = nearest
        excess = value - nearest
        if abs(excess) > 1e-11 and excess**2 > steepest * norm:
            worst, worst_excess, steepest = row, excess, excess**2 / norm
    return worst, worst_excess


@inner
def _ratio_test(lp: Simplex, free: Ints, row: int, sign: float, excess: float) -> int:
    """The variable that enters, after flipping those whose whole range is not enough; −1 if all are not."""
    n, m = lp.columns.shape
    count = 0
    for slot in range(len(free)):
        j, slope = np.uint64(free[slot]), 0.0
        for i in range(m):
            slope += lp.inverse[row, i] * lp.columns[j, i]
        slope *= sign * (2 * lp.x[j] - 1)
        if slope > 1e-11 and not lp.is_basic[j]:
            lp.candidates[count], lp.ratios[j], lp.slopes[j] = j, abs(lp.reduced[j]) / slope, slope
            count += 1
    for i in range(m):
        slope = -sign * lp.inverse[row, i]
        if slope > 1e-11 and not lp.is_basic[n + i]:
            lp.candidates[count], lp.ratios[n + i], lp.slopes[n + i] = n + i, lp.prices[i] / slope, np.inf
            count += 1
    passed = _weighted_quantile(lp.candidates[:count], lp.ratios, lp.slopes, excess - 1e-12)
    if passed == count:
        return -1
    for slot in range(passed):
        lp.x[lp.candidates[slot]] = 1 - lp.x[lp.candidates[slot]]
    return lp.candidates[passed]


@inner
def _weighted_quantile(items: Ints, keys: Floats, weights: Floats, target: float) -> int:
    """Reorder `items` to lead with the most that have the smallest keys and weigh under `target`. Return how many."""
    low, high = 0, len(items)
    while low < high:
        middle = low + int((high - low) * 0.381966)
        items[middle], items[high - 1] = items[high - 1], items[middle]
        pivot, split, total = keys[items[high - 1]], low, 0.0
        for slot in range(low, high - 1):
            item = items[slot]
            if keys[item] < pivot or (keys[item] == pivot and slot % 2):  # ties go to both sides
                items[slot], items[split] = items[split], item
                split, total = split + 1, total + weights[item]
        items[split], items[high - 1] = items[high - 1], items[split]
        if total >= target:
            high = split
        elif total + weights[items[split]] >= target:
            return split
        else:
            low, target = split + 1, target - total - weights[items[split]]
    return low


@inner
def _proves_infeasible(lp: Simplex, free: Ints, room: Floats, row: int, sign: float) -> bool:
    """Whether the non-negative mix of rows that this row of the inverse suggests cannot be met."""
    slack = 0.0
    for i in range(len(room)):
        lp.spare[i] = max(sign * lp.inverse[row, i], 0.0)
        slack += lp.spare[i] * (room[i] + _ROUNDING * abs(room[i]))
    for slot in range(len(free)):
        relief = 0.0
        for i in range(len(room)):
            entry = lp.columns[free[slot], i]
            relief += lp.spare[i] * (_ROUNDING * abs(entry) - entry)
        slack += max(relief, 0.0)
    return slack < 0


@inner
def _express(lp: Simplex, entering: int) -> None:
    """Write a variable's column, in terms of the basis, to `spare`."""
    n, m = lp.columns.shape
    for other in range(m):
        entry = lp.inverse[other, entering - n] if entering >= n else 0.0
        for i in range(m if entering < n else 0):
            entry += lp.inverse[other, i] * lp.columns[entering, i]
        lp.spare[other] = entry


@inner
def _pivot(lp: Simplex, row: int, entering: int) -> None:
    _express(lp, entering)
    m = len(lp.basis)
    for i in range(m):
        scaled = lp.inverse[row, i] / lp.spare[row]
        for other in range(m):
            lp.inverse[other, i] -= lp.spare[other] * scaled
        lp.inverse[row, i] = scaled
    lp.is_basic[lp.basis[row]], lp.is_basic[entering] = False, True
    lp.basis[row] = entering
