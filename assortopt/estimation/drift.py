"""Noticing that the latest visits no longer follow θ."""

import math
from collections.abc import Callable

import numpy as np

from assortopt.estimation.confidence import cholesky
from assortopt.estimation.likelihood import Expansion
from oracles.compiled import Floats, dot, kernel

#: Stretches of 2 × STEP, 4 × STEP, … decisions are tested, each one whenever half of it is new.
STEP, _N_LENGTHS = 100, 7
#: The log odds against a change within the shortest stretch. A longer one is likelier to hold one, in proportion.
_THRESHOLD = 5.0


def changed_stretch(
    expand: Callable[[int, int], Expansion], shift_precision: Floats, earliest: int, tested: int, end: int
) -> int | None:
    """The first id of the stretch up to `end` that most clearly has another θ, or None.

    `expand(first, end)` is the loss of those decisions around today's θ. With its gradient g and Hessian H, the log
    Bayes factor of a shift drawn from N(0, P⁻¹) is ½ g' (H + P)⁻¹ g − ½ log det(I + P⁻¹ H). Unlike a χ² test, it needs
    no threshold for each number of features, and one purchase of a rare item does not set it off.

    Parameters
    ----------
    shift_precision : (d,)
        The diagonal of P.
    earliest
        No stretch starts before this id.
    tested
        The `end` of the last call.
    """
    units = shift_precision**-0.5
    gradient, matrix = np.zeros(len(units)), np.eye(len(units))
    best, most_evidence, first = None, _THRESHOLD, end
    for half in (STEP * 2**doubling for doubling in range(_N_LENGTHS)):
        if tested // half == end // half or end - 2 * half < earliest:
            break
        added, first = expand(end - 2 * half, first), end - 2 * half
        evidence = _add_evidence(added.gradient, added.hessian, units, gradient, matrix) + math.log(half / STEP)
        if evidence > most_evidence:
            best, most_evidence = first, evidence
    return best


@kernel
def _add_evidence(
    more_gradient: Floats, more_hessian: Floats, units: Floats, gradient: Floats, matrix: Floats
) -> float:
    """Add to g and to I + H, which are in these `units`. Return the log Bayes factor."""
    for i in range(len(units)):
        gradient[i] += units[i] * more_gradient[i]
        for j in range(len(units)):
            matrix[i, j] += units[i] * more_hessian[i, j] * units[j]
    root, whitened, evidence = cholesky(matrix), np.empty(len(units)), 0.0
    for i in range(len(units)):
        whitened[i] = (gradient[i] - dot(root[i, :i], whitened)) / root[i, i]
        evidence += whitened[i] ** 2 / 2 - np.log(root[i, i])
    return evidence
