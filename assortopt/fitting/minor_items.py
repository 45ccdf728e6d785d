"""Shrunk effects for the items past those that can have a coefficient each.

Their own effects are held in one feature, whose coefficient is fixed at 1, so that they cost no rows of the Hessian.
"""

import numpy as np

from assortopt.estimation.likelihood import Visits
from oracles.compiled import Bools, Floats, Ints

_MOST_STEPS = 20


def update_own_effects(own: Floats, visits: Visits, theta: Floats, items: Ints, is_minor: Bools, spread: float) -> None:
    """Move the minor items' `own` effects, and the last feature of `visits` that holds them, to the posterior mode."""
    sales = np.bincount(items, visits.purchases)
    for _ in range(_MOST_STEPS):
        expected = np.bincount(items, visits.expect(theta)[1])
        # Expected sales bound the Hessian from above, so all the items can step at once.
        steps = ((sales - expected - own / spread**2) / (expected + spread**-2)).clip(-1, 1) * is_minor
        own += steps
        visits.features[:, -1] = own[items]
        if np.abs(steps).max() < 0.01:
            break
