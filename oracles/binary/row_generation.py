"""Shrinking a 0/1 program: to the items that can help, and to the rows that bind."""

from dataclasses import replace

import numpy as np

from oracles.binary.program import Family, Found, Goal, Search
from oracles.clock import now


def on_useful_items(family: Family, goal: Goal, search: Search) -> Found:
    """`search` among the items with a positive score, and those that rules or the known set need."""
    wanted = goal.scores > 0
    if goal.known is not None:
        wanted[goal.known] = True
    useful = family.needed_with(wanted)
    known = None if goal.known is None else np.flatnonzero(np.isin(useful, goal.known))
    found = search(family.restricted(useful), goal._replace(scores=goal.scores[useful], known=known))
    return found if found.items is None else found._replace(items=useful[found.items])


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
