"""Slots, as a problem with an entry for each item in each slot."""

from functools import partial
from typing import Any

import numpy as np

from oracles.binary.matrices import Entries, as_matrix
from oracles.clock import now
from oracles.compiled import Ints
from oracles.models.mixture.model import Mixture
from oracles.models.mnl.model import MNL
from oracles.problem import Problem
from oracles.route import Route
from oracles.rules.rows import RuleRows
from oracles.run import Run

#: Past this many placements, a search may not reach a good set in time unless it starts from one.
_MANY_ENTRIES = 2_000


class Placements(Problem):
    """Entry j × N + i is item i in slot j. An item has at most one slot, and slots fill from the first."""

    __slots__ = ("_original",)

    def __init__(self, original: Problem) -> None:
        assert original.slots is not None
        self._original, n_slots = original, min(original.max_items, original.n_items)
        model: Any = {"shares": original.shares, "outside_weight": original.outside_weight}
        utilities = original.utilities[..., None, :] + np.log(original.slots[:n_slots, None])
        super().__init__(
            np.tile(original.revenues, n_slots),
            utilities=utilities.reshape(*utilities.shape[:-2], -1),
            fixed_costs=None if original.fixed_costs is None else np.tile(original.fixed_costs, n_slots),
            max_items=n_slots,
            **model,
        )
        self._set_rules(original.rules)

    @property
    def item_of(self) -> Ints:
        return np.tile(np.arange(self._original.n_items), self.max_items)

    def _rule_rows(self) -> RuleRows:
        n_items, n_slots = self._original.n_items, self.max_items
        # Row j counts slot j's items less slot j − 1's, which may be at most 1 for the first and 0 for the others.
        entries = np.arange(self.n_items)
        rows = np.append(entries // n_items, entries[:-n_items] // n_items + 1)
        columns, signs = (
            np.append(entries, entries[:-n_items]),
            np.where(np.arange(len(rows)) < len(entries), 1.0, -1.0),
        )
        order = rows.argsort(kind="stable")
        filling = as_matrix(Entries(rows[order], columns[order], signs[order]), (n_slots, self.n_items))
        by_item = RuleRows.of(self.rules, self._original.item_index).on_entries(self._original.item_of[self.item_of])
        return by_item.with_rows(filling, np.arange(n_slots) == 0, "that slots fill from the first")


def through(placements: Placements, route: Route) -> Route:
    """A route for the original problem, from one for its placements."""

    def solve(run: Run) -> None:
        run.start("feasibility search")  # so that rules which conflict are named in the problem's own terms
        run.items, run.value = None, -np.inf
        inner = run.child(placements)
        if placements.n_items > _MANY_ENTRIES:
            inner.offer(*_start(run, route))
        try:
            inner.finish(route.solve)
        finally:
            if inner.items is not None:
                run.offer(placements.item_of[inner.items], inner.solved_by)
                run.bound, run.repaired, run.has_fallen_back = inner.bound, inner.repaired, inner.has_fallen_back

    return route._replace(solve=solve)


def _start(run: Run, route: Route) -> tuple[Ints | None, str]:
    """The placements of the route's best set when every slot has the mean visibility, and who found it."""
    problem = run.problem
    assert problem.slots is not None
    kind = MNL if problem.shares is None else partial(Mixture, shares=problem.shares)
    utilities = problem.utilities + np.log(problem.slots[: problem.max_items].mean())
    level = problem.with_demand(model=kind(utilities=utilities, outside_weight=problem.outside_weight))
    level.slots = None
    route.solve(other := Run(level, max(run.gap, 0.01), now() + min((run.deadline - now()) / 4, 1.0), run.backend))
    if other.items is None:
        return None, ""
    ranking = other.solution().ranking
    return np.arange(len(ranking)) * problem.n_items + ranking, other.solved_by
