"""The policy LP on recent contexts, under linear estimates, and its extension to new contexts."""

import math
from collections.abc import Callable

import numpy as np

from assortopt.learners.budgeted.observing import Outcomes
from oracles.compiled import Bools, Floats
from oracles.policy.problem import Policy

_RIDGE = 0.1
_PRIOR_ROWS = 20.0  # The estimates start from this many recent rows, each with the average outcome.
_MOST_CONTEXTS, _MOST_ENTRIES = 1000, 4_000_000


class LinearPlan:
    """Holds the estimates fixed between solves, so that the oracle's answer stays true of them."""

    def __init__(self, n_features: int, n_budgets: int) -> None:
        self.gram, self.n_played = np.zeros((n_features, n_features)), 0
        self.moments = np.zeros((n_features, 1 + n_budgets))  # the sum of features × amounts
        self.recent: list[Floats] = []
        # Of the latest solve: its contexts (X, A, m), its estimates and its answer.
        self.contexts = np.zeros((0, 0, n_features))
        self.coefficients, self.inverse = np.zeros_like(self.moments), np.zeros_like(self.gram)
        self.bonus_weights = np.zeros(2)
        self.policy: Policy | None = None
        self.next_solve = 0

    def learn(self, features: Floats, amounts: Floats, trials: int) -> None:
        self.gram += trials * features[:, None] * features
        self.moments += features[:, None] * amounts
        self.n_played += trials

    def remember(self, features: Floats) -> None:
        self.recent.append(features)
        del self.recent[: -min(_MOST_CONTEXTS, 1 + _MOST_ENTRIES // features.size)]

    def solve(
        self, features: Floats, outcomes: Outcomes, radius: float, t: int, ask: Callable[[Floats, Bools], Policy]
    ) -> list[float]:
        """Refit, `ask` for the best policy on the recent contexts and this one, and return this one's chances."""
        recent = [*self.recent, features]
        sizes = np.array([len(context) for context in recent])
        available = np.arange(sizes.max()) < sizes[:, None]
        contexts = np.zeros((*available.shape, features.shape[1]))
        contexts[available] = rows = np.concatenate(recent)
        # The penalty counts each feature in units of its root mean square, so that its own units do not matter.
        squares = (np.einsum("nm,nm->m", rows, rows) + np.diag(self.gram)) / (len(rows) + self.n_played)
        scales = np.sqrt(np.where(squares > 0, squares, 1.0))
        units = np.outer(scales, scales)
        gram = self.gram + _PRIOR_ROWS * (rows.T @ rows) / len(rows)
        inverse = np.linalg.inv(gram / units + _RIDGE * np.eye(len(units))) / units
        average = np.maximum(outcomes.mean, 0.0)  # early losses must not condemn the actions that were never tried
        coefficients = inverse @ (self.moments + _PRIOR_ROWS * np.outer(rows.mean(axis=0), average)) / outcomes.units
        prices = np.zeros(len(average) - 1) if self.policy is None else self.policy.shadow_prices
        log = math.log(1 + t)
        bonus_weights = radius * np.array([math.sqrt(log) * outcomes.spread(prices), log])
        self.policy = policy = ask(_amounts(contexts, coefficients, inverse, bonus_weights), available)
        self.contexts, self.coefficients = contexts, coefficients
        self.inverse, self.bonus_weights = inverse, bonus_weights
        return policy.probs[self._rows_like(features), : len(features)].mean(axis=0).tolist()

    def chances(self, features: Floats) -> list[float] | None:
        """Each action's chance under the latest answer, or None if that answer does not settle them.

        Shadow prices that prove the answer optimal settle any context with one best action at those prices.
        """
        if self.policy is None:
            return None
        if self.policy.status == "optimal":
            amounts = _amounts(features, self.coefficients, self.inverse, self.bonus_weights)
            gains = [*(amounts[:, 0] - amounts[:, 1:] @ self.policy.shadow_prices).tolist(), 0.0]  # the no-op is last
            second, best = sorted(gains)[-2:]
            if best - second > 1e-6 * np.abs(amounts[:, 0]).max():
                return [float(gain == best) for gain in gains[:-1]]
        same = self._rows_like(features)
        return self.policy.probs[same, : len(features)].mean(axis=0).tolist() if same.any() else None

    def _rows_like(self, features: Floats) -> Bools:
        """Which of the latest solve's contexts are this one."""
        n_actions = len(features)
        if n_actions > self.contexts.shape[1]:
            return np.zeros(len(self.contexts), bool)
        same_start = (self.contexts[:, :n_actions] == features).all(axis=(1, 2))
        return same_start & ~self.contexts[:, n_actions:].any(axis=(1, 2))


def _amounts(features: Floats, coefficients: Floats, inverse: Floats, bonus_weights: Floats) -> Floats:
    """The optimistic reward and the estimated costs of each row. The bonus is all in the reward, to keep pace true."""
    rows = features.reshape(-1, features.shape[-1])
    amounts = rows @ coefficients
    variances = np.maximum(np.einsum("nm,nm->n", rows @ inverse, rows), 0.0)
    # As in Bernstein's bound, the second term is for the rewards' range: it brings back an action after bad luck.
    amounts[:, 0] += bonus_weights[0] * np.sqrt(variances) + bonus_weights[1] * variances
    np.maximum(amounts[:, 1:], 0.0, out=amounts[:, 1:])
    return amounts.reshape(*features.shape[:-1], -1)
