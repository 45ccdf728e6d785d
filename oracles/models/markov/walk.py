"""A visitor's walk over the items, and where it ends.

Nothing here subtracts one probability from another, so a rare purchase and a very long walk both keep their digits.
"""

from typing import Any, NamedTuple

import numpy as np

from oracles.compiled import Bools, Floats, Ints, inner, kernel
from oracles.errors import UnsupportedError

#: The most items for which an (N, N) array is made.
MOST_DENSE_ITEMS = 5_000


class Walk(NamedTuple):
    """From item i, a visitor leaves with the chance `exits[i]`, and the rest of row i of a CSR matrix moves them on.

    A move from an item to itself changes no choice, so it has the chance 0 and the others share what it had.
    """

    arrivals: Floats
    exits: Floats
    starts: Ints
    targets: Ints
    chances: Floats

    def matrix(self) -> Any:
        from scipy import sparse

        return sparse.csr_array((self.chances, self.targets, self.starts), shape=self.arrivals.shape * 2)

    def bordered(self) -> Floats:
        """The dense matrix, with the arrivals as a last row and the exits as a last column."""
        if (n_items := len(self.arrivals)) > MOST_DENSE_ITEMS:
            raise UnsupportedError(
                f"a Markov chain with limits, or with very long walks, may have at most {MOST_DENSE_ITEMS:,} items, "
                f"but this one has {n_items:,}"
            )
        moves = np.zeros((n_items + 1, n_items + 1))
        moves[np.arange(n_items).repeat(np.diff(self.starts)), self.targets] = self.chances
        moves[-1, :-1], moves[:-1, -1] = self.arrivals, self.exits
        return moves

    @property
    def most_sweeps(self) -> int:
        """How many passes over the matrix to try: they cost what elimination does, and their rounding stays small."""
        n_items = len(self.arrivals)
        return min(n_items**3 // (8 * (len(self.chances) + n_items + 1)), 20_000)

    def endless(self) -> Bools:
        """The items from which no exit can be reached."""
        if self.exits.all() or not self.exits.any():
            return self.exits == 0
        from scipy.sparse.csgraph import dijkstra

        backwards = (self.matrix() > 0).T.tocsr()
        backwards.indices, backwards.indptr = backwards.indices.astype(np.int32), backwards.indptr.astype(np.int32)
        return np.isinf(dijkstra(backwards, indices=np.flatnonzero(self.exits), unweighted=True, min_only=True))

    def purchases(self, offers: Ints) -> Floats:
        """For positions (B, k), each item's purchase probability."""
        bought = np.empty(offers.shape)
        if (n_settled := _push(self, offers, self.most_sweeps, bought)) < len(offers):
            _eliminate(self.bordered(), offers[n_settled:], bought[n_settled:])
        return bought


@kernel
def _push(walk: Walk, offers: Ints, most_sweeps: int, bought: Floats) -> int:
    """Move the visitors on until next to none are walking. Return the first offer for which that takes too long."""
    for row in range(len(offers)):
        visitors, is_missing = walk.arrivals.copy(), np.ones(len(walk.arrivals), dtype=np.bool_)
        for item in offers[row]:
            is_missing[item] = False
        for _ in range(most_sweeps):
            if _push_once(walk, is_missing, visitors):
                break
        else:
            return row
        for at in range(offers.shape[1]):
            bought[row, at] = visitors[offers[row, at]]
    return len(offers)


@inner
def _push_once(walk: Walk, is_missing: Bools, visitors: Floats) -> bool:
    """Return whether those who are still walking are too few to change any purchase probability."""
    for item in range(len(visitors)):
        if is_missing[item]:
            moving, visitors[item] = visitors[item], 0.0
            for at in range(walk.starts[item], walk.starts[item + 1]):
                visitors[walk.targets[at]] += moving * walk.chances[at]
    walking, least_bought = 0.0, 1.0
    for item in range(len(visitors)):
        if is_missing[item]:
            walking += visitors[item]
        else:
            least_bought = min(least_bought, visitors[item])
    return walking <= max(1e-15 * least_bought, 1e-250)


@kernel
def _eliminate(bordered: Floats, offers: Ints, bought: Floats) -> None:
    for row in range(len(offers)):
        moves, is_missing = bordered.copy(), np.ones(len(bordered) - 1, dtype=np.bool_)
        for item in offers[row]:
            is_missing[item] = False
            moves[item] = 0.0
        for item in range(len(is_missing)):
            if is_missing[item]:
                bypass(moves, item)
        for at in range(offers.shape[1]):
            bought[row, at] = moves[-1, offers[row, at]]


@kernel
def bypass(moves: Floats, item: int) -> None:
    """In a bordered matrix, send whoever reaches `item` straight on (Grassmann, Taksar and Heyman's elimination)."""
    onward = moves[item]
    onward[item] = 0.0
    total = onward.sum()
    if total > 0:
        onward /= total
    for source in range(len(moves)):
        chance, moves[source, item] = moves[source, item], 0.0
        if chance > 0:
            for target in range(len(onward)):
                moves[source, target] += chance * onward[target]
    onward[:] = 0.0
