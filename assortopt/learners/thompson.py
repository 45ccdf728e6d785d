"""Thompson sampling for the contextual MNL model."""

from typing import Any

import numpy as np

from assortopt.estimation.online import OnlineMNL
from assortopt.learners.base import Decision, EstimatingLearner, Limits, Seed
from oracles.checks import as_count
from oracles.compiled import Floats
from oracles.problem import Oracle


class ThompsonMNL(EstimatingLearner):
    """Offer the best set for a θ drawn from the Gaussian approximation of the posterior that `FisherUCB` keeps.

    Parameters
    ----------
    samples
        With more than one draw, each item gets its largest utility (Oh and Iyengar 2019).

    See `MNLLearner` for the other parameters.

    References
    ----------
    Oh and Iyengar (2019), "Thompson Sampling for Multinomial Logit Contextual Bandits".

    Examples
    --------
    >>> learner = ao.ThompsonMNL(n_features=3, max_items=2)
    >>> learner.update(learner.select(np.eye(3), revenues=[3, 8, 6]), chosen=None)
    """

    def __init__(
        self,
        n_features: int,
        max_items: int,
        oracle: Oracle | None = None,
        seed: Seed = None,
        *,
        samples: int = 1,
        **options: Any,
    ) -> None:
        super().__init__(n_features, max_items, oracle, seed, **options)
        self.samples = as_count(samples, "samples", least=1)
        self.estimate = OnlineMNL(self.n_features)

    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        self.estimate.notice(features)
        covariance = self.estimate.covariance
        root = np.linalg.cholesky(covariance + np.diag(1e-9 * covariance.diagonal()))  # safe against rounding
        draws = self.estimate.theta + self.rng.standard_normal((self.samples, self.n_features)) @ root.T
        utilities = draws @ features.T
        return self._optimistic(revenues, np.array([utilities.max(axis=0), np.ptp(utilities, axis=0) / 2]), limits)
