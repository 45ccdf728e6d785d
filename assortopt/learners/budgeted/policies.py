"""Bandits with knapsacks over a finite set of policies. It was not checked against the papers."""

import math
from datetime import datetime

import numpy as np
from numpy.typing import ArrayLike

from assortopt.learners.base import Seed
from assortopt.learners.budgeted.base import ActionDecision
from assortopt.learners.budgeted.names import Names, by_name
from assortopt.learners.budgeted.observing import ObservingLearner
from assortopt.learners.budgeted.policy_means import PolicyMeans
from assortopt.learners.ledger import Window
from assortopt.learners.locking import locked
from oracles.checks import as_count, as_floats, require
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError
from oracles.policy.problem import Policy, PolicyOracle

# In these, n is the number of outcomes so far.
_EXPLORED = 40.0  # The share _EXPLORED / √n of the rounds follows rivals of the oracle's mixture.
_EXPLORED_UNPROVED = 4.0  # The same, if its prices do not prove it optimal: the gaps at them then disagree with it.
_MOST_EXPLORED = 0.75
_SLACK = 1.25  # Rivals may spend this × their share of the pace: later plans make up for so little at less loss.
_SHARPNESS = 1.5  # A rival's weight is exp(−_SHARPNESS √n × its gap in standard deviations).
_OPTIMISM = 0.1  # The standard errors that are added to a policy's reward.
_FLOOR = 0.1  # In round t each of A actions has, if it is advised, a chance of at least _FLOOR / (A √t).
_FLOOR_SPEND = 0.25  # The floors are lowered so that they spend at most this share of any budget's pace.


class PolicyCBwK(ObservingLearner):
    """Compete with the best mixture of a finite set of policies, assuming nothing of rewards and costs.

    Each policy's means are estimated by damped, normalised importance weights, and the oracle finds the best
    mixture for optimistic rewards and the budget left. A share of order 1/√t, at most 3/4, goes to policies whose gap
    at the shadow prices is small. Every advised action keeps a chance of order 1/√t, as far as the budgets allow.

    Parameters
    ----------
    n_policies, n_actions
    budgets : (R,)
        The totals that may be spent over the `horizon`, in any units.
    max_costs : (R,)
        The most that one round can cost. An action is played only while that much is left.
    oracle
        Any policy oracle. It gets one context, with an action for each policy.
    window
        Free a reservation after this many later decisions, or this `timedelta`. A later conversion is still charged.
    risk
        The chance allowed of passing a limit. At 0, offers reserve the most that they can use, not what is likely.
    max_pending
        How many decisions may await feedback. Past that, the oldest is forgotten.

    References
    ----------
    Badanidiyuru, Langford and Slivkins (2014), "Resourceful Contextual Bandits". Agrawal, Devanur and Li (2016), "An
    Efficient Algorithm for Contextual Bandits with Knapsacks, and an Extension to Concave Objectives".

    Examples
    --------
    >>> learner = ao.PolicyCBwK(n_policies=3, n_actions=2, budgets=[500], horizon=100, max_costs=[4])
    >>> learner.update(learner.select(advice=[0, 1, 1]), reward=7.5, costs=[3])
    >>> learner.remaining
    array([497.])
    """

    def __init__(
        self,
        n_policies: int,
        n_actions: int,
        *,
        budgets: ArrayLike,
        horizon: int,
        max_costs: ArrayLike,
        oracle: PolicyOracle | None = None,
        seed: Seed = None,
        max_pending: int = 100_000,
        window: Window = None,
        risk: float = 0.0,
    ) -> None:
        super().__init__(budgets, horizon, max_costs, oracle, seed, max_pending, window, risk)
        self.n_policies = as_count(n_policies, "n_policies", least=1)
        self.n_actions = as_count(n_actions, "n_actions", least=1)
        #: The oracle's latest mixture: `policy.probs[0]` has each policy's share.
        self.policy: Policy | None = None
        self.policy_names: Names = None
        self._means = PolicyMeans(self.n_policies, self.n_actions, len(self.budgets))
        # The chance of following each policy, which leaves the rest to the no-op, and each action's least chance.
        self._mixture, self._floors = np.zeros(self.n_policies), np.zeros(self.n_actions)
        self._next_solve = 0

    @locked
    def select(self, advice: ArrayLike, at: datetime | None = None) -> ActionDecision:
        """Draw an action. `advice` (n_policies,) is each policy's action in this context, or None for the no-op."""
        advice, names = by_name(advice, self.policy_names, "advice")
        advice, reserved = self._checked(advice), self.max_costs.tolist()
        self._pass_time(at)
        self.policy_names = names
        if self._rounds_left <= 0 or not self._admits(reserved):
            return self._no_op(at)
        self._means.notice(advice)
        if self.ledger.n_decisions >= self._next_solve:
            self._plan()
        action, propensity = self._draw(self._chances(advice).tolist(), self.rng)
        if action is None:
            return self._no_op(at, propensity)
        # How often the learner acts does not depend on the context, so the weights need not correct for it.
        share = propensity / float(max(self._mixture.sum(), self._floors.sum()))
        return self._play(action, propensity, reserved, (action, advice == action, share), at)

    def _chances(self, advice: Ints) -> Floats:
        """Each action's chance under the mixture, raised to its floor if any policy advises it."""
        size = self.n_actions + 1
        floors = self._floors * (np.bincount(advice, minlength=size)[:-1] > 0)
        above = np.maximum(np.bincount(advice, self._mixture, size)[:-1] - floors, 0.0)
        room, wanted = max(1 - floors.sum(), 0.0), above.sum()
        return floors + (above if wanted <= room else above * (room / wanted))

    def _fit(self, record: tuple[int, Bools, float], amounts: Floats, trials: int) -> None:
        self._means.learn(*record, amounts, trials)

    def _plan(self) -> None:
        """Blend the oracle's mixture with its rivals at the shadow prices, within the budgets' pace."""
        outcomes, root, rounds = self.outcomes, math.sqrt(self.outcomes.count + 1), self._rounds_left
        prices = np.zeros(len(self.budgets)) if self.policy is None else self.policy.shadow_prices
        pace, spread = self._spendable() / rounds, outcomes.spread(prices)
        action_means = self._means.of_actions(outcomes, self.max_costs)
        means, errors = self._means.of_policies(action_means)
        means /= outcomes.units[:, None]
        means[0] += _OPTIMISM * spread * errors

        policy = self._solve(means.T[None], pace * rounds, rounds)

        gains = means[0] - policy.shadow_prices @ means[1:]
        rivals = np.exp(_SHARPNESS * root * (gains - gains.max()) / outcomes.spread(policy.shadow_prices))
        explored = min((_EXPLORED if policy.status == "optimal" else _EXPLORED_UNPROVED) / root, _MOST_EXPLORED)
        rivals *= explored * min(policy.probs.sum(), 1.0) / rivals.sum()  # they act as often as the oracle would
        rest = 1 - explored
        if _affordable(means[1:] @ rivals, _SLACK * explored * pace) < 1:
            # Cut the rivals down to their share, and let the oracle plan with all that they leave.
            rivals *= _affordable(means[1:] @ rivals, explored * pace)
            rest = 1 - rivals.sum()
            policy = self._solve(means.T[None], (pace - means[1:] @ rivals) * rounds, rest * rounds)
        self.policy, self._mixture = policy, rivals + rest * policy.probs[0]
        floor = _FLOOR / (self.n_actions * math.sqrt(self.ledger.n_decisions + 1))
        self._floors = floor * _affordable(floor * action_means[:, 1:], _FLOOR_SPEND * pace / self.n_actions)
        self._next_solve = self.ledger.n_decisions + self._rounds_to_next_solve()

    def _checked(self, advice: ArrayLike) -> Ints:
        """The advice as integers, with `n_actions` for the no-op."""
        values = as_floats(advice, "advice")
        if values.shape != (self.n_policies,):
            raise InputError(f"advice has shape {values.shape}, but it must be ({self.n_policies},): one per policy")
        is_action = (values >= 0) & (values < self.n_actions) & (values == np.floor(values))
        if not is_action.all():
            is_no_op = np.isnan(values)  # None, which NumPy and pandas turn into NaN
            require(is_action | is_no_op, values, "advice", f"actions, from 0 to {self.n_actions - 1}, or None")
            values = np.where(is_no_op, self.n_actions, values)
        return values.astype(np.intp)


def _affordable(costs: Floats, pace: Floats) -> Floats:
    """The largest share, up to 1, of `costs` (..., R) that stays within `pace` (R,)."""
    return np.divide(pace, costs, out=np.ones_like(costs), where=costs > pace).min(axis=-1, initial=1.0)
