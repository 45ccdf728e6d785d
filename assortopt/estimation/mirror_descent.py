"""The online mirror-descent estimate of OFU-MNL+."""

import numpy as np

from assortopt.estimation.anticipation import Anticipation
from assortopt.estimation.confidence import absorb, expand_visit, project, revision
from assortopt.estimation.newton import inverse
from oracles.compiled import Floats, dot, kernel


class MirrorDescent:
    """One projected step per visit, and no stored data. See `Estimate` for the methods, `OnlineMNL` for `offsets`."""

    def __init__(self, n_features: int, ridge: float, step_size: float, norm_bound: float, offsets: Floats) -> None:
        self.step_size, self.norm_bound, self.offsets = step_size, norm_bound, offsets
        self.theta, self.information = np.zeros(n_features), ridge * np.eye(n_features)
        self._inverse, self._anticipation = np.eye(n_features) / ridge, Anticipation()

    def prime(self, theta: Floats, information: Floats) -> None:
        self.information = self.information + information
        self._inverse = inverse(self.information)
        self.theta = project(theta.copy(), self.information, self.norm_bound)

    def bounds(self, features: Floats, radius: float, rng: np.random.Generator) -> Floats:
        """As `OnlineMNL.bounds`."""
        return self._anticipation.bounds(features, self.theta, self._inverse, radius, rng)

    def observe(self, offered: Floats, slot: int, key: int) -> None:
        visit = offered, slot, self.offsets
        _descend(*visit, self.theta, self.information, self._inverse, self.step_size, self.norm_bound)

    def revise(self, offered: Floats, old_slot: int, slot: int | None, key: int) -> None:
        step = self.step_size * self._inverse @ revision(offered, old_slot, slot, self.offsets, self.theta)
        self.theta = project(self.theta + step, self.information, self.norm_bound)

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
) -> None:
    """With H̃ = H + η G(θ): project θ − η H̃⁻¹ g in the norm of H̃, then add G at the new θ to H. All in place."""
    gradient, roots = expand_visit(offered, slot, offsets, theta)
    roots *= np.sqrt(step_size)
    metric_inverse = inverse.copy()
    absorb(metric_inverse, roots)
    for column in range(len(theta)):
        theta[column] -= step_size * dot(metric_inverse[column], gradient)
    if dot(theta, theta) > norm_bound**2:
        projected = project(theta, information + np.dot(roots.T, roots), norm_bound)
        for column in range(len(theta)):
            theta[column] = projected[column]
    _, roots = expand_visit(offered, slot, offsets, theta)
    absorb(inverse, roots)
    information += np.dot(roots.T, roots)
