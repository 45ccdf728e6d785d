"""Any rules and fixed costs: a best-first branch and bound, whose relaxation keeps only the size limits.

A node's bound is its relaxation's revenue, less the costs that none of its sets can avoid. A free item's cost is
spread over the most sales that it could make, and comes off its revenue. Where size limits,
inclusions and exclusions are all that there is, the root solves the problem.
"""

import heapq
import itertools
import math
from typing import NamedTuple

import numpy as np

from oracles.binary.matrices import entries_of
from oracles.checks import LARGEST_AMOUNT
from oracles.compiled import Bools, Floats, Ints
from oracles.models.nested.fixed_point import FixedPoint
from oracles.models.nested.inner_step import InnerStep
from oracles.models.nested.limits import size_limits
from oracles.models.nested.nest_search import SLICE
from oracles.run import Run


class _Node(NamedTuple):
    """Nodes sort by falling bound."""

    negated_bound: float
    number: int
    forced: Bools
    allowed: Bools


class Tree:
    """A search that can be taken up again. If `is_brief`, a hard nest is left open."""

    def __init__(self, run: Run, is_brief: bool = False) -> None:
        problem, family = run.problem, run.family
        self.run, self.limits, self.entries = run, size_limits(problem.model, family), entries_of(family.matrix)
        self.costs = problem.costs
        #: Whether the relaxation is the problem itself.
        self.is_exact = self.limits.are_all_rows and problem.fixed_costs is None
        self._may_search_long = self.is_exact and not is_brief
        self._numbers = itertools.count()
        self._open = [_Node(-math.inf, next(self._numbers), family.forced, family.allowed)]
        self._leaf_bound = -math.inf

    def grow(self, most_nodes: int) -> None:
        for _ in range(most_nodes):
            if not self._open or self.run.is_over:
                return
            self._expand(heapq.heappop(self._open))
            self.run.tighten(max(self._leaf_bound, -self._open[0].negated_bound if self._open else -math.inf))

    def _expand(self, node: _Node) -> None:
        forced, allowed = (node.forced, node.allowed) if self.is_exact else self._propagate(node.forced, node.allowed)
        step = InnerStep(self.run.problem.model, self._net_revenues(forced, allowed), self.limits, forced, allowed)
        if not step.is_feasible:
            return
        least_cost = self.run.problem.least_cost(forced, allowed)
        relaxation = FixedPoint(self.run, step, least_cost)
        relaxation.ascend(0)
        relaxation.ascend(SLICE)
        if not relaxation.is_solved:
            relaxation.bisect_bound()
        if self._may_search_long:
            self.run.tighten(relaxation.bound)
            relaxation.ascend(math.inf)

        bound = min(relaxation.bound, -node.negated_bound)
        item = None if bound <= self.run.cutoff else self._branching_item(relaxation.items, allowed & ~forced)
        if item is None:
            self._leaf_bound = max(self._leaf_bound, bound)
            return
        only_item = np.arange(len(forced)) == item
        heapq.heappush(self._open, _Node(-bound, next(self._numbers), forced | only_item, allowed))
        heapq.heappush(self._open, _Node(-bound, next(self._numbers), forced, allowed & ~only_item))

    def _net_revenues(self, forced: Bools, allowed: Bools) -> Floats:
        """With no γ above 1, an item sells most beside the forced items alone. Otherwise every visitor might buy it."""
        model, revenues = self.run.problem.model, self.run.problem.revenues.copy()
        costly, most_sales = np.flatnonzero(allowed & ~forced & (self.costs > 0)), 1.0
        if len(costly) and model.dissimilarities.max() <= 1:
            offers = np.column_stack([costly, np.tile(np.flatnonzero(forced), (len(costly), 1))])
            most_sales = (model.choices(offers)[0][:, 0] * (1 + 1e-9)).clip(1 / LARGEST_AMOUNT)
        revenues[costly] -= self.costs[costly] / most_sales
        return revenues.clip(-LARGEST_AMOUNT)

    def _propagate(self, forced: Bools, allowed: Bools) -> tuple[Bools, Bools]:
        """Fix the items that some row leaves no choice about. If a row cannot be met, the two masks conflict."""
        (rows, items, values), limits = self.entries, self.run.family.limits
        least = values * np.where(values > 0, forced[items], allowed[items])
        rounding = 1e-12 * np.bincount(rows, np.abs(least), len(limits))
        slack = limits - np.bincount(rows, least, len(limits)) + rounding
        if (slack < 0).any():
            return np.ones_like(forced), np.zeros_like(allowed)
        is_decided = (allowed & ~forced)[items] & (np.abs(values) * (1 - 1e-12) > slack[rows])
        forced, allowed = forced.copy(), allowed.copy()
        forced[items[is_decided & (values < 0)]] = True
        allowed[items[is_decided & (values > 0)]] = False
        return forced, allowed

    def _branching_item(self, items: Ints, is_free: Bools) -> int | None:
        """The item whose change does most to mend a broken row or else to save costs, if there is one."""
        family, is_offered = self.run.family, np.isin(np.arange(len(is_free)), items)
        excess = family.matrix @ is_offered - family.limits
        is_broken = excess.max(initial=0.0) > 0
        amounts = family.row(int(excess.argmax())) if is_broken else self.costs
        savings = np.where(is_offered, amounts, -amounts) * is_free
        if savings.max(initial=0.0) > 0:
            return int(savings.argmax())
        return int(is_free.argmax()) if is_broken and is_free.any() else None
