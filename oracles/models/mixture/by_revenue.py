"""A compiled search for mixtures with a loose size limit, or with a few chains of interchangeable items.

It decides items by falling revenue. A branch's bound lets each segment finish the set in its own best way.
"""

from typing import NamedTuple

import numpy as np

from oracles.binary.program import Family
from oracles.compiled import Floats, Ints, inner, kernel
from oracles.models.mixture.segments import Segments


class _Items(NamedTuple):
    """The free items, by falling revenue. The search decides item d at depth d."""

    revenues: Floats
    weights: Floats  # (items, segments)
    shares: Floats  # (segments,)
    heaviest: Floats  # (items, segments): the largest weight from this item on
    before: Ints  # the item's predecessor in its chain, or −1
    entries: Floats  # (items, rows), where the last row is the size limit
    relief: Floats  # (items + 1, rows): the sum of the negative entries from this item on


class _Path(NamedTuple):
    """The nodes from the root to the current one, by depth."""

    sums: Floats  # each segment's numerator and denominator
    rooms: Floats  # the room left in each row
    tried: Ints  # 0 on arrival, 1 while the item is in, and 2 while it is out


class RevenueOrderSearch:
    """A search of `family` that can be paused. `before` holds each item's predecessor in its chain, or −1."""

    def __init__(self, mixture: Segments, family: Family, before: Ints) -> None:
        free = np.flatnonzero(family.allowed > family.forced)
        self._free = free = free[np.argsort(-mixture.revenues[free], kind="stable")]
        self._forced = forced = np.flatnonzero(family.forced)
        places = np.full(len(before) + 1, -1)
        places[free] = np.arange(len(free))
        rows = np.vstack([family.dense(), np.ones(len(before))]).T
        weights, entries = mixture.weights[free], np.ascontiguousarray(rows[free])
        heaviest = np.maximum.accumulate(weights[::-1])[::-1].copy()
        relief = np.vstack([np.minimum(entries, 0)[::-1].cumsum(axis=0)[::-1], np.zeros(rows.shape[1])])
        revenues, before = mixture.revenues[free], places[before[free]]
        self._items = _Items(revenues, weights, mixture.shares, heaviest, before, entries, relief)
        sums, rooms = np.empty((len(free) + 1, 2, len(mixture.shares))), np.empty_like(relief)
        sums[0] = mixture.revenues[forced] @ mixture.weights[forced], 1 + mixture.weights[forced].sum(axis=0)
        rooms[0] = np.append(family.limits, family.max_items) - rows[forced].sum(axis=0)
        self._path, self._depth = _Path(sums, rooms, np.zeros(len(free) + 1, np.intp)), 0

    @property
    def finished(self) -> bool:
        return self._depth < 0

    def search(self, cutoff: float, gap: float, work: int) -> Ints | None:
        """Spend about `work` operations looking for sets that earn over `cutoff`. Return the best one met."""
        best = np.full(len(self._free) + 1, -1)
        self._depth = _search(self._items, self._path, self._depth, cutoff, gap, work, best)
        return None if best[-1] < 0 else np.sort(np.append(self._forced, self._free[best[:-1] == 1]))


@kernel
def _search(items: _Items, path: _Path, depth: int, cutoff: float, gap: float, work: int, best: Ints) -> int:
    """Go on from `depth`, and write each set that beats `cutoff` to `best`. Returns the depth at which to resume."""
    revenues, weights, shares, _, before, entries, relief = items
    sums, rooms, tried = path
    n_items, n_segments = weights.shape
    while depth >= 0 and work > 0:
        if tried[depth] == 0:
            work -= n_segments * (n_items - depth + 8) // 2 + rooms.shape[1]
            feasible, hopeful, revenue = True, depth < n_items, 0.0
            for row in range(rooms.shape[1]):
                feasible &= rooms[depth, row] >= 0
                hopeful &= rooms[depth, row] >= relief[depth, row] * (1 + 1e-12)
            for segment in range(n_segments):
                revenue += shares[segment] * sums[depth, 0, segment] / sums[depth, 1, segment]
            if feasible and revenue > cutoff:
                cutoff, best[n_items] = revenue + gap * abs(revenue), 0
                for item in range(n_items):
                    best[item] = item < depth and tried[item] == 1
            if not hopeful or _bound(items, path, depth) <= cutoff:
                tried[depth] = 2
        if tried[depth] == 2:
            depth -= 1
            continue
        take = tried[depth] == 0 and (before[depth] < 0 or tried[before[depth]] == 1)
        tried[depth], tried[depth + 1] = 1 if take else 2, 0
        for segment in range(n_segments):
            sums[depth + 1, 0, segment] = sums[depth, 0, segment] + take * weights[depth, segment] * revenues[depth]
            sums[depth + 1, 1, segment] = sums[depth, 1, segment] + take * weights[depth, segment]
        for row in range(rooms.shape[1]):
            rooms[depth + 1, row] = rooms[depth, row] - take * entries[depth, row]
        depth += 1
    return depth


@inner
def _bound(items: _Items, path: _Path, depth: int) -> float:
    """An upper bound on the revenue of every set below this node: the segments' own bounds, weighted by share.

    Let a segment have the numerator E and denominator W so far, and let k more items fit. If the undecided items have
    revenues r_i and weights v_i ≤ v_max, then whichever of them are added,

        revenue ≤ max (E + Σ r_i w_i) / (W + Σ w_i)  over  0 ≤ w_i ≤ v_i  with  Σ w_i ≤ k v_max.

    The maximum fills the w_i by falling revenue, for as long as r_i exceeds the ratio.
    """
    revenues, weights, shares, heaviest, before, _, _ = items
    sums, rooms, tried = path
    bound = 0.0
    for item in range(depth + 1, len(revenues)):  # below this depth `tried` is free, and marks the broken chains
        tried[item] = 2 if before[item] >= 0 and tried[before[item]] == 2 else 0
    for segment in range(len(shares)):
        earned, total = sums[depth, 0, segment], sums[depth, 1, segment]
        spare = rooms[depth, -1] * heaviest[depth, segment]
        for item in range(depth, len(revenues)):
            if revenues[item] * total <= earned * (1 - 1e-14 * np.sign(earned)) or spare <= 0:
                break
            if before[item] < 0 or tried[before[item]] != 2:
                weight = min(weights[item, segment], spare)
                earned, total = earned + weight * revenues[item], total + weight
                spare -= weight * (1 - 1e-12)
        bound += shares[segment] * earned / total
    return bound
