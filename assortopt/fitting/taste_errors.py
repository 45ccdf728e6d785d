"""The error that stores' tastes leave in a fit's coefficients.

A store that likes an item and sells it cheap passes for an effect of price, in every period alike. Clustering by store
would show that only if stores were many, so the error is worked out from the tastes' spread.
"""

from collections.abc import Callable

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.fitting.design import Design
from oracles.compiled import Bools, Floats, Ints

_STEP = 1e-3  # of a standard error


def varies_within_items(design: Design, visits: Visits, items: Ints) -> Bools:
    """Whether each coefficient's feature does so, as a price or a promotion does. Stores' effects do not count."""
    example = np.empty(items.max() + 1, np.intp)
    example[items] = np.arange(len(items))
    others, varies = example[items], np.zeros(len(design.names), bool)
    varies[: design.n_numeric] = [(column != column[others]).any() for column in visits.features.T[: design.n_numeric]]
    for factor, effects, places in design.level_places(visits.levels):
        varies[effects] = not factor.is_store and (places != places[others]).any()
    return varies


def taste_covariance(fitted: Callable[[Floats], Floats], inverse_hessian: Floats, is_exposed: Bools) -> Floats:
    """What tastes with a spread of 1 add to the covariance, through the coefficients that `is_exposed` marks.

    `fitted` gives the units of each pair of store and item, after a step in the parameters. A pair's taste moves
    coefficient k by the slope of its units along column k of the inverse Hessian.

    The other parameters only follow by regression. Any further error in an item's or a store's effect is offset by the
    fitted tastes, whose own doubt a plan already draws.
    """
    exposed = np.flatnonzero(is_exposed & (inverse_hessian.diagonal() > 0))
    if not len(exposed):
        return np.zeros_like(inverse_hessian)
    errors = np.sqrt(inverse_hessian.diagonal()[exposed])
    steps, at_estimate = inverse_hessian[exposed] / errors[:, None], fitted(np.zeros(len(inverse_hessian)))
    moves = np.array([fitted(_STEP * step) - at_estimate for step in steps]) / _STEP  # in standard errors
    follow = np.linalg.pinv(steps[:, exposed] / errors, hermitian=True) @ steps
    return follow.T @ (moves @ moves.T) @ follow
