"""The prior of latent classes: the MNL's for each class, with a spread of item effects that is their own."""

from dataclasses import dataclass, replace

import numpy as np

from assortopt.estimation.classes import split
from assortopt.fitting.design import Design
from assortopt.fitting.estimate import Estimate, Penalty
from assortopt.fitting.shrinkage import next_spread
from oracles.compiled import Floats, Ints

# How far a class's utilities may be from the MNL's, as a standard deviation. It only keeps them finite.
_WIDE = 30.0


@dataclass(frozen=True, eq=False)
class ClassPrior:
    """Tastes that cancel in the pooled sales make a class's item effects wider than the MNL's.

    Attributes
    ----------
    scales : (P,)
        Each feature's spread within visits.
    shrunk
        The positions, among a class's coefficients, of the shrunk effects of the items that sold.
    spread, dispersion
        The prior's standard deviation of those, and how much more sales vary than a multinomial's.
    """

    mnl: Estimate
    n_classes: int
    scales: Floats
    shrunk: Ints
    spread: float
    dispersion: float

    @classmethod
    def first(cls, mnl: Estimate, n_classes: int, scales: Floats) -> "ClassPrior":
        shrunk, spread = np.empty(0, np.intp), 1.0
        for factor, effects, _ in mnl.design.level_places(mnl.visits.levels):
            if factor.is_item and factor.spread is not None:
                sales = mnl.visits.gradient(mnl.visits.purchases, len(scales))
                shrunk, spread = effects[sales[effects] > 0], float(np.hypot(factor.spread, n_classes > 1))
        return cls(mnl, n_classes, scales, shrunk, spread, mnl.dispersion)

    @property
    def design(self) -> Design:
        factors = self.mnl.design.factors
        own = [replace(old, spread=self.spread) if old.is_item and old.spread else old for old in factors]
        return replace(self.mnl.design, factors=own)

    def penalty(self) -> Penalty:
        from scipy.linalg import block_diag

        precision, pull = (part / self.mnl.dispersion for part in self.mnl.penalty)
        for factor in self.mnl.design.factors:
            if factor.is_item and factor.spread:
                precision[self.shrunk, self.shrunk] += self.spread**-2 - factor.spread**-2
        wide, n_odds = (self.scales / _WIDE) ** 2, self.n_classes - 1
        precision, pull = self.dispersion * precision + np.diag(wide), self.dispersion * pull + wide * self.mnl.theta
        odds = (np.eye(n_odds) - 1 / self.n_classes) / _WIDE**2  # the same in any order of the classes
        pull = np.pad(np.tile(pull, self.n_classes), (0, n_odds))
        return Penalty(block_diag(*[precision] * self.n_classes, odds), pull)

    def revised(self, theta: Floats, covariance: Floats, dispersion: float) -> "ClassPrior | None":
        """The prior that this estimate speaks for, or None if it is nearly this one."""
        if not len(self.shrunk) or self.n_classes == 1:
            return None
        positions = (np.arange(self.n_classes)[:, None] * len(self.scales) + self.shrunk).ravel()
        effects = split(theta, self.n_classes)[0][:, self.shrunk].ravel()
        variances = np.minimum(self.dispersion * covariance.diagonal()[positions], self.spread**2)
        spread = next_spread(self.spread, effects, variances)
        change = (spread / self.spread) ** 2 * self.dispersion / dispersion
        return None if abs(change - 1) < 0.1 else replace(self, spread=spread, dispersion=dispersion)
