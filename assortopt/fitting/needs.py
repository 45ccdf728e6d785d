"""Tests of whether a log needs a constant or item effects. Each costs about one pass over the log."""

import math

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.fitting.design import ItemFeatures
from assortopt.fitting.estimate import Estimate
from assortopt.fitting.sales import Sales
from oracles.compiled import Floats, Ints

_LEVEL = 0.01  # the chance that a test asks for what is not needed
_SAMPLE = 10_000  # visits that are enough to measure a Hessian
_FEW_ITEMS = 100  # among more, it is no surprise that one never sold


def holds_constant(visits: Visits) -> bool:
    """Whether some combination of the features is the same on every row."""
    size = visits.features.shape[1]
    padded = (some.with_features(np.ones((len(some.features), 1))) for some in (visits.every(_step(visits)), visits))
    return all(_unexplained(some.expand(np.zeros(size + 1)).hessian, size)[1][0] == 0 for some in padded)


def needs_item_effects(estimate: Estimate, sales: Sales, items: Ints, traits: ItemFeatures) -> bool:
    """Whether the fit misses the items' sales by more than sampling error, or may have a wrong slope."""
    design = estimate.design
    return (
        not design.names
        # An item's own slope would stand in for its missing effect, and match its sales.
        or any(term.factor is not None and term.factor.is_item for term in design.interactions)
        or (len(sales.observed) <= _FEW_ITEMS and not sales.observed.all())
        or _misses_one_item(sales)
        or _misses_many_items(sales)
        or _slopes_are_in_doubt(estimate, sales, items, traits)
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


def _slopes_are_in_doubt(estimate: Estimate, sales: Sales, items: Ints, traits: ItemFeatures) -> bool:
    """Whether a feature has one effect between items and another within them: a score test of the items' means.

    If dear items are better liked, a fit can match every item's sales and still be wrong about a change of price.
    The test can miss that, so a slope is also in doubt if over half of its precision comes from comparing items.
    """
    if not traits.columns:
        return False
    visits, theta, n_traits = estimate.visits, estimate.best.theta, len(traits.columns)
    step, n_dense = _step(visits), visits.features.shape[1]
    sample = visits.every(step).with_features(traits.values.take(items[visits.rows_of_every(step)], axis=0))
    hessian = sample.expand(np.insert(theta, [n_dense] * n_traits, 0)).hessian
    traits_last = np.r_[:n_dense, n_dense + n_traits : len(hessian), n_dense : n_dense + n_traits]
    hessian = hessian[np.ix_(traits_last, traits_last)] * visits.trials.sum() / sample.trials.sum()
    slopes, variances = _unexplained(hessian, len(theta))
    scores = (sales.expected - sales.observed) @ traits.values - estimate.best.data.gradient @ slopes
    told, own = variances > 0, [estimate.design.numeric.index(name) for name in traits.columns]
    added = slopes[own][:, told] ** 2 @ (1 / variances[told])  # to the slopes' variances, if the traits were fitted
    leans_on_items = (added > estimate.best.covariance[own, own]).any()
    return bool(leans_on_items) or _is_significant(scores[told] ** 2 / variances[told])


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


def _step(visits: Visits) -> int:
    return max(1, len(visits.trials) // _SAMPLE)
