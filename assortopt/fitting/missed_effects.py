"""Doubt about τ, the spread of the item effects, which the default fit takes as known.

The prior here is flat in τ² (Morris, 1983). One that is flat in τ puts so much weight near 0 that intervals are too
narrow wherever the effects are about as large as their errors.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from assortopt.fitting.totals import Totals
from oracles.compiled import Floats

_SPREADS = np.linspace(0.05, 1, 40) ** 2  # closer together near 0, where a large log puts τ
_RATIOS = np.linspace(0.02, 2, 100)


def missed_effects(totals: Totals, items: list[str], rng: np.random.Generator) -> Iterator[Floats]:
    """Endless draws of what to add to the utilities of these items, for a fit that found no item effects.

    Effects that are too small to pass a test can still outweigh a plan's uplift. Each item's true sales are taken to be
    its fitted sales times a gamma factor of mean 1 and spread τ.
    """
    from scipy.special import gammaln, softmax, xlogy

    # A visit buys once at most, so sales vary less than Poisson counts. These have the same misses and variances.
    misses = totals.by_item[:, 0] - totals.by_item[:, 1]
    sales = np.column_stack([(totals.variances + misses).clip(0), totals.variances]) / totals.dispersion
    (actual, fitted), shapes = sales.T, _SPREADS**-2
    # The negative binomial's log-likelihood at each τ, up to a constant.
    evidence = [
        (gammaln(shape + actual) - gammaln(shape) + xlogy(shape, shape) - xlogy(shape + actual, shape + fitted)).sum()
        for shape in shapes
    ]
    chances = softmax(evidence + np.log(np.gradient(_SPREADS**2)))
    actual, fitted = np.vstack([sales, [0, 0]])[pd.Index(totals.items).get_indexer(items)].T  # −1 is a new item
    while True:
        for shape in rng.choice(shapes, 100, p=chances):
            yield np.log(rng.standard_gamma(shape + actual) / (shape + fitted))


def at_other_spreads(effects: Floats, precisions: Floats, spread: float, rng: np.random.Generator) -> Iterator[Floats]:
    """Endless draws of how shrunk `effects` would move if τ were not the fitted `spread`, but another that may be true.

    Among similar items the fit's τ tends to be too high, as effects are fitted only if they look large.
    The best-looking items are then overrated. Each item's evidence is its posterior given the other
    parameters, which has these `precisions`, with the prior divided out.
    """
    from scipy.special import softmax

    priors = (spread * _RATIOS)[:, None] ** 2
    information, scores = (precisions - spread**-2).clip(0), effects * precisions
    means = np.where(information > 0, scores / (information + 1 / priors), effects)
    evidence = (means * scores - np.log1p(priors * information)).sum(axis=1) / 2
    chances = softmax(evidence + np.log(_RATIOS))
    while True:
        for at in rng.choice(len(chances), 100, p=chances):
            yield means[at] - effects
