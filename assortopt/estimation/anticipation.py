"""Widths that count what the waiting offers are going to teach, so that a batch does not repeat one experiment."""

import numpy as np

from assortopt.estimation.confidence import absorb, bounds
from assortopt.estimation.newton import inverse
from oracles.compiled import Floats, lean_kernel


class Anticipation:
    """The information that `n_offers` waiting offers will add, and the `covariance` after it: None if none waits."""

    def __init__(self) -> None:
        self.n_offers = 0
        self.covariance: Floats | None = None
        self._information: Floats | None = None

    def add(self, roots: Floats, covariance: Floats) -> None:
        """Count an offer whose information is roots' roots, beside an estimate that has this `covariance`."""
        if self.covariance is None or self._information is None:
            self.covariance, self._information = covariance.copy(), np.zeros_like(covariance)
        absorb(self.covariance, roots)
        self._information += roots.T @ roots
        self.n_offers += 1

    def bounds(
        self, features: Floats, theta: Floats, covariance: Floats, radius: float, rng: np.random.Generator | None
    ) -> Floats:
        """`confidence.bounds`, as they may be once the waiting offers have reported.

        Those reports will move each estimated utility, with the variance that they take off it. `rng` draws that move,
        or else the items that look best today would fill the whole batch.
        """
        if self.covariance is None:
            return bounds(features, theta, covariance, radius)
        ahead = bounds(features, theta, self.covariance, radius)
        if rng is not None and radius:
            _add_moves(ahead, bounds(features, theta, covariance, radius), radius, rng.standard_normal(len(features)))
        return ahead

    def keep(self, n_offers: int, covariance: Floats) -> None:
        """Shrink to at most `n_offers`, taken to be like the rest, beside an estimate that has this `covariance`."""
        if n_offers == 0 or self._information is None:
            self.n_offers, self.covariance, self._information = 0, None, None
            return
        if n_offers < self.n_offers:
            self._information *= n_offers / self.n_offers
            self.n_offers = n_offers
        self.covariance = inverse(inverse(covariance) + self._information)


@lean_kernel
def _add_moves(ahead: Floats, today: Floats, radius: float, noise: Floats) -> None:
    for item in range(len(noise)):
        ahead[0, item] += noise[item] * np.sqrt(max(today[1, item] ** 2 - ahead[1, item] ** 2, 0.0)) / radius
