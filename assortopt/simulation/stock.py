"""Environments in which stock runs out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from assortopt.learners.budgeted.stock_aware import StockAware
from assortopt.learners.fisher_ucb import FisherUCB
from assortopt.simulation.accounts import spending
from assortopt.simulation.environment import Streams, require_settings
from assortopt.simulation.mnl import FixedCatalog, choose, offered_items
from oracles.checks import as_count, as_positive
from oracles.compiled import Floats, Ints
from oracles.errors import InfeasibleError
from oracles.policy.stock import solve_stock
from oracles.problem import Problem
from oracles.rules.kinds import Rule


class Shelf(NamedTuple):
    """One run's items. A sale of item i takes a unit of the stock `source[i]`, and each stock starts with `units`."""

    features: Floats
    revenues: Floats
    theta: Floats
    source: Ints
    n_stocks: int
    units: int


@dataclass(kw_only=True)
class StockEnvironment(ABC):
    """A fixed catalog with limited stock. Regret is the choice-based LP's value less the expected revenue.

    Learners are told which items are in stock by the sales reported so far, and may ask for `stock` and `uses`.
    A sale past the stock earns nothing.
    """

    n_items: int
    max_items: int = 5
    rules: Sequence[Rule] = ()

    def __post_init__(self) -> None:
        for name in ("n_items", "max_items"):
            as_count(getattr(self, name), name, least=1)
        require_settings(self)

    @abstractmethod
    def shelf(self, streams: Streams, horizon: int) -> Shelf:
        """The world of one run."""

    def play(self, build: Callable[..., Any], horizon: int, streams: Streams) -> dict[str, Floats]:
        features, revenues, theta, source, n_stocks, units = self.shelf(streams, horizon)
        uses, full = np.eye(n_stocks)[source], np.full(n_stocks, float(units))
        truth = Problem(revenues, utilities=features @ theta, max_items=self.max_items, rules=self.rules)
        best = np.full(horizon, solve_stock(truth, full, horizon, uses=uses).value / horizon)
        facts = {"n_items": self.n_items, "n_features": len(theta), "max_items": self.max_items, "rules": self.rules}
        learner = build(**facts, stock=full.copy(), uses=uses.copy())
        (expected, reward, n_repairs), sold = np.zeros((3, horizon)), np.zeros((horizon, n_stocks))
        stock, known_stock = full.copy(), full.copy()

        def report(decision: Any, chosen: int | None) -> None:
            learner.update(decision, chosen)
            if chosen is not None:
                known_stock[source[chosen]] -= 1

        for t in range(horizon):
            decision = learner.select(features.copy(), revenues.copy(), available=known_stock[source] >= 1)
            items = truth.positions(offered_items(decision))
            if (known_stock[source[items]] < 1).any():
                raise InfeasibleError(f"the learner offered an item that is out of stock, in round {t + 1}")
            expected[t] = truth.solution(items).revenue if len(items) else 0.0
            if (gone := stock[source[items]] < 1).any():
                expected[t] -= truth.model.probabilities(items) @ (revenues[items] * gone)
            if (chosen := choose(truth.model, items, streams.choices)) is not None:
                reward[t], sold[t, source[chosen]] = revenues[chosen] * (stock[source[chosen]] >= 1), 1
                stock[source[chosen]] -= 1
            streams.feedback.end_round(partial(report, decision, chosen), chosen is not None)
            n_repairs[t] = getattr(learner, "n_repairs", 0)
        amounts = {"regret": best - expected, "reward": reward, "repairs": np.diff(n_repairs, prepend=0), "best": best}
        return amounts | spending(sold, full, streams.feedback)


@dataclass(kw_only=True)
class LimitedStock(StockEnvironment):
    """A fixed catalog whose items each draw on one of a few stocks, like fares on flights. Dearer items sell less.

    Together the stocks hold `scarcity` units per round.

    Examples
    --------
    >>> traces = ao.simulate(ao.LimitedStock(n_items=10), [ao.FisherUCB], horizon=20, seeds=1)
    """

    n_items: int = 30
    n_features: int = 5
    n_stocks: int = 3
    scarcity: float = 0.15

    def shelf(self, streams: Streams, horizon: int) -> Shelf:
        catalog = FixedCatalog(n_items=self.n_items, n_features=self.n_features)
        theta, revenues = catalog.draw_theta(streams.world), streams.world.uniform(1, 5, self.n_items)
        features, _ = next(catalog.rounds(streams.contexts))
        features[:, -1], theta[-1] = revenues - 1, -0.8
        source = np.arange(self.n_items) % as_count(self.n_stocks, "n_stocks", least=1)
        units = math.ceil(as_positive(self.scarcity, "scarcity") * horizon / self.n_stocks)
        return Shelf(features, revenues, theta, source, self.n_stocks, units)


def stock_aware_fisher_ucb(
    n_features: int,
    max_items: int,
    stock: Floats,
    uses: Floats,
    horizon: int,
    rules: Any = (),
    window: int | None = None,
    risk: float = 0.0,
) -> StockAware:
    """The recommended learner for environments with stock."""
    learner = FisherUCB(n_features, max_items, rules=rules)
    return StockAware(learner, stock=stock, uses=uses, horizon=horizon, window=window, risk=risk)
