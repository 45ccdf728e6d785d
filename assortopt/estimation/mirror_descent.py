"""The online mirror-descent estimate of OFU-MNL+."""

import math

import numpy as np

from assortopt.estimation.anticipation import Anticipation
from assortopt.estimation.centring import Centring
from assortopt.estimation.confidence import absorb, expand_visit, project, revision
from assortopt.estimation.newton import inverse
from oracles.compiled import Floats, dot, kernel

#: The standard deviations by which the data must have pulled θ outwards to refute the bound on its length.
_REFUTING_PULL = 6


class MirrorDescent:
    """One projected step per visit, and no stored data. See `Estimate` for the methods, `OnlineMNL` for `offsets`."""

    def __init__(self, n_features: int, ridge: float, step_size: float, norm_bound: float, offsets: Floats) -> None:
        self.step_size, self.norm_bound, self.offsets = step_size, norm_bound, offsets
        self.theta, self.information = np.zeros(n_features), ridge * np.eye(n_features)
        self._inverse, self._anticipation = np.eye(n_features) / ridge, Anticipation()
        self._outward_pull = 0.0  # the log-likelihood's slope along θ, as far as projections have discarded it

    def refutes_bound(self, ridge: float, n_unsure: int = 0) -> bool:
        """Whether the outward pull is too large for noise, whose variance is the data's information along θ.

        It must be so even if `n_unsure` visits turn out to be purchases. With |x| ≤ 1, each takes back at most |θ|.
        """
        variance = float(self.theta @ (self.information @ self.theta - ridge * self.theta))
        sure_pull = self._outward_pull - n_unsure * math.sqrt(self.theta @ self.theta)
        return sure_pull > _REFUTING_PULL * math.sqrt(1 + max(variance, 0.0))

    def lift_bound(self, ridge: float, prior: Floats) -> None:
        """Let θ have any length, and put the precision `prior` in the place of the `ridge`."""
        self.norm_bound, self._outward_pull = math.inf, 0.0
        self.information = self.information - ridge * np.eye(len(prior)) + prior
        self._inverse = inverse(self.information)
        self.still_waiting(self._anticipation.n_offers)

    def centre_features(self, centring: Centring, ridge: float) -> None:
        """Before any item is seen: take centred features from here on. The `ridge` stays as it is."""
        prior = ridge * np.eye(len(self.theta))
        self.theta = centring.centred_theta(self.theta)
        self.information = prior + centring.centred_information(self.information - prior)
        self._inverse = inverse(self.information)

    def prime(self, theta: Floats, information: Floats) -> None:
        self.information = self.information + information
        self._inverse = inverse(self.information)
        self.theta = project(theta.copy(), self.information, self.norm_bound)
        self._outward_pull = float(self.theta @ information @ (theta - self.theta))

    def bounds(self, features: Floats, radius: float, rng: np.random.Generator) -> Floats:
        """As `OnlineMNL.bounds`."""
        return self._anticipation.bounds(features, self.theta, self._inverse, radius, rng)

    def observe(self, offered: Floats, slot: int, key: int) -> None:
        visit = offered, slot, self.offsets
        state = self.theta, self.information, self._inverse
        self._outward_pull += _descend(*visit, *state, self.step_size, self.norm_bound)

    def revise(self, offered: Floats, old_slot: int, slot: int | None, key: int) -> None:
        pull = revision(offered, old_slot, slot, self.offsets, self.theta)
        # The pull that projections discarded never moved θ, so taking it back must not move θ either.
        if (taken_back := min(-float(pull @ self.theta), self._outward_pull)) > 0:
            pull = pull + taken_back * self.theta / (self.theta @ self.theta)
            self._outward_pull -= taken_back
        unbounded = self.theta + self.step_size * self._inverse @ pull
        self.theta = project(unbounded.copy(), self.information, self.norm_bound)
        self._outward_pull += float(self.theta @ self.information @ (unbounded - self.theta)) / self.step_size

    def anticipate(self, offered: Floats) -> None:
        self._anticipation.add(expand_visit(offered, -1, self.offsets, self.theta)[1], self._inverse)

    def still_waiting(self, n_offers: int) -> None:
        self._anticipation.keep(n_offers, self._inverse)


@kernel
def _descend(
    offered: Floats,
    slot: int,
    offsets: Floats,
    theta: Floats,
    information: Floats,
    inverse: Floats,
    step_size: float,
    norm_bound: float,
) -> float:
    """With H̃ = H + η G(θ): project θ − η H̃⁻¹ g in the norm of H̃, then add G at the new θ to H. All in place.

    Return the part of −g·θ that the projection discarded.
    """
    gradient, roots = expand_visit(offered, slot, offsets, theta)
    roots *= np.sqrt(step_size)
    metric_inverse = inverse.copy()
    absorb(metric_inverse, roots)
    for column in range(len(theta)):
        theta[column] -= step_size * dot(metric_inverse[column], gradient)
    discarded = 0.0
    if dot(theta, theta) > norm_bound**2:
        metric = information + np.dot(roots.T, roots)
        projected = project(theta, metric, norm_bound)
        for column in range(len(theta)):
            discarded += (theta[column] - projected[column]) * dot(metric[column], projected) / step_size
            theta[column] = projected[column]
    _, roots = expand_visit(offered, slot, offsets, theta)
    absorb(inverse, roots)
    information += np.dot(roots.T, roots)
    return discarded
