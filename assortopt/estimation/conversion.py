"""The logistic conversion model, fitted from counts per cell, and three upper bounds on its probabilities."""

import math

import numpy as np
from scipy.special import expit

from assortopt.estimation.confidence import bounds, project
from assortopt.estimation.likelihood import Expansion, Visits
from assortopt.estimation.newton import inverse, minimise
from assortopt.estimation.online import fisher_radius
from oracles.compiled import Floats
from oracles.threads import one_blas_thread


class ConversionModel:
    """Trials and successes of each row of `features` (cells, m): enough for a fit whose cost does not grow with t.

    `bonus` picks the upper bound. None: the logit plus `exploration` × √log t standard errors, under a weak prior
    that follows the columns' units. A number C: the paper's practice. "theory": its theorem's constants.
    With a `norm_bound` S, the estimate is projected on |θ| ≤ S.
    """

    def __init__(
        self, features: Floats, horizon: int, bonus: float | str | None, exploration: float, norm_bound: float | None
    ) -> None:
        self.features, self.horizon, self.bonus, self.exploration = features, horizon, bonus, exploration
        self.trials, self.successes = np.zeros((2, len(features)))
        size = features.shape[1]
        self.theta, self._mle, self.norm_bound = np.zeros(size), np.zeros(size), norm_bound
        if bonus is None:
            self.ridge, self._scales = 0.2, size * np.mean(features**2, axis=0)
        else:
            self.ridge, self._scales = size * math.log1p(horizon / size) if bonus == "theory" else 0.0129, np.ones(size)

    def probabilities(self) -> Floats:
        return expit(self.features @ self.theta)

    def upper_bounds(self) -> Floats:
        """Refit, and return an upper confidence bound on each cell's conversion probability."""
        with one_blas_thread():
            return self._refit()

    def _refit(self) -> Floats:
        seen, t = np.flatnonzero(self.trials), self.trials.sum()
        visits = Visits(self.features[seen], np.arange(len(seen) + 1), self.successes[seen], self.trials[seen])
        prior = np.diag(self.ridge * np.where(self._scales > 0, self._scales, 1.0))
        fit = minimise(visits.expand, self._mle, prior, tolerance=1e-2)
        self.theta = self._mle = fit.theta + fit.step * fit.converged
        if self.norm_bound is not None and np.linalg.norm(self.theta) > self.norm_bound:
            self.theta = _project_by_score(visits, self.theta, prior, self.norm_bound)
        if self.bonus is None:
            return expit(bounds(self.features, self.theta, fit.covariance, fisher_radius(self.exploration, t))[0])
        kappa, radius = (
            self._theory(t) if isinstance(self.bonus, str) else (9.0, self.bonus * (1 + math.log(max(t, 1))))
        )
        gram = (visits.features.T * visits.trials) @ visits.features + kappa * prior
        upper, widths = bounds(self.features, self.theta, inverse(gram), 1.0)
        return np.minimum(expit(upper - widths) + radius * widths, 1.0)

    def _theory(self, t: float) -> tuple[float, float]:
        """κ, and the factor on |φ| in the norm of V⁻¹, for a confidence level of δ = 1/T."""
        size, bound, root = len(self.theta), self.norm_bound or 1.0, math.sqrt(self.ridge)
        kappa = 2 + 2 * math.cosh(min(bound, 200))
        log_volume = size * math.log(2) + math.log(self.horizon) + size / 2 * math.log1p(t / (4 * size * self.ridge))
        return kappa, (root * (bound + 0.5) + 2 / root * log_volume) * math.sqrt(kappa * (bound + 0.5))


def _project_by_score(visits: Visits, mle: Floats, prior: Floats, radius: float) -> Floats:
    """Faury et al.'s projection: the θ in the ball whose penalised score is least in the norm of its inverse Hessian.

    That is not convex. This takes projected Newton steps while they help, and so finds a local answer.
    """

    def measure(theta: Floats) -> tuple[float, Floats, Floats]:
        data: Expansion = visits.expand(theta)
        score, hessian = data.gradient + prior @ theta, data.hessian + prior
        step = inverse(hessian) @ score
        return float(score @ step), project(theta - step, hessian, radius), theta

    size, proposal, theta = measure(mle * radius / np.linalg.norm(mle))
    for _ in range(20):
        trial = measure(proposal)
        if trial[0] >= size * (1 - 1e-6):
            break
        size, proposal, theta = trial
    return theta
