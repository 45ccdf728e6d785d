"""A compiled depth-first branch and bound for 0/1 programs with a few dense rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from oracles.binary.dual_simplex import Simplex, new_simplex, relax, reset
from oracles.binary.program import Family, Found, Goal, Search
from oracles.compiled import Bools, Floats, Ints, inner, kernel

MOST_ROWS = 100
#: How many matrix entries the search may read before it hands over: about half a second.
MOST_WORK = 200_000_000
#: A branch is cut when it cannot beat the best set by this share.
_TIE = 1e-11


class _Knapsack(NamedTuple):
    """Maximise costs · x under x @ columns ≤ limits, over 0/1 vectors with forced ≤ x ≤ allowed."""

    columns: Floats  # (n, m)
    costs: Floats
    limits: Floats
    forced: Bools
    allowed: Bools


class _Path(NamedTuple):
    """The nodes from the root to the current one."""

    order: Ints  # the variables, with the free ones first
    n_free: Ints  # per depth
    rooms: Floats  # per depth: the room left in each row, and then the score of the fixed variables


def branch_and_bound(family: Family, goal: Goal, fallback: Search, work: int = MOST_WORK) -> Found:
    """Search `family`. One with many rows, or that proves hard, goes to `fallback`."""
    if len(family.limits) > MOST_ROWS:
        return fallback(family, goal)
    rows = np.vstack([family.dense(), np.ones(len(goal.scores))]) * family.allowed
    limits = np.append(family.limits, family.max_items)
    # Powers of two scale exactly. The cap keeps a row's smallest entries from underflowing.
    scale = np.ldexp(1.0, -np.frexp(np.abs(rows).max(axis=1, initial=0.0).clip(1e-30, 1e30))[1])
    chosen, gains = np.zeros(len(goal.scores), dtype=bool), np.zeros(len(goal.scores))
    columns = np.ascontiguousarray(rows.T * scale)
    knapsack = _Knapsack(columns, np.array(goal.scores), limits * scale, family.forced, family.allowed)
    best, root_bound, finished = _search(knapsack, goal.floor, goal.any_will_do, work, chosen, gains)
    items = np.flatnonzero(chosen) if best > goal.floor else None
    if finished:
        return Found(items)
    # The root's reduced costs settle most variables, which is what lets a general solver finish.
    settled = np.abs(gains) > root_bound - best
    core = replace(
        family, forced=family.forced | (settled & (gains > 0)), allowed=family.allowed & ~(settled & (gains < 0))
    )
    better, open_bound = fallback(core, goal._replace(floor=best))
    return Found(
        items if better is None else better, None if open_bound is None else min(max(open_bound, best), root_bound)
    )


@kernel
def _search(
    knapsack: _Knapsack, best: float, any_will_do: bool, work: int, chosen: Bools, root_gains: Floats
) -> tuple[float, float, bool]:
    """Write the best set above `best` to `chosen`. Return its score, the root's bound, and whether all was seen."""
    columns, costs, limits, forced, allowed = knapsack
    n, m = columns.shape
    lp = new_simplex(columns, costs)
    path = _Path(np.empty(n, np.intp), np.empty(n + 2, np.intp), np.empty((n + 2, m + 1)))
    order, n_free, rooms = path
    n_free[0], rooms[0, m] = n, 0.0
    for i in range(m):
        rooms[0, i] = limits[i]
    for j in range(n - 1, -1, -1):
        order[j], lp.is_free[j], lp.x[j] = j, True, 0.0
        if forced[j] and not allowed[j]:
            return best, best, True
        if forced[j] or not allowed[j]:
            _fix(lp, path, 0, j, forced[j])
    depth, root_bound, since_reset = 0, np.inf, 1 << 30
    while work > 0:
        if since_reset > 500:
            reset(lp)
            since_reset = 0
        free, room, fixed = order[: n_free[depth]], rooms[depth, :m], rooms[depth, m]
        bound, pivots = relax(lp, free, room, _cutoff(best) - fixed)
        bound, since_reset, work = bound + fixed, since_reset + pivots, work - (pivots + 1) * (len(free) + m + 8) * m
        if root_bound == np.inf:
            root_bound = bound
            for slot in range(len(free)):
                root_gains[free[slot]] = lp.reduced[free[slot]]
        if bound > _cutoff(best):
            score = _round_down(lp, free, room, fixed, limits, best, chosen)
            if any_will_do and score > best:
                return score, root_bound, True
            best = score
        branch = _settle(lp, path, depth, bound - _cutoff(best)) if bound > _cutoff(best) else -2
        if branch >= 0:  # first with the variable in; this depth resumes with it out
            _fix(lp, path, depth, branch, False)
            n_free[depth + 1] = n_free[depth]
            for i in range(m + 1):
                rooms[depth + 1, i] = rooms[depth, i]
            depth += 1
            _take(lp, rooms[depth], order[n_free[depth]])
        elif branch == -2:
            if depth == 0:
                return best, root_bound, True
            lp.x[order[n_free[depth - 1]]] = 0.0
            for slot in range(n_free[depth], n_free[depth - 1]):
                lp.is_free[order[slot]] = True
            depth -= 1
    return best, root_bound, False


@inner
def _cutoff(best: float) -> float:
    return best + _TIE * abs(best) if best > -np.inf else best


@inner
def _fix(lp: Simplex, path: _Path, depth: int, slot: int, value: bool) -> None:
    """Fix the variable at `order[slot]`, and move it behind the free ones."""
    order, n_free, rooms = path
    j, last = order[slot], n_free[depth] - 1
    order[slot], order[last], n_free[depth] = order[last], j, last
    lp.is_free[j], lp.x[j] = False, 0.0
    if value:
        _take(lp, rooms[depth], j)


@inner
def _take(lp: Simplex, room: Floats, j: int) -> None:
    lp.x[j] = 1.0
    for i in range(len(room) - 1):
        room[i] -= lp.columns[j, i]
    room[-1] += lp.costs[j]


@inner
def _settle(lp: Simplex, path: _Path, depth: int, gap: float) -> int:
    """Fix the variables whose flip would cost more than `gap`, and pick the slot of one to branch on.

    Returns −1 if this leaves a single set to look at, and −2 if that was so already.
    """
    order, n_free, _ = path
    if n_free[depth] == 0:
        return -2
    for slot in range(n_free[depth] - 1, -1, -1):
        j = order[slot]
        if abs(lp.reduced[j]) > gap and not lp.is_basic[j]:
            _fix(lp, path, depth, slot, lp.reduced[j] > 0)
    branch, most = -1, -1.0
    for slot in range(n_free[depth]):
        x = lp.x[order[slot]]
        merit = 2 + x if 1e-9 < x < 1 - 1e-9 else x
        if merit > most:
            branch, most = slot, merit
    return branch


@inner
def _round_down(
    lp: Simplex, free: Ints, room: Floats, score: float, limits: Floats, best: float, chosen: Bools
) -> float:
    """If the variables at 1 make a feasible set that beats `best`, write it to `chosen` and return its score."""
    for slot in range(len(free)):
        score += lp.costs[free[slot]] if lp.x[free[slot]] > 1 - 1e-9 else 0.0
    if score <= best:
        return best
    for i in range(len(room)):  # a quick look at the free variables, before the exact one at all
        used = 0.0
        for slot in range(len(free)):
            used += lp.columns[free[slot], i] if lp.x[free[slot]] > 1 - 1e-9 else 0.0
        if used > room[i] + 1e-9:
            return best
    for i in range(len(room)):
        used = 0.0
        for j in range(len(chosen)):
            used += lp.columns[j, i] if lp.x[j] > 1 - 1e-9 else 0.0
        if used > limits[i]:
            return best
    for j in range(len(chosen)):
        chosen[j] = lp.x[j] > 1 - 1e-9
    return score
