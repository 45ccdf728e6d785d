"""The regularised MNL estimate, kept current at a cost per visit that does not grow."""

import math

import numpy as np

from assortopt.estimation.confidence import absorb, bounds, newton_step
from assortopt.estimation.history import History
from assortopt.estimation.newton import inverse, minimise
from oracles.checks import as_positive
from oracles.compiled import Floats, lean_kernel

#: Past this many stored feature values (64 MB), the visits are folded into a quadratic.
MOST_STORED = 2**23


class OnlineMNL:
    """One Newton step per visit, and a full refit whenever the data have grown by `refit_growth`.

    The prior on θ_j has precision ridge × d × (the mean square of column j), so that a typical utility has
    variance 1 / ridge whatever the units. With no `ridge` given, each refit estimates it from the data. With
    `gram`, widths use the paper's V = Σ x x' in place of the Fisher information.
    """

    def __init__(
        self, n_features: int, *, ridge: float | None = None, refit_growth: float = 0.3, gram: bool = False
    ) -> None:
        self.ridge, self._adapts = 1.0 if ridge is None else as_positive(ridge, "ridge"), ridge is None
        self.refit_growth = as_positive(refit_growth, "refit_growth", or_zero=True)
        self.theta, self.covariance = np.zeros(n_features), np.eye(n_features)
        self.gram_inverse = np.eye(n_features) if gram else None
        self.n_visits, self._next_refit = 0, 1.0
        self._history, self._centre = History(n_features), np.zeros(n_features)
        # Per column: its sum of squares, the rows since it was first not zero, and the mean that the prior used.
        self._squares = np.zeros((3, n_features))
        # The folded visits: the precision and pull of their quadratic, and their Gram matrix.
        self._precision, self._pull = np.zeros((n_features, n_features)), np.zeros(n_features)
        self._gram = np.zeros((n_features, n_features))

    def notice(self, features: Floats) -> None:
        """Learn the scale of each column from the items on hand."""
        if _add_squares(features, self._squares):
            self.refit()

    def bounds(self, features: Floats, radius: float) -> Floats:
        """(2, N): the upper confidence bound of each item's utility, and its distance from the estimate."""
        return bounds(features, self.theta, self.covariance if self.gram_inverse is None else self.gram_inverse, radius)

    def observe(self, offered: Floats, slot: int) -> None:
        """Learn from a visit that was shown the rows `offered` and chose row `slot`, or nothing if it is −1."""
        self._history.append(offered, slot)
        self.n_visits += 1
        move = newton_step(offered, slot, self.theta, self.covariance)
        if self.gram_inverse is not None:
            absorb(self.gram_inverse, offered)
        # After a long step the curvature that it relied on no longer holds.
        if self.n_visits >= self._next_refit or not move < 2 or self._is_full():
            self.refit()

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        """Before any visit: start from an earlier fit's estimate and Fisher information."""
        self._precision, self._pull, self.n_visits = information.copy(), information @ theta, n_visits
        self._gram = 4 * information  # the Fisher information is at most about a quarter of Σ x x'
        # What is left for the prior is to cover what the fit did not, without pulling its estimate towards 0.
        self.theta, self._centre, self.ridge, self._adapts = theta.copy(), theta.copy(), 0.1, False

    def refit(self) -> None:
        """Move to the regularised maximum of the likelihood."""
        sums_of_squares, row_counts, prior_scales = self._squares
        n_features = len(self.theta)
        if self._adapts and self.n_visits:
            self.ridge = _evidence_ridge(self.ridge, self.theta, self.covariance, n_features * prior_scales)
        prior_scales[:] = sums_of_squares / np.maximum(row_counts, 1)
        prior = np.diag(self.ridge * n_features * np.where(prior_scales > 0, prior_scales, 1.0))
        visits = self._history.visits()
        tolerance = 0.1 if self.refit_growth else 1e-12
        fit = minimise(visits.expand, self.theta, prior + self._precision, self._pull + prior @ self._centre, tolerance)
        self.theta, self.covariance = fit.theta + fit.step * fit.converged, fit.covariance
        self._next_refit = self.n_visits * (1 + self.refit_growth)
        gram = self._gram
        if self.gram_inverse is not None:
            gram = gram + visits.features.T @ visits.features
            self.gram_inverse = inverse(prior + gram)
        if self._is_full():
            self._precision += fit.data.hessian
            self._pull += fit.data.hessian @ fit.theta - fit.data.gradient
            self._gram, self._history = gram, History(n_features)

    def _is_full(self) -> bool:
        return self._history.n_rows * len(self.theta) > MOST_STORED


def _evidence_ridge(ridge: float, theta: Floats, covariance: Floats, scales: Floats) -> float:
    """MacKay's update of the prior's strength, for a prior precision of ridge × scales. The constants steady it."""
    known = float(np.count_nonzero(scales) - ridge * covariance.diagonal() @ scales)
    return (max(known, 0.0) + 2) / float(theta**2 @ scales + 0.4)


def fisher_radius(exploration: float, n_visits: float) -> float:
    """How many standard errors to be optimistic by. A constant number sometimes sticks with a poor choice."""
    return exploration * math.sqrt(math.log(2 + n_visits))


@lean_kernel
def _add_squares(features: Floats, squares: Floats) -> bool:
    """Update the running squares. Return whether a column has far outgrown the scale that the prior used."""
    sums_of_squares, row_counts, prior_scales = squares[0], squares[1], squares[2]
    outgrown = False
    for column in range(features.shape[1]):
        total = sums_of_squares[column]
        for row in range(len(features)):
            total += features[row, column] ** 2
        if total > 1e-200:
            sums_of_squares[column] = total
            row_counts[column] += len(features)
            outgrown |= total > 4 * row_counts[column] * prior_scales[column]
    return outgrown
