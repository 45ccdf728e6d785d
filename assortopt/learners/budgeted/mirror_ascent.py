"""The dual update of Agrawal and Devanur (2016). It was not checked against their paper."""

import math

import numpy as np

from assortopt.estimation.confidence import absorb, bounds
from oracles.checks import as_positive
from oracles.compiled import Floats

_WIDEST = 1e5  # An update loses about the square of a width in precision.


class MirrorAscent:
    """Scores an action by its upper reward − Z q·(lower costs), from ridge estimates with a penalty of 1.

    The weights q move on {q ≥ 0, Σq ≤ 1} along each round's cost less B/T. Rewards are counted in units of the largest
    one, and costs so that all budgets are B and no cost is above 1. Z is `tradeoff` × OPT/B, where OPT is estimated as
    T × the mean of the first √T rewards.
    """

    def __init__(
        self,
        n_features: int,
        budgets: Floats,
        max_costs: Floats,
        horizon: int,
        tradeoff: float | None,
        step_size: float | None,
    ) -> None:
        self.horizon, self.tradeoff = horizon, 1.0 if tradeoff is None else as_positive(tradeoff, "tradeoff")
        default_step = math.sqrt(math.log(len(budgets) + 1) / horizon)
        self.step_size = default_step if step_size is None else as_positive(step_size, "step_size")
        per_budget = np.divide(1.0, budgets, out=np.zeros_like(budgets), where=budgets > 0)
        self.budget = 1 / (float((max_costs * per_budget).max(initial=0.0)) or 1.0)
        self.cost_scales = self.budget * per_budget
        self.inverse, self.log_weights = np.eye(n_features), np.zeros(len(budgets))
        self.moments = np.zeros((n_features, 1 + len(budgets)))  # the sum of features × amounts
        self.pilot_reward, self.pilot_rounds = 0.0, 0

    def step(self, features: Floats, reward_unit: float, radius: float, t: int) -> Floats:
        """Round t's scores, (A,)."""
        weights = np.zeros_like(self.log_weights)
        if t * t > self.horizon:
            mean_reward = (1 + self.pilot_reward / reward_unit) / (1 + self.pilot_rounds)  # the 1 keeps Z positive
            weights = np.exp(self.log_weights - np.logaddexp.reduce(self.log_weights, initial=0.0))
            weights *= self.tradeoff * self.horizon * max(mean_reward, 0.0) / self.budget
        net = self.inverse @ (self.moments @ np.append(1 / reward_unit, -weights * self.cost_scales))
        self.log_weights -= self.step_size * min(self.budget / self.horizon, 1.0)
        return bounds(features, net, self.inverse, radius * (1 + math.log(t)) * (1 + weights.sum()))[0]

    def learn(self, features: Floats, amounts: Floats, trials: int) -> None:
        widths = np.abs(features) * np.sqrt(self.inverse.diagonal().clip(0))
        if widths.max() > _WIDEST:  # a penalty of 1 would be lost in rounding beside such features, so raise it
            # Go well under the limit, so that features of a like size do not move the penalty again.
            shrink = np.divide(_WIDEST / 100, widths, out=np.ones_like(widths), where=widths > _WIDEST)
            self.inverse *= np.outer(shrink, shrink)
        self.moments += features[:, None] * amounts
        if trials > 0:
            absorb(self.inverse, features[None])
        elif trials < 0:  # Sherman and Morrison's formula, backwards
            direction = self.inverse @ features
            self.inverse += np.outer(direction, direction) / max(1 - float(features @ direction), _WIDEST**-2)
        self.log_weights += self.step_size * self.cost_scales * amounts[1:]
        if (1 + self.pilot_rounds) ** 2 <= self.horizon:
            self.pilot_reward += float(amounts[0])
            self.pilot_rounds = max(self.pilot_rounds + trials, 0)
