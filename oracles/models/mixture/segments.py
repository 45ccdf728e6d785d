"""A mixture as plain arrays, and the presolve that orders interchangeable items."""

from typing import NamedTuple

import numpy as np

from oracles.compiled import Floats, Ints
from oracles.models.mnl.top_k import PROBE, best_set
from oracles.problem import Problem


class Segments(NamedTuple):
    """Revenues (N,), weights (N, segments) over an outside weight of 1, shares (segments,) and fixed costs (N,)."""

    revenues: Floats
    weights: Floats
    shares: Floats
    costs: Floats

    @classmethod
    def of(cls, problem: Problem) -> "Segments":
        """The segments that have a share of the visits."""
        shares = np.ones(1) if problem.shares is None else problem.shares
        if problem.table is not None:
            weights = problem.table[1, :, None].copy()
        else:
            weights = np.exp(_relative_utilities(problem)[shares > 0].T, order="C")
        costs = problem.costs.copy()
        return cls(problem.revenues.copy(), weights, shares[shares > 0], costs)

    def segment_revenues(self, items: Ints) -> Floats:
        return self.revenues[items] @ self.weights[items] / (1 + self.weights[items].sum(axis=0))

    def own_optima(self, max_items: int) -> Floats:
        """A bound on each segment's revenue: what its own best set of at most `max_items` items earns."""
        chosen = np.empty(max_items, np.intp)
        return np.array([best_set(np.array([self.revenues, row]), chosen)[1] * PROBE for row in self.weights.T])

    def marginal_gains(self, items: Ints) -> Floats:
        """The derivative of the profit in each x_j, at the set `items`."""
        margins, totals = self.revenues[:, None] - self.segment_revenues(items), 1 + self.weights[items].sum(axis=0)
        return (self.weights * margins) @ (self.shares / totals) - self.costs


def _relative_utilities(problem: Problem) -> Floats:
    return np.atleast_2d(problem.utilities) - np.log(np.reshape(problem.outside_weight, (-1, 1)))


def too_heavy(problem: Problem) -> str | None:
    """Past this, a sum of weights times revenues could overflow."""
    return (
        "a utility is above 400"
        if problem.table is None and _relative_utilities(problem).max(initial=0.0) > 400
        else None
    )


def predecessors(problem: Problem, mixture: Segments) -> Ints:
    """For each item, the one that some optimal set offers before it, or −1.

    Of two items with the same cost, weights and entries in every rule, swapping in the dearer
    keeps a set feasible and never earns less. So such items form a chain, by falling revenue.
    """
    from scipy import sparse

    family, before, last = problem.family, np.full(problem.n_items, -1), {}  # type: ignore[var-annotated]
    columns = sparse.csc_array(family.matrix)
    for item in np.argsort(-mixture.revenues, kind="stable").tolist():
        if family.allowed[item] > family.forced[item]:
            span = slice(columns.indptr[item], columns.indptr[item + 1])
            key = (
                mixture.costs[item],
                mixture.weights[item].tobytes(),
                columns.indices[span].tobytes(),
                columns.data[span].tobytes(),
            )
            before[item], last[key] = last.get(key, -1), item
    return before
