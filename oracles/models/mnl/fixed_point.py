"""The exact fixed point (Dinkelbach).

Its inner step is compiled: a top K for a size limit, a greedy pass for disjoint or nested groups, and otherwise a
branch and bound that passes hard cases on to HiGHS.
"""

from functools import partial

import numpy as np

from oracles.backends import name_of
from oracles.binary.program import Family, Found, Goal, Search
from oracles.binary.searches import fastest_search, general_search
from oracles.binary.shrinking import on_useful_items
from oracles.binary.through_backend import through_backend
from oracles.compiled import Floats, Ints, is_uncompiled
from oracles.models.mnl.ascent import ascend
from oracles.models.mnl.top_k import PROBE, best_set, set_revenue
from oracles.models.mnl.working_weights import working_table
from oracles.problem import Problem
from oracles.run import Run
from oracles.solution import Solution

NAME = "fixed point"
_MANY_ITEMS = 1_000


def solve(run: Run, general: Search = general_search) -> None:
    """`general` is the inner step where nothing quicker is exact."""
    family, relaxed = run.family, solve_size_limit(run.problem)
    run.bound = relaxed.bound
    if relaxed.items in family:
        run.items, run.value, run.solved_by = relaxed.items, relaxed.revenue, NAME
    else:  # just under the optimum without rules, few items have a positive score, and they are the right ones
        ascend(run, family, fastest_search(family, general), NAME, guess=0.9 * relaxed.revenue)


def solve_on_backend(run: Run) -> None:
    """The fixed point with the run's back end as its inner step."""
    search = partial(on_useful_items, search=partial(through_backend, backend=run.backend))
    relaxed = solve_size_limit(run.problem)
    is_tight = relaxed.items in run.family  # then one solve at the optimum both finds the set and proves it
    ascend(
        run, run.family, search, name_of(run.backend), relaxed.bound if is_tight else 0.9 * relaxed.revenue, is_tight
    )


def solve_size_limit(problem: Problem) -> Solution:
    """The optimum under the size limit alone, ignoring any rules."""
    if problem.n_items > _MANY_ITEMS and is_uncompiled() and problem.is_plain and problem.table is not None:
        return _solve_uncompiled(problem)
    chosen, table = np.empty(min(problem.max_items, problem.n_items), np.intp), problem.table
    count, revenue = best_set(table_of(problem) if table is None else table, chosen)
    items = chosen if count == len(chosen) else chosen[:count].copy()
    if table is None:
        revenue = problem.value(items := without_cheap_items(table_of(problem), items))
    return Solution(problem, items, revenue, revenue * PROBE, "optimal", NAME)


def _solve_uncompiled(problem: Problem) -> Solution:
    """`solve_size_limit` with NumPy as its inner step, for a process that need not wait for numba."""
    run = Run(problem)
    ascend(run, run.family, _top_scores, NAME)
    return run.solution()


def _top_scores(family: Family, goal: Goal) -> Found:
    """The items with the largest positive scores. Among equal scores the earlier item wins."""
    scores, size = goal.scores, family.max_items
    items = np.flatnonzero((scores > 0) & (scores >= np.partition(scores, -size)[-size]))
    return Found(items if len(items) <= size else np.sort(items[(-scores[items]).argsort(kind="stable")[:size]]))


def size_frontier(table: Floats, largest: int) -> Floats:
    """The best revenue under each size limit from 0 to `largest`."""
    revenues, chosen = np.zeros(largest + 1), np.empty(largest, np.intp)
    n_in_best, best = best_set(table, chosen)
    revenues[n_in_best:] = best
    for size in range(1, n_in_best):
        revenues[size] = best_set(table, chosen[:size])[1]
        if size.bit_count() == 1 and table.shape[1] > _MANY_ITEMS:  # now and then, drop what is too cheap to help
            table = table[:2].compress(table[0] * PROBE >= revenues[size], axis=1)
    return np.maximum.accumulate(revenues)


def table_of(problem: Problem) -> Floats:
    """The revenues and the working weights."""
    return working_table(problem.revenues, problem.model)[0] if problem.table is None else problem.table


def without_cheap_items(table: Floats, items: Ints) -> Ints:
    """A set that is optimal under the working weights, less the items priced under its revenue.

    They never help, and their true weights may be far above their working ones.
    """
    return items[table[0, items] * PROBE >= set_revenue(table, items)]
