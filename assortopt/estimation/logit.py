"""Compiled logit arithmetic on ragged visits. Visit t has the rows `starts[t]` to `starts[t + 1]`.

Rows are indexed unsigned, which spares numba's test for negative indices.
"""

import numpy as np
from numpy import uint64

from oracles.compiled import Floats, Ints, dot, inner, kernel, lean_kernel
from oracles.exponential import exp


def log_logit(utilities: Floats, starts: Ints, has_outside: bool) -> tuple[Floats, Floats]:
    """The MNL log-probability of each row, and of no purchase at each visit, which is 0 with no outside option."""
    log_totals = np.empty(len(starts) - 1)
    to_probabilities(utilities.copy(), starts, has_outside, log_totals)
    return utilities - log_totals.repeat(np.diff(starts)), -log_totals * has_outside


@lean_kernel
def to_probabilities(utilities: Floats, starts: Ints, has_outside: bool, log_totals: Floats) -> None:
    """Overwrite `utilities` with their choice probabilities, and write the log of each visit's denominator."""
    _shift(utilities, starts, has_outside, log_totals)
    _exponentiate(utilities)
    for visit in range(len(log_totals)):
        outside = exp(-log_totals[visit]) if has_outside else 0.0
        log_totals[visit] += np.log(_share_out(utilities, starts[visit], starts[visit + 1], outside, 1.0))


@kernel
def to_expected(utilities: Floats, starts: Ints, purchases: Floats, trials: Floats, has_outside: bool) -> float:
    """Overwrite `utilities` with each row's expected purchases. Return the negative log-likelihood."""
    outsides = np.empty(len(trials))
    _shift(utilities, starts, has_outside, outsides)
    loss = -dot(purchases, utilities)
    for visit in range(len(trials)):
        outsides[visit] = -outsides[visit] if has_outside else -np.inf
        if has_outside:
            loss -= (trials[visit] - _sum(purchases, starts[visit], starts[visit + 1])) * outsides[visit]
    _exponentiate(utilities)
    _exponentiate(outsides)
    for visit in range(len(trials)):
        total = _share_out(utilities, starts[visit], starts[visit + 1], outsides[visit], trials[visit])
        loss += trials[visit] * np.log(total)
    return loss


@inner
def _shift(utilities: Floats, starts: Ints, has_outside: bool, shifts: Floats) -> None:
    """Subtract each visit's largest utility, so that no weight overflows."""
    for visit in range(len(shifts)):
        shift = 0.0 if has_outside else -np.inf
        for row in range(uint64(starts[visit]), uint64(starts[visit + 1])):
            shift = max(shift, utilities[row])
        for row in range(uint64(starts[visit]), uint64(starts[visit + 1])):
            utilities[row] -= shift
        shifts[visit] = shift


@inner
def _exponentiate(values: Floats) -> None:
    for at in range(len(values)):
        values[at] = exp(values[at])


@inner
def _sum(values: Floats, start: int, end: int) -> float:
    total = 0.0
    for row in range(uint64(start), uint64(end)):
        total += values[row]
    return total


@inner
def _share_out(weights: Floats, start: int, end: int, outside: float, amount: float) -> float:
    """Overwrite a visit's weights with their shares of `amount`. Return their total, with the outside option's."""
    total = outside + _sum(weights, start, end)
    share = amount / total
    for row in range(uint64(start), uint64(end)):
        weights[row] *= share
    return total


@lean_kernel
def fisher_roots(features: Floats, starts: Ints, expected: Floats, trials: Floats, roots: Floats) -> None:
    """Write rows Z with Z'Z = Σ n p_i (x_i − x̄)(x_i − x̄)': one per row, then one per visit's outside option.

    Centring first keeps the precision that E[xx'] − x̄x̄' loses on columns with a large mean.
    """
    n_columns = uint64(features.shape[1])
    for visit in range(len(trials)):
        start, end, last = uint64(starts[visit]), uint64(starts[visit + 1]), uint64(len(features) + visit)
        share = 1 / trials[visit]
        for column in range(n_columns):
            total = 0.0
            for row in range(start, end):
                total += expected[row] * features[row, column]
            roots[last, column] = total * share
        for row in range(start, end):
            size = np.sqrt(expected[row])
            for column in range(n_columns):
                roots[row, column] = size * (features[row, column] - roots[last, column])
        size = np.sqrt(max(trials[visit] - _sum(expected, starts[visit], starts[visit + 1]), 0.0))
        for column in range(n_columns):
            roots[last, column] *= size


@lean_kernel
def add_gram(columns: Floats, n_rows: int, gram: Floats) -> None:
    """Add the products of a few `columns`, (d, rows), over their first `n_rows` entries."""
    for i in range(len(columns)):
        for j in range(i + 1):
            gram[j, i] = gram[i, j] = gram[i, j] + dot(columns[i, :n_rows], columns[j])
