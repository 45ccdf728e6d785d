"""Slots of falling visibility. At each λ, the largest positive scores v_i (r_i − λ) take the most visible slots."""

import numpy as np

from oracles.models.mnl.top_k import PROBE, best_ranking
from oracles.problem import Problem
from oracles.run import Run


def solve(run: Run) -> None:
    problem = run.problem
    assert problem.slots is not None
    assert problem.table is not None
    chosen = np.empty(min(problem.max_items, problem.n_items), np.intp)
    count, run.value = best_ranking(problem.table, chosen, problem.slots.copy())
    run.items, run.bound, run.solved_by = chosen[:count], run.value * PROBE, "fixed point"


def refusal(problem: Problem) -> str | None:
    assert problem.slots is not None
    if problem.table is None:
        return "its weights are too far from 1"
    return "a slot is more visible than the one before" if (problem.slots[1:] > problem.slots[:-1]).any() else None
