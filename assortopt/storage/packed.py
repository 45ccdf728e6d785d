"""Large covariance matrices at half a byte an entry.

What is rounded is the Cholesky factor of the correlations, so the matrix stays positive semi-definite, and the variance
of a contrast keeps its relative precision even where the estimates are strongly correlated. Variances are kept exactly.
"""

from dataclasses import dataclass

import numpy as np

from assortopt.estimation.newton import inverse
from oracles.compiled import Floats, Ints

LARGEST_WHOLE = 700  # two matrices of this size take 8 MB
_JITTER = 1e-10  # with fewer clusters than coefficients, a covariance is singular
_LEVELS = 127


@dataclass(eq=False)
class Packed:
    """A covariance, by its `variances` and the Cholesky factor of its correlations.

    The factor has this `diagonal`. Below it, entries are `codes` times their column's `steps`, except that
    the columns `exact_at`, whose steps would be too coarse, are `exact`.
    """

    variances: Floats
    diagonal: Floats
    steps: Floats
    codes: np.ndarray
    exact_at: Ints
    exact: Floats


def pack(covariance: Floats) -> Floats | Packed:
    """The matrix itself, if it is small."""
    if len(covariance) <= LARGEST_WHOLE:
        return covariance
    scale = np.sqrt(covariance.diagonal()).clip(1e-150)
    correlations = covariance / scale / scale[:, None]
    np.fill_diagonal(correlations, 1 + _JITTER)
    try:
        factor = np.linalg.cholesky(correlations)
    except np.linalg.LinAlgError:
        return covariance
    diagonal = factor.diagonal().copy()
    np.fill_diagonal(factor, 0)
    peaks = np.abs(factor).max(axis=0)
    exact_at = np.flatnonzero(peaks > 2 * np.median(diagonal[diagonal**2 > 1e3 * _JITTER]))
    steps = (peaks / _LEVELS).clip(1e-300)
    codes = np.rint(factor / steps)[np.tri(len(factor), k=-1, dtype=bool)].astype(np.int8)
    return Packed(covariance.diagonal().copy(), diagonal, steps, codes, exact_at, factor[:, exact_at])


def unpack(packed: Floats | Packed) -> Floats:
    if not isinstance(packed, Packed):
        return packed
    size = len(packed.variances)
    factor = np.zeros((size, size))
    factor[np.tri(size, k=-1, dtype=bool)] = packed.codes
    factor *= packed.steps
    factor[:, packed.exact_at] = packed.exact
    np.fill_diagonal(factor, packed.diagonal)
    factor *= (np.sqrt(packed.variances) / np.linalg.norm(factor, axis=1))[:, None]
    covariance = factor @ factor.T
    np.fill_diagonal(covariance, packed.variances)
    return covariance


def pack_inverse(information: Floats) -> Floats | Packed:
    """An information matrix is packed by its inverse, since rounding would swamp its weakest directions."""
    packed = pack(inverse(information)) if len(information) > LARGEST_WHOLE else information
    return packed if isinstance(packed, Packed) else information


def unpack_inverse(packed: Floats | Packed) -> Floats:
    return inverse(unpack(packed)) if isinstance(packed, Packed) else packed
