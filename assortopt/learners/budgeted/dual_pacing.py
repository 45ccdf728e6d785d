"""Dual pacing, after Chzhen, Giraud, Li and Stoltz (2023). It was not checked against their paper."""

from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from assortopt.estimation.online import OnlineMNL, fisher_radius
from assortopt.learners.budgeted.base import ActionDecision, ConversionLearner
from assortopt.learners.budgeted.names import Names, by_name
from assortopt.learners.budgeted.pacer import Pacer
from assortopt.learners.ledger import Window
from assortopt.learners.locking import locked
from oracles.checks import as_count, as_floats, as_mask, as_positive, require_amounts, require_sizes
from oracles.compiled import Floats
from oracles.errors import InputError
from oracles.labels import align, labels_on


class DualPacing(ConversionLearner):
    """For contexts that are not finite: play the best of (reward − q·costs) × the upper conversion bound, or the no-op.

    Each price in q rises when the expected cost is above the budget left per round left, and falls when it is below.

    Parameters
    ----------
    n_features
        The number of features of an action, m.
    step_size
        In round t a typical surprise in spending moves a price by the share step_size / √t.

    See `ConversionCBwK` for the other parameters.

    References
    ----------
    Chzhen, Giraud, Li and Stoltz (2023), "Small Total-Cost Constraints in Contextual Bandits with Knapsacks, with
    Application to Fairness".

    Examples
    --------
    >>> learner = ao.DualPacing(n_features=2, budgets=[25], horizon=100)
    >>> learner.update(learner.select(np.eye(2), rewards=[2, 3], costs=[[1], [2]]), converted=True)
    """

    def __init__(
        self, n_features: int, *, budgets: ArrayLike, horizon: int, step_size: float = 0.15, exploration: float = 0.5,
        max_pending: int = 100_000, window: Window = None, risk: float = 0.0,
    ) -> None:  # fmt: skip
        super().__init__(budgets, horizon, max_pending, window, risk)
        self.estimate = OnlineMNL(as_count(n_features, "n_features", least=1))
        self.feature_names: Names = None
        self.pacer = Pacer(len(self.budgets), step_size)
        self.exploration = as_positive(exploration, "exploration", or_zero=True)

    @locked
    def select(
        self,
        features: ArrayLike,
        rewards: ArrayLike,
        costs: ArrayLike,
        available: ArrayLike | None = None,
        at: datetime | None = None,
    ) -> ActionDecision:
        """Choose among A actions with `features` (A, m), and the `rewards` (A,) and `costs` (A, R) of a conversion."""
        features, feature_names = by_name(features, self.feature_names, "the columns of features")
        costs, budget_names = by_name(costs, self.budget_names, "the columns of costs")
        features, rewards, costs = self._checked(features, rewards, costs, available)
        self._pass_time(at)
        self.feature_names, self.budget_names = feature_names, budget_names
        rounds_left = max(self._rounds_left, 1)
        self.estimate.notice(features)
        upper = expit(self.estimate.bounds(features, fisher_radius(self.exploration, self.estimate.n_visits))[0])
        pace = self._expected_left() / rounds_left
        decision = self._play_best((rewards - costs @ self.pacer.prices) * upper, costs, features, at)
        if (action := decision.action) is None:
            self.pacer.step(0.0, np.zeros(len(pace)), pace)
        else:
            self.pacer.step(upper[action] * rewards[action], upper[action] * costs[action], pace)
        return decision

    def _learn(self, key: int, record: Floats, outcome: bool | None, trials: int) -> None:
        if trials > 0:
            self.estimate.observe(record[None], 0 if outcome else -1, key)
        elif trials < 0 or outcome:
            self.estimate.revise(record[None], -1, 0 if outcome else None, key)

    def _checked(
        self, features: ArrayLike, rewards: ArrayLike, costs: ArrayLike, available: ArrayLike | None
    ) -> tuple[Floats, Floats, Floats]:
        """Copies of a round's input, with zeros for the actions that are not available."""
        actions = labels_on(features if hasattr(features, "iloc") else rewards, 0)
        available = align(available, actions, "available")
        features = as_floats(features, "features")
        rewards = as_floats(align(rewards, actions, "rewards"), "rewards")
        costs = as_floats(align(costs, actions, "costs", axis=0), "costs")
        sizes = (len(self.estimate.theta), len(self.budgets))
        if (
            rewards.ndim != 1
            or not rewards.size
            or [features.shape, costs.shape] != [(rewards.size, size) for size in sizes]
        ):
            raise InputError(
                f"features has shape {features.shape}, rewards {rewards.shape} and costs {costs.shape}, but they must "
                f"be (actions, {sizes[0]}), (actions,) and (actions, {sizes[1]}), with at least one action"
            )
        mask = np.ones(len(rewards), bool) if available is None else as_mask(available, "available", rewards.shape)
        features, costs = np.where(mask[:, None], features, 0.0), np.where(mask[:, None], costs, 0.0)
        rewards = np.where(mask, rewards, 0.0)
        require_amounts(features, "features")
        require_amounts(rewards, "rewards")
        require_sizes(costs, "costs")
        return features, rewards, costs
