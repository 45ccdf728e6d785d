"""The linear baseline of Agrawal and Devanur (2016). It was not checked against their paper."""

import math

import numpy as np
from numpy.typing import ArrayLike

from assortopt.estimation.confidence import absorb, bounds
from assortopt.learners.budgeted.base import ActionDecision, BudgetedLearner, Menu
from assortopt.learners.locking import locked
from oracles.checks import as_positive


class LinearCBwK(BudgetedLearner):
    """Fit rewards and costs as linear in the features, and play the best of upper reward − Z q·(lower costs).

    The weights q move on {q ≥ 0, Σq ≤ 1} by mirror ascent along each round's cost less B/T. Rewards are counted in
    units of the largest one, and costs so that all budgets are equal and no cost is above 1.

    Parameters
    ----------
    tradeoff
        Multiplies Z, which stands for OPT/B. OPT is estimated as T × the mean reward of the first √T rounds.
    radius
        The bounds are this × (1 + ln t) |φ| wide, in the norm of V⁻¹.
    step_size
        Of the mirror ascent. By default √(log(R + 1) / T).

    See `ConversionCBwK` for the other parameters.

    References
    ----------
    Agrawal and Devanur (2016), "Linear Contextual Bandits with Knapsacks".

    Examples
    --------
    >>> learner = ao.LinearCBwK(features=[[[1]]], rewards=[[2]], costs=[[[1]]], budgets=[25], horizon=100)
    >>> learner.update(learner.select(context=0), converted=True)
    """

    def __init__(
        self, *, features: ArrayLike, rewards: ArrayLike, costs: ArrayLike, budgets: ArrayLike, horizon: int,
        available: ArrayLike | None = None, tradeoff: float = 1.0, radius: float = 0.025,
        step_size: float | None = None, max_pending: int = 100_000,
    ) -> None:  # fmt: skip
        super().__init__(budgets, horizon, max_pending)
        self.menu = menu = Menu(features, rewards, costs, self.budgets, available)
        self.tradeoff, self.radius = as_positive(tradeoff, "tradeoff"), as_positive(radius, "radius", or_zero=True)
        default_step = math.sqrt(math.log(len(self.budgets) + 1) / self.horizon)
        self.step_size = default_step if step_size is None else as_positive(step_size, "step_size")
        shares = np.divide(menu.costs, self.budgets, out=np.zeros_like(menu.costs), where=self.budgets > 0)
        self._budget = 1 / (shares.max(initial=0.0) or 1.0)
        self._payoffs = np.dstack([menu.rewards / (np.abs(menu.rewards).max() or 1.0), shares * self._budget])
        size = menu.features.shape[2]
        self._inverse, self._moments = np.eye(size), np.zeros((size, 1 + len(self.budgets)))
        self._log_weights = np.zeros(len(self.budgets))
        self._pilot_reward, self._pilot_rounds = 1.0, 1  # starting from one success keeps Z positive

    @locked
    def select(self, context: int) -> ActionDecision:
        """Choose an action for the context with this index."""
        context, t = self.menu.context(context), self.ledger.n_decisions + 1
        weights = np.exp(self._log_weights - np.logaddexp.reduce(self._log_weights, initial=0.0))
        if t * t > self.horizon:
            weights *= self.tradeoff * self.horizon * self._pilot_reward / self._pilot_rounds / self._budget
        else:
            weights[:] = 0.0
        net = self._inverse @ (self._moments @ np.append(1.0, -weights))
        scores = bounds(
            self.menu.features[context], net, self._inverse, self.radius * (1 + math.log(t)) * (1 + weights.sum())
        )[0]
        self._log_weights -= self.step_size * min(self._budget / self.horizon, 1.0)
        cells = [(context, action) for action in range(len(scores))]
        return self._play_best(scores * self.menu.available[context], self.menu.costs[context], cells)

    def _learn(self, record: tuple[int, int], converted: bool) -> None:
        features, payoffs = self.menu.features[record], self._payoffs[record] * converted
        absorb(self._inverse, features[None])
        self._moments += np.outer(features, payoffs)
        self._log_weights += self.step_size * payoffs[1:]
        if self._pilot_rounds**2 <= self.horizon:
            self._pilot_reward, self._pilot_rounds = self._pilot_reward + float(payoffs[0]), self._pilot_rounds + 1
