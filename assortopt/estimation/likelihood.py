"""The MNL likelihood of ragged visits. Logistic regression is the case of one row per visit."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oracles.compiled import Floats, Ints, inner, lean_kernel

_BLOCK = 65_536  # feature entries per step, so that the work stays in cache


class Expansion(NamedTuple):
    """A loss, with its gradient and Hessian."""

    loss: float
    gradient: Floats
    hessian: Floats


@dataclass(frozen=True, eq=False)
class Visits:
    """Offers and choices. Visit t shows the rows `starts[t]` to `starts[t + 1]`.

    Attributes
    ----------
    features : (rows, d)
    starts : (visits + 1,)
    purchases : (rows,)
        How often each row was chosen.
    trials : (visits,)
        How often each visit happened. What its purchases leave of that went to the outside option.
    """

    features: Floats
    starts: Ints
    purchases: Floats
    trials: Floats

    def expand(self, theta: Floats) -> Expansion:
        """The negative log-likelihood around `theta`."""
        loss, gradient, hessian = 0.0, np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
        for visits, rows in self._blocks():
            features, starts = self.features[rows], self.starts[visits.start : visits.stop + 1] - rows.start
            purchases, trials = self.purchases[rows], self.trials[visits]
            expected = features @ theta
            loss += _expect(expected, starts, purchases, trials)
            gradient += (expected - purchases) @ features
            roots = np.empty((len(features) + len(trials), len(theta)))
            fisher_roots(features, starts, expected, trials, roots)
            hessian += roots.T @ roots
        return Expansion(loss, gradient, hessian)

    def _blocks(self) -> list[tuple[slice, slice]]:
        step = max(256, _BLOCK // max(1, self.features.shape[1]))
        edges = sorted({0, *self.starts.searchsorted(range(0, self.starts[-1], step)).tolist(), len(self.trials)})
        return [(slice(a, b), slice(self.starts[a], self.starts[b])) for a, b in itertools.pairwise(edges)]


@inner
def softmax(utilities: Floats) -> float:
    """Overwrite `utilities` with their choice probabilities. Return the log of the denominator."""
    shift = 0.0
    for row in range(len(utilities)):
        shift = max(shift, utilities[row])
    total = np.exp(-shift)
    for row in range(len(utilities)):
        utilities[row] = np.exp(utilities[row] - shift)
        total += utilities[row]
    for row in range(len(utilities)):
        utilities[row] /= total
    return shift + np.log(total)


@lean_kernel
def _expect(utilities: Floats, starts: Ints, purchases: Floats, trials: Floats) -> float:
    """Overwrite `utilities` with each row's expected purchases. Return the loss."""
    loss = 0.0
    for visit in range(len(trials)):
        offer, bought = (
            utilities[starts[visit] : starts[visit + 1]],
            purchases[starts[visit] : starts[visit + 1]],
        )
        for row in range(len(offer)):
            loss -= bought[row] * offer[row]
        loss += trials[visit] * softmax(offer)
        for row in range(len(offer)):
            offer[row] *= trials[visit]
    return loss


@lean_kernel
def fisher_roots(features: Floats, starts: Ints, expected: Floats, trials: Floats, roots: Floats) -> None:
    """Write rows Z with Z'Z = Σ n p_i (x_i − x̄)(x_i − x̄)': one per row, then one per visit's outside option.

    Centring first keeps the precision that E[xx'] − x̄x̄' loses on columns with a large mean.
    """
    for visit in range(len(trials)):
        mean, outside = roots[len(features) + visit], trials[visit]
        for column in range(len(mean)):
            mean[column] = 0.0
        for row in range(starts[visit], starts[visit + 1]):
            x, share = features[row], expected[row] / trials[visit]
            outside -= expected[row]
            for column in range(len(mean)):
                mean[column] += share * x[column]
        for row in range(starts[visit], starts[visit + 1]):
            x, root, size = features[row], roots[row], np.sqrt(expected[row])
            for column in range(len(mean)):
                root[column] = size * (x[column] - mean[column])
        for column in range(len(mean)):
            mean[column] *= np.sqrt(max(outside, 0.0))
