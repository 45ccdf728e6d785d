"""Bandits with knapsacks over a finite set of policies. It was not checked against the papers."""

import math

import numpy as np
from numpy.typing import ArrayLike

from assortopt.learners.base import Seed
from assortopt.learners.budgeted.base import ActionDecision
from assortopt.learners.budgeted.observing import ObservingLearner
from assortopt.learners.locking import locked
from oracles.checks import as_count, as_floats, require
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError
from oracles.policy.problem import Policy, PolicyOracle

# In these, n is the number of outcomes so far.
_EXPLORED = 40.0  # The share _EXPLORED / √n of the actions follows rivals of the oracle's mixture.
_EXPLORED_UNPROVED = 4.0  # The same, if its prices do not prove it optimal: the gaps at them then disagree with it.
_SHARPNESS = 1.5  # A rival's weight is exp(−_SHARPNESS √n × its gap in standard deviations).
_FLOOR = 0.02  # Each advised action gets a weight of at least _FLOOR / √n.
_DAMPING = 1.0  # Importance weights are 1 / (chance + _DAMPING / √n), so that no one outcome swamps an estimate.
_PRIOR_WEIGHT = 100.0  # A policy's estimates start from this many average outcomes.


class PolicyCBwK(ObservingLearner):
    """Compete with the best mixture of a finite set of policies, assuming nothing of rewards and costs.

    Each policy's means are estimated by damped, normalised importance weights, and the oracle finds the best
    mixture for the budget left. A share of order 1/√t goes to policies whose gap at the shadow prices is small.

    Parameters
    ----------
    n_policies, n_actions
    budgets : (R,)
        The totals that may be spent over the `horizon`, in any units.
    max_costs : (R,)
        The most that one round can cost. An action is played only while that much is left.
    oracle
        Any policy oracle. It gets one context, with an action for each policy.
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
    ) -> None:
        super().__init__(budgets, horizon, max_costs, oracle, seed, max_pending)
        self.n_policies = as_count(n_policies, "n_policies", least=1)
        self.n_actions = as_count(n_actions, "n_actions", least=1)
        #: The oracle's latest mixture: `policy.probs[0]` has each policy's share.
        self.policy: Policy | None = None
        self._weights, self._sums = np.zeros(self.n_policies), np.zeros((1 + len(self.budgets), self.n_policies))
        # A round acts with a chance that does not depend on its context, and then follows a policy from the mixture.
        self._acting_chance, self._mixture = 0.0, np.zeros(self.n_policies)
        self._next_solve = 0

    @locked
    def select(self, advice: ArrayLike) -> ActionDecision:
        """Draw an action. `advice` (n_policies,) is the action that each policy takes in this context."""
        advice, reserved = self._checked(advice), self.max_costs.tolist()
        if self._rounds_left <= 0 or not self.guard.fits(reserved):
            return self._play(None, 1.0, [], None)
        if self.ledger.n_decisions >= self._next_solve:
            self._plan()
        shares: Floats = np.bincount(advice, self._mixture).astype(float)
        shares[advice] = np.maximum(shares, _FLOOR / math.sqrt(self.outcomes.count + 1))[advice]
        shares /= shares.sum()
        action, propensity = self._draw((self._acting_chance * shares).tolist(), self.rng)
        if action is None:
            return self._play(None, propensity, [], None)
        return self._play(action, propensity, reserved, (advice == action, float(shares[action])))

    def _learn(self, record: tuple[Bools, float], amounts: Floats) -> None:
        agreed, share = record
        weights = agreed / (share + _DAMPING / math.sqrt(self.outcomes.count))
        self._weights += weights
        self._sums += amounts[:, None] * weights

    def _plan(self) -> None:
        outcomes, root = self.outcomes, math.sqrt(self.outcomes.count + 1)
        # One made-up outcome, of the largest amounts, makes the first rounds act at a pace that is surely affordable.
        average = (outcomes.sums + np.append(outcomes.reward_unit, self.max_costs)) / (outcomes.count + 1)
        means = (self._sums + _PRIOR_WEIGHT * average[:, None]) / (self._weights + _PRIOR_WEIGHT)
        self.policy = policy = self._solve(means.T[None])

        gains = means[0] - policy.shadow_prices @ means[1:]
        rivals = np.exp(_SHARPNESS * root * (gains - gains.max()) / outcomes.spread(policy.shadow_prices))
        total = min(float(policy.probs.sum()), 1.0)
        exploration = _EXPLORED if policy.status == "optimal" else _EXPLORED_UNPROVED
        explored = min(exploration / root, 1.0) if total > 0 else 1.0
        self._mixture = explored * rivals / rivals.sum() + (1 - explored) * policy.probs[0] / (total or 1.0)
        # Even when no policy seems worth its cost, go on sampling, as far as the budgets allow.
        used = self.max_costs > 0
        affordable = self.guard.left[used] / self.max_costs[used] / self._rounds_left
        least_chance = affordable.min(initial=1 / math.sqrt(self.ledger.n_decisions + 1))
        self._acting_chance = max(total, float(least_chance))
        self._next_solve = self.ledger.n_decisions + self._rounds_to_next_solve()

    def _checked(self, advice: ArrayLike) -> Ints:
        values = as_floats(advice, "advice")
        if values.shape != (self.n_policies,):
            raise InputError(f"advice has shape {values.shape}, but it must be ({self.n_policies},): one per policy")
        is_action = (values >= 0) & (values < self.n_actions) & (values == np.floor(values))
        require(is_action, values, "advice", f"actions, from 0 to {self.n_actions - 1}")
        return values.astype(np.intp)
