"""Environments with budgets in which the learner observes a reward and costs. Each amount is 0 or 1."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from assortopt.simulation.accounts import budgeted_amounts
from assortopt.simulation.environment import Streams, require_settings
from oracles.checks import as_count, as_positive
from oracles.compiled import Floats
from oracles.policy.problem import Policy, PolicyProblem
from oracles.policy.solve import solve_policy


@dataclass(kw_only=True)
class _ObservedWorld:
    """Arrays of means end in an axis of 1 + R amounts: the reward, then the costs."""

    n_actions: int
    budget_per_round: float
    n_budgets: int = 2

    def __post_init__(self) -> None:
        require_settings(self)
        as_positive(self.budget_per_round, "budget_per_round", or_zero=True)
        for name, value in vars(self).items():
            if name.startswith("n_") and name != "n_budgets":
                as_count(value, name, least=1)

    def _budgets(self, horizon: int) -> Floats:
        return np.full(self.n_budgets, float(self.budget_per_round * horizon))

    def _best_policy(self, means: Floats, horizon: int) -> Policy:
        """The best static policy on equally likely contexts."""
        law = np.full(len(means), 1 / len(means))
        return solve_policy(
            PolicyProblem(
                rewards=means[..., 0],
                costs=means[..., 1:],
                context_probs=law,
                budgets=self._budgets(horizon),
                horizon=horizon,
            )
        )

    def _run(
        self, learner: Any, shown: Iterable[Any], means: Floats, best_gains: Floats, best: Policy, streams: Streams
    ) -> dict[str, Floats]:
        """Play rounds whose actions have `means` (T, A, 1 + R). OPT gains `best_gains` (T,) at its shadow prices."""
        draws = streams.choices.random((len(means), 1 + self.n_budgets))
        expected, observed = np.zeros((2, *draws.shape))
        for t, context in enumerate(shown):
            decision = learner.select(context)
            if decision.action is not None:
                expected[t] = means[t, decision.action]
                observed[t] = draws[t] < expected[t]
            report = partial(learner.update, decision, reward=float(observed[t, 0]), costs=observed[t, 1:].copy())
            streams.feedback.end_round(report, observed[t].any())
        gaps = best_gains - _gains(expected, best.shadow_prices)
        return budgeted_amounts(
            gaps, observed[:, 0], observed[:, 1:], self._budgets(len(means)), best, streams.feedback
        )


def _gains(means: Floats, prices: Floats) -> Floats:
    return means[..., 0] - means[..., 1:] @ prices


@dataclass(kw_only=True)
class PolicyWorld(_ObservedWorld):
    """Equally likely contexts, and policies of varied skill. OPT is the best mixture of the policies.

    Mean rewards are U(0, 1), and mean costs are half the reward's plus U(0, 0.5). A policy has a skill s ~ U(0, 1) and
    prices U(0, 2). In each context it takes the largest s (reward − prices·costs / 2) + (1 − s) N(0, 0.5²).

    Examples
    --------
    >>> traces = ao.simulate(ao.PolicyWorld(n_policies=20), [ao.PolicyCBwK], horizon=50, seeds=2)
    """

    n_contexts: int = 50
    n_actions: int = 5
    n_policies: int = 200
    budget_per_round: float = 0.3

    def play(self, build: Callable[..., Any], horizon: int, streams: Streams) -> dict[str, Floats]:
        rng, shape = streams.world, (self.n_contexts, self.n_actions)
        rewards = rng.random((*shape, 1))
        costs = rewards / 2 + rng.uniform(0, 0.5, (*shape, self.n_budgets))
        skills, own_prices = rng.random(self.n_policies), rng.uniform(0, 2, (self.n_budgets, self.n_policies))
        noise = rng.normal(0, 0.5, (*shape, self.n_policies))
        advice = (skills * (rewards - costs @ own_prices / 2) + (1 - skills) * noise).argmax(axis=1)

        means = np.dstack([rewards, costs])
        policy_means = np.take_along_axis(means, advice[..., None], axis=1)
        best = self._best_policy(policy_means.mean(axis=0)[None], horizon)
        best_gains = _gains(policy_means, best.shadow_prices) @ best.probs[0]
        learner = build(
            n_policies=self.n_policies,
            n_actions=self.n_actions,
            budgets=self._budgets(horizon),
            max_costs=np.ones(self.n_budgets),
        )
        contexts = streams.contexts.integers(self.n_contexts, size=horizon)
        shown = (advice[context] for context in contexts)
        return self._run(learner, shown, means[contexts], best_gains[contexts], best, streams)


@dataclass(kw_only=True)
class LinearWorld(_ObservedWorld):
    """New Dirichlet(0.3) features in each round. Mean rewards and costs are linear in them, by U(0.05, 0.95) each.

    OPT is the policy LP's value on the run's own contexts, which on average is a little above that on their law.

    Examples
    --------
    >>> traces = ao.simulate(ao.LinearWorld(budget_per_round=0.05), [ao.LinearCBwK], horizon=50, seeds=2)
    """

    n_actions: int = 10
    n_features: int = 8
    budget_per_round: float = 0.25

    def play(self, build: Callable[..., Any], horizon: int, streams: Streams) -> dict[str, Floats]:
        coefficients = streams.world.uniform(0.05, 0.95, (self.n_features, 1 + self.n_budgets))
        features = streams.contexts.dirichlet(np.full(self.n_features, 0.3), (horizon, self.n_actions))
        means = features @ coefficients
        best = self._best_policy(means, horizon)
        learner = build(n_features=self.n_features, budgets=self._budgets(horizon), max_costs=np.ones(self.n_budgets))
        best_gains = _gains(means, best.shadow_prices).max(axis=1, initial=0.0)
        return self._run(learner, features, means, best_gains, best, streams)
