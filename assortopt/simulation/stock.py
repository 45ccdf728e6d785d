"""An environment in which stock runs out."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from assortopt.learners.budgeted.stock_aware import StockAware
from assortopt.learners.fisher_ucb import FisherUCB
from assortopt.simulation.environment import Streams
from assortopt.simulation.mnl import FixedCatalog, choose, offered_items
from oracles.checks import as_count, as_positive
from oracles.compiled import Floats
from oracles.errors import InfeasibleError
from oracles.policy.stock import solve_stock
from oracles.problem import Problem


@dataclass(kw_only=True)
class LimitedStock(FixedCatalog):
    """A fixed catalog whose items each draw on one of a few stocks, like fares on flights. Dearer items sell less.

    Together the stocks hold `scarcity` units per round. Learners are told which items are in stock, and may ask for
    `stock` and `uses`. Regret is the choice-based LP's value less the expected revenue.

    Examples
    --------
    >>> traces = ao.simulate(ao.LimitedStock(n_items=10), [ao.FisherUCB], horizon=20, seeds=1)
    """

    n_items: int = 30
    n_features: int = 5
    n_stocks: int = 3
    scarcity: float = 0.15

    def play(self, build: Callable[..., Any], horizon: int, streams: Streams) -> dict[str, Floats]:
        theta, revenues = self.draw_theta(streams.world), streams.world.uniform(1, 5, self.n_items)
        features, _ = next(self.checked_rounds(streams.contexts, 1, len(theta)))
        features[:, -1], theta[-1] = revenues - 1, -0.8
        source = np.arange(self.n_items) % as_count(self.n_stocks, "n_stocks", least=1)
        full = math.ceil(as_positive(self.scarcity, "scarcity") * horizon / self.n_stocks)
        uses = np.eye(self.n_stocks)[source]
        stock = np.full(self.n_stocks, float(full))
        truth = Problem(revenues, utilities=features @ theta, max_items=self.max_items, rules=self.rules)
        pace = solve_stock(truth, stock, horizon, uses=uses).value / horizon
        facts = {"n_items": self.n_items, "n_features": len(theta), "max_items": self.max_items, "rules": self.rules}
        learner = build(**facts, stock=stock.copy(), uses=uses.copy())
        (regret, reward, n_repairs), sold = np.zeros((3, horizon)), np.zeros((self.n_stocks, horizon))
        for t in range(horizon):
            decision = learner.select(features.copy(), revenues.copy(), available=stock[source] >= 1)
            items = truth.positions(offered_items(decision))
            if (stock[source[items]] < 1).any():
                raise InfeasibleError(f"the learner offered an item that is out of stock, in round {t + 1}")
            regret[t] = pace - (truth.solution(items).revenue if len(items) else 0.0)
            learner.update(decision, chosen := choose(truth.model, items, streams.choices))
            n_repairs[t] = getattr(learner, "n_repairs", 0)
            if chosen is not None:
                stock[source[chosen]] -= 1
                reward[t], sold[source[chosen], t] = revenues[chosen], 1 / full
        amounts = {"regret": regret, "reward": reward, "repairs": np.diff(n_repairs, prepend=0)}
        return amounts | {f"spent_{at}": shares for at, shares in enumerate(sold)}


def stock_aware_fisher_ucb(
    n_features: int, max_items: int, stock: Floats, uses: Floats, horizon: int, rules: Any = ()
) -> StockAware:
    """The recommended learner for `LimitedStock`."""
    return StockAware(FisherUCB(n_features, max_items, rules=rules), stock=stock, uses=uses, horizon=horizon)
