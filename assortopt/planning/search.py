"""The search for one catalog's plan."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from assortopt.io.catalog import Catalog, Rules
from assortopt.io.tables import Table
from assortopt.planning.allowance import Allowance
from assortopt.planning.demand import Demand, seen_by
from assortopt.planning.history import with_stores_range
from assortopt.planning.menus import require_logged_values, usable_prices
from assortopt.planning.result import Plan
from oracles.checks import as_slots
from oracles.clock import now
from oracles.compiled import Floats, Ints
from oracles.named import Auto, within
from oracles.problem import Oracle
from oracles.reductions.price_menus import PricingProblem
from oracles.solve import solve

if TYPE_CHECKING:
    from assortopt.fitting.base import Fit


@dataclass(frozen=True)
class Search:
    """The arguments of `plan` that hold for every catalog."""

    fit: "Fit | None"
    max_items: int | None
    rules: Rules
    slots: ArrayLike | None
    market_share: float | None
    outside_weight: float
    extrapolate: bool
    oracle: Oracle | None
    time_limit: float | None

    def run(self, table: Table) -> Plan:
        catalog = Catalog(with_stores_range(table, self.fit))
        allowance, limits = Allowance(self.time_limit), catalog.limits(self.max_items, self.rules, self.slots)
        slots = None if limits["slots"] is None else as_slots(limits["slots"])
        current = self._current(catalog, slots)
        demand = Demand(catalog, self.fit, catalog.entry_rows, current, self.market_share, self.outside_weight, slots)
        problem, left_out = catalog.problem(demand.model(), limits), []
        if self.fit is not None and isinstance(problem, PricingProblem):
            kept = usable_prices(problem, self.fit, demand.table.take(demand.rows), current, self.extrapolate)
            if not kept.all():
                left_out = [label for label, keep in zip(problem.labels or (), kept, strict=True) if not keep]
                demand = demand.only(np.flatnonzero(kept))
                problem = catalog.problem(demand.model(), limits, demand.rows)
        if self.fit is not None and not self.extrapolate:
            matters = catalog.available[catalog.item_of[demand.rows]]
            if "current" in catalog.table:
                matters |= np.isin(demand.rows, catalog.current_rows)
            require_logged_values(self.fit, catalog.table.take(demand.rows[matters]))
        with allowance.spending(0.75) as deadline:
            has_own_limit = getattr(self.oracle, "time_limit", None) is not None
            solution = solve(problem, self.oracle if has_own_limit else within(self.oracle, deadline - now()))
        return Plan(solution, demand, left_out, Auto() if self.oracle is None else self.oracle, allowance)

    def _current(self, catalog: Catalog, slots: Floats | None) -> Ints | None:
        """The entries that are marked as current, or else all but those that are declared new by `like`."""
        rows = catalog.entry_rows
        if "current" in catalog.table:
            return np.flatnonzero(np.isin(rows, catalog.current_rows))
        if catalog.prices is not None or (slots is not None and len(rows) > len(slots)):
            return None  # the whole catalog cannot be on offer
        if self.fit is None:
            return np.arange(len(rows))
        borrows = seen_by(self.fit, catalog.table).text("item") != catalog.table.text("item")
        return np.flatnonzero(~borrows[rows])
