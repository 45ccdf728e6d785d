"""Prices that steer spending towards an even pace."""

import math

import numpy as np

from oracles.checks import as_positive
from oracles.compiled import Floats


class Pacer:
    """Dual descent: each price rises when a round spends above its pace, and falls when it spends below.

    In round t a typical surprise moves a price by the share `step_size` / √t, so no unit matters.
    """

    def __init__(self, n_budgets: int, step_size: float) -> None:
        self.step_size, self.prices = as_positive(step_size, "step_size"), np.zeros(n_budgets)
        self._rounds = 0
        # Over the rounds that used each budget: their number, their reward and their spend.
        self._uses, self._earned, self._spent = np.zeros((3, n_budgets))

    def step(self, reward: float, spend: Floats, pace: Floats, is_new: bool = True) -> None:
        """Take in a round. One that is not new was already taken in as having spent nothing."""
        self._rounds += is_new
        self._uses += spend > 0
        self._earned += abs(reward) * (spend > 0)
        self._spent += spend
        used = self._uses > 0
        spent = np.where(used, self._spent, 1.0)
        typical = spent / np.maximum(self._uses, 1)
        # Where spending is rare, its noise is about √(pace × typical).
        surprise = (spend - is_new * pace) / np.sqrt(typical * pace.clip(1e-4 * typical, typical))
        change = (self.step_size / math.sqrt(self._rounds) * surprise).clip(-0.5, 0.5)
        self.prices = np.maximum(self.prices + np.maximum(self.prices, self._earned / spent) * change, 0.0)
