"""The regularised MNL estimate, kept current at a cost per visit that does not grow."""

import math
from functools import partial

import numpy as np

from assortopt.estimation.anticipation import Anticipation
from assortopt.estimation.centring import Centring
from assortopt.estimation.confidence import absorb, expand_visit, newton_step, revision
from assortopt.estimation.drift import STEP, changed_stretch
from assortopt.estimation.history import History
from assortopt.estimation.likelihood import Expansion, Visits
from assortopt.estimation.newton import Minimum, inverse, minimise
from oracles.checks import as_positive
from oracles.compiled import Floats, lean_kernel

#: Past this many stored feature values (64 MB), the visits are folded into a quadratic.
MOST_STORED = 2**23
#: The `ridge` of the prior on a change in θ: it moves a typical utility by about 0.7.
_SHIFT_RIDGE = 2.0
#: The prior variance of the level that item effects share, over that of one item's distance from it.
_LEVEL_VARIANCE = 1.0


class OnlineMNL:
    """One Newton step per visit, and a full refit whenever the data have grown by `refit_growth`.

    The prior on θ_j has precision ridge × d × (the mean square of column j), so that a typical utility has
    variance 1 / ridge whatever the units. With no `ridge` given, each refit estimates it from the data. With
    `gram`, widths use the paper's V = Σ x x' in place of the Fisher information. `offsets` are the logarithms of
    the slots' visibilities: row j of a visit has `offsets[j]` added to its utility.
    """

    def __init__(
        self,
        n_features: int,
        *,
        ridge: float | None = None,
        refit_growth: float = 0.3,
        gram: bool = False,
        offsets: Floats | None = None,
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
        self.offsets, self._anticipation = np.zeros(0) if offsets is None else offsets, Anticipation()
        self._item_effects = np.zeros(n_features)
        self.changes: list[int] = []  # the keys from which it started anew
        self._n_tested = self._n_reviewed = 0  # in keys and in visits

    @property
    def width_matrix(self) -> Floats:
        """The matrix in whose norm widths are measured. It counts the offers that are anticipated."""
        return self._own_matrix if self._anticipation.covariance is None else self._anticipation.covariance

    @property
    def _own_matrix(self) -> Floats:
        return self.covariance if self.gram_inverse is None else self.gram_inverse

    def notice(self, features: Floats) -> None:
        """Learn the scale of each column from the items on hand."""
        if _add_squares(features, self._squares):
            self.refit()

    def bounds(self, features: Floats, radius: float, rng: np.random.Generator | None = None) -> Floats:
        """(2, N): the upper confidence bound of each item's utility, and its width. See `Anticipation` for `rng`."""
        return self._anticipation.bounds(features, self.theta, self._own_matrix, radius, rng)

    def observe(self, offered: Floats, slot: int, key: int = -1) -> None:
        """Learn from a visit that was shown the rows `offered` and chose row `slot`, or nothing if it is −1."""
        self._history.append(offered, slot, key)
        self.n_visits += 1
        move = newton_step(offered, slot, self.offsets, self.theta, self.covariance)
        if self.gram_inverse is not None:
            absorb(self.gram_inverse, offered)
        # After a long step the curvature that it relied on no longer holds.
        if self.n_visits >= self._next_refit or not move < 2 or self._is_full():
            self.refit()

    def revise(self, offered: Floats, old_slot: int, slot: int | None, key: int) -> None:
        """Replace the choice of the visit that was observed with `key`. None withdraws the visit."""
        if self.changes and key < self.changes[-1]:  # it speaks of tastes that have passed
            return
        pull = revision(offered, old_slot, slot, self.offsets, self.theta)
        if not self._history.revise(key, slot):  # it is folded in, and the loss is linear in the choice
            self._pull += pull
        self.n_visits -= slot is None
        self._n_reviewed = max(self._n_reviewed - 1, 0)  # so that `refit_after_batch` counts it
        step = self.covariance @ pull
        self.theta = self.theta + step
        # The step leaves the covariance stale, as if the data had grown by the share move / d without updating it.
        move = float(np.abs(offered @ step).max())
        self._next_refit -= move / len(step) * self.n_visits
        if not self.refit_growth or not move < 2 or self.n_visits >= self._next_refit:
            self.refit()

    def anticipate(self, offered: Floats) -> None:
        """Narrow the widths by what a waiting offer is going to teach."""
        roots = expand_visit(offered, -1, self.offsets, self.theta)[1] if self.gram_inverse is None else offered
        self._anticipation.add(roots, self._own_matrix)

    def still_waiting(self, n_offers: int) -> None:
        """Anticipate no more than this many offers."""
        self._anticipation.keep(n_offers, self._own_matrix)

    def refit_after_batch(self) -> None:
        """Refit if many visits came since the last call: single steps go astray on a batch sorted by its outcomes."""
        if self.n_visits - self._n_reviewed > max(2 * STEP, 0.03 * self.n_visits):
            self.refit()
        self._n_reviewed = self.n_visits

    def look_for_change(self, end: int) -> None:
        """Test the latest visits with keys below `end`. If they have another θ, keep only their later half.

        The visits from `end` on may lack their purchases, and so skew θ. The earlier ones would then differ from it
        without any change, so an alarm must also hold against a fit to those alone.
        """
        if end // STEP <= self._n_tested // STEP:
            return
        first = self._changed_stretch(self.theta, end)
        if first is not None:
            earlier = self._history.between(-1, end)  # with the visits that have no key
            first = self._changed_stretch(self._fit(earlier, tolerance=0.1).theta, end)
        self._n_tested = end
        if first is not None:
            self._restart((first + end) // 2)

    def pool_item_effects(self, columns: Floats) -> None:
        """Let a prior that is estimated from the data give these columns, a 0/1 mask, a common level."""
        self._item_effects = columns * self._adapts

    def centre_features(self, centring: Centring) -> None:
        """Before any item is seen: take centred features from here on."""
        self.theta, self._centre = centring.centred_theta(self.theta), centring.centred_theta(self._centre)
        self._precision = centring.centred_information(self._precision)
        self._gram, self._pull = 4 * self._precision, self._precision @ self.theta

    def prime(self, theta: Floats, information: Floats, n_visits: int) -> None:
        """Before any visit: start from an earlier fit's estimate and Fisher information."""
        self._precision, self._pull, self.n_visits = information.copy(), information @ theta, n_visits
        self._gram = 4 * information  # the Fisher information is at most about a quarter of Σ x x'
        # What is left for the prior is to cover what the fit did not, without pulling its estimate towards 0.
        self.theta, self._centre, self.ridge, self._adapts = theta.copy(), theta.copy(), 0.1, False
        self._n_reviewed = n_visits

    def refit(self) -> None:
        """Move to the regularised maximum of the likelihood."""
        sums_of_squares, row_counts, prior_scales = self._squares
        n_features = len(self.theta)
        if self._adapts and self.n_visits:
            shape = self._prior_shape() * (prior_scales > 0)
            self.ridge = _evidence_ridge(self.ridge, self.theta - self._centre, self.covariance, shape)
        prior_scales[:] = sums_of_squares / np.maximum(row_counts, 1)
        fit = self._fit(self._history.visits(), 0.1 if self.refit_growth else 1e-12)
        self.theta, self.covariance = fit.theta + fit.step * fit.converged, fit.covariance
        self._next_refit = self.n_visits * (1 + self.refit_growth)
        gram = self._gram
        if self.gram_inverse is not None:
            gram = gram + self._history.gram()
            self.gram_inverse = inverse(self.ridge * self._prior_shape() + gram)
        if self._is_full():
            self._precision += fit.data.hessian
            self._pull += fit.data.hessian @ fit.theta - fit.data.gradient
            self._gram, self._history = gram, History(n_features)
        self.still_waiting(self._anticipation.n_offers)

    def _fit(self, visits: Visits, tolerance: float) -> Minimum:
        """The regularised fit to these visits and the folded ones."""
        prior = self.ridge * self._prior_shape()
        pull = self._pull + prior @ self._centre
        return minimise(partial(self._expand, visits), self.theta, prior + self._precision, pull, tolerance)

    def _changed_stretch(self, theta: Floats, end: int) -> int | None:
        def expand(first: int, end: int) -> Expansion:
            return self._expand(self._history.between(first, end), theta)

        # A stretch needs something older to differ from: earlier visits, or a warm start.
        earliest = (self.changes[-1] if self.changes else 0) + (0 if self._precision.any() else STEP)
        return changed_stretch(expand, _SHIFT_RIDGE * self._prior_units(), earliest, self._n_tested, end)

    def _expand(self, visits: Visits, theta: Floats) -> Expansion:
        if not len(self.offsets):
            return visits.expand(theta)
        # The offsets are one more feature, whose coefficient is 1.
        slots = np.arange(len(visits.purchases)) - visits.starts[:-1].repeat(np.diff(visits.starts))
        loss, gradient, hessian = visits.with_features(self.offsets[slots, None]).expand(np.append(theta, 1.0))
        return Expansion(loss, gradient[:-1], hessian[:-1, :-1])

    def _prior_units(self) -> Floats:
        """The precision that gives a typical utility a variance of 1, for each θ_j."""
        return len(self.theta) * np.where(self._squares[2] > 0, self._squares[2], 1.0)

    def _prior_shape(self) -> Floats:
        """The prior's precision for a ridge of 1. Item effects share a level, so untried items look like tried ones."""
        units = self._prior_units()
        shared = units * self._item_effects
        return np.diag(units) - np.outer(shared, shared) / (shared.sum() + 1 / _LEVEL_VARIANCE)

    def _restart(self, first_key: int) -> None:
        """Forget all before `first_key`, but for the old θ as the prior's centre."""
        self.changes.append(first_key)
        self._history, self._centre = self._history.since(first_key), self.theta.copy()
        self._precision[:] = self._pull[:] = self._gram[:] = 0.0
        adapts, self._adapts = self._adapts, False  # the covariance does not yet go with the new centre
        self.n_visits = self._n_reviewed = self._history.n_visits
        self.ridge = 1.0 if adapts else self.ridge
        self.refit()
        self._adapts = adapts

    def _is_full(self) -> bool:
        return self._history.n_rows * len(self.theta) > MOST_STORED


def _evidence_ridge(ridge: float, theta: Floats, covariance: Floats, shape: Floats) -> float:
    """MacKay's update of the prior's strength, for a prior precision of ridge × shape. The constants steady it."""
    known = float(np.count_nonzero(shape.diagonal()) - ridge * np.vdot(covariance, shape))
    return (max(known, 0.0) + 2) / (max(float(theta @ shape @ theta), 0.0) + 0.4)


def fisher_radius(exploration: float, n_visits: float) -> float:
    """How many standard errors to be optimistic by. A constant number sometimes sticks with a poor choice."""
    return exploration * math.sqrt(math.log(2 + n_visits))


@lean_kernel
def _add_squares(features: Floats, squares: Floats) -> bool:
    """Update the running squares. Return whether a column has far outgrown the scale that the prior used."""
    sums_of_squares, row_counts, prior_scales = squares[0], squares[1], squares[2]
    for row in range(np.uint64(len(features))):
        for column in range(np.uint64(features.shape[1])):
            sums_of_squares[column] += features[row, column] ** 2
    outgrown = False
    for column in range(features.shape[1]):
        total = sums_of_squares[column]
        if total > 1e-200:
            row_counts[column] += len(features)
            outgrown |= total > 4 * row_counts[column] * prior_scales[column]
        else:
            sums_of_squares[column] = 0.0
    return outgrown
