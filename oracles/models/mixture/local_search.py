"""Local search for mixtures, with compiled moves, from the best sets of the largest segments."""

import numpy as np

from oracles.binary.matrices import entries_of
from oracles.binary.program import Search
from oracles.binary.searches import general_search
from oracles.compiled import Bools, Floats, Ints, inner, inner_sum, kernel
from oracles.models.mixture.segments import Segments
from oracles.models.mnl import fixed_point
from oracles.problem import Problem
from oracles.run import Run
from oracles.search.local_search import NAME, climb

_MOST_STARTS = 8
#: How many weights one move may read, so that a time limit or Ctrl-C is soon seen.
_MOST_WORK = 200_000_000


def local_search(run: Run, general: Search = general_search) -> None:
    """Give the run a good incumbent, and the bound that lets each segment have its own set."""
    problem, mixture, starts = run.problem, Segments.of(run.problem), [run.start(NAME)]
    bounds = mixture.own_optima(run.family.max_items)
    for segment in np.argsort(-mixture.shares, kind="stable")[:_MOST_STARTS]:
        if not run.is_late:
            own = Run(
                Problem(mixture.revenues, weights=mixture.weights[:, segment], max_items=problem.max_items),
                deadline=run.deadline,
            )
            own.family = run.family
            own.offer(starts[0], NAME)
            fixed_point.solve(own, general)
            starts.append(own.incumbent)
            bounds[segment] = min(bounds[segment], own.bound)
            run.offer(own.items, NAME)
    run.bound = float(mixture.shares @ bounds - mixture.costs.clip(max=0).sum())
    for start in sorted(starts, key=problem.value, reverse=True):
        improve(run, mixture, start)


def improve(run: Run, mixture: Segments, start: Ints) -> None:
    """Offer the run the sets on a climb from the feasible set `start`."""
    family, entries = run.family, entries_of(run.family.matrix)
    by_item, most_drops = entries.columns.argsort(kind="stable"), 1 + _MOST_WORK // max(mixture.weights.size, 1)
    starts = entries.columns[by_item].searchsorted(np.arange(len(family.allowed) + 1))
    columns = starts, entries.rows[by_item], entries.values[by_item]

    def best_move(items: Ints) -> Ints:
        chosen, movable = np.zeros(len(family.allowed), dtype=bool), family.allowed > family.forced
        chosen[items] = True
        if len(items) > most_drops:  # then only the least useful items may be dropped
            movable[items[np.argsort(mixture.marginal_gains(items)[items])[most_drops:]]] = False
        room = family.limits - family.matrix @ chosen
        for item in _best_move(mixture, chosen, movable, len(items) < family.max_items, room, columns):
            if item >= 0:
                chosen[item] = not chosen[item]
        return np.flatnonzero(chosen)

    if len(family.allowed):
        climb(run, start, best_move)


@kernel
def _best_move(
    mixture: Segments, chosen: Bools, movable: Bools, may_add: bool, room: Floats, columns: tuple[Ints, Ints, Floats]
) -> tuple[int, int]:
    """The item to drop and the item to add, each −1 for none. Swaps are tried only if no single change helps."""
    (revenues, weights, shares, costs), (starts, rows, entries) = mixture, columns
    n_items, n_segments = weights.shape
    earned, total = np.empty(n_segments), np.empty(n_segments)
    best, move, broken = -np.inf, (-1, -1), 0
    for swaps in range(2):
        for drop in range(-1, n_items):
            if drop >= 0 and not (chosen[drop] and movable[drop]):
                continue
            for segment in range(n_segments):
                earned[segment], total[segment] = 0.0, 1.0
            for item in range(n_items):
                for segment in range(n_segments if chosen[item] and item != drop else 0):
                    earned[segment] += weights[item, segment] * revenues[item]
                    total[segment] += weights[item, segment]
            broken += _shift(room, starts, rows, entries, drop, 1.0)
            for add in range(-1, n_items if (drop < 0 and may_add) or (drop >= 0 and swaps) else 0):
                if add >= 0 and (chosen[add] or not movable[add]):
                    continue
                revenue = _revenue_with(earned, total, shares, weights[add], revenues[add], add >= 0)
                revenue += (costs[drop] if drop >= 0 else 0.0) - (costs[add] if add >= 0 else 0.0)
                if revenue > best:
                    if broken + _shift(room, starts, rows, entries, add, -1.0) == 0:
                        best, move = revenue, (drop, add)
                    _shift(room, starts, rows, entries, add, 1.0)
            broken += _shift(room, starts, rows, entries, drop, -1.0)
        if move != (-1, -1):
            break
    return move


@inner
def _shift(room: Floats, starts: Ints, rows: Ints, entries: Floats, item: int, sign: float) -> int:
    """Give back (sign 1) or use up (−1) an item's share of each row. Return the change in the rows that are broken."""
    change = 0
    for entry in range(starts[item], starts[item + 1] if item >= 0 else 0):
        change -= room[rows[entry]] < 0
        room[rows[entry]] += sign * entries[entry]
        change += room[rows[entry]] < 0
    return change


@inner_sum
def _revenue_with(earned: Floats, total: Floats, shares: Floats, weights: Floats, revenue: float, add: bool) -> float:
    result = 0.0
    for segment in range(len(shares)):
        weight = weights[segment] * add
        result += shares[segment] * (earned[segment] + weight * revenue) / (total[segment] + weight)
    return result
