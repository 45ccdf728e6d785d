"""What a plan changes, and where the buyers of dropped items go."""

from typing import Any, NamedTuple

import numpy as np

from oracles.compiled import Floats, Ints
from oracles.problem import Problem
from oracles.solution import Solution


class Changes(NamedTuple):
    """Entries of a problem. An item whose price changes goes from its entry in `old_prices` to that in `new_prices`."""

    adds: Ints
    drops: Ints
    old_prices: Ints
    new_prices: Ints

    @classmethod
    def of(cls, solution: Solution, current: Ints) -> "Changes":
        item_of = solution.problem.item_of
        coming, going = solution.items[~np.isin(solution.items, current)], current[~np.isin(current, solution.items)]
        _, new, old = np.intersect1d(item_of[coming], item_of[going], assume_unique=True, return_indices=True)
        return cls(np.delete(coming, new), np.delete(going, old), going[old], coming[new])


def diversion(solution: Solution, changes: Changes) -> tuple[Floats, float] | None:
    """The share of the dropped items' buyers that moves to each planned item, and to no purchase, at the new prices."""
    problem = solution.problem
    flows: Any = sum(
        share * _flows(problem.with_demand(model=model), solution.items, changes)
        for share, model in problem.model.segments()
    )
    return (flows[:-1] / flows.sum(), float(flows[-1] / flows.sum())) if flows.sum() > 0 else None


def _flows(problem: Problem, planned: Ints, changes: Changes) -> Floats:
    """The visits that move from the dropped items to each planned one, and then to no purchase.

    An old choice gains exactly the buyers that the dropped items would take from it if they were still there. New items
    split the rest as they split their own sales, which is exact for one MNL.
    """
    is_new = np.isin(planned, changes.adds)
    lost = problem.probabilities(np.append(changes.drops, planned[~is_new]))[0][: len(changes.drops)].sum()
    after, is_new = np.append(*problem.probabilities(planned)), np.append(is_new, False)
    crowded, leaving = problem.probabilities(np.append(planned, changes.drops))
    flows = np.where(is_new, 0.0, after - np.append(crowded[: len(planned)], leaving))
    won = after * is_new
    return flows + won * ((lost - flows.sum()) / won.sum() if won.any() else 0.0)
