"""Item effects that the default fit, having found none, may have missed.

Effects that are too small to pass a test can still outweigh a plan's uplift. Each item's true sales are taken to be its
fitted sales times a gamma factor of mean 1 and spread τ. Every τ up to 1 is as likely beforehand.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from assortopt.fitting.totals import Totals
from oracles.compiled import Floats

_SPREADS = np.linspace(0.05, 1, 40) ** 2  # closer together near 0, where a large log puts τ


def missed_effects(totals: Totals, items: list[str], rng: np.random.Generator) -> Iterator[Floats]:
    """Endless draws of what to add to the utilities of these items, given the log's actual and fitted sales."""
    from scipy.special import gammaln, softmax, xlogy

    sales = totals.by_item / totals.dispersion
    (actual, fitted), shapes = sales.T, _SPREADS**-2
    # The negative binomial's log-likelihood at each τ, up to a constant.
    evidence = [
        (gammaln(shape + actual) - gammaln(shape) + xlogy(shape, shape) - xlogy(shape + actual, shape + fitted)).sum()
        for shape in shapes
    ]
    chances = softmax(evidence + np.log(np.gradient(_SPREADS)))
    actual, fitted = np.vstack([sales, [0, 0]])[pd.Index(totals.items).get_indexer(items)].T  # −1 is a new item
    while True:
        for shape in rng.choice(shapes, 100, p=chances):
            yield np.log(rng.standard_gamma(shape + actual) / (shape + fitted))
