"""Tests of whether a log needs a constant or item effects. Each costs about one pass over the log."""

import math
from typing import NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.fitting.estimate import Estimate
from oracles.compiled import Floats, Ints

_LEVEL = 0.01  # the chance that a test asks for what is not needed
_SAMPLE = 10_000  # visits that are enough to measure a Hessian
_FEW_ITEMS = 100  # among more, it is no surprise that one never sold


class Sales(NamedTuple):
    """Each item's sales in the log, and their mean and variance under a fit."""

    observed: Floats
    expected: Floats
    variance: Floats

    @classmethod
    def of(cls, visits: Visits, theta: Floats, items: Ints) -> "Sales":
        expected = visits.expect(theta)[1]
        variance = expected * (1 - expected / visits.shown)
        return cls._make(np.bincount(items, values) for values in (visits.purchases, expected, variance))


def holds_constant(visits: Visits) -> bool:
    """Whether the last feature, which is the constant, is a combination of the others."""
    size = visits.features.shape[1]
    hessians = (some.expand(np.zeros(size)).hessian for some in (visits.every(_sample_step(visits)), visits))
    return all(_unexplained(hessian, size - 1)[1][0] == 0 for hessian in hessians)


def needs_constant(estimate: Estimate) -> bool:
    """Wald's test of the last coefficient."""
    return _is_significant(estimate.theta[-1:] ** 2 / estimate.best.covariance[-1, -1])


def needs_item_effects(estimate: Estimate, sales: Sales, items: Ints, traits: Floats) -> bool:
    """Whether the fit misses the items' sales by more than sampling error. See `item_traits` for `traits`."""
    return (
        (len(sales.observed) <= _FEW_ITEMS and not sales.observed.all())
        or _misses_one_item(sales)
        or _misses_many_items(sales)
        or _slopes_differ(estimate, sales, items, traits)
    )


def _misses_one_item(sales: Sales) -> bool:
    """Poisson's deviance holds for rare items too. Dividing by the dispersion allows for one sale at most a visit."""
    from scipy.special import kl_div

    expected = sales.expected.clip(1e-300)
    dispersion = (sales.variance / expected).clip(1e-3)
    return _is_significant(2 * kl_div(sales.observed, expected) / dispersion)


def _misses_many_items(sales: Sales) -> bool:
    """Pearson's statistic, damped for rare items, against the scaled χ² that has the same mean and variance."""
    from scipy.special import chdtrc

    variance, weights = sales.variance, 1 / (sales.variance + 1)
    if len(variance) < 2 or not variance.any():
        return False
    statistic = weights @ (sales.observed - sales.expected) ** 2
    mean, spread = weights @ variance, weights**2 @ (2 * variance**2 + variance)
    scale = spread / (2 * mean) * len(variance) / (len(variance) - 1)  # the items' misses sum to 0
    return bool(chdtrc(mean / scale, statistic / scale) < _LEVEL)


def _slopes_differ(estimate: Estimate, sales: Sales, items: Ints, traits: Floats) -> bool:
    """Whether a feature has one effect between items and another within them: a score test of the items' means.

    If dear items are better liked, a fit can match every item's sales and still be wrong about a change of price.
    """
    if not traits.shape[1]:
        return False
    visits, theta, n_traits = estimate.visits, estimate.best.theta, traits.shape[1]
    step, n_dense = _sample_step(visits), visits.features.shape[1]
    sample = visits.every(step).with_features(traits[items[visits.rows_of_every(step)]])
    hessian = sample.expand(np.insert(theta, [n_dense] * n_traits, 0)).hessian
    traits_last = np.r_[:n_dense, n_dense + n_traits : len(hessian), n_dense : n_dense + n_traits]
    hessian = hessian[np.ix_(traits_last, traits_last)] * visits.trials.sum() / sample.trials.sum()
    slopes, variances = _unexplained(hessian, len(theta))
    scores = (sales.expected - sales.observed) @ traits - estimate.best.data.gradient @ slopes
    return _is_significant(scores[variances > 0] ** 2 / variances[variances > 0])


def _unexplained(hessian: Floats, n_first: int) -> tuple[Floats, Floats]:
    """Regress each later feature on the first ones. Returns the slopes, and the information left, or 0 if none is."""
    scale = np.sqrt(hessian.diagonal()[:n_first, None]).clip(1e-150)
    first, cross, own = hessian[:n_first, :n_first], hessian[:n_first, n_first:], hessian.diagonal()[n_first:]
    slopes = np.linalg.solve(first / scale / scale.T + 1e-12 * np.eye(n_first), cross / scale) / scale
    left = own - (cross * slopes).sum(axis=0)
    return slopes, np.where(left > 1e-9 * own, left, 0.0)


def _is_significant(squared_scores: Floats) -> bool:
    """Whether the largest of these χ² statistics, of one degree of freedom each, passes Bonferroni's bound."""
    return math.erfc(math.sqrt(squared_scores.max(initial=0) / 2)) * max(len(squared_scores), 1) < _LEVEL


def _sample_step(visits: Visits) -> int:
    return max(1, len(visits.trials) // _SAMPLE)
