"""The recommended learner."""

from typing import Any

from assortopt.estimation.online import OnlineMNL, fisher_radius
from assortopt.learners.base import EstimatingLearner, Limits, Seed
from assortopt.learners.decision import Decision
from oracles.checks import as_positive
from oracles.compiled import Floats, Ints, dot, lean_kernel
from oracles.problem import Oracle


class FisherUCB(EstimatingLearner):
    """Offer the best set for the utilities x·θ + β_t × (the standard error of x·θ).

    Standard errors come from the Fisher information, and the prior's strength from the data, so nothing needs
    tuning and units do not matter. It is a heuristic, with no regret theorem.

    Where visitors vary so much that the best offers teach about all items, optimism only costs, and it fades.

    Parameters
    ----------
    exploration
        β_t is at most exploration × √log(1 + t). 0 plays greedily.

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
        self._coverage = 0.0  # the running mean of: the offered items' mean squared width, over that of all items

    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        self.estimate.notice(features)
        radius = fisher_radius(self.exploration, self.estimate.n_visits + self._n_waiting)
        bounds = self.estimate.bounds(features, radius, self.rng)
        _temper(bounds, self._coverage)
        decision = self._optimistic(revenues, bounds, limits)
        self._coverage = _updated_coverage(self._coverage, bounds, decision.items)
        return decision


@lean_kernel
def _temper(bounds: Floats, coverage: float) -> None:
    """Scale the widths by the larger of two shares, each a reason to explore.

    1 − `coverage` is what the offers leave unexplored: little, if their items are as uncertain as any. The other is
    the widths' share of the variance of the utilities: while it is large, the estimate cannot tell the items apart.
    """
    uppers, widths, n_items = bounds[0], bounds[1], bounds.shape[1]
    noise = dot(widths, widths)
    if not noise > 0:
        return
    mean = spread = 0.0
    for item in range(n_items):
        mean += uppers[item] - widths[item]
    for item in range(n_items):
        spread += (uppers[item] - widths[item] - mean / n_items) ** 2
    share = max(1 - coverage, noise / (noise + spread))
    for item in range(n_items):
        uppers[item] -= (1 - share) * widths[item]
        widths[item] *= share


@lean_kernel
def _updated_coverage(coverage: float, bounds: Floats, offered: Ints) -> float:
    """`coverage` after one more offer. It remembers about 50."""
    widths, total = bounds[1], 0.0
    noise = dot(widths, widths)
    if len(offered) == 0 or not noise > 0:
        return coverage
    for place in range(len(offered)):
        total += widths[offered[place]] ** 2
    return coverage + (total / len(offered) / (noise / len(widths)) - coverage) / 50
