"""The maximum of a log's likelihood, under a ridge and a prior for what was never chosen."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Expansion, Visits
from assortopt.estimation.newton import Minimum, minimise
from assortopt.fitting import diagnostics
from assortopt.fitting.design import Design
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError

# The prior for the utility of what never sold, less that of the weakest seller. These are about the mean and standard
# deviation of the logarithm of a rate that has seen half a sale, which is Jeffreys' prior.
_UNSOLD_MEAN, _UNSOLD_SPREAD = -1.0, 2.0
_STORE_SPREAD = 2.0  # wide: it matters only to a store that sold next to nothing
_CENTRED = 1e6  # the precision that holds the typical store's effect at 0


class Penalty(NamedTuple):
    """½ θ' precision θ − pull · θ, which is added to the loss."""

    precision: Floats
    pull: Floats

    def plus(self, other: "Penalty") -> "Penalty":
        return Penalty(self.precision + other.precision, self.pull + other.pull)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A design, the log as it encodes it, and the minimum of the loss plus the penalty.

    Sales vary `dispersion` times as much as a multinomial's, so the priors weigh that much more against the loss.
    """

    design: Design
    visits: Visits
    penalty: Penalty
    best: Minimum
    dispersion: float = 1.0

    @property
    def theta(self) -> Floats:
        return self.best.theta + self.best.step

    @cached_property
    def expected(self) -> Floats:
        """Each row's expected purchases."""
        return self.visits.expect(self.best.theta)[1]

    def dispersed(self, dispersion: float) -> "Estimate":
        """The same estimate, for sales and a penalty that are `dispersion` times as large."""
        data = Expansion._make(part * dispersion for part in self.best.data)
        best = self.best._replace(data=data, covariance=self.best.covariance / dispersion)
        penalty = Penalty._make(part * dispersion for part in self.penalty)
        return Estimate(self.design, self.visits.times(dispersion), penalty, best, dispersion)


def maximise(design: Design, visits: Visits, ridge: float, items: Ints | None) -> Estimate:
    """The maximum of the penalised likelihood. Raises if the log does not identify it.

    Given each row's item in `items`, what never sold gets a low weight. Without them or a ridge it is an error.
    """
    size, weight = len(design.names), float(visits.trials.mean())
    if not size:  # the choice among an offer's items is then uniform
        penalty = Penalty(np.zeros((0, 0)), np.zeros(0))
        return Estimate(design, visits, penalty, minimise(visits.expand, np.zeros(0), *penalty))
    # On a large log, a sample can show that the features are sound, and its fit saves passes over the rest.
    sample = visits.every(20) if len(visits.trials) > 2000 * size else visits
    start, checked = np.zeros(size), visits if ridge else sample
    at_zero = checked.expand(start)
    try:
        spreads = diagnostics.checked_spreads(design, checked, at_zero.hessian, not ridge)
    except InputError:
        spreads = diagnostics.checked_spreads(design, visits, visits.expand(start).hessian, not ridge)
    if not ridge and items is None:
        diagnostics.require_purchases(design, visits)
    penalty = _penalty(design, visits, ridge, spreads)
    if sample is not visits:
        start = minimise(sample.expand, start, np.diag(weight * spreads**2), 0.0, weight).theta
    best = minimise(visits.expand, start, *penalty, tolerance(visits), at_zero if sample is visits else None)
    if not (ridge and best.converged):
        try:
            diagnostics.require_maximum(design, visits, best, spreads)
        except InputError:
            if items is None or not (is_unsold := np.bincount(items, visits.purchases) == 0).any():
                raise
            # A numeric feature can single out an unsold item too, as its fixed price does among few items.
            penalty = penalty.plus(unsold_prior(visits, items, is_unsold, size))
            best = minimise(visits.expand, start, *penalty, tolerance(visits))
            diagnostics.require_maximum(design, visits, best, spreads)
    return Estimate(design, visits, penalty, best)


def tolerance(visits: Visits) -> float:
    return 1e-12 * float(visits.trials.sum())


def _penalty(design: Design, visits: Visits, ridge: float, spreads: Floats) -> Penalty:
    ridges, priors = np.diag(ridge * spreads**2), []
    for factor, effects, places in design.level_places(visits.levels):
        if factor.is_store:
            ridges[np.ix_(effects, effects)] += _store_precision(visits, places)
            continue
        is_unsold = np.bincount(places, visits.purchases, len(factor.levels)) == 0
        # A utility of 0 is that of buying nothing, far above most items. A pull towards it would inflate weak sellers.
        unsold, sold = effects[is_unsold[factor.has_base :]], effects[~is_unsold[factor.has_base :]]
        ridges[unsold, unsold] *= 1e-3  # what is left keeps collinear columns apart
        if ridge and not factor.has_base:
            ridges[np.ix_(sold, sold)] -= ridge / len(sold)  # pulls them towards their own mean
        if is_unsold.any():
            priors.append(unsold_prior(visits, places, is_unsold, len(spreads)))
    return reduce(Penalty.plus, priors, Penalty(ridges, np.zeros(len(spreads))))


def _store_precision(visits: Visits, stores: Ints) -> Floats:
    """A wide prior, which also centres the effects so that a store with none converts like all of them together.

    A store's effect is about logit p − logit p̄, for its purchase rate p. As Σ traffic × (p − p̄) = 0, the effects
    have the mean 0 under the weights traffic × (p − p̄) / (logit p − logit p̄).
    """
    from scipy.special import logit

    traffic, sales = np.bincount(stores[visits.starts[:-1]], visits.trials), np.bincount(stores, visits.purchases)
    overall = sales.sum() / traffic.sum()
    rates = (sales + overall) / (traffic + 1)  # never 0 or 1
    gaps, slopes = logit(rates) - logit(overall), np.full(len(rates), overall * (1 - overall))
    np.divide(rates - overall, gaps, out=slopes, where=np.abs(gaps) > 1e-6)
    shares = traffic * slopes / (traffic @ slopes)
    return np.eye(len(shares)) / _STORE_SPREAD**2 + _CENTRED * np.outer(shares, shares)


def unsold_prior(visits: Visits, groups: Ints, is_unsold: Bools, size: int) -> Penalty:
    """A prior that puts the mean utility of each group of rows in `is_unsold` under that of the weakest seller.

    It is tied to all the groups that sold, each by its share of sales, so that it moves none of them by much.
    """
    shown = visits.shown
    showings, sales = np.bincount(groups, shown), np.bincount(groups, visits.purchases)
    means = visits.sum_features(groups, shown / showings[groups], size)
    shares, log_odds = sales / sales.sum(), np.log((sales + 0.5) / (showings - sales + 0.5))
    target = log_odds[sales > 0].min() - shares @ log_odds + _UNSOLD_MEAN
    contrasts = means[np.flatnonzero(is_unsold)].toarray() - means.T @ shares
    return Penalty(contrasts.T @ contrasts / _UNSOLD_SPREAD**2, contrasts.sum(axis=0) * target / _UNSOLD_SPREAD**2)


def sandwich(estimate: Estimate, clusters: Ints | None, are_counts: bool, repeats: Floats | None = None) -> Floats:
    """The robust covariance, from the gradients of the clusters or, with none, of the visits.

    If the visits' weights `are_counts`, each stands for that many independent visits. If each visit is a cluster,
    `repeats` says how many independent ones it stands for.
    """
    visits, best = estimate.visits, estimate.best
    residuals = estimate.expected - visits.purchases
    if clusters is None:
        clusters = np.arange(len(visits.trials))
        if are_counts:
            residuals /= np.sqrt(visits.shown)
    elif clusters.min() == clusters.max():
        raise InputError("clustered standard errors need more than one cluster")
    elif repeats is not None:
        residuals /= np.sqrt(repeats).repeat(np.diff(visits.starts))
    scores = visits.sum_features(clusters.repeat(np.diff(visits.starts)), residuals, len(best.theta))
    variance = (scores.T @ scores).toarray() + estimate.dispersion * estimate.penalty.precision
    return best.covariance @ variance @ best.covariance
