"""UCB-MNL: Algorithm 1 of Oh and Iyengar, "Multinomial Logit Contextual Bandits"."""

import math
from typing import Any, Literal

import numpy as np

from assortopt.estimation.online import OnlineMNL
from assortopt.learners.base import EstimatingLearner, Limits, Seed
from assortopt.learners.decision import Decision
from oracles.checks import as_count, as_positive
from oracles.compiled import Floats
from oracles.problem import Oracle


class UCBMNL(EstimatingLearner):
    """After a random pilot, offer the best set for the utilities x·θ + α |x| in the norm of V⁻¹ = (Σ x x')⁻¹.

    Parameters
    ----------
    radius
        α. "theory" takes Lemma 2's α_t = (σ/κ) √(2d log(1 + t/d) + log t), which explores for far longer
        than any real horizon.
    utility_bound
        The largest size of a true utility. It sets κ in the theory radius.
    pilot
        The number of random rounds, T₀. By default just enough to show d items.
    ridge
        The penalty that keeps the estimate finite while the data are separable.
    refit_growth
        Refit when the data have grown by this share, with one Newton step per round in between.
        0 is the paper's refit on every round.

    See `MNLLearner` for the other parameters.

    References
    ----------
    Oh and Iyengar, "Multinomial Logit Contextual Bandits", Algorithm 1.

    Examples
    --------
    >>> learner = ao.UCBMNL(n_features=3, max_items=2)
    >>> learner.update(learner.select(np.eye(3), revenues=[3, 8, 6]), chosen=None)
    """

    def __init__(
        self,
        n_features: int,
        max_items: int,
        oracle: Oracle | None = None,
        seed: Seed = None,
        *,
        radius: float | Literal["theory"] = 2.0,
        utility_bound: float = 1.0,
        pilot: int | None = None,
        ridge: float = 1.0,
        refit_growth: float = 0.3,
        **options: Any,
    ) -> None:
        super().__init__(n_features, max_items, oracle, seed, **options)
        self.radius, self.noise = as_radius(radius), noise_over_kappa(self.max_items, utility_bound)
        self.pilot = as_pilot(pilot, self.n_features, self.max_items)
        self.estimate = OnlineMNL(
            self.n_features, ridge=ridge, refit_growth=refit_growth, gram=True, offsets=self._offsets
        )

    def radius_at(self, t: int) -> float:
        """α in round `t`."""
        if self.radius is not None:
            return self.radius
        return self.noise * math.sqrt(2 * self.n_features * math.log1p(t / self.n_features) + math.log(t))

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        super().prime(theta, information, n_visits)
        self.pilot = 0

    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        self.estimate.notice(features)
        t = self.ledger.n_decisions + 1
        if t <= self.pilot:
            return self._pilot(len(revenues), limits)
        return self._optimistic(revenues, self.estimate.bounds(features, self.radius_at(t), self.rng), limits)


def as_radius(radius: float | str) -> float | None:
    return None if radius == "theory" else as_positive(radius, 'radius (or "theory")', or_zero=True)


def as_pilot(pilot: int | None, n_features: int, max_items: int) -> int:
    return math.ceil(n_features / max(max_items, 1)) if pilot is None else as_count(pilot, "pilot")


def noise_over_kappa(max_items: int, utility_bound: float) -> float:
    """σ/κ for σ = ½ and κ = e^−B / (1 + K e^B)², a lower bound on p_i p_0 when utilities lie in ±B.

    It is capped at e¹⁰⁰, where every item's upper bound already swamps the outside option.
    """
    bound = as_positive(utility_bound, "utility_bound")
    return math.exp(min(bound + 2 * np.logaddexp(0, math.log(max(max_items, 1)) + bound), 100)) / 2
