"""The damped Newton method behind every fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Expansion
from oracles.compiled import Floats

_MOST_STEPS = 100


class Minimum(NamedTuple):
    """Where Newton's method stopped: the data's expansion, the inverse of the whole Hessian, and the next step."""

    theta: Floats
    data: Expansion
    covariance: Floats
    step: Floats
    converged: bool


def minimise(
    expand: Callable[[Floats], Expansion],
    start: Floats,
    precision: Floats,
    pull: Floats | float = 0.0,
    tolerance: float = 1e-12,
    at_start: Expansion | None = None,
) -> Minimum:
    """Minimise loss(θ) + ½ θ' precision θ − pull · θ.

    Stops when the squared length of the next step, in standard errors, is under `tolerance`. Neither that
    test nor the steps depend on the units of the features. `at_start` is `expand(start)`, if that is known.
    """

    def objective(theta: Floats, data: Expansion) -> float:
        return data.loss + float(theta @ (precision @ theta / 2 - pull))

    theta, data = start, at_start or expand(start)
    for _ in range(_MOST_STEPS):
        gradient, covariance = data.gradient + precision @ theta - pull, inverse(data.hessian + precision)
        step = covariance @ gradient
        if (decrement := gradient @ step) <= tolerance:
            return Minimum(theta, data, covariance, -step, True)
        current, length = objective(theta, data), 1.0
        while True:
            trial = theta - length * step
            trial_data = expand(trial)
            # The last term lets a step through whose gain is smaller than the loss's own rounding.
            if objective(trial, trial_data) <= current - 1e-4 * length * decrement + 1e-13 * abs(current):
                break
            if (length := length / 4) < 1e-30:
                return Minimum(theta, data, covariance, -step, False)
        theta, data = trial, trial_data
    return Minimum(theta, data, inverse(data.hessian + precision), -step, False)


def inverse(matrix: Floats) -> Floats:
    """The inverse of a positive semi-definite matrix, scaled so that the columns' units do not matter."""
    scale = 1 / np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    scaled = matrix * scale * scale[:, None]
    np.fill_diagonal(scaled, 1 + 1e-13)  # rounding must not make it singular
    result = np.linalg.inv(scaled) * scale * scale[:, None]
    return (result + result.T) / 2
