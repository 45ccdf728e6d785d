"""The policy LP, and its solution."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from oracles.checks import as_floats, as_law, as_mask, as_positive, read_only, require, require_amounts, require_sizes
from oracles.compiled import Bools, Floats, dot
from oracles.errors import InfeasibleError, InputError
from oracles.policy.master import NOISE
from oracles.policy.table import greedy_totals, load


class PolicyProblem:
    """Choose each context's action probabilities π to maximise T E[reward] under T E[costs] ≤ budgets.

    What a context's probabilities leave of 1 goes to a no-op, which earns and costs nothing. The arrays are copied.

    Parameters
    ----------
    rewards : (X, A)
        The expected reward of each action in each context.
    costs : (X, A, R)
        Its expected use of each resource, in that resource's own unit.
    context_probs : (X,)
        How likely each context is.
    budgets : (R,)
        The totals that may be spent over the horizon.
    horizon
        The number of rounds, T.
    available : (X, A)
        False where an action may not be played. Its rewards and costs are then ignored.

    Examples
    --------
    >>> problem = ao.PolicyProblem(rewards=[[2]], costs=[[[1]]], context_probs=[1], budgets=[25], horizon=100)
    >>> ao.solve_policy(problem).probs.round(3)
    array([[0.25]])
    """

    def __init__(
        self, *, rewards: ArrayLike, costs: ArrayLike, context_probs: ArrayLike, budgets: ArrayLike, horizon: float,
        available: ArrayLike | None = None,
    ) -> None:  # fmt: skip
        rewards, costs, self.budgets = as_payoffs(rewards, costs, budgets)
        self.context_probs = as_law(context_probs, "context_probs", len(rewards))
        self.horizon = as_positive(horizon, "horizon")
        self._available = None if available is None else as_mask(available, "available", rewards.shape)
        if self._available is not None:
            rewards, costs = np.where(self._available, rewards, 0.0), np.where(self._available[..., None], costs, 0.0)
        self.table = np.empty((rewards.shape[1], 1 + len(self.budgets), len(rewards)))
        if not load(rewards, costs, self.table):
            require_amounts(rewards, "rewards")
            require_amounts(costs, "costs")

    @property
    def rewards(self) -> Floats:
        return read_only(self.table[:, 0].T)

    @property
    def costs(self) -> Floats:
        return read_only(self.table[:, 1:].transpose(2, 0, 1))

    @property
    def available(self) -> Bools:
        return np.ones(self.rewards.shape, dtype=bool) if self._available is None else self._available.copy()

    def totals(self, probs: Floats) -> Floats:
        """The expected reward, then the expected spend of each budget, over the horizon."""
        return self.horizon * np.einsum("arx,xa->r", self.table, probs * self.context_probs[:, None])

    def excess(self, probs: Floats) -> Floats:
        """By how much each budget is overspent. Negative costs cancel others only to 1e-7, a solver's precision."""
        visits = self.horizon * probs * self.context_probs[:, None]
        costs = self.table[:, 1:]
        return np.einsum("arx,xa->r", costs + 1e-7 * np.minimum(costs, 0), visits) - self.budgets

    def policy(self, probs: ArrayLike, shadow_prices: ArrayLike | None = None, gap: float = 1e-9) -> "Policy":
        """The `Policy` that plays `probs` (X, A): what an oracle returns.

        Any `shadow_prices` ≥ 0 give an upper bound. The status is "optimal" if the value is within `gap` of it.
        """
        probs = as_floats(probs, "probs").copy()
        prices = (
            np.zeros(len(self.budgets)) if shadow_prices is None else as_floats(shadow_prices, "shadow_prices").copy()
        )
        if probs.shape != self.rewards.shape or prices.shape != self.budgets.shape:
            raise InputError(
                f"probs has shape {probs.shape} and shadow_prices has shape {prices.shape}, "
                f"but they must be {self.rewards.shape} and {self.budgets.shape}"
            )
        require((probs == 0) | ((probs > 0) & self.available), probs, "probs", "≥ 0, and 0 where unavailable")
        require(probs.sum(axis=1) <= 1 + 1e-9, probs.sum(axis=1), "the row sums of probs", "at most 1")
        require((prices >= 0) & (prices < np.inf), prices, "shadow_prices", "finite and not negative")
        totals, greedy = self.totals(probs), np.empty(1 + len(prices))
        if (over := self.excess(probs) > 1e-9 * self.budgets).any():
            at = over.argmax()
            raise InfeasibleError(
                f"the policy spends {totals[1 + at]:.12g} of budget {at}, which is {self.budgets[at]:.12g}"
            )
        greedy_totals(self.table, self.context_probs, prices, greedy)
        value = float(totals[0])
        bound = float(self.horizon * greedy[0] + dot(prices, self.budgets - self.horizon * greedy[1:]))
        bound = max(value, 0.0 if bound < NOISE * self.horizon * greedy[0] else bound)
        return Policy(
            probs, value, bound, totals[1:], prices, "optimal" if bound - value <= gap * bound else "feasible"
        )

    def __repr__(self) -> str:
        return f"PolicyProblem({len(self.rewards)} contexts, {len(self.table)} actions, {len(self.budgets)} budgets)"


@dataclass(eq=False)
class Policy:
    """A feasible policy. Amounts are expected totals over the horizon. Build one with `PolicyProblem.policy`.

    Attributes
    ----------
    probs : (X, A)
        The chance of each action in each context. What a row leaves of 1 goes to the no-op.
    value, bound
        Its reward, and an upper bound on that of any feasible policy.
    spend : (R,)
        Its use of each budget.
    shadow_prices : (R,)
        The reward that one more unit of each budget would bring. Never negative.
    status
        "optimal" when the value is proved to be within the oracle's gap of the optimum, else "feasible".
    """

    probs: Floats
    value: float
    bound: float
    spend: Floats
    shadow_prices: Floats
    status: Literal["optimal", "feasible"]


PolicyOracle = Callable[[PolicyProblem], Policy]


def as_payoffs(rewards: ArrayLike, costs: ArrayLike, budgets: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """Rewards (X, A), costs (X, A, R) and a copy of the budgets (R,), if their shapes agree."""
    rewards, costs, budgets = as_floats(rewards, "rewards"), as_floats(costs, "costs"), as_floats(budgets, "budgets")
    if rewards.ndim != 2 or budgets.ndim != 1 or costs.shape != rewards.shape + budgets.shape or not rewards.size:
        raise InputError(
            f"rewards has shape {rewards.shape}, costs {costs.shape} and budgets {budgets.shape}, but they must be "
            "(contexts, actions), (contexts, actions, resources) and (resources,), with a context and an action"
        )
    require_sizes(budgets, "budgets")
    return rewards, costs, budgets.copy()
