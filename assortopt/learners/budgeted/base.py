"""What the budgeted learners share: the budget guard, and matching feedback to decisions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assortopt.learners.budgeted.guard import BudgetGuard
from assortopt.learners.budgeted.names import by_name
from assortopt.learners.ledger import Ledger
from assortopt.learners.locking import Lockable, locked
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


class BudgetedLearner(Lockable):
    """A learner whose actions use up budgets.

    An action is played only if its cost fits beside those of all decisions that await feedback, so no budget is
    ever overspent. The cost of a decision whose feedback never comes stays spent. Past the horizon it plays the no-op.
    """

    def __init__(self, budgets: ArrayLike, horizon: int, max_pending: int) -> None:
        self.budgets, self.horizon = as_budgets(budgets), as_count(horizon, "horizon", least=1)
        _, self.budget_names = by_name(budgets, None, "budgets")
        self.guard = BudgetGuard(self.budgets)
        self.ledger: Ledger[tuple[list[float], Any]] = Ledger(max_pending)

    @property
    @locked
    def remaining(self) -> Floats:
        """Each budget, less what is spent and what waiting decisions reserve, (R,)."""
        return self.guard.left

    @property
    def _rounds_left(self) -> int:
        return self.horizon - self.ledger.n_decisions

    def _play(self, action: int | None, propensity: float, costs: list[float], record: Any) -> ActionDecision:
        """Reserve the costs of an action that fits, and keep `record` for `_learn`."""
        self.guard.reserve(costs)
        decision = ActionDecision(action, propensity)
        self.ledger.open(decision, (costs, record))
        return decision

    def _play_best(self, scores: Floats, costs: Floats, records: Any) -> ActionDecision:
        """Play the action with the highest positive score that fits, or the no-op."""
        for action in np.argsort(-scores, kind="stable").tolist() if self._rounds_left > 0 else ():
            if not scores[action] > 0:
                break
            if self.guard.fits(amounts := costs[action].tolist()):
                return self._play(action, 1.0, amounts, records[action])
        return self._play(None, 1.0, [], None)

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
        """Learn whether the customer converted. Feedback may come late, in any order, or never.

        The no-op has no outcome, so its `converted` is ignored. An error leaves the learner unchanged.
        """
        key, made, (costs, record) = self.ledger.find(decision)
        if made.action is not None:
            converted = converted if type(converted) is bool else as_flag(converted, "converted")
            self._learn(record, converted)
            if not converted:
                self.guard.release(costs)
        del self.ledger.pending[key]

    @abstractmethod
    def _learn(self, record: Any, converted: bool) -> None:
        """Learn the outcome of an action."""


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
