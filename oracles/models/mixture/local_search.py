"""Add, drop and swap moves from several starts: a fast answer with no proof."""

import time
from dataclasses import dataclass

import numpy as np

from oracles.binary.program import Search
from oracles.binary.searches import general_search
from oracles.compiled import Bools, Floats, Ints, inner, inner_sum, kernel
from oracles.conflicts import any_feasible, conflict_error
from oracles.models.mixture.segments import Mixture
from oracles.models.mnl.fixed_point import fixed_point, solve_size_limit
from oracles.problem import Problem
from oracles.run import Run
from oracles.solution import Solution

NAME = "local search"
_MOST_STARTS = 8
#: How many weights one move may read, so that a time limit or Ctrl-C is soon seen.
_MOST_WORK = 200_000_000


@dataclass(frozen=True)
class LocalSearch:
    """Add, drop and swap items while that helps, starting from the best sets of the largest segments.

    Its bound is what the segments would earn if each had its own set, so the status is rarely "optimal".
    """

    def __call__(self, problem: Problem) -> Solution:
        return Run(problem).finish(local_search)


def local_search(run: Run, general: Search = general_search) -> None:
    """Give the run a good incumbent, and the bound that lets each segment have its own set."""
    problem, mixture = run.problem, Mixture.of(run.problem)
    if not run.offer(any_feasible(problem, run.deadline), NAME):
        raise conflict_error(problem)
    bounds = [solve_size_limit(segment).bound for segment in problem.segments or (problem,)]
    starts = [run.incumbent]
    for segment in np.argsort(-mixture.shares, kind="stable")[:_MOST_STARTS]:
        if not run.is_late:
            own = Run(problem.for_segment(segment), deadline=run.deadline)
            own.offer(starts[0], NAME)
            fixed_point(own, general)
            starts.append(own.incumbent)
            bounds[segment] = min(bounds[segment], own.bound)
            run.offer(own.items, NAME)
    run.bound = float(mixture.shares @ bounds)
    for start in sorted(starts, key=problem.revenue, reverse=True):
        run.offer(improve(problem, mixture, start, run.deadline), NAME)


def improve(problem: Problem, mixture: Mixture, items: Ints, deadline: float) -> Ints:
    """Make the best feasible move from a feasible set, until none helps."""
    from scipy import sparse

    family, revenue = problem.family, problem.revenue(items)
    columns, movable = sparse.csc_array(family.matrix), family.allowed > family.forced
    rule_columns = columns.indptr.astype(np.intp), columns.indices.astype(np.intp), columns.data
    while time.monotonic() < deadline:
        chosen = np.zeros(problem.n_items, dtype=bool)
        chosen[items] = True
        room = family.limits - family.matrix @ chosen
        changeable, most_drops = movable.copy(), 1 + _MOST_WORK // mixture.weights.size
        if len(items) > most_drops:  # then only the least useful items may be dropped
            changeable[items[np.argsort(mixture.marginal_gains(items)[items])[most_drops:]]] = False
        for item in _best_move(*mixture, chosen, changeable, len(items) < family.max_items, room, *rule_columns):
            if item >= 0:
                chosen[item] = not chosen[item]
        moved = np.flatnonzero(chosen)
        # The move was rated on running sums, so check it on fresh ones.
        if not ((gain := problem.revenue(moved) - revenue) > 1e-13 * abs(revenue) and moved in family):
            break
        items, revenue = moved, revenue + gain
    return items


@kernel
def _best_move(
    revenues: Floats, weights: Floats, shares: Floats, chosen: Bools, movable: Bools, may_add: bool, room: Floats,
    starts: Ints, rows: Ints, entries: Floats,
) -> tuple[int, int]:  # fmt: skip
    """The item to drop and the item to add, each −1 for none. Swaps are tried only if no single change helps."""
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
