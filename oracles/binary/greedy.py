"""Greedy search, which is exact when the rows only cap groups that are disjoint or nested (a laminar matroid)."""

from functools import partial

import numpy as np

from oracles.binary.matrices import entries_of
from oracles.binary.program import Family, Found, Goal, Search
from oracles.compiled import Bools, Ints, lean_kernel


def greedy_search(family: Family) -> Search | None:
    """The greedy search for `family`, or None if it would not be exact."""
    matrix, (rows, items, values) = family.matrix, entries_of(family.matrix)
    if (values != 1).any():
        return None
    # Group 0 holds every item. `owners` is each item's smallest group, and `parents` each group's next one out.
    starts = rows.searchsorted(np.arange(matrix.shape[0] + 1))
    owners, parents = np.zeros(matrix.shape[1], np.intp), np.full(matrix.shape[0] + 1, -1)
    if not _nest(np.argsort(starts[:-1] - starts[1:]), starts, items, owners, parents):
        return None
    return partial(_search, owners=owners, parents=parents)


def _search(family: Family, goal: Goal, owners: Ints, parents: Ints) -> Found:
    room = np.floor(np.append(family.max_items, family.limits)).clip(-1, len(owners)).astype(np.intp)
    chosen, forced = np.zeros(len(owners), dtype=bool), np.flatnonzero(family.forced)
    if room.min() < 0 or not family.allowed[forced].all() or _take(forced, owners, parents, room, chosen) < len(forced):
        return Found(None)
    hopeful = np.flatnonzero((goal.scores > 0) & (family.allowed > family.forced))
    _take(hopeful[np.argsort(-goal.scores[hopeful])], owners, parents, room, chosen)
    items = np.flatnonzero(chosen)
    return Found(items if goal.scores[items].sum() > goal.floor else None)


@lean_kernel
def _nest(largest_first: Ints, starts: Ints, items: Ints, owners: Ints, parents: Ints) -> bool:
    """Place each row inside the smallest group so far that holds its items. Fails if two groups cross."""
    for slot in range(len(largest_first)):
        row = largest_first[slot]
        for entry in range(starts[row], starts[row + 1]):
            if entry > starts[row] and owners[items[entry]] != parents[row + 1]:
                return False
            parents[row + 1], owners[items[entry]] = owners[items[entry]], row + 1
    return True


@lean_kernel
def _take(items: Ints, owners: Ints, parents: Ints, room: Ints, chosen: Bools) -> int:
    """Take each of `items`, in order, that all its groups have room for. Return how many."""
    taken = 0
    for slot in range(len(items)):
        group = owners[items[slot]]
        while group >= 0 and room[group] > 0:
            group = parents[group]
        if group < 0:
            chosen[items[slot]], group, taken = True, owners[items[slot]], taken + 1
            while group >= 0:
                room[group] -= 1
                group = parents[group]
    return taken
