"""The chain as a tableau, in which adding or dropping an item is one pivot.

With only the forced items offered, let G_ij be the expected visits to j on a walk from i, z = a G the visits, and r
what a sale earns over letting the visitor move on. Offering S as well adds z_S G_SS⁻¹ r_S to the revenue. So item i
alone adds z_i r_i / G_ii, and the Schur complement of G_ii in [[G, r], [z, 0]] is the same tableau with i offered.
"""

from dataclasses import dataclass

import numpy as np

from oracles.compiled import Floats, Ints
from oracles.run import Run
from oracles.threads import one_blas_thread

#: Past this many expected steps, G has too few correct digits to be of use.
LONGEST_WALK = 1e8


@dataclass(frozen=True, eq=False)
class Tableau:
    """A problem, ready for the searches and the MIP.

    Attributes
    ----------
    free : (F,)
        The items that are left to decide.
    entries : (F + 1, F + 1)
        [[G, r], [z, 0]], on those items.
    costs : (F,)
        Their fixed costs.
    visits, reach : (N,)
        z, and the chance z_i / G_ii of ever reaching each item. Offering more items raises neither.
    value
        The profit of the forced items alone.
    longest_walk
        The most expected steps from any item, which is the condition number of G, up to a factor of 2.
    rounding
        An allowance for the error in a profit that is worked out from the entries.
    """

    free: Ints
    entries: Floats
    costs: Floats
    visits: Floats
    reach: Floats
    value: float
    longest_walk: float
    rounding: float


def tableau_of(run: Run) -> Tableau | None:
    """The tableau of a run's problem, or None if its walks are too long for one."""
    problem, family, walk = run.problem, run.family, run.problem.model.walk
    moves = walk.bordered()[:-1, :-1]
    moves[family.forced] = 0.0
    if (fundamental := _fundamental_matrix(moves)) is None:
        return None
    revenues, costs = problem.revenues, problem.costs
    # An item that neither a rule nor a subsidy calls for is of no use if moving on from it cannot earn less.
    is_called_for = family.allowed & (family.forced | (costs < 0) | ((family.matrix < 0).sum(axis=0) > 0))
    is_useful = is_called_for | (family.allowed & (revenues > revenues[is_called_for].min(initial=0.0)))
    free, forced = np.flatnonzero(is_useful & ~family.forced), np.flatnonzero(family.forced)

    visits, longest_walk = walk.arrivals @ fundamental, fundamental.sum(axis=1).max()
    reach, entries = visits / fundamental.diagonal(), np.zeros((len(free) + 1, len(free) + 1))
    entries[:-1, :-1], entries[-1, :-1] = fundamental[np.ix_(free, free)], visits[free]
    entries[:-1, -1] = revenues[free] - fundamental[np.ix_(free, forced)] @ revenues[forced]
    size = (reach * np.abs(revenues))[is_useful].sum() + np.abs(costs[is_called_for]).sum()
    rounding = 2e-15 * longest_walk * size
    return Tableau(free, entries, costs[free], visits, reach, problem.value(forced), longest_walk, rounding)


def _fundamental_matrix(moves: Floats) -> Floats | None:
    """(I − moves)⁻¹, with even its tiny entries accurate.

    That holds if no rows are exchanged, as the sums then have terms of one sign. The transpose's diagonal dominates its
    columns, and scaling its rows by falling numbers settles the ties.
    """
    scales = np.linspace(1, 0.5, len(moves))
    try:
        with one_blas_thread():
            inverse = np.linalg.inv(scales[:, None] * (np.eye(len(moves)) - moves.T)).T * scales[:, None]
    except np.linalg.LinAlgError:
        return None
    return inverse if inverse.min() >= 0 and inverse.sum(axis=1).max() <= LONGEST_WALK else None
