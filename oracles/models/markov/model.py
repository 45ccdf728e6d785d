"""The Markov chain choice model."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oracles.binary.matrices import Entries, entries_of
from oracles.checks import as_floats, read_only, require
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.labels import Index, LabelList, Labels, align, given_or_own, labels_on
from oracles.models.base import BuiltInModel
from oracles.models.markov.walk import Walk

#: Probabilities whose sum lies between these are taken to sum to 1.
_JUST_UNDER_ONE, _JUST_OVER_ONE = 1 - 1e-13, 1 + 1e-9


class MarkovChain(BuiltInModel):
    """A visitor arrives wanting one item, and moves from item to item until they meet one that is offered, or leave.

    Parameters
    ----------
    arrivals : (N,)
        The chance that a visitor first wants each item. What they leave of 1 is no purchase.
    transitions : (N, N)
        The chance of moving from the row's item, if it is missing, to the column's. What a row leaves of 1 is no
        purchase. It may be a SciPy sparse matrix.
    labels : (N,)
        A distinct name for each item. A Series or a data frame brings its own.

    References
    ----------
    Blanchet, Gallego and Goyal (2016), "A Markov Chain Approximation to Choice Modeling".

    Examples
    --------
    >>> ao.MarkovChain([0.5, 0.25], [[0, 0.5], [0.2, 0]]).probabilities([1])
    array([0.5])
    """

    def __init__(self, arrivals: ArrayLike, transitions: Any, *, labels: Any = None) -> None:
        own = labels_on(transitions, 0) if labels_on(arrivals) is None else labels_on(arrivals)
        if not hasattr(transitions, "tocsr"):
            transitions = align(align(transitions, own, "transitions", axis=0), own, "transitions")
            transitions = as_floats(transitions, "transitions")
        self.arrivals = read_only(as_floats(arrivals, "arrivals").copy())
        if self.arrivals.ndim != 1 or not self.arrivals.size or transitions.shape != self.arrivals.shape * 2:
            raise InputError(
                f"arrivals has shape {self.arrivals.shape} and transitions has shape {transitions.shape}, "
                "but they must be (N,) and (N, N), with N at least 1"
            )
        self.n_items = len(self.arrivals)
        self.labels = given_or_own(labels, own, self.n_items)
        require(self.arrivals >= 0, self.arrivals, "arrivals", "0 or more", self.labels)
        if (total := self.arrivals.sum()) > _JUST_OVER_ONE:
            raise InputError(f"arrivals sums to {total:.12g}, but it may sum to at most 1")
        self._entries = _nonzero(transitions)
        self.walk = self._checked_walk()

    def _checked_walk(self) -> Walk:
        sources, targets, chances = self._entries
        for at in np.flatnonzero(~(chances >= 0))[:1]:
            raise InputError(f"{self._name(sources[at], targets[at])} is {chances[at]:g}, but it must be 0 or more")
        totals = np.bincount(sources, chances, self.n_items)
        for item in np.flatnonzero(totals > _JUST_OVER_ONE)[:1]:
            raise InputError(f"{self._name(item)} sums to {totals[item]:.12g}, but a row may sum to at most 1")
        exits, onward = np.where(totals < _JUST_UNDER_ONE, 1.0 - totals, 0.0), chances * (sources != targets)
        leaving = exits + np.bincount(sources, onward, self.n_items)
        leaving[leaving == 0] = 1.0
        starts = sources.searchsorted(np.arange(self.n_items + 1))
        walk = Walk(self.arrivals.copy(), exits / leaving, starts, targets, onward / leaving[sources])
        for item in np.flatnonzero(walk.endless())[:1]:
            raise InputError(
                f"a walk from {self._name(item)} never ends: every row that it can reach sums to 1, "
                "but one must leave a chance of no purchase"
            )
        return walk

    def _name(self, *place: int) -> str:
        """How an error names a row or an entry of the transitions."""
        items = "" if self.labels is None else f" ({' to '.join(f'item {self.labels[at]!r}' for at in place)})"
        return f"transitions[{', '.join(map(str, place))}]{items}"

    @cached_property
    def transitions(self) -> Floats:
        """As a dense array."""
        matrix = np.zeros((self.n_items, self.n_items))
        matrix[self._entries.rows, self._entries.columns] = self._entries.values
        return read_only(matrix)

    def choices(self, offers: Ints) -> tuple[Floats, Floats]:
        rows = np.array(offers, dtype=np.intp, order="C").reshape(math.prod(offers.shape[:-1]), offers.shape[-1])
        bought = self.walk.purchases(rows).reshape(offers.shape) if offers.size else np.zeros(offers.shape)
        return bought, np.maximum(1 - bought.sum(axis=-1), 0.0)

    def in_order(self, labels: Labels) -> Self:
        from scipy import sparse

        order = Index(self.n_items, self.labels).offer(LabelList(labels))
        (sources, targets, chances), places = self._entries, order.argsort()
        transitions = sparse.coo_array((chances, (places[sources], places[targets])), shape=order.shape * 2)
        return type(self)(self.arrivals[order], transitions, labels=labels)


def _nonzero(matrix: Any) -> Entries:
    """A copy of the entries of a square array or sparse matrix."""
    if isinstance(matrix, np.ndarray):
        cells = np.flatnonzero(matrix != 0)  # several times as fast as np.nonzero on the floats
        rows, columns = np.divmod(cells, len(matrix))
        return Entries(rows, columns, matrix.ravel()[cells])
    matrix = matrix.tocsr(copy=True)
    matrix.sum_duplicates()
    rows, columns, values = entries_of(matrix)
    return Entries(rows, columns, as_floats(values, "transitions"))
