"""The Markov chain choice model."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oracles.checks import as_floats, read_only, require
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.labels import Index, LabelList, Labels, align, given_or_own, labels_on
from oracles.models.base import BuiltInModel

#: Probabilities that sum to within this of 1 are taken to sum to 1.
ROUNDING = 1e-9


class MarkovChain(BuiltInModel):
    """A visitor arrives wanting one item, and moves from item to item until they meet one that is offered, or leave.

    Parameters
    ----------
    arrivals : (N,)
        The chance that a visitor first wants each item. What they leave of 1 is no purchase.
    transitions : (N, N)
        The chance of moving from the row's item, if it is missing, to the column's. What a row leaves of 1 is no
        purchase.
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

    def __init__(self, arrivals: ArrayLike, transitions: ArrayLike, *, labels: Any = None) -> None:
        own = labels_on(transitions, 0) if labels_on(arrivals) is None else labels_on(arrivals)
        transitions = align(align(transitions, own, "transitions", axis=0), own, "transitions")
        self.arrivals = read_only(as_floats(arrivals, "arrivals").copy())
        self.transitions = read_only(as_floats(transitions, "transitions").copy())
        if self.arrivals.ndim != 1 or self.transitions.shape != self.arrivals.shape * 2:
            raise InputError(
                f"arrivals has shape {self.arrivals.shape} and transitions has shape {self.transitions.shape}, "
                "but they must be (N,) and (N, N)"
            )
        self.n_items = len(self.arrivals)
        self.labels = given_or_own(labels, own, self.n_items)
        require(self.arrivals >= 0, self.arrivals, "arrivals", "0 or more", self.labels)
        require(self.transitions >= 0, self.transitions, "transitions", "0 or more", self.labels)
        if (total := self.arrivals.sum()) > 1 + ROUNDING:
            raise InputError(f"arrivals sums to {total:.12g}, but it may sum to at most 1")
        totals = self.transitions.sum(axis=1)
        for item in np.flatnonzero(totals > 1 + ROUNDING)[:1]:
            raise InputError(f"{self._row(item)} sums to {totals[item]:.12g}, but a row may sum to at most 1")
        ends = totals < 1 - ROUNDING
        while not ends.all() and (more := ~ends & (self.transitions @ ends > 0)).any():
            ends |= more
        for item in np.flatnonzero(~ends)[:1]:
            raise InputError(f"a walk from {self._row(item)} never ends: every row that it can reach sums to 1")

    def _row(self, item: int) -> str:
        return f"transitions[{item}]" + ("" if self.labels is None else f" (item {self.labels[item]!r})")

    def choices(self, offers: Ints) -> tuple[Floats, Floats]:
        bought = np.empty(offers.shape)
        for row in np.ndindex(offers.shape[:-1]):
            moves = self.transitions.copy()
            moves[offers[row]] = 0
            bought[row] = np.linalg.solve(np.eye(self.n_items) - moves.T, self.arrivals)[offers[row]]
        return bought, np.maximum(1 - bought.sum(axis=-1), 0.0)

    def in_order(self, labels: Labels) -> Self:
        order = Index(self.n_items, self.labels).offer(LabelList(labels))
        return type(self)(self.arrivals[order], self.transitions[order][:, order], labels=labels)
