"""Estimates of each policy's mean reward and costs."""

import math

import numpy as np

from assortopt.learners.budgeted.observing import Outcomes
from oracles.compiled import Bools, Floats, Ints

_DAMPING = 1.0  # After n outcomes a weight is 1 / (chance + _DAMPING / √n), so that no one outcome swamps a mean.
_PRIOR_WEIGHT = 100.0  # A policy's residuals start from this many zeros.


class PolicyMeans:
    """The averages of the actions that a policy advises, corrected by its importance-weighted residuals.

    A rare action then counts as often as it is advised, however large the weight of one of its outcomes.
    """

    def __init__(self, n_policies: int, n_actions: int, n_budgets: int) -> None:
        self.advised = np.zeros((n_actions + 1, n_policies))  # the no-op is last
        self.counts, self.weights = np.zeros((2, n_actions, n_policies))
        self.sums = np.zeros((1 + n_budgets, n_policies))
        self.plays, self.action_sums = np.zeros(n_actions), np.zeros((n_actions, 1 + n_budgets))

    def notice(self, advice: Ints) -> None:
        self.advised[advice, np.arange(len(advice))] += 1

    def learn(self, action: int, agreed: Bools, chance: float, amounts: Floats, trials: int) -> None:
        self.plays[action] += trials
        self.action_sums[action] += amounts
        weights = agreed / (chance + _DAMPING / math.sqrt(max(self.plays.sum(), 1)))
        self.counts[action] += trials * agreed
        self.weights[action] += trials * weights
        self.sums += amounts[:, None] * weights

    def of_actions(self, outcomes: Outcomes, max_costs: Floats) -> Floats:
        """Each action's average amounts, (A, 1 + R), with one made-up outcome that is the average of all actions."""
        return (self.action_sums + outcomes.cautious_mean(max_costs)) / (self.plays[:, None] + 1)

    def of_policies(self, action_means: Floats) -> tuple[Floats, Floats]:
        """Each policy's mean amounts, (1 + R, N), and about their standard error per unit of noise, (N,)."""
        shares = self.advised[:-1] / self.advised.sum(axis=0)
        residuals = (self.sums - action_means.T @ self.weights) / (self.weights.sum(axis=0) + _PRIOR_WEIGHT)
        means = action_means.T @ shares + shares.sum(axis=0) * residuals
        np.maximum(means[1:], 0.0, out=means[1:])
        return means, np.sqrt((shares**2 / (self.counts + 1)).sum(axis=0))
