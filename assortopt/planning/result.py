"""A plan: the best set of a catalog, beside its current range."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from assortopt.io.catalog import Catalog
from assortopt.planning import doubts, notes
from assortopt.planning.allowance import Allowance
from assortopt.planning.changes import Changes, diversion
from assortopt.planning.demand import Demand
from oracles.compiled import Bools, Floats, Ints
from oracles.problem import Oracle, Problem
from oracles.solution import Solution
from oracles.what_if import Frontier, RuleCosts, price_rules, trace_frontier

if TYPE_CHECKING:
    from assortopt.fitting.base import Fit


@dataclass(eq=False, repr=False)
class Plan:
    """The best set of a catalog, beside its current range. Amounts are per visit. Make one with `plan`.

    Attributes
    ----------
    solution
        The set to offer.
    left_out
        The (item, price) pairs of the menus that were not considered, being beyond what the model's log holds.
    sources
        The catalog and the rules as they were given, which a report must not overwrite.
    """

    solution: Solution
    demand: Demand
    left_out: list[Any]
    oracle: Oracle | None
    allowance: Allowance
    sources: tuple[object, ...] = ()

    @property
    def problem(self) -> Problem:
        return self.solution.problem

    @property
    def catalog(self) -> Catalog:
        return self.demand.catalog

    @property
    def model(self) -> "Fit | None":
        return self.demand.fit

    @property
    def current(self) -> Ints | None:
        """The positions of the current range. None for price menus with no column `current`."""
        return self.demand.current

    @property
    def against(self) -> str:
        """What the uplift is measured against."""
        is_whole = "current" not in self.catalog.table and np.size(self.current) == self.problem.n_items  # type: ignore[arg-type]
        return "whole catalog" if is_whole else "current range"

    @cached_property
    def current_profit(self) -> float | None:
        return None if self.current is None else self.problem.profit(self.current)

    @cached_property
    def current_breaks_limits(self) -> bool:
        """Whether the current range could not be planned, so that the best plan may earn less than it."""
        return self.current is not None and not self.problem.is_feasible(self.current)

    @property
    def uplift(self) -> float | None:
        """The profit less that of the current range, under the model as it was fitted."""
        if self.current_profit is None:
            return None
        return 0.0 if self._changes_nothing else self.solution.profit - self.current_profit

    @property
    def _changes_nothing(self) -> bool:
        """If so the gain is exactly 0, where sums taken in another order would leave rounding noise."""
        offer = self.solution.items if self.problem.slots is None else self.solution.ranking
        return self.current is not None and np.array_equal(offer, self.current)

    @cached_property
    def optimism(self) -> float | None:
        """How much of the uplift is likely to be luck, as the set was picked on the data that measure it.

        None with no fit or no current range, or if the time limit left no time to tell.
        """
        if self.model is None or self.current is None:
            return None
        if self._changes_nothing:
            return 0.0
        with self.allowance.spending(0.5) as deadline:
            return doubts.optimism(self.solution, self.demand, self.oracle, deadline)

    @cached_property
    def uplift_interval(self) -> tuple[float, float] | None:
        """A 95% interval for the set's true uplift, which allows for sampling error and for the `optimism`."""
        if self.model is None or self.current is None:
            return None
        if self._changes_nothing:
            return 0.0, 0.0
        low, high = doubts.uplift_range(self.solution, self.demand)
        return low - (self.optimism or 0.0), high - (self.optimism or 0.0)

    @cached_property
    def share_cases(self) -> list[doubts.ShareCase]:
        """How the uplift and the best set move with the market share. Empty if none was assumed."""
        if self.demand.market_share is None:
            return []
        with self.allowance.spending(0.5) as deadline:
            return list(doubts.share_cases(self.solution, self.demand, self.oracle, deadline))

    @cached_property
    def changes(self) -> Changes | None:
        """The positions of the adds, the drops and the price changes."""
        return None if self.current is None else Changes.of(self.solution, self.current)

    @cached_property
    def diversion(self) -> tuple[Floats, float] | None:
        """Where the buyers of dropped items go: the share to each item of the plan, and the share that buys nothing.

        None if nothing that sells is dropped, or if there are slots, which move buyers too.
        """
        if self.changes is None or not len(self.changes.drops) or self.problem.slots is not None:
            return None
        return diversion(self.solution, self.changes)

    @cached_property
    def rule_costs(self) -> RuleCosts:
        """What dropping each rule, or the size limit, would gain. Its `unproved` has the range of any that is open."""
        with self.allowance.spending(0.5) as deadline:
            return price_rules(self.solution, self.oracle, deadline)

    @property
    def frontier(self) -> Floats:
        """The best profit with at most k items, for k from 0 to somewhat past the plan's size."""
        return self._frontier.revenues

    @property
    def frontier_is_proved(self) -> Bools:
        """Whether each entry of `frontier` is proved. The others are the best that was found in time, or NaN."""
        return self._frontier.is_proved

    @property
    def frontier_size(self) -> int:
        """The largest size limit on the frontier."""
        return int(1.5 * len(self.solution.items)) + 5

    @cached_property
    def _frontier(self) -> Frontier:
        size = len(self.solution.items)
        with self.allowance.spending(0.5) as deadline:
            traced = trace_frontier(self.problem.with_limits(max_items=self.frontier_size), self.oracle, deadline)
        traced.revenues[size:] = np.fmax(traced.revenues[size:], self.solution.profit)
        return traced

    @property
    def price_note(self) -> str:
        """Which menu prices were left out, or that they could not be checked. Empty if there is nothing to say."""
        return notes.on_prices(self.demand, self.left_out)

    @cached_property
    def notes(self) -> list[str]:
        """The fit's doubts, `price_note`, today's slots, an unknown store, unsold or new items, and extrapolation."""
        on_fit = () if self.model is None else self.model.doubts
        planned = self.solution.items
        on_items = notes.on_unsold(self.demand, planned), *notes.on_items(self.demand, planned)
        return [
            note
            for note in (*on_fit, self.price_note, notes.on_slots(self.demand), notes.on_stores(self.demand), *on_items)
            if note
        ]

    def write_report(
        self,
        path: str | os.PathLike[str],
        *,
        currency: str = "",
        visits: float | None = None,
        period: str | None = None,
        time_limit: float | None = 1.5,
    ) -> None:
        """Write one self-contained HTML page.

        Totals are for `visits` visits, which make one `period`, such as "week". By default that is an average period
        of the log, if it had traffic, or else 1,000 visits. The chart of sizes and the rules' costs get `time_limit`
        seconds of what is left of the plan's own limit.
        """
        from assortopt.planning import page  # Jinja and Matplotlib are slow to import

        page.write_plan(self, path, currency, visits, period, time_limit)

    def __repr__(self) -> str:
        return "\n".join([f"Plan({self.solution}, uplift={self.uplift})", *self.notes])
