"""Quasi-Newton descent, for likelihoods that are not concave and have an analytic gradient."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from oracles.compiled import Bools, Floats

Objective = Callable[[Floats], tuple[float, Floats]]

_MOST_STEPS = 2000
_NUDGE = 1e-4  # the step of a finite difference, in rough standard errors
_FLAT = 1e-5  # a curvature this far below the rough one is within the error of those differences


class Curvature(NamedTuple):
    """What the Hessian says of the point where a descent stopped.

    Attributes
    ----------
    theta
        The point, after a last Newton step.
    covariance
        The inverse Hessian, with zeros for the parameters that are at a limit.
    flat : (parameters, k)
        The directions in which the objective does not rise.
    """

    theta: Floats
    covariance: Floats
    is_at_limit: Bools
    flat: Floats
    converged: bool


class Descent:
    """Minimises `objective`, which returns a value and its gradient, between the limits `lower` and `upper`.

    It steps in z, where θ = start + root z. `root` is a root of a rough covariance, so that the features' units and
    correlations do not slow it. A parameter with a finite limit must be alone in its row and column of `root`.
    """

    def __init__(
        self, objective: Objective, root: Floats, lower: Floats | float = -np.inf, upper: Floats | float = np.inf
    ) -> None:
        self.objective, self.root = objective, root
        self.lower, self.upper = np.broadcast_to(lower, len(root)), np.broadcast_to(upper, len(root))

    def run(self, start: Floats, tolerance: float = 5e-3) -> tuple[float, Floats]:
        """The lowest value found, and its place. No slope there is above `tolerance` per rough standard error."""
        from scipy.optimize import Bounds, minimize

        def in_steps(steps: Floats) -> tuple[float, Floats]:
            value, gradient = self.objective(start + self.root @ steps)
            return value, gradient @ self.root

        if not len(start):
            return self.objective(start)[0], start
        scales = self.root.diagonal()
        limits = Bounds((self.lower - start) / scales, (self.upper - start) / scales)
        options = {"gtol": tolerance, "ftol": 1e-15, "maxiter": _MOST_STEPS, "maxcor": 30}
        found = minimize(in_steps, np.zeros(len(start)), method="L-BFGS-B", jac=True, bounds=limits, options=options)
        return float(found.fun), (start + self.root @ found.x).clip(self.lower, self.upper)

    def examine(self, theta: Floats) -> Curvature:
        """The curvature at `theta`, from differences of the gradient."""
        is_at_limit = np.minimum(theta - self.lower, self.upper - theta) < 1e-9
        root, gradient = self.root[:, ~is_at_limit], self.objective(theta)[1]
        changes = [self.objective(theta + _NUDGE * direction)[1] - gradient for direction in root.T]
        hessian = np.reshape(changes, root.T.shape) @ root / _NUDGE
        values, vectors = np.linalg.eigh((hessian + hessian.T) / 2)
        directions, is_flat = root @ vectors, values < _FLAT
        covariance = directions / values.clip(_FLAT) @ directions.T
        slopes, curvatures = gradient @ directions[:, ~is_flat], values[~is_flat]
        # The squared distance to the minimum, in standard errors.
        if converged := bool(slopes @ (slopes / curvatures) < 0.01):
            theta = (theta - directions[:, ~is_flat] @ (slopes / curvatures)).clip(self.lower, self.upper)
        return Curvature(theta, covariance, is_at_limit, directions[:, is_flat], converged)
