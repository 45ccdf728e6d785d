"""A plan as a report shows it: by name, in totals for a period, and with long lists cut short."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from assortopt.planning import history, notes
from oracles.checks import as_positive
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.solution import TOLERANCE

_MOST_INFLOWS = 10


class Line(NamedTuple):
    name: str
    price: float | None
    old_price: float | None
    slot: int | None
    is_added: bool
    chance: float
    units: float
    earns: float


class Lines(NamedTuple):
    """The first lines of a list, the totals of all, and the totals of those that are not shown."""

    shown: list[Line]
    size: int
    units: float
    earns: float
    n_more: int
    more_units: float
    more_earns: float


class View:
    """`visits` make one `period`. By default they are those of the log's mean period, or else 1,000."""

    def __init__(self, plan: Any, visits: float | None, period: str | None, most_lines: int) -> None:
        usual = history.usual_period(plan.catalog.table, plan.model, plan.demand.market_share)
        self._keeps_units = visits is None and usual is not None
        if visits is None and usual is not None and _may_be_called(usual[1], period):
            visits, period = usual[0], period or usual[1]
        elif visits is None and period:
            raise InputError(f"the log does not say how many visits a {period} has: give visits= (--visits)")
        self.plan, self.visits = plan, 1000.0 if visits is None else as_positive(visits, "visits")
        self.period, self.has_period = period or f"{self.visits:,.10g} visits", bool(period)
        self.is_proved = plan.solution.status == "optimal" and plan.solution.gap <= TOLERANCE
        self._most_lines = most_lines
        self._after = self._chances(plan.solution.ranking)
        self.offer = self._lines(plan.solution.ranking, self._after, is_ranked=plan.problem.slots is not None)
        if (changes := plan.changes) is not None:
            before = self._chances(plan.current)
            self.current_units = self.visits * before.sum()
            self.adds, self.drops = self._lines(changes.adds, self._after), self._lines(changes.drops, before)
            self.repriced = self._lines(changes.new_prices, self._after)

    @property
    def inflows(self) -> list[tuple[str, float]]:
        """The items that win most of the dropped items' buyers, and their shares of them."""
        shares = self.plan.diversion[0]
        first, others = np.split(np.argsort(-shares, kind="stable"), [_MOST_INFLOWS])
        inflows = list(zip(self._names(self.plan.solution.items[first]), shares[first], strict=True))
        return inflows + [(f"{len(others):,} other item{'s' * (len(others) > 1)}", shares[others].sum())] * bool(
            len(others)
        )

    @property
    def limits(self) -> list[str]:
        """The size limit and the rules, in words."""
        problem = self.plan.problem
        size = [f"at most {problem.max_items:,} items"] * (problem.max_items < problem.n_items)
        return [*size, *map(repr, problem.rules)]

    def visits_at(self, market_share: float) -> float:
        """The visits of a period at another market share. If they come from the log's units, those stay."""
        return self.visits * (self.plan.demand.market_share / market_share if self._keeps_units else 1.0)

    @property
    def share_uplifts(self) -> list[float]:
        """The period's uplift at each of the plan's market shares."""
        return [self.visits_at(case.market_share) * case.uplift for case in self.plan.share_cases]

    def listed(self, labels: list[Hashable]) -> str:
        """The names of the first of these entries."""
        names = self._names(np.array([self._entries[label] for label in labels], dtype=np.intp))
        return notes.listed(
            notes.entry_name((name, label[1])) if isinstance(label, tuple) else name
            for name, label in zip(names, labels, strict=True)
        )

    @cached_property
    def _entries(self) -> dict[Hashable, int]:
        return {label: entry for entry, label in enumerate(self.plan.problem.labels)}

    def _names(self, entries: Ints) -> list[str]:
        return self.plan.catalog.names(self.plan.demand.rows[entries])

    def _chances(self, offer: Ints) -> Floats:
        """Each entry's chance of being bought, under this offer."""
        chances = np.zeros(self.plan.problem.n_items)
        chances[offer] = self.plan.problem.probabilities(offer)[0]
        return chances

    def _lines(self, entries: Ints, chances: Floats, is_ranked: bool = False) -> Lines:
        """Those that earn most come first, unless the entries are in the order of their slots."""
        problem, changes = self.plan.problem, self.plan.changes
        units = self.visits * chances
        earns = units * problem.revenues
        entries = entries if is_ranked else entries[np.argsort(-earns[entries], kind="stable")]
        first, more = np.split(entries, [self._most_lines])
        prices = getattr(problem, "prices", None)
        old_entries = {} if changes is None else dict(zip(changes.new_prices, changes.old_prices, strict=True))
        is_added = np.isin(first, [] if changes is None else changes.adds)
        shown = [
            Line(
                name=name,
                price=None if prices is None else prices[entry],
                old_price=problem.prices[old_entries[entry]] if entry in old_entries else None,
                slot=place + 1 if is_ranked else None,
                is_added=is_added[place],
                chance=chances[entry],
                units=units[entry],
                earns=earns[entry],
            )
            for place, (entry, name) in enumerate(zip(first, self._names(first), strict=True))
        ]
        totals = units[entries].sum(), earns[entries].sum()
        return Lines(shown, len(entries), *totals, len(more), units[more].sum(), earns[more].sum())


def _may_be_called(logged: str, period: str | None) -> bool:
    """A week's totals must not pass for a month's. A log that says only "period" leaves the name open."""
    return not period or logged in ("period", period.casefold())
