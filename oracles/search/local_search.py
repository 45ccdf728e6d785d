"""Add, drop and swap moves on any model: a fast answer with no proof."""

from collections.abc import Callable
from functools import partial

import numpy as np

from oracles.compiled import Ints
from oracles.route import Route
from oracles.run import Run

NAME = "local search"


def climb(run: Run, items: Ints, best_move: Callable[[Ints], Ints]) -> None:
    """From the feasible set `items`, take the `best_move` while that helps. The run is offered each set."""
    problem = run.problem
    value, family = problem.value(items), problem.family
    run.offer(items, NAME)
    while not run.is_late:
        moved = best_move(items)  # it may have been rated on running sums, so check it on fresh ones
        if not ((gain := problem.value(moved) - value) > 1e-13 * abs(value) and moved in family):
            return
        items, value = moved, value + gain
        run.offer(items, NAME)


def _best_move(run: Run, items: Ints) -> Ints:
    """The best set that one addition or removal reaches or, if none helps, the first swap that does."""
    others = np.setdiff1d(np.flatnonzero(run.family.allowed), items, assume_unique=True)
    removals = [np.delete(items, at) for at in range(len(items))]

    def additions(kept: Ints) -> list[Ints]:
        has_room = len(kept) < run.family.max_items
        return [np.sort(np.append(kept, other)) for other in others] if has_room else []

    best = _best_of(run, additions(items), _best_of(run, removals, items))
    for kept in removals:
        if best is items and not run.is_late:
            best = _best_of(run, additions(kept), items)
    return best


def _best_of(run: Run, sets: list[Ints], holder: Ints) -> Ints:
    """The best feasible one among sets of one size, or `holder` if none beats it."""
    if not sets:
        return holder
    feasible = np.array(sets)[run.family.holds(np.array(sets))]
    values = run.problem.values(feasible)
    return feasible[values.argmax()] if values.max(initial=-np.inf) > run.problem.value(holder) else holder


def _solve(run: Run) -> None:
    """Climb from the smallest feasible set, and from the best set that takes items by falling revenue."""
    problem, smallest = run.problem, run.start(NAME)
    dearest = np.argsort(-problem.revenues, kind="stable")
    for size in np.unique(np.geomspace(1, max(problem.family.max_items, 1), 50).astype(int)):
        run.offer(np.union1d(smallest, dearest[:size]), NAME)
    for start in (run.incumbent, smallest):
        climb(run, start, partial(_best_move, run))


ROUTES = [Route(("LocalSearch", "Auto"), _solve, None, {"rules", "fixed costs"})]
