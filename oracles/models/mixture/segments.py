"""A mixture as plain arrays, and the presolve that orders interchangeable items."""

from typing import NamedTuple

import numpy as np

from oracles.compiled import Floats, Ints
from oracles.problem import Problem


class Segments(NamedTuple):
    """Revenues (N,), weights (N, segments) over an outside weight of 1, and shares (segments,)."""

    revenues: Floats
    weights: Floats
    shares: Floats

    @classmethod
    def of(cls, problem: Problem) -> "Segments":
        shares = np.ones(1) if problem.shares is None else problem.shares.copy()
        return cls(problem.revenues.copy(), np.exp(_relative_utilities(problem).T, order="C"), shares)

    def marginal_gains(self, items: Ints) -> Floats:
        """The derivative of the revenue in each x_j, at the set `items`."""
        totals = 1 + self.weights[items].sum(axis=0)
        earned = self.revenues[items] @ self.weights[items] / totals
        return (self.weights * (self.revenues[:, None] - earned)) @ (self.shares / totals)


def _relative_utilities(problem: Problem) -> Floats:
    return np.atleast_2d(problem.utilities) - np.log(np.reshape(problem.outside_weight, (-1, 1)))


def too_heavy(problem: Problem) -> str | None:
    """Past this, a sum of weights times revenues could overflow."""
    return "a utility is above 400" if _relative_utilities(problem).max(initial=0.0) > 400 else None


def predecessors(problem: Problem, mixture: Segments) -> Ints:
    """For each item, the one that some optimal set offers before it, or −1.

    Of two items with the same weight in every segment and the same entries in every rule, swapping in the dearer
    keeps a set feasible and never earns less. So such items form a chain, by falling revenue.
    """
    from scipy import sparse

    family, before, last = problem.family, np.full(problem.n_items, -1), {}  # type: ignore[var-annotated]
    columns = sparse.csc_array(family.matrix)
    for item in np.argsort(-mixture.revenues, kind="stable").tolist():
        if family.allowed[item] > family.forced[item]:
            span = slice(columns.indptr[item], columns.indptr[item + 1])
            key = mixture.weights[item].tobytes(), columns.indices[span].tobytes(), columns.data[span].tobytes()
            before[item], last[key] = last.get(key, -1), item
    return before
