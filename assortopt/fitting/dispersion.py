"""How much more sales vary than a multinomial's, as they do when shoppers buy several units, or in busy weeks."""

import numpy as np

from assortopt.estimation.likelihood import Visits
from oracles.compiled import Floats, Ints

_ENOUGH_SALES = 10  # rows that sold, beyond which an item tells no more than others about the common dispersion


def dispersions(visits: Visits, expected: Floats, items: Ints, weights: Floats) -> tuple[float, Floats]:
    """Pearson's dispersion φ for the log, and each item's as a multiple of that. Visits have these `weights`.

    Residuals are taken around each item's own rate, so that a missing item effect does not pass for dispersion.
    """
    expected = expected * (np.bincount(items, visits.purchases) / np.bincount(items, expected).clip(1e-300))[items]
    variances = expected * (1 - expected / visits.shown).clip(0)
    squares = np.bincount(items, (visits.purchases - expected) ** 2 / weights.repeat(np.diff(visits.starts)))
    totals = np.bincount(items, variances).clip(1e-300)
    free = totals - np.bincount(items, variances**2) / totals  # what fitting the item's rate leaves of the variance
    evidence = (np.bincount(items, visits.purchases > 0) - 1).clip(0, _ENOUGH_SALES) * (free > 1e-9 * totals)
    if not evidence.any():
        return 1.0, np.ones(len(totals))
    own = np.divide(squares, free, out=np.zeros(len(free)), where=evidence > 0)
    common = float(evidence @ own / evidence.sum())
    # Whole units vary at least as a multinomial's. Amounts by weight have no scale of their own.
    units = visits.purchases / weights.repeat(np.diff(visits.starts))
    common = max(common, 1.0 if np.allclose(units, units.round()) else 1e-6)
    return common, np.maximum(own / common, 1)
