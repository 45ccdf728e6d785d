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
    problem, family = run.problem, run.problem.family
    best, best_value, others = items, problem.value(items), np.setdiff1d(np.flatnonzero(family.allowed), items)

    def with_each_other(kept: Ints) -> Ints:
        return np.sort(np.column_stack([np.tile(kept, (len(others), 1)), others]), axis=1)

    removals = np.array([np.delete(items, at) for at in range(len(items))], np.intp)
    singles = [removals] * (len(items) > 0) + [with_each_other(items)] * (len(items) < family.max_items)
    for step in range(len(singles) + len(removals)):
        if step >= len(singles) and (best is not items or run.is_late):
            break
        sets = singles[step] if step < len(singles) else with_each_other(removals[step - len(singles)])
        values = problem.values(sets := sets[family.holds(sets)])
        if values.max(initial=-np.inf) > best_value:
            best, best_value = sets[values.argmax()], values.max()
    return best


def _solve(run: Run) -> None:
    """Climb from the smallest feasible set, and from the best set that takes items by falling revenue."""
    problem, smallest = run.problem, run.start(NAME)
    dearest = np.argsort(-problem.revenues, kind="stable")
    for size in np.unique(np.geomspace(1, max(problem.family.max_items, 1), 50).astype(int)):
        run.offer(np.union1d(smallest, dearest[:size]), NAME)
    for start in (run.incumbent, smallest):
        climb(run, start, partial(_best_move, run))


ROUTES = [Route(("LocalSearch", "Auto"), _solve, None, {"rules"})]
