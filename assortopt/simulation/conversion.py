"""Environments for contextual bandits with knapsacks, where an action pays only if the customer converts."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from assortopt.learners.budgeted.base import Menu
from assortopt.learners.budgeted.guard import largest_costs
from assortopt.learners.budgeted.observing import ObservingLearner
from assortopt.simulation.accounts import budgeted_amounts
from assortopt.simulation.environment import Streams, require_settings
from oracles.checks import as_floats, as_law
from oracles.compiled import Floats
from oracles.errors import InputError
from oracles.policy.problem import Policy, PolicyProblem
from oracles.policy.solve import solve_policy


class Market(NamedTuple):
    """One world: the arguments of `ConversionCBwK`, the law of the contexts, and the true θ."""

    features: Floats
    rewards: Floats
    costs: Floats
    budgets: Floats
    context_probs: Floats
    theta: Floats

    def checked(self) -> "Market":
        """This market as arrays, if its parts fit together."""
        market = Market(*(as_floats(values, name) for name, values in self._asdict().items()))
        menu = Menu(market.features, market.rewards, market.costs, market.budgets, None)
        if market.theta.shape != menu.features.shape[2:]:
            raise InputError(f"theta has shape {market.theta.shape}, but the features have {menu.features.shape}")
        law = as_law(market.context_probs, "context_probs", len(menu.rewards))
        return market._replace(context_probs=law / law.sum())

    @property
    def conversion(self) -> Floats:
        """The true probabilities, (X, A)."""
        return expit(self.features @ self.theta)

    def best_policy(self, horizon: int) -> Policy:
        """The best static policy, whose value is OPT."""
        rewards, costs = self.rewards * self.conversion, self.costs * self.conversion[..., None]
        return solve_policy(
            PolicyProblem(
                rewards=rewards, costs=costs, context_probs=self.context_probs, budgets=self.budgets, horizon=horizon
            )
        )


@dataclass(kw_only=True)
class ConversionEnvironment(ABC):
    """Finitely many contexts with logistic conversions. A subclass writes `market`.

    OPT less the reward is too noisy to compare learners by. With the true shadow prices q and gains
    s = (reward − q·costs) P, regret is counted instead as each round's max(0, max_a s) − s(action), plus
    q·(the unspent budgets) in the last round. That has the same mean, and a far smaller variance.

    Examples
    --------
    >>> environment: ao.ConversionEnvironment = ao.HiddenGems(n_contexts=3)
    >>> environment.market(np.random.default_rng(0), horizon=100).context_probs.shape
    (3,)
    """

    def __post_init__(self) -> None:
        require_settings(self)

    @abstractmethod
    def market(self, rng: Generator, horizon: int) -> Market:
        """The world of one run."""

    def play(self, build: Callable[..., Any], horizon: int, streams: Streams) -> dict[str, Floats]:
        market = self.market(streams.world, horizon).checked()
        facts = {name: getattr(market, name).copy() for name in ("features", "rewards", "costs", "budgets")}
        learner = build(**facts, n_features=len(market.theta), max_costs=largest_costs(market.costs))
        conversion = market.conversion
        contexts = streams.contexts.choice(len(conversion), horizon, p=market.context_probs)
        draws, chances, actions = streams.choices.random(horizon), conversion.tolist(), []
        by_index = "features" not in inspect.signature(learner.select).parameters
        observes_amounts = isinstance(learner, ObservingLearner) and not by_index
        tables = ("features",) if observes_amounts else ("features", "rewards", "costs")
        for context, draw in zip(contexts.tolist(), draws.tolist(), strict=True):
            decision = learner.select(*((context,) if by_index else (facts[name][context] for name in tables)))
            converts = decision.action is not None and draw < chances[context][decision.action]
            if not observes_amounts:
                report = partial(learner.update, decision, converts)
            elif converts:
                cell = context, decision.action
                report = partial(learner.update, decision, reward=market.rewards[cell], costs=market.costs[cell])
            else:
                report = partial(learner.update, decision, reward=0.0, costs=np.zeros(len(market.budgets)))
            streams.feedback.end_round(report, converts)
            actions.append(-1 if decision.action is None else decision.action)

        cells, played = (contexts, np.array(actions)), np.array(actions) >= 0
        converted = played & (draws < conversion[cells])
        spent, best = market.costs[cells] * converted[:, None], market.best_policy(horizon)
        gains = (market.rewards - market.costs @ best.shadow_prices) * conversion
        gaps = gains.max(axis=1, initial=0.0)[contexts] - gains[cells] * played
        return budgeted_amounts(gaps, market.rewards[cells] * converted, spent, market.budgets, best, streams.feedback)


@dataclass(kw_only=True)
class SeveralBudgets(ConversionEnvironment):
    """Random offers with amounts in money. Each budget is the share `tightness` of what uniform play would spend.

    Examples
    --------
    >>> traces = ao.simulate(ao.SeveralBudgets(n_contexts=10), [ao.ConversionCBwK], horizon=50, seeds=2)
    """

    n_contexts: int = 200
    n_actions: int = 5
    n_budgets: int = 3
    n_features: int = 8
    tightness: float = 0.4

    def market(self, rng: Generator, horizon: int) -> Market:
        shape = (self.n_contexts, self.n_actions)
        features = rng.standard_normal((*shape, self.n_features)) / math.sqrt(self.n_features)
        costs = rng.uniform(0, 50, (*shape, self.n_budgets))
        law, theta = rng.dirichlet(np.full(self.n_contexts, 2.0)), rng.standard_normal(self.n_features)
        uniform = horizon * np.einsum("x,xa,xar->r", law, expit(features @ theta), costs) / self.n_actions
        return Market(features, rng.uniform(20, 200, shape), costs, self.tightness * uniform, law, theta)


@dataclass(kw_only=True)
class ScarceBudget(SeveralBudgets):
    """Budgets that pay for about √T conversions of average cost.

    Examples
    --------
    >>> traces = ao.simulate(ao.ScarceBudget(n_contexts=10), [ao.ConversionCBwK], horizon=50, seeds=2)
    """

    n_budgets: int = 2

    def market(self, rng: Generator, horizon: int) -> Market:
        market = super().market(rng, horizon)
        return market._replace(budgets=math.sqrt(horizon) * market.costs.mean(axis=(0, 1)))


@dataclass(kw_only=True)
class HiddenGems(ConversionEnvironment):
    """Actions that share no features and differ in how they convert. Greedy play sticks with an early success.

    Examples
    --------
    >>> traces = ao.simulate(ao.HiddenGems(n_actions=4), [ao.ConversionCBwK], horizon=50, seeds=2)
    """

    n_contexts: int = 3
    n_actions: int = 10

    def market(self, rng: Generator, horizon: int) -> Market:
        shape, n_cells = (self.n_contexts, self.n_actions), self.n_contexts * self.n_actions
        features, law = np.eye(n_cells).reshape(*shape, n_cells), np.full(self.n_contexts, 1 / self.n_contexts)
        rewards, costs = rng.uniform(0.9, 1, shape), rng.uniform(0.9, 1, (*shape, 1))
        return Market(features, rewards, costs, np.array([0.8 * horizon]), law, rng.uniform(-1, 2, n_cells))
