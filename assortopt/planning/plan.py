"""From a catalog, a model and rules to a plan, and what it changes."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from assortopt.io.catalog import Catalog, Rules
from assortopt.io.catalog_models import own_model
from assortopt.io.formats import Source
from assortopt.planning import menus
from assortopt.planning.allowance import Allowance
from oracles.checks import as_positive
from oracles.clock import now
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError
from oracles.models.base import BuiltInModel
from oracles.models.mnl.model import MNL, logit
from oracles.named import within
from oracles.problem import Oracle, Problem
from oracles.reductions.price_menus import PricingProblem
from oracles.solution import Solution
from oracles.solve import solve
from oracles.what_if import Frontier, RuleCosts, price_rules, trace_frontier

if TYPE_CHECKING:
    from assortopt.fitting.model import Model

_DRAWS = 2000
_FAR = 0.1  # a value that is this share beyond its range in the log gets a note


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """The best set of a catalog, beside its current range. Amounts are per visit. Make one with `plan`.

    Attributes
    ----------
    solution
        The set to offer.
    current
        The positions of the current range. None for price menus with no column `current`.
    left_out
        The (item, price) pairs of the menus that were not considered, being beyond what the model's log holds.
    rows
        The row of the catalog behind each entry of the problem.
    sources
        The catalog and the rules as they were given, which a report must not overwrite.
    """

    solution: Solution
    current: Ints | None
    left_out: list[Any]
    catalog: Catalog
    rows: Ints
    model: "Model | None"
    market_share: float | None
    oracle: Oracle | None
    sources: tuple[Source, Rules]
    allowance: Allowance

    @property
    def problem(self) -> Problem:
        return self.solution.problem

    @property
    def uplift(self) -> float | None:
        """The expected profit less that of the current range."""
        return None if self.current is None else self.solution.profit - self.problem.profit(self.current)

    @cached_property
    def uplift_interval(self) -> tuple[float, float] | None:
        """The middle 95% of the uplift, over normal draws of θ and of the effects of items that the log lacks."""
        if self.model is None or self.current is None:
            return None
        model, rows = self.model, self.rows
        scale = np.sqrt(model.covariance.diagonal()).clip(1e-300)
        values, vectors = np.linalg.eigh(model.covariance / scale / scale[:, None])
        rng = np.random.default_rng(0)
        noise = rng.standard_normal((_DRAWS, len(values))) * np.sqrt(values.clip(0))
        draws = model.theta + noise @ vectors.T * scale
        sets, slots = (self.solution.ranking, self.current), self.problem.slots
        matrices = [model.design.matrix(self.catalog.table, rows[items]) for items in sets]
        both = np.union1d(*sets)
        spreads = model.unseen_spreads(self.catalog.table)[rows[both]]
        item_of = np.unique(self.catalog.table.codes("item")[0][rows[both]], return_inverse=True)[1]
        uplifts = []
        for some in np.array_split(draws, 20):
            unseen = rng.standard_normal((len(some), len(both)))[:, item_of] * spreads
            new, old = (
                some @ matrix.T + unseen[:, both.searchsorted(items)]
                for matrix, items in zip(matrices, sets, strict=True)
            )
            outside = (
                np.log(self.problem.outside_weight) if self.market_share is None else _outside(old, self.market_share)
            )
            after, before = (
                logit(u + (0.0 if slots is None else np.log(slots[: len(items)])), outside)[0]
                @ self.problem.revenues[items]
                + (self.problem.profit(items) - self.problem.revenue(items))
                for u, items in zip((new, old), sets, strict=True)
            )
            uplifts.append(after - before)
        low, high = np.quantile(uplifts, [0.025, 0.975])
        return float(low), float(high)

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

    @cached_property
    def _frontier(self) -> Frontier:
        size = len(self.solution.items)
        with self.allowance.spending(0.5) as deadline:
            traced = trace_frontier(self.problem.with_limits(max_items=int(1.5 * size) + 5), self.oracle, deadline)
        traced.revenues[size:] = np.fmax(traced.revenues[size:], self.solution.profit)
        return traced

    @cached_property
    def diversion(self) -> tuple[Floats, float] | None:
        """Where the buyers of dropped items go: the share to each item of the plan, and the share that buys nothing.

        None if nothing that sells is dropped, or if there are slots, which move buyers too.
        """
        if self.current is None or self.problem.slots is not None:
            return None
        items, segments = self.solution.ranking, self.problem.model.segments()
        flows: Any = sum(
            share * _flows(self.problem.with_demand(model=model), self.current, items) for share, model in segments
        )
        return (flows[:-1][items.argsort()] / flows.sum(), float(flows[-1] / flows.sum())) if flows.sum() > 0 else None

    @property
    def price_note(self) -> str:
        """Which menu prices were left out, or that they could not be checked. Empty if there is nothing to say."""
        if self.model is not None and self.model.ranges is None and isinstance(self.problem, PricingProblem):
            return "The model has no record of its log's prices, so the menus may go beyond them: fit it again."
        return menus.note(
            "Left out, as beyond the item's prices in the log: {}. "
            "To consider them, pass extrapolate=True (--extrapolate).",
            [f"{item} at {price:.12g}" for item, price in self.left_out],
        )

    @property
    def notes(self) -> list[str]:
        """`price_note`, the items that the model has not seen, and the values at which it extrapolates."""
        if self.model is None or self.model.ranges is None:
            return [self.price_note] if self.price_note else []
        table, logged, names = self.catalog.table, set(self.model.ranges.items), self.model.design.numeric
        items, (values, is_far) = table.text("item"), menus.beyond_log(self.model, table, _FAR)
        rows = np.concatenate([self.rows[self.solution.items], np.delete(self.rows, self.solution.items)])
        unseen = [item for item in dict.fromkeys(items[rows]) if item not in logged]
        far = [f"{items[row]} at {names[at]} {values[row, at]:.12g}" for row in rows for at in is_far[row].nonzero()[0]]
        notes = (
            self.price_note,
            menus.note("Not in the model's log, so forecast from their features alone: {}.", unseen),
            menus.note("The forecast extrapolates well beyond the log for {}.", far),
        )
        return [note for note in notes if note]

    def write_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page."""
        from assortopt.planning.page import write_page  # Jinja and Matplotlib are slow to import

        write_page(self, path)

    def __repr__(self) -> str:
        return "\n".join([f"Plan({self.solution}, uplift={self.uplift})", *self.notes])


def plan(
    catalog: Source, model: "Model | None" = None, *, max_items: int | None = None, rules: Rules = None,
    market_share: float | None = None, outside_weight: float = 1.0, oracle: Oracle | None = None,
    slots: ArrayLike | None = None, extrapolate: bool = False, time_limit: float | None = 60.0,
) -> Plan:  # fmt: skip
    """Find the best set of a catalog, with utilities from `model` or else from the catalog's own column.

    The current range is the rows marked in a column `current`, or else the whole catalog. `market_share` is the
    share of visits that buy from that range. It sets the outside option, and is needed if over 99% of the
    model's visits bought. With a model, a menu's prices beyond those that its log holds for the item are left out,
    unless `extrapolate`. See `read_catalog` for the other parameters.

    `time_limit` is in seconds, or None for no limit. The search for the set may take three quarters of it, unless the
    oracle has a limit of its own. The rule costs and the frontier share the rest.

    Examples
    --------
    >>> model = ao.fit(ao.read_log("examples/visits.csv"))
    >>> plan = ao.plan("examples/catalog.csv", model, max_items=5)
    >>> len(plan.solution.labels), plan.solution.status
    (5, 'optimal')
    """
    allowance = Allowance(time_limit)
    if model is not None:
        _require_model(model)
    shelf = Catalog(catalog)
    table, rows = shelf.table, shelf.entry_rows
    limits, current = shelf.limits(max_items, rules, slots), np.arange(len(rows)) if shelf.prices is None else None
    if "current" in table:
        current = np.flatnonzero(np.isin(rows, shelf.current_rows))
    elif limits["slots"] is not None and len(rows) > np.size(limits["slots"]):
        current = None  # the whole catalog does not fit in the slots
    demand = _demand(shelf, model, current, market_share, outside_weight)
    problem, left_out = shelf.problem(demand, limits), []
    if model is not None and isinstance(problem, PricingProblem):
        kept = menus.usable_prices(problem, model, table.take(rows), current, extrapolate)
        if not kept.all():
            left_out = [label for label, keep in zip(problem.labels or (), kept, strict=True) if not keep]
            demand, rows = MNL(utilities=problem.utilities[kept], outside_weight=outside_weight), rows[kept]
            problem = shelf.problem(demand, limits, rows)
            current = None if current is None else np.flatnonzero(kept).searchsorted(current)
    with allowance.spending(0.75) as deadline:
        has_own_limit = getattr(oracle, "time_limit", None) is not None
        solution = solve(problem, oracle if has_own_limit else within(oracle, deadline - now()))
    return Plan(solution, current, left_out, shelf, rows, model, market_share, oracle, (catalog, rules), allowance)


def _demand(
    shelf: Catalog, model: "Model | None", current: Ints | None, market_share: float | None, outside_weight: float
) -> BuiltInModel:
    """The choice model of the catalog's entries."""
    table = shelf.table
    if model is None:
        demand = own_model(shelf, outside_weight)
    elif shelf.has_segments:
        raise InputError(f"{table.name} has segments, which do not go with a fitted model")
    else:
        demand = MNL(utilities=model.utilities(table)[shelf.entry_rows], outside_weight=outside_weight)
    if market_share is None:
        if model is not None and model.n_no_purchase < 0.01 * model.n_visits:  # a few such visits may be stray rows
            raise InputError(
                "all or nearly all visits of the model's log bought, so it cannot speak for those who leave: state the "
                "share of visits that buy from the current range, with market_share= (--market-share)"
            )
        return demand
    if not isinstance(demand, MNL):
        raise InputError(f"a market share goes with one MNL, but {table.name} has segments, nests or a chain")
    if not as_positive(market_share, "market_share") < 1 or outside_weight != 1:
        raise InputError(f"market_share must be between 0 and 1, not {market_share}, and replaces outside_weight")
    if current is None or not len(current):
        raise InputError(f"a market share needs the current range: mark its rows in a column 'current' of {table.name}")
    return MNL(utilities=demand.utilities - _outside(demand.utilities[current], market_share))


def _require_model(model: object) -> None:
    from assortopt.fitting.model import Model

    if not isinstance(model, Model):
        raise InputError(f"the model must come from fit, but this is a {type(model).__name__}")
    if model.design.item_column != "item":
        raise InputError(
            "the model has a feature named 'item', but a catalog keeps its labels in that column: "
            "rename the feature in the log, and fit again"
        )


def _flows(problem: Problem, current: Ints, planned: Ints) -> Floats:
    """The visits that move from the dropped items to each planned one, and then to no purchase.

    An old choice gains exactly the buyers that the dropped items would take from it if they were still there. New items
    split the rest as they split their own sales, which is exact for one MNL.
    """
    is_dropped, is_new = ~np.isin(current, planned), np.append(~np.isin(planned, current), False)
    lost, after = problem.probabilities(current)[0][is_dropped].sum(), np.append(*problem.probabilities(planned))
    crowded, leaving = problem.probabilities(np.append(planned, current[is_dropped]))
    flows = np.where(is_new, 0.0, after - np.append(crowded[: len(planned)], leaving))
    won = after * is_new
    return flows + won * ((lost - flows.sum()) / won.sum() if won.any() else 0.0)


def _outside(utilities: Floats, market_share: float) -> Floats:
    """The utility of buying nothing that gives these items this share of the visits."""
    return np.logaddexp.reduce(utilities, axis=-1) + np.log(1 / market_share - 1)
