"""OFU-MNL+ (Lee and Oh 2024). Its constants follow the authors' code; its step was not checked against their paper."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from assortopt.estimation.centring import Centring
from assortopt.estimation.mirror_descent import MirrorDescent
from assortopt.learners.base import Limits, MNLLearner, Seed
from assortopt.learners.decision import Decision
from assortopt.learners.locking import locked
from oracles.checks import as_positive
from oracles.compiled import Floats
from oracles.problem import Oracle


class OFUMNLPlus(MNLLearner):
    """Optimism around an online mirror-descent estimate. It never refits.

    The paper assumes |x| ≤ 1 and |θ| ≤ B. If the first items break the one, or the choices refute the other, it drops
    the bound on θ and the theorem's ridge, under which it would hardly learn, for a weak prior.

    Parameters
    ----------
    norm_bound
        A bound B on the length of θ. The attribute is infinite once the bound is dropped.
    radius_scale
        Multiplies the theorem's radius β_t. At 1, unequal revenues give a regret near that of random play.

    See `MNLLearner` for the other parameters.

    References
    ----------
    Lee and Oh (2024), "Nearly Minimax Optimal Regret for Multinomial Logistic Bandit".

    Examples
    --------
    >>> learner = ao.OFUMNLPlus(n_features=3, max_items=2)
    >>> learner.update(learner.select(np.eye(3), revenues=[3, 8, 6]), chosen=None)
    """

    def __init__(
        self,
        n_features: int,
        max_items: int,
        oracle: Oracle | None = None,
        seed: Seed = None,
        *,
        norm_bound: float = 1.0,
        radius_scale: float = 0.01,
        **options: Any,
    ) -> None:
        super().__init__(n_features, max_items, oracle, seed, **options)
        self.norm_bound = as_positive(norm_bound, "norm_bound")
        self.radius_scale = as_positive(radius_scale, "radius_scale", or_zero=True)
        self.step_size = math.log(self.max_items + 1) / 2 + self.norm_bound + 1
        self.ridge = 84 * math.sqrt(2) * self.n_features * self.step_size
        self.estimate = MirrorDescent(self.n_features, self.ridge, self.step_size, self.norm_bound, self._offsets)

    @property
    @locked
    def theta(self) -> Floats:
        """The estimate of θ, (d,)."""
        return self._in_users_units(self._reviewed().estimate.theta)

    @property
    @locked
    def information(self) -> Floats:
        """H, (d, d)."""
        information = self._reviewed().estimate.information
        return information.copy() if self._centring is None else self._centring.original_information(information)

    def radius_at(self, t: int) -> float:
        """β in round `t`."""
        step, ridge, q = self.step_size, self.ridge, math.log(2 * math.sqrt(1 + 2 * t))
        noise = (3 * math.log1p((self.max_items + 1) * t) + 3) * (17 * ridge / 16 + 2 * ridge**0.5 * q + 16 * q**2)
        volume = 7 / math.sqrt(6) * step * self.n_features * math.log1p((t + 1) / (2 * ridge))
        return self.radius_scale * math.sqrt(2 * step * (noise + 2 + volume) + 4 * ridge)

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        self.estimate.prime(theta, information)
        has_long_items = information.trace() > n_visits  # with |x| ≤ 1, a visit adds at most 1 to the trace
        if has_long_items or self.estimate.refutes_bound(self.ridge):
            self._lift_bound(np.eye(self.n_features))
            self.estimate.theta = theta.copy()

    def _meet_items(self, features: Floats) -> None:
        super()._meet_items(features)
        if (np.linalg.norm(features, axis=1) <= 1 + 1e-6).all():  # rows of length 1 may be rounded up
            return
        self._centring = Centring.of(features)
        if self._centring is not None:
            self.estimate.centre_features(self._centring, self.ridge)
            # A column with no spread yet is centred to nothing, so only its size can give it a scale.
            features = np.where(np.ptp(features, axis=0) > 0, self._centring.features(features), features)
        self._lift_bound(_weak_prior(features))

    def _settled(self, n_mature: int) -> None:
        if self.estimate.refutes_bound(self.ridge, n_unsure=self.ledger.n_decisions - n_mature):
            self._lift_bound(np.eye(self.n_features))

    def _lift_bound(self, prior: Floats) -> None:
        # Steps are `step_size` times as long as Newton's, so the prior must be that much stronger to hold as well.
        self.estimate.lift_bound(self.ridge, self.step_size * prior)
        self.ridge, self.norm_bound = self.step_size, math.inf

    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        radius = self.radius_at(self.ledger.n_decisions + 1)
        return self._optimistic(revenues, self.estimate.bounds(features, radius, self.rng), limits)

    @property
    def _estimates(self) -> Sequence[MirrorDescent]:
        return (self.estimate,)


def _weak_prior(features: Floats) -> Floats:
    """The precision of θ that gives the utility of items like these a variance of 1, whatever the columns' units."""
    squares = (features**2).mean(axis=0)
    return np.diag(len(squares) * np.where(squares > 0, squares, 1.0))
