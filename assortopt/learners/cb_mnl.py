"""CB-MNL: Algorithms 2 and 3 of Oh and Iyengar, "Multinomial Logit Contextual Bandits"."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from assortopt.estimation.online import OnlineMNL
from assortopt.learners.base import Limits, MNLLearner, Seed
from assortopt.learners.decision import Decision
from assortopt.learners.ucb_mnl import as_pilot, as_radius, noise_over_kappa
from oracles.backends import Backend
from oracles.candidates.candidates import Candidates, as_search
from oracles.checks import as_count
from oracles.compiled import Floats
from oracles.problem import Oracle


class _Stage(NamedTuple):
    """What a level came to, and what that depended on besides the earlier stages."""

    inputs: tuple[Any, ...]
    outcome: Candidates | Decision


class CBMNL(MNLLearner):
    """Prune the assortments level by level, until one is worth exploring or all are known well enough.

    Level ℓ estimates θ from the pilot and its own rounds only. With W twice the largest confidence width of a
    surviving item, it exploits if W ≤ 1/√T (step b), explores if W > 2^−ℓ (step c), and otherwise prunes (step d).
    A decision's `level` and `step` say which.

    Parameters
    ----------
    horizon
        The number of rounds, T. Playing on past it is allowed.
    radius
        α. The rounds that explore grow as α² d T, so the default, (2dT)^−¼, keeps them of order √(dT).
        "theory" takes Theorem 3's (5σ/κ) √log(T N log T), which never leaves level 1 at real horizons.
    utility_bound
        The largest size of a true utility. It sets κ in the theory radius.
    pilot
        The number of random rounds. By default just enough to show d items.
    ridge
        The penalty that keeps each estimate finite while its data are separable.
    refit_growth
        A level refits when its data have grown by this share. 0 refits on each of its rounds.
    solver
        What the pruning oracle searches with: see `Candidates`.

    See `MNLLearner` for the other parameters.

    References
    ----------
    Oh and Iyengar, "Multinomial Logit Contextual Bandits", Algorithms 2 and 3.

    Examples
    --------
    >>> learner = ao.CBMNL(n_features=3, max_items=2, horizon=100)
    >>> learner.update(learner.select(np.eye(3), revenues=[3, 8, 6]), chosen=None)
    """

    # A level's estimate changes only when it explores, so on a fixed catalog most rounds repeat the last one's stages.
    __slots__ = ("_stages",)  # a slot keeps this cache out of copies and saved files
    _stages: list[_Stage]

    def __init__(
        self,
        n_features: int,
        max_items: int,
        oracle: Oracle | None = None,
        seed: Seed = None,
        *,
        horizon: int,
        radius: float | Literal["theory"] | None = None,
        utility_bound: float = 1.0,
        pilot: int | None = None,
        ridge: float = 1.0,
        refit_growth: float = 0.1,
        solver: str | Backend | None = None,
        **options: Any,
    ) -> None:
        super().__init__(n_features, max_items, oracle, seed, **options)
        self.horizon = as_count(horizon, "horizon", least=1)
        self.radius = as_radius((2 * self.n_features * self.horizon) ** -0.25 if radius is None else radius)
        self.noise = noise_over_kappa(self.max_items, utility_bound)
        self.pilot = as_pilot(pilot, self.n_features, self.max_items)
        as_search(solver)
        self.solver = solver
        n_levels = max(1, math.ceil(math.log2(self.horizon) / 2))
        self.levels = [
            OnlineMNL(self.n_features, ridge=ridge, refit_growth=refit_growth, gram=True, offsets=self._offsets)
            for _ in range(n_levels)
        ]

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        self.pilot = 0  # the fit takes its place
        for estimate in self.levels:
            estimate.prime(theta, information, n_visits)

    def _decide(self, features: Floats, revenues: Floats, limits: Limits) -> Decision:
        if self.ledger.n_decisions < self.pilot:
            for estimate in self.levels:
                estimate.notice(features)
            return self._pilot(len(revenues), limits)
        radius = self.radius
        if radius is None:
            radius = 5 * self.noise * math.sqrt(math.log(max(self.horizon * len(revenues) * math.log(self.horizon), 2)))
        stages = self._reusable_stages(features, revenues, radius, limits)
        outcome: Candidates | Decision = stages[0].outcome
        for level, estimate in enumerate(self.levels, start=1):
            if isinstance(outcome, Decision):
                break
            estimate.notice(features)
            inputs = estimate.theta.tobytes(), estimate.width_matrix.tobytes()
            if level == len(stages) or stages[level].inputs != inputs:
                bounds = estimate.bounds(features, radius)
                stages[level:] = [_Stage(inputs, self._step(level, outcome, revenues, bounds))]
            outcome = stages[level].outcome
        assert isinstance(outcome, Decision)
        return Decision(outcome.items.copy(), step=outcome.step, level=outcome.level)

    def _step(self, level: int, sets: Candidates, revenues: Floats, bounds: Floats) -> Candidates | Decision:
        """Steps (b) to (d) at one level: a decision, or the sets that go on to the next level."""
        upper, widths = bounds
        utilities = upper - widths
        if not sets.any_wider(2 * widths, than=self.horizon**-0.5):
            return Decision(sets.best(revenues, utilities=utilities).items, step="exploit", level=level)
        # At the last level 2^−ℓ ≤ 1/√T, so a round that did not exploit explores.
        if level == len(self.levels) or sets.any_wider(2 * widths, than=2.0**-level):
            return Decision(sets.widest(widths), step="explore", level=level)
        scale = np.abs(revenues).max(initial=0.0)  # the paper's revenues are at most 1
        return sets.prune(revenues, utilities=utilities, margin=2 * 2.0**-level * scale)

    def _reusable_stages(self, features: Floats, revenues: Floats, radius: float, limits: Limits) -> list[_Stage]:
        """The last round's stages, if it had the same inputs. Otherwise only stage 0, which holds all the sets."""
        sets = self._all_sets(len(revenues), limits) if limits else None
        settings = radius, self.horizon, self.max_items, self.oracle, self.solver
        fingerprint = None if sets is None else sets.family.fingerprint()
        inputs = features.tobytes(), revenues.tobytes(), fingerprint, settings
        # A user's oracle or back end may answer the same question differently, so it is asked every time.
        is_repeatable = self.oracle is None and isinstance(self.solver, str | None)
        if not (is_repeatable and hasattr(self, "_stages") and self._stages[0].inputs == inputs):
            self._stages = [_Stage(inputs, self._all_sets(len(revenues), limits) if sets is None else sets)]
        return self._stages

    def _all_sets(self, n_items: int, limits: Limits) -> Candidates:
        sets = Candidates(n_items, self.max_items, self.solver, **limits)
        sets.solve = self._solve
        return sets

    @property
    def _estimates(self) -> Sequence[OnlineMNL]:
        return self.levels

    def _taught_by(self, decision: Decision) -> Sequence[OnlineMNL]:
        # Fitting on a round that exploited, or on another level's, would make a level's data depend on its estimate.
        if decision.step == "explore" and decision.level is not None:
            return self.levels[decision.level - 1 : decision.level]
        return self.levels if decision.step == "pilot" else ()
