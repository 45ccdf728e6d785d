"""The "explore first, exploit later" baseline."""

import math
from collections.abc import Sequence
from typing import Any

from assortopt.estimation.online import OnlineMNL
from assortopt.learners.base import EstimatingLearner, Limits, Seed
from assortopt.learners.decision import Decision
from oracles.checks import as_count
from oracles.compiled import Floats
from oracles.problem import Oracle


class ExploreThenCommit(EstimatingLearner):
    """Offer random sets for a while, then always the best set for the θ that those rounds gave.

    Only the random rounds teach it, however late their outcomes come.

    Parameters
    ----------
    horizon
        The number of rounds, T. Playing on past it is allowed.
    pilot
        The number of random rounds, n. Each costs a constant, and leaves a loss of order d / n in each later
        round, so the default is √(dT). The visits behind a warm start count towards it.

    See `MNLLearner` for the other parameters.

    References
    ----------
    After Rusmevichientong, Shen and Shmoys (2010) and Sauré and Zeevi (2013), whose items have no features.

    Examples
    --------
    >>> learner = ao.ExploreThenCommit(n_features=3, max_items=2, horizon=100, pilot=1)
    >>> [learner.select(np.eye(3), revenues=[3, 8, 6]).step for _ in range(2)]
    ['pilot', 'optimise']
    """

    def __init__(
        self,
        n_features: int,
        max_items: int,
        oracle: Oracle | None = None,
        seed: Seed = None,
        *,
        horizon: int,
        pilot: int | None = None,
        **options: Any,
    ) -> None:
        super().__init__(n_features, max_items, oracle, seed, **options)
        horizon = as_count(horizon, "horizon", least=1)
        self.pilot = math.ceil(math.sqrt(self.n_features * horizon)) if pilot is None else as_count(pilot, "pilot")
        self.estimate = OnlineMNL(self.n_features, offsets=self._offsets)
        self._needs_refit = False

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        super().prime(theta, information, n_visits)
        self.pilot = max(self.pilot - n_visits, 0)

    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        if self.ledger.n_decisions < self.pilot:
            self.estimate.notice(features)
            return self._pilot(len(revenues), limits)
        if self._needs_refit:  # the estimate has to last, so do not leave it between two refits
            self.estimate.refit()
            self._needs_refit = False
        return self._greedy(revenues, features @ self.estimate.theta, limits)

    def _taught_by(self, decision: Decision) -> Sequence[OnlineMNL]:
        return (self.estimate,) if decision.step == "pilot" else ()

    def _count(self, made: Decision, offered: Floats, before: int, outcome: int) -> None:
        super()._count(made, offered, before, outcome)
        self._needs_refit |= made.step == "pilot"

    def _settled(self, n_mature: int) -> None:
        """It has committed, so it looks for no change."""
