"""Shrunk effects for the items past those that can have a coefficient each.

Such an item's effect is a slope times each of its traits, plus a part of its own. The own parts are held in one
feature, whose coefficient is fixed at 1, so that they cost no rows of the Hessian.
"""

from dataclasses import replace

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.fitting.design import ItemFeatures
from assortopt.fitting.estimate import Estimate, Penalty
from oracles.compiled import Bools, Floats, Ints

_FIXED = 1e10  # the precision of the own parts' coefficient
_MOST_STEPS = 20


def with_item_features(
    pooled: Estimate, items: Ints, labels: list[str], is_minor: Bools, traits: Floats, trait_spread: float
) -> Estimate:
    """The same fit with more dense features: the minor items' traits, then their own parts, which start at 0."""
    values = np.column_stack([traits, np.zeros(len(labels))]) * is_minor[:, None]
    design, visits, n_new = pooled.design, pooled.visits, values.shape[1]
    places, new = [design.n_dense] * n_new, design.n_dense + np.arange(n_new)
    precision = np.insert(np.insert(pooled.penalty.precision, places, 0, axis=0), places, 0, axis=1)
    precision[new, new] = np.append(np.full(n_new - 1, trait_spread**-2), _FIXED)
    means = np.append(np.zeros(n_new - 1), 1.0)
    theta = np.insert(pooled.theta, places, means)
    minor = ItemFeatures([labels[item] for item in np.flatnonzero(is_minor)], values[is_minor])
    return Estimate(
        replace(design, item_features=minor),
        visits.with_features(values[items]),
        Penalty(precision, np.insert(pooled.penalty.pull, places, _FIXED * means)),
        pooled.best._replace(theta=theta, step=0 * theta),
    )


def update_own_parts(
    own_parts: Floats, visits: Visits, theta: Floats, items: Ints, is_minor: Bools, spread: float
) -> None:
    """Move the minor items' `own_parts`, and the last feature of `visits` that holds them, to their posterior mode."""
    sales, own = np.bincount(items, visits.purchases), np.zeros(len(is_minor))
    own[is_minor] = own_parts
    for _ in range(_MOST_STEPS):
        expected = np.bincount(items, visits.expect(theta)[1])
        # Expected sales bound the Hessian from above, so all the items can step at once.
        steps = ((sales - expected - own / spread**2) / (expected + spread**-2)).clip(-1, 1) * is_minor
        own += steps
        visits.features[:, -1] = own[items]
        if np.abs(steps).max() < 0.01:
            break
    own_parts[:] = own[is_minor]
