"""Thompson sampling for the contextual MNL model."""

from typing import Any

import numpy as np

from assortopt.estimation.confidence import cholesky
from assortopt.estimation.online import OnlineMNL
from assortopt.learners.base import EstimatingLearner, Limits, Seed
from assortopt.learners.decision import Decision
from oracles.checks import as_count
from oracles.compiled import Floats, dot, kernel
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
        self.estimate = OnlineMNL(self.n_features, offsets=self._offsets)

    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        self.estimate.notice(features)
        noise, bounds = self.rng.standard_normal((self.samples, self.n_features)), np.empty((2, len(features)))
        _fill_draws(features, self.estimate.theta, self.estimate.covariance, noise, bounds)
        return self._optimistic(revenues, bounds, limits)


@kernel
def _fill_draws(features: Floats, theta: Floats, covariance: Floats, noise: Floats, out: Floats) -> None:
    """Draw a θ from each row of standard normal `noise`. Write each item's largest utility, and half their range."""
    root, draw = cholesky(covariance), np.empty(len(theta))
    highest, lowest = out[0], out[1]
    for sample in range(len(noise)):
        for column in range(len(theta)):
            draw[column] = theta[column] + dot(noise[sample], root[column])
        for item in range(len(features)):
            utility = dot(draw, features[item])
            highest[item] = max(highest[item], utility) if sample else utility
            lowest[item] = min(lowest[item], utility) if sample else utility
    for item in range(len(features)):
        out[1, item] = (highest[item] - lowest[item]) / 2
