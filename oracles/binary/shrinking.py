"""Shrinking a 0/1 program: to the items that can help, and to the rows that bind."""

from dataclasses import replace

import numpy as np

from oracles.backends import HighsBackend, Program, ask
from oracles.binary.matrices import stacked
from oracles.binary.program import Family, Found, Goal, Search
from oracles.clock import now
from oracles.compiled import Bools, Floats
from oracles.errors import SolverError

#: A core has `SMALLEST_CORE` items, and `_CORE_PER_ITEM` more for each that a set may hold.
_CORE_PER_ITEM, SMALLEST_CORE = 3, 300
_MOST_PRICINGS = 20


def on_useful_items(family: Family, goal: Goal, search: Search) -> Found:
    """`search` among the items with a positive score, and those that rules need."""
    wanted = np.zeros(len(goal.scores), dtype=bool)
    wanted[family.needed_with(goal.scores > 0)] = True
    return _among(wanted, family, goal, search)


def on_core(family: Family, goal: Goal, search: Search) -> Found:
    """`search` among the few items that the LP's prices leave a chance. A solver is slow to find them among many."""
    size = _CORE_PER_ITEM * family.max_items + SMALLEST_CORE
    if family.allowed.sum() <= 2 * size or (priced := _priced(family, goal, size)) is None:
        return search(family, goal)
    gains, bound = priced
    core = family.forced.copy()
    core[np.argsort(np.where(family.allowed, -gains, np.inf))[:size]] = True
    reach = np.where(family.allowed, bound + gains.clip(max=0), -np.inf)  # the most that a set with the item can score
    found = Found(None)
    if (reach > goal.floor).sum() > core.sum():  # a better floor will rule out more
        found = _among(core, family, goal, search)
        if found.open_bound is not None:
            return found._replace(open_bound=bound)
        if found.items is not None and goal.any_will_do:
            return found
        if found.items is not None:
            goal = goal._replace(floor=goal.scores[found.items].sum())
        if not (reach[~core] > goal.floor).any():
            return found
    better, open_bound = _among(reach > goal.floor, family, goal, search)
    return Found(found.items if better is None else better, None if open_bound is None else max(open_bound, goal.floor))


def _priced(family: Family, goal: Goal, size: int) -> tuple[Floats, float] | None:
    """Each item's score less its price in the LP, and a bound. None if the LP fails.

    Whatever the rows' prices, no set scores over the bound, less the negative gains of its items that are not forced.
    """
    from scipy import sparse

    matrix = sparse.csc_array(stacked(family.matrix, np.ones((1, len(goal.scores)))))
    limits, is_free = np.append(family.limits, family.max_items), family.allowed > family.forced
    core, gains, unit = family.forced.copy(), goal.scores, np.abs(goal.scores).max() or 1.0
    entering, prices = np.flatnonzero(is_free), np.zeros(len(limits))
    for _ in range(_MOST_PRICINGS):
        core[entering[np.argsort(-gains[entering])[:size]]] = True
        lower, upper = family.forced[core].astype(float), family.allowed[core].astype(float)
        program = Program(goal.scores[core] / unit, matrix[:, core].tocsr(), limits - np.inf, limits, lower, upper)
        try:
            duals = ask(HighsBackend(), program, deadline=goal.deadline).duals
        except SolverError:
            return None
        if duals is None and core[is_free].all():
            return None
        if duals is None:  # a minimum may call for items that score too little for the core
            size, entering = len(gains), np.flatnonzero(is_free)
            continue
        prices = duals.clip(min=0) * unit
        gains = goal.scores - prices @ matrix
        if not len(entering := np.flatnonzero(is_free & ~core & (gains > 0))):
            break
    taken = family.forced | (is_free & (gains > 0))
    rounding = 1e-12 * (prices @ (np.abs(limits) + abs(matrix) @ taken) + unit * family.max_items)
    return gains, float(prices @ limits + gains[taken].sum() + rounding)


def _among(wanted: Bools, family: Family, goal: Goal, search: Search) -> Found:
    """`search` among the `wanted` items, the forced ones, and those of the known set."""
    kept = wanted | family.forced
    if goal.known is not None:
        kept[goal.known] = True
    positions = np.flatnonzero(kept)
    known = None if goal.known is None else positions.searchsorted(goal.known)
    found = search(family.restricted(positions), goal._replace(scores=goal.scores[positions], known=known))
    return found if found.items is None else found._replace(items=positions[found.items])


def on_binding_rows(family: Family, goal: Goal, quick: Search, fallback: Search) -> Found:
    """Search with no rows, and add those that the answer breaks. A best set that breaks none is the best of all.

    Of the limits on hundreds of brands, an offer meets only a few. If `quick` gives up, `fallback` gets every row.
    """
    is_held = np.zeros(len(family.limits), dtype=bool)
    while now() < goal.deadline:
        rows = np.flatnonzero(is_held)
        items, open_bound = quick(replace(family, matrix=family.matrix[rows], limits=family.limits[rows]), goal)
        if open_bound is not None:
            break
        if items is None or items in family:
            return Found(items)
        is_broken = family.matrix @ np.bincount(items, minlength=len(goal.scores)) > family.limits
        if not (is_broken & ~is_held).any():  # two orders of a sum round differently
            break
        is_held |= is_broken
    return fallback(family, goal)
