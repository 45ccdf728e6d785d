"""Compiled confidence widths, and the rank-one updates that keep their matrices current."""

import numpy as np

from assortopt.estimation.logit import fisher_roots, to_probabilities
from oracles.compiled import Floats, dot, kernel, lean_kernel

_BLOCK = 256  # rows that stay in cache
_FEW_FEATURES = 12


def bounds(features: Floats, theta: Floats, matrix: Floats, radius: float) -> Floats:
    """(2, N): each row's upper bound x·θ + radius |x|, and its width radius |x|, in the norm of `matrix`."""
    out = np.empty((2, len(features)))
    if len(theta) < _FEW_FEATURES:
        _fill_bounds(features, theta, matrix, radius, out)
        return out
    # NumPy multiplies: a kernel would wake SciPy's BLAS, which has a second pool of threads.
    for start in range(0, len(features), 8 * _BLOCK):
        block = features[start : start + 8 * _BLOCK]
        _fill_wide_bounds(block, block @ matrix, theta, radius, out, start)
    return out


@kernel
def project(point: Floats, metric: Floats, radius: float) -> Floats:
    """The nearest point to `point`, in the norm of `metric`, whose Euclidean length is at most `radius`."""
    if dot(point, point) <= radius**2:
        return point
    values, vectors = np.linalg.eigh(metric)
    pulled, penalty = values * (point @ vectors), 0.0
    while True:  # Newton on 1/length, which is concave in the multiplier, so it rises to the root
        result = pulled / (values + penalty)
        length = np.sqrt(dot(result, result))
        if length <= radius * (1 + 1e-12):
            return vectors @ result
        penalty += (length / radius - 1) * length**2 / (result**2 / (values + penalty)).sum()


@kernel
def _fill_bounds(features: Floats, theta: Floats, matrix: Floats, radius: float, out: Floats) -> None:
    """For few features: column by column, so that every loop runs along the items and vectorises."""
    columns = np.empty((len(theta), min(len(features), _BLOCK)))
    for start in range(0, len(features), _BLOCK):
        block = features[start : start + _BLOCK]
        means, widths = out[0, start : start + _BLOCK], out[1, start : start + _BLOCK]
        for row in range(len(block)):
            means[row] = widths[row] = 0.0
        for i in range(len(theta)):
            column, slope = columns[i], theta[i]
            for row in range(len(block)):
                column[row] = block[row, i]
                means[row] += slope * column[row]
            for j in range(i + 1):
                other, entry = columns[j], matrix[i, i] if i == j else matrix[i, j] + matrix[j, i]
                for row in range(len(block)):
                    widths[row] += entry * column[row] * other[row]
        for row in range(len(block)):
            widths[row] = radius * np.sqrt(max(widths[row], 0.0))
            means[row] += widths[row]


@lean_kernel
def _fill_wide_bounds(block: Floats, spread: Floats, theta: Floats, radius: float, out: Floats, start: int) -> None:
    """`_fill_bounds` for the rows from `start` on, given their products with the matrix."""
    for row in range(len(block)):
        width = radius * np.sqrt(max(dot(spread[row], block[row]), 0.0))
        out[0, start + row], out[1, start + row] = dot(theta, block[row]) + width, width


@kernel
def cholesky(matrix: Floats) -> Floats:
    """The lower factor of a positive definite matrix. On a small one, a call to LAPACK costs more than the work."""
    root = np.zeros(matrix.shape)
    for i in range(len(matrix)):
        for j in range(i):
            root[i, j] = (matrix[i, j] - dot(root[i, :j], root[j])) / root[j, j]
        # Rounding must not make it singular.
        root[i, i] = np.sqrt(max(matrix[i, i] - dot(root[i, :i], root[i]), 1e-12 * matrix[i, i]))
    return root


@kernel
def absorb(inverse: Floats, rows: Floats) -> None:
    """Turn the inverse of A into the inverse of A + rows' rows, by Sherman and Morrison's formula."""
    image = np.empty(len(inverse))
    for row in range(len(rows)):
        for i in range(len(inverse)):
            image[i] = dot(inverse[i], rows[row])
        shrink = 1 / (1 + max(dot(image, rows[row]), 0.0))
        for i in range(len(inverse)):
            for j in range(len(inverse)):
                inverse[i, j] -= image[i] * image[j] * shrink


def revision(offered: Floats, old_slot: int, slot: int | None, offsets: Floats, theta: Floats) -> Floats:
    """By how much the loss's gradient falls when a visit's choice is replaced, or withdrawn if `slot` is None."""
    gradient = expand_visit(offered, old_slot, offsets, theta)[0]
    return gradient if slot is None else gradient - expand_visit(offered, slot, offsets, theta)[0]


@kernel
def expand_visit(offered: Floats, slot: int, offsets: Floats, theta: Floats) -> tuple[Floats, Floats]:
    """The loss's gradient for one visit that chose row `slot` (−1: none), and its `fisher_roots`.

    `offsets`, unless it is empty, adds to the utility of each row.
    """
    size, n_features = offered.shape
    shares, roots, gradient = np.empty(size), np.empty((size + 1, n_features)), np.zeros(n_features)
    for row in range(size):
        shares[row] = dot(offered[row], theta) + (offsets[row] if row < len(offsets) else 0.0)
    to_probabilities(shares, (0, size), True, np.empty(1))  # type: ignore[arg-type]
    fisher_roots(offered, (0, size), shares, (1.0,), roots)  # type: ignore[arg-type]
    for row in range(size):
        for column in range(n_features):
            gradient[column] += (shares[row] - (row == slot)) * offered[row, column]
    return gradient, roots


@kernel
def newton_step(offered: Floats, slot: int, offsets: Floats, theta: Floats, covariance: Floats) -> float:
    """Add one visit to a Gaussian belief, in place. Return the largest move of an offered item's utility."""
    gradient, roots = expand_visit(offered, slot, offsets, theta)
    absorb(covariance, roots)
    step, largest = roots[0], 0.0  # the roots are spent
    for column in range(len(theta)):
        step[column] = dot(covariance[column], gradient)
        theta[column] -= step[column]
    for row in range(len(offered)):
        largest = max(largest, abs(dot(offered[row], step)))
    return largest
