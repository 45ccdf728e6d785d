"""What the budgeted learners share: the budget guard, and playing within it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assortopt.learners.budgeted.guard import BudgetGuard
from assortopt.learners.budgeted.names import by_name
from assortopt.learners.budgeted.reserving import ReservingLearner
from assortopt.learners.ledger import Window
from assortopt.learners.locking import locked
from oracles.checks import as_count, as_flag, as_floats, as_mask, require_amounts, require_sizes
from oracles.compiled import Floats
from oracles.errors import InputError
from oracles.policy.problem import as_payoffs


@dataclass(slots=True)
class ActionDecision:
    """An action that awaits feedback.

    Attributes
    ----------
    action
        Its index, or None for the no-op.
    propensity
        The probability with which it was drawn.
    id
        What `update` needs, if this object is not kept.
    """

    action: int | None
    propensity: float = 1.0
    id: int = -1


def as_budgets(budgets: ArrayLike) -> Floats:
    """A checked copy, (R,). A number stands for one budget."""
    budgets = np.array(as_floats(budgets, "budgets"), ndmin=1)
    if budgets.ndim != 1:
        raise InputError(f"budgets has shape {budgets.shape}, but it must be (resources,)")
    require_sizes(budgets, "budgets")
    return budgets


class BudgetedLearner(ReservingLearner, ABC):
    """A learner whose actions use up budgets. Past the horizon it plays the no-op.

    A decision's record is its reservation, and what `_learn` needs.
    """

    def __init__(self, budgets: ArrayLike, horizon: int, max_pending: int, window: Window, risk: float) -> None:
        self.budgets = as_budgets(budgets)
        super().__init__(len(self.budgets), horizon, max_pending, window, risk)
        _, self.budget_names = by_name(budgets, None, "budgets")
        self.guard = BudgetGuard(self.budgets)

    @abstractmethod
    def _learn(self, key: int, record: Any, outcome: Any, trials: int) -> None:
        """Learn an action's outcome, which is None for a refusal.

        `trials` is 1 for a new outcome, 0 for one that replaces a presumed refusal, and −1 to take that refusal back.
        """

    def _left(self) -> Floats:
        return self.guard.left

    def _take(self, amounts: Floats) -> None:
        self.guard.reserve(amounts.tolist())

    def _give_back(self, amounts: Floats) -> None:
        self.guard.release(amounts.tolist())

    def _reservation(self, record: tuple[list[float], Any]) -> Floats | None:
        return None if record[1] is None else np.array(record[0])

    def _presume_refusal(self, key: int, record: tuple[list[float], Any]) -> None:
        if record[1] is not None:
            self._learn(key, record[1], None, 1)

    def _withdraw(self, key: int, record: tuple[list[float], Any]) -> None:
        if key < self._n_presumed and record[1] is not None:
            self._learn(key, record[1], None, -1)

    def _settle(self, key: int, record: tuple[list[float], Any], outcome: Any, used: Floats) -> None:
        """Learn a decision's outcome, which is None for a refusal, and charge what it `used`."""
        if record[1] is not None:
            self._learn(key, record[1], outcome, int(key >= self._n_presumed))
        self._close(key, record, used, outcome is not None)

    def _fits(self, costs: list[float]) -> bool:
        if not self.risk:
            return self.guard.fits(costs)
        amounts = np.array(costs)
        return bool((amounts <= self._room(amounts)).all())

    def _admits(self, costs: list[float]) -> bool:
        """`_fits`, for an action that the learner wants to play."""
        if self._fits(costs):
            return True
        if self.forecast.n_open and (costs <= self.guard.left + self._reserved).all():
            self._require_refusals()
        return False

    def _play(
        self, action: int | None, propensity: float, costs: list[float], record: Any, at: datetime | None
    ) -> ActionDecision:
        """Reserve the costs of an action that fits, and keep `record` for `_learn`."""
        self._open(decision := ActionDecision(action, propensity), (costs, record), at)
        return decision

    def _no_op(self, at: datetime | None, propensity: float = 1.0) -> ActionDecision:
        return self._play(None, propensity, [], None, at)

    def _play_best(self, scores: Floats, costs: Floats, features: Floats, at: datetime | None) -> ActionDecision:
        """Play the action with the highest positive score that fits, or the no-op."""
        for action in np.argsort(-scores, kind="stable").tolist() if self._rounds_left > 0 else ():
            if not scores[action] > 0:
                break
            if self._admits(amounts := costs[action].tolist()):
                return self._play(action, 1.0, amounts, features[action].copy(), at)  # a view would keep all rows
        return self._no_op(at)

    def _draw(self, chances: list[float], rng: np.random.Generator) -> tuple[int | None, float]:
        """An action and its chance. What `chances` leave of 1 goes to the no-op."""
        draw = rng.random()
        for action, chance in enumerate(chances):
            if (draw := draw - chance) < 0:
                return action, chance
        return None, 1 - sum(chances)

    def _rounds_to_next_solve(self) -> int:
        """Few near both ends of the horizon, where the estimates or the pace move fastest."""
        return 1 + min(self.ledger.n_decisions, self._rounds_left) // 40


class ConversionLearner(BudgetedLearner, ABC):
    """A learner whose actions earn and cost known amounts if the customer converts."""

    @locked
    def update(self, decision: ActionDecision | int, converted: bool) -> None:
        """Learn whether the customer converted. Feedback may come late or in any order; silence means not yet.

        The no-op has no outcome, so its `converted` is ignored. An error leaves the learner unchanged.
        """
        key, made, record = self.ledger.find(decision)
        converted = made.action is not None and (
            converted if type(converted) is bool else as_flag(converted, "converted")
        )
        self._settle(key, record, converted or None, np.multiply(record[0], converted))


class Menu:
    """The checked features (X, A, m), rewards (X, A), costs (X, A, R) and availability of finitely many contexts."""

    def __init__(
        self, features: ArrayLike, rewards: ArrayLike, costs: ArrayLike, budgets: Floats, available: ArrayLike | None
    ) -> None:
        rewards, costs, _ = as_payoffs(rewards, costs, budgets)
        features = as_floats(features, "features")
        if features.ndim != 3 or features.shape[:2] != rewards.shape or not features.size:
            raise InputError(f"features has shape {features.shape}, but it must be {(*rewards.shape, 'features')}")
        self.available = (
            np.ones(rewards.shape, bool) if available is None else as_mask(available, "available", rewards.shape)
        )
        self.rewards = np.where(self.available, rewards, 0.0)
        self.features, self.costs = (np.where(self.available[..., None], array, 0.0) for array in (features, costs))
        require_amounts(self.features, "features")
        require_amounts(self.rewards, "rewards")
        require_sizes(self.costs, "costs")

    def context(self, context: int) -> int:
        if (context := as_count(context, "context")) >= len(self.rewards):
            raise InputError(f"there is no context {context}: they run from 0 to {len(self.rewards) - 1}")
        return context
