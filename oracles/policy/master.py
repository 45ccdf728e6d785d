"""The master LP of column generation: the best mix of known plans within the budgets.

    maximise Σ w_k reward_k   under   Σ w_k costs_k ≤ budgets,   Σ w_k ≤ 1,   w ≥ 0

A plan is a deterministic policy, or an assortment. The master has R + 1 rows, so a dense primal simplex suits it.
"""

from typing import NamedTuple

import numpy as np

from oracles.compiled import Floats, Ints, inner, kernel, lean_kernel

#: Column generation stops when the value is within this share of the bound.
GAP = 1e-10
#: An upper bound under this share of the rewards that cancel in it is rounding, and counts as 0.
NOISE = 1e-14


class Master(NamedTuple):
    """The state of the simplex. With m = R + 1, the first m columns are the slacks."""

    rewards: Floats  # (capacity,)
    columns: Floats  # (capacity, m): the costs over `units`, then 1
    limits: Floats  # (m,)
    units: Floats  # (R,)
    basis: Ints  # (m,)
    weights: Floats  # (m,) of the basic columns
    duals: Floats  # (m,)
    inverse: Floats  # (m, m)
    scratch: Floats  # (m + 1, m)
    counts: Ints  # how many plans have come, and whether `trial` is smoothed
    trial: Floats  # (R,) the prices at which the next plan should be best
    prices: Floats  # (R,) those that gave the lowest bound
    bound: Floats  # (1,)
    mix: Floats  # (m,) feasible weights for the basic columns
    totals: Floats  # (m,) that mix's reward and costs


@kernel
def new_master(budgets: Floats, units: Floats) -> Master:
    """An empty master. `units` holds a typical size of each cost."""
    m = len(budgets) + 1
    capacity = 6 * m + 20
    master = Master(
        np.zeros(capacity), np.zeros((capacity, m)), np.zeros(m), units, np.empty(m, np.intp), np.zeros(m),
        np.zeros(m), np.zeros((m, m)), np.zeros((m + 1, m)), np.empty(2, np.intp), np.zeros(m - 1), np.zeros(m - 1),
        np.zeros(1), np.zeros(m), np.zeros(m),
    )  # fmt: skip
    master.counts[0], master.counts[1], master.bound[0] = 0, True, np.inf
    for row in range(m):
        master.limits[row] = master.weights[row] = budgets[row] / units[row] if row < m - 1 else 1.0
        master.columns[row, row], master.inverse[row, row], master.basis[row] = 1.0, 1.0, row
    return master


@lean_kernel
def advance(master: Master, plan: Floats, slack: float) -> tuple[int, bool]:
    """Take in the (reward, costs…) of a plan that is within `slack` of the best at `master.trial`, and move that on.

    Returns the plan's slot, and whether to stop: the gap has closed, or no plan can help.
    """
    slot, dual, size = _add_plan(master, plan), plan[0] + slack, len(master.trial)
    for row in range(size):
        dual += master.trial[row] * (master.limits[row] * master.units[row] - plan[1 + row])
    if dual < master.bound[0]:
        master.bound[0] = 0.0 if dual < NOISE * plan[0] else dual
        for row in range(size):
            master.prices[row] = master.trial[row]
    moved, was_smoothed = _optimise(master, master.trial) > 0, master.counts[1]
    _feasible_mix(master, master.mix, master.totals)
    # The master's prices swing wildly. Pull them towards the best ones, unless that has just given a useless plan.
    master.counts[1] = moved
    for row in range(size if moved else 0):
        master.trial[row] = (master.trial[row] + master.prices[row]) / 2
    return slot, master.bound[0] - master.totals[0] <= GAP * master.bound[0] or not (moved or was_smoothed)


@inner
def _add_plan(master: Master, totals: Floats) -> int:
    """Store a plan's (reward, costs…) in place of the oldest one not in use, and return its slot."""
    m = len(master.basis)
    while True:
        slot, in_use = m + master.counts[0] % (len(master.rewards) - m), False
        master.counts[0] += 1
        for row in range(m):
            in_use |= master.basis[row] == slot
        if not in_use:
            break
    master.rewards[slot], master.columns[slot, m - 1] = totals[0], 1.0
    for row in range(m - 1):
        master.columns[slot, row] = totals[1 + row] / master.units[row]
    return slot


@inner
def _optimise(master: Master, prices: Floats) -> int:
    """Pivot to an optimum, and write the budgets' shadow `prices`. Return the number of pivots."""
    m, pivots = len(master.basis), 0
    while pivots < 50 * m:
        entering = _entering(master, pivots > 10 * m)
        leaving = _leaving(master, entering) if entering >= 0 else -1
        if leaving < 0:
            break
        master.basis[leaving], pivots = entering, pivots + 1
        if m < 16 or (pivots == 1 and master.counts[0] % 16 == 0):
            _invert(master)
        else:
            _eliminate(master.inverse, master.scratch[m], leaving)
        _refresh(master)
    for row in range(m - 1):
        prices[row] = max(master.duals[row], 0.0) / master.units[row]
    return pivots


@inner
def _feasible_mix(master: Master, mix: Floats, totals: Floats) -> None:
    """Write weights for the basic plans that keep every budget despite rounding, and their (reward, costs…).

    Both are zero if that fails, which takes costs of both signs.
    """
    m = len(mix)
    for row in range(m):
        mix[row] = max(master.weights[row], 0.0) if master.basis[row] >= m else 0.0
    for _ in range(3):
        fits = True
        for row in range(m - 1, -1, -1):
            used = size = 0.0
            for k in range(m):
                used += mix[k] * master.columns[master.basis[k], row]
                size += mix[k] * max(master.columns[master.basis[k], row], 0.0)
            totals[(row + 1) % m] = used * master.units[row] if row < m - 1 else 0.0
            # Stay a hair inside the limit, unless refunds cancel costs, which only holds up to rounding.
            if used > master.limits[row] - 1e-14 * size + 1e-13 * (size - used) and size > 0:
                fits, keep = False, max(1 - (used - master.limits[row]) / size - 2e-14, 0.0)
                for k in range(m):
                    mix[k] *= keep if master.columns[master.basis[k], row] > 0 else 1.0
        if fits:
            for k in range(m):
                totals[0] += mix[k] * master.rewards[master.basis[k]]
            if np.isfinite(totals[0]):
                return
    for row in range(m):
        mix[row] = totals[row] = 0.0


@inner
def _entering(master: Master, first: bool) -> int:
    """The column with the largest reduced reward, or the `first` with any (Bland's rule, against cycling)."""
    best, entering = 0.0, -1
    for k in range(min(len(master.rewards), len(master.basis) + master.counts[0])):
        gain, size = master.rewards[k], abs(master.rewards[k])
        for row in range(len(master.basis)):
            term = master.duals[row] * master.columns[k, row]
            gain, size = gain - term, size + abs(term)
        for row in range(len(master.basis) if gain > best else 0):
            gain = 0.0 if master.basis[row] == k else gain
        if gain > max(best, 1e-14 * size):
            best, entering = gain, k
            if first:
                break
    return entering


@inner
def _leaving(master: Master, entering: int) -> int:
    """The ratio test. It leaves the entering column, in terms of the basis, in the last row of `scratch`."""
    m = len(master.basis)
    least, leaving, image = np.inf, -1, master.scratch[m]
    for row in range(m):
        image[row] = size = 0.0
        for i in range(m):
            image[row] += master.inverse[row, i] * master.columns[entering, i]
            size += abs(master.inverse[row, i]) * (abs(master.columns[entering, i]) + 0.01)
        if image[row] > 1e-12 * size:  # a pivot on rounding noise would make the basis singular
            ratio = max(master.weights[row], 0.0) / image[row]
            if ratio < least or (ratio == least and master.basis[row] < master.basis[leaving]):
                least, leaving = ratio, row
    return leaving


@inner
def _eliminate(matrix: Floats, column: Floats, pivot: int) -> None:
    """Apply to `matrix` the row operations that turn `column` into a unit vector at `pivot`."""
    for i in range(len(column)):
        matrix[pivot, i] /= column[pivot]
    for row in range(len(column)):
        if row != pivot and column[row] != 0:
            for i in range(len(column)):
                matrix[row, i] -= column[row] * matrix[pivot, i]


@inner
def _invert(master: Master) -> None:
    """Invert the basis afresh, by Gauss-Jordan elimination with partial pivoting."""
    m = len(master.basis)
    work, column, inverse = master.scratch[:m], master.scratch[m], master.inverse
    for row in range(m):
        for k in range(m):
            work[row, k], inverse[row, k] = master.columns[master.basis[k], row], row == k
    for k in range(m):
        pivot = k
        for row in range(k, m):
            pivot = row if abs(work[row, k]) > abs(work[pivot, k]) else pivot
        for i in range(m):
            work[k, i], work[pivot, i] = work[pivot, i], work[k, i]
            inverse[k, i], inverse[pivot, i] = inverse[pivot, i], inverse[k, i]
        for row in range(m):
            column[row] = work[row, k]
        _eliminate(work, column, k)
        _eliminate(inverse, column, k)


@inner
def _refresh(master: Master) -> None:
    """Solve for the weights and the duals. Plans near the optimum are nearly parallel, so refine both."""
    m = len(master.basis)
    unmet, unpaid = master.scratch[0], master.scratch[m]
    for row in range(m):
        master.weights[row] = master.duals[row] = 0.0
    for _ in range(3):
        for i in range(m):
            unmet[i], unpaid[i] = master.limits[i], master.rewards[master.basis[i]]
        for k in range(m):
            for i in range(m):
                unmet[i] -= master.weights[k] * master.columns[master.basis[k], i]
                unpaid[k] -= master.duals[i] * master.columns[master.basis[k], i]
        for k in range(m):
            for i in range(m):
                master.weights[k] += master.inverse[k, i] * unmet[i]
                master.duals[i] += master.inverse[k, i] * unpaid[k]
    for k in range(m):
        if master.basis[k] < m:  # a budget with slack has no price
            master.duals[master.basis[k]] = 0.0
