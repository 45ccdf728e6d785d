"""Slots of falling visibility. At each λ, the largest positive scores v_i (r_i − λ) take the most visible slots."""

import numpy as np

from oracles.compiled import Ints
from oracles.models.mnl.top_k import PROBE, best_ranking
from oracles.problem import Problem
from oracles.run import Run


def solve(run: Run) -> None:
    run.items, run.value = _best_of_allowed(run.problem)
    run.bound, run.solved_by = run.value * PROBE, "fixed point"


def refusal(problem: Problem) -> str | None:
    assert problem.slots is not None
    if problem.table is None:
        return "its weights are too far from 1"
    if (problem.slots[1:] > problem.slots[:-1]).any():
        return "a slot is more visible than the one before"
    if "rules" in problem.features and _best_of_allowed(problem)[0] not in problem.family:
        return "its rules do more than exclude items"
    return None


def _best_of_allowed(problem: Problem) -> tuple[Ints, float]:
    """The best ranking of the items that no rule excludes, and its revenue."""
    assert problem.slots is not None
    assert problem.table is not None
    table = problem.table[:2] * problem.family.allowed if "rules" in problem.features else problem.table
    chosen = np.empty(min(problem.max_items, problem.n_items), np.intp)
    count, revenue = best_ranking(table, chosen, problem.slots.copy())
    return chosen[:count], revenue
