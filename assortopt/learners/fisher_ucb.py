"""The recommended learner."""

from typing import Any

from assortopt.estimation.online import OnlineMNL, fisher_radius
from assortopt.learners.base import EstimatingLearner, Limits, Seed
from assortopt.learners.decision import Decision
from oracles.checks import as_positive
from oracles.compiled import Floats
from oracles.problem import Oracle


class FisherUCB(EstimatingLearner):
    """Offer the best set for the utilities x·θ + β_t × (the standard error of x·θ).

    Standard errors come from the Fisher information, and the prior's strength from the data, so nothing needs
    tuning and units do not matter. It is a heuristic, with no regret theorem.

    Parameters
    ----------
    exploration
        β_t = exploration × √log(1 + t). 0 plays greedily.

    See `MNLLearner` for the other parameters.

    Examples
    --------
    >>> learner = ao.FisherUCB(n_features=3, max_items=2)
    >>> learner.update(learner.select(np.eye(3), revenues=[3, 8, 6]), chosen=None)
    """

    def __init__(
        self,
        n_features: int,
        max_items: int,
        oracle: Oracle | None = None,
        seed: Seed = None,
        *,
        exploration: float = 0.85,
        **options: Any,
    ) -> None:
        super().__init__(n_features, max_items, oracle, seed, **options)
        self.exploration = as_positive(exploration, "exploration", or_zero=True)
        self.estimate = OnlineMNL(self.n_features, offsets=self._offsets)

    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        self.estimate.notice(features)
        radius = fisher_radius(self.exploration, self.estimate.n_visits + self._n_waiting)
        return self._optimistic(revenues, self.estimate.bounds(features, radius, self.rng), limits)
