"""The likelihood of a Markov chain choice model, with its gradient and Fisher information.

The chain's moves are a matrix. Its sources are the N items and then the arrival. Its targets are the items and then,
if there is one, the outside option. Each source's moves are the softmax of its logits, and no item moves to itself.
θ holds the other logits, row by row.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Expansion, Visits
from oracles.compiled import Bools, Floats, Ints

_BLOCK = 1_000_000  # the entries of one step's arrays


def possible_moves(n_items: int, has_outside: bool) -> Bools:
    is_possible = np.ones((n_items + 1, n_items + has_outside), bool)
    is_possible[np.diag_indices(n_items)] = False
    return is_possible


def moves_of(theta: Floats, is_possible: Bools) -> Floats:
    logits = np.full(is_possible.shape, -np.inf)
    logits[is_possible] = theta
    weights = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(-200)) * is_possible
    return weights / weights.sum(axis=1, keepdims=True)


class Walks(NamedTuple):
    """What a chain does under each of several offers.

    Attributes
    ----------
    passes : (offers, sources)
        How often a visitor moves on from each source.
    ends : (offers, targets, targets)
        The chance that a visitor who has come to the first target ends at the second.
    chances : (offers, targets)
        The chance that a visitor ends at each target.
    """

    passes: Floats
    ends: Floats
    chances: Floats

    @classmethod
    def of(cls, moves: Floats, offers: Bools) -> "Walks":
        """`offers` is (offers, items). With no outside option, none may be empty."""
        n_items, n_targets = offers.shape[1], moves.shape[1]
        is_missing = np.pad(~offers, ((0, 0), (0, n_targets - n_items)))
        meetings = np.linalg.inv(np.eye(n_targets) - is_missing[:, :, None] * moves[:n_targets])
        reached = moves[-1] @ meetings
        passes = np.column_stack([(reached * is_missing)[:, :n_items], np.ones(len(offers))])
        return cls(passes, meetings * ~is_missing[:, None, :], reached * ~is_missing)

    def gradients(self, moves: Floats, sales: Floats) -> Floats:
        """The gradient in the logits, (offers, sources, targets), of the log-likelihood of `sales` (offers, targets).

        The chance of ending at j rises with the move from i to k by passes[i] × ends[k, j].
        """
        worths = np.einsum("okj,oj->ok", self.ends, sales / self.chances.clip(1e-300))
        return self.passes[:, :, None] * moves * (worths[:, None, :] - (worths @ moves.T)[:, :, None])


def distinct_offers(starts: Ints, items: Ints, n_items: int) -> tuple[Bools, Ints]:
    """The offers that occur, (offers, items), and that of each visit. Rows whose item is −1 are left out."""
    shown = np.zeros((len(starts) - 1, n_items + 1), bool)
    shown[np.arange(len(shown)).repeat(np.diff(starts)), items] = True
    packed = np.packbits(shown[:, :-1], axis=1)
    _, firsts, offer_of = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    return shown[firsts, :-1], offer_of


def blocks(n_offers: int, moves: Floats) -> Iterator[slice]:
    step = max(1, _BLOCK // moves.size)
    return (slice(start, start + step) for start in range(0, n_offers, step))


def offer_chances(moves: Floats, offers: Bools) -> Floats:
    """The chance that a visitor ends at each target, (offers, targets)."""
    return np.vstack([Walks.of(moves, offers[block]).chances for block in blocks(len(offers), moves)])


class ChainLikelihood:
    """The likelihood of `visits`, whose rows show `items`. Visits with the same offer are summed."""

    def __init__(self, visits: Visits, items: Ints, n_items: int) -> None:
        from scipy import sparse

        self.is_possible = possible_moves(n_items, visits.has_outside)
        self.offers, self._offer_of = distinct_offers(visits.starts, items, n_items)
        self._offer_of_row, self._items = self._offer_of.repeat(np.diff(visits.starts)), items
        n_visits = len(visits.trials)
        bought = sparse.csr_array((visits.purchases, items, visits.starts), (n_visits, n_items))
        left = [sparse.csr_array(visits.no_purchases[:, None])] * visits.has_outside
        self._visit_sales = sparse.hstack([bought, *left], format="csr")
        by_offer = sparse.csr_array((np.ones(n_visits), (self._offer_of, np.arange(n_visits))))
        self.sales = (by_offer @ self._visit_sales).toarray()

    def expand(self, theta: Floats) -> Expansion:
        """The negative log-likelihood, its gradient, and the Fisher information in place of its Hessian."""
        return self._expand(theta, self.sales, np.zeros(len(self.offers)))

    def _expand(self, theta: Floats, all_sales: Floats, on_leaving: Floats) -> Expansion:
        """That of these sales by offer, with further information on each offer's chance of no purchase."""
        moves = moves_of(theta, self.is_possible)
        (n_sources, n_targets), loss, gradient = moves.shape, 0.0, np.zeros(moves.shape)
        pairs = np.zeros((n_sources**2, n_targets**2))
        for block in blocks(len(self.offers), moves):
            walks, sales = Walks.of(moves, self.offers[block]), all_sales[block]
            chances = walks.chances.clip(1e-100)
            loss -= float((sales * np.log(chances)).sum())
            gradient -= walks.gradients(moves, sales).sum(axis=0)
            # An offer's information on the moves is the Kronecker product of these two matrices.
            by_source = walks.passes[:, :, None] * walks.passes[:, None, :]
            on_chances = sales.sum(axis=1, keepdims=True) / chances
            on_chances[:, -1] += on_leaving[block]
            by_target = walks.ends * on_chances[:, None, :] @ walks.ends.swapaxes(1, 2)
            pairs += by_source.reshape(len(sales), -1).T @ by_target.reshape(len(sales), -1)
        information = pairs.reshape(n_sources, n_sources, n_targets, n_targets).transpose(0, 2, 1, 3)
        for _ in range(2):  # the softmax's Jacobian, on each side
            information = (moves * (information - (information * moves).sum(axis=3, keepdims=True))).transpose(
                2, 3, 0, 1
            )
        return Expansion(loss, gradient[self.is_possible], information[self.is_possible][:, self.is_possible])

    def chances(self, theta: Floats) -> Floats:
        """The purchase probability of each row."""
        return offer_chances(moves_of(theta, self.is_possible), self.offers)[self._offer_of_row, self._items]

    def gradients(self, theta: Floats, clusters: Ints) -> Iterator[Floats]:
        """Each cluster's part of the gradient, in blocks of (clusters, parameters)."""
        moves, order = moves_of(theta, self.is_possible), clusters.argsort(kind="stable")
        parts_of = self._visit_gradients(theta)
        last_cluster, last_sum = clusters.min(), np.zeros(len(theta))  # it may go on in the next block
        for block in blocks(len(order), moves):
            some = order[block]
            firsts = np.unique(np.append(last_cluster, clusters[some]), return_index=True)[1]
            sums = np.add.reduceat(np.vstack([last_sum, parts_of(some)]), firsts)
            last_cluster, last_sum = clusters[some[-1]], sums[-1]
            yield sums[:-1]
        yield last_sum[None]

    def _visit_gradients(self, theta: Floats) -> Callable[[Ints], Floats]:
        """From some visits to their parts of the gradient."""
        moves = moves_of(theta, self.is_possible)
        return lambda some: self._sales_gradients(moves, some, self._visit_sales[some].toarray())

    def _sales_gradients(self, moves: Floats, some: Ints, sales: Floats) -> Floats:
        offers, places = np.unique(self._offer_of[some], return_inverse=True)
        walks = Walks(*(part[places] for part in Walks.of(moves, self.offers[offers])))
        return -walks.gradients(moves, sales)[:, self.is_possible]
