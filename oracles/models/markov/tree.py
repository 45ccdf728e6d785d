"""A depth-first search that branches on the next item to take.

With F taken, let h_i be the chance of reaching item i, and r_i what it earns over moving on (see `tableau.py`). A
further set T adds Σ_T P(i | F + T) r_i to the revenue, and arrivals_i ≤ P(i | F + T) ≤ h_i. So each item has a
largest gain, and the bound adds the largest of those that fit. A node works out only the row and the column of the
tableau that its pivot needs.
"""

from typing import NamedTuple

import numpy as np

from oracles.compiled import Floats, Ints, inner, kernel
from oracles.models.markov.tableau import Tableau
from oracles.run import Run

NAME = "branch and bound"
_WORK_BETWEEN_CLOCKS = 2_000_000


class _Items(NamedTuple):
    """What is fixed about the free items. `uses` (F, rows) is their part in each row of the rules."""

    entries: Floats
    arrivals: Floats
    costs: Floats
    uses: Floats
    #: (rows,): the most room that items can give back.
    refunds: Floats


class _Path(NamedTuple):
    """The nodes from the root to the current one. Each array has a row for each depth."""

    #: Of each item: z, r and G_ii at the node, and the factors that take G to its child's.
    visits: Floats
    revenues: Floats
    pivots: Floats
    columns: Floats
    rows: Floats
    #: The items that may come next, by falling gain, and the bound on the sets that take each and none before it.
    candidates: Ints
    bounds: Floats
    n_candidates: Ints
    n_tried: Ints
    values: Floats
    room: Floats


class Tree:
    """A search that can be resumed."""

    def __init__(self, run: Run, tableau: Tableau) -> None:
        family, free, entries = run.family, tableau.free, tableau.entries
        self.run, self.tableau, self.forced = run, tableau, np.flatnonzero(family.forced)
        matrix, n_levels = family.dense(), 1 + min(family.max_items - len(self.forced), len(free))
        uses, shape = np.ascontiguousarray(matrix[:, free].T), (n_levels, len(free))
        arrivals = run.problem.model.arrivals[free]
        self.items = _Items(entries, arrivals, tableau.costs, uses, -uses.clip(max=0).sum(axis=0))
        visits, revenues, pivots, columns, rows, bounds = np.zeros((6, *shape))
        candidates, (n_candidates, n_tried) = np.zeros(shape, np.intp), np.zeros((2, n_levels), np.intp)
        values, room = np.zeros(n_levels), np.zeros((n_levels, len(matrix)))
        visits[0], revenues[0], pivots[0] = entries[-1, :-1], entries[:-1, -1], entries.diagonal()[:-1]
        # The rows get a little slack against rounding. The run checks each set exactly.
        room[0] = family.limits - matrix @ family.forced + 1e-12 * np.abs(matrix).sum(axis=1)
        values[0] = tableau.value
        self.path = _Path(
            visits, revenues, pivots, columns, rows, candidates, bounds, n_candidates, n_tried, values, room
        )
        self.depth = 0
        run.offer(self.forced, NAME)
        _rank(self.items, self.path, 0, np.arange(len(free)), -np.inf)

    def search(self, work: float) -> None:
        """Go on for about `work` multiplications, or until the run is over."""
        run, path, rounding = self.run, self.path, self.tableau.rounding
        while work > 0 and not run.is_over:
            batch = int(min(work, _WORK_BETWEEN_CLOCKS))
            self.depth, has_found, spent = _search(self.items, path, self.depth, run.cutoff - rounding, batch)
            work -= spent
            levels = np.arange(self.depth + 1)
            if has_found:
                taken = path.candidates[levels[:-1], path.n_tried[levels[:-1]] - 1]
                run.offer(np.union1d(self.forced, self.tableau.free[taken]), NAME)
                work -= 20_000 + 10 * run.problem.n_items**2
            levels = levels[path.n_tried[levels] < path.n_candidates[levels]]
            run.tighten(path.bounds[levels, path.n_tried[levels]].max(initial=-np.inf) + rounding)


@kernel
def _search(items: _Items, path: _Path, depth: int, cutoff: float, work: int) -> tuple[int, bool, int]:
    """Stop at a set that earns over `cutoff`. Return the depth (−1 at the end), whether it did, and the work done."""
    spent = 0
    while depth >= 0 and spent < work:
        at, end = path.n_tried[depth], path.n_candidates[depth]
        if at == end or path.bounds[depth, at] <= cutoff:
            depth -= 1
            continue
        path.n_tried[depth] += 1
        rest = path.candidates[depth, at + 1 : end if depth + 2 < len(path.values) else at + 1]
        _take(items, path, depth, path.candidates[depth, at], rest)
        depth += 1
        _rank(items, path, depth, rest, cutoff)
        spent += 100 + len(rest) * (20 + 2 * depth + len(items.refunds))
        if path.values[depth] > cutoff and (path.room[depth] >= 0).all():
            return depth, True, spent
    return depth, False, spent


@inner
def _take(items: _Items, path: _Path, depth: int, item: int, rest: Ints) -> None:
    """Fill in the child that takes `item`, for the items in `rest`."""
    pivot, visits, revenue = path.pivots[depth, item], path.visits[depth, item], path.revenues[depth, item]
    path.values[depth + 1] = path.values[depth] + visits / pivot * revenue - items.costs[item]
    for rule in range(len(items.refunds)):
        path.room[depth + 1, rule] = path.room[depth, rule] - items.uses[item, rule]
    for other in rest:
        column, row = items.entries[other, item], items.entries[item, other]
        for level in range(depth):
            column -= path.columns[level, other] * path.rows[level, item]
            row -= path.columns[level, item] * path.rows[level, other]
        column /= pivot
        path.columns[depth, other], path.rows[depth, other] = column, row
        path.visits[depth + 1, other] = path.visits[depth, other] - visits / pivot * row
        path.revenues[depth + 1, other] = path.revenues[depth, other] - column * revenue
        path.pivots[depth + 1, other] = path.pivots[depth, other] - column * row


@kernel
def _rank(items: _Items, path: _Path, depth: int, rest: Ints, cutoff: float) -> None:
    """Give a node its candidates: those of `rest` that the rules admit, and that a set over `cutoff` could hold."""
    places, candidates, gains = len(path.values) - 1 - depth, path.candidates[depth], path.bounds[depth]
    count = 0
    for item in rest[: len(rest) if places else 0]:
        if not _fits(items, item, path.room[depth]):
            continue
        revenue = path.revenues[depth, item]
        sales = path.visits[depth, item] / path.pivots[depth, item] if revenue > 0 else items.arrivals[item]
        gain, at = sales * revenue - items.costs[item], count
        while at and gains[at - 1] < gain:  # the parent's order is nearly right, which suits an insertion sort
            candidates[at], gains[at] = candidates[at - 1], gains[at - 1]
            at -= 1
        candidates[at], gains[at] = item, gain
        count += 1
    company = _positive_sum(gains[: min(places - 1, count)]) if count else 0.0
    while count and path.values[depth] + company + gains[count - 1] <= cutoff:
        count -= 1
    for at in range(count):  # each gain gives way to its bound, which needs only the later ones
        gains[at] += path.values[depth] + _positive_sum(gains[at + 1 : min(at + places, count)])
        if gains[at] <= cutoff:
            break
    path.n_candidates[depth], path.n_tried[depth] = count, 0


@inner
def _fits(items: _Items, item: int, room: Floats) -> bool:
    n_broken = 0
    for rule in range(len(room)):
        n_broken += items.uses[item, rule] > room[rule] + items.refunds[rule]
    return n_broken == 0


@inner
def _positive_sum(gains: Floats) -> float:
    total = 0.0
    for gain in gains:
        total += max(gain, 0.0)
    return total
