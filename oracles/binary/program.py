"""A family of sets given by linear rows, and what a search over it returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from oracles.binary.matrices import entries_of, stacked
from oracles.compiled import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Family:
    """The sets of at most `max_items` items whose 0/1 vector x has matrix @ x ≤ limits and forced ≤ x ≤ allowed.

    `matrix` is a dense array or a sparse CSR one.
    """

    max_items: int
    matrix: Any
    limits: Floats
    forced: Bools
    allowed: Bools

    @classmethod
    def of_size(cls, n_items: int, max_items: int) -> "Family":
        everything = np.ones(n_items, dtype=bool)
        return cls(min(max_items, n_items), np.empty((0, n_items)), np.empty(0), ~everything, everything)

    def __contains__(self, items: Ints) -> bool:
        x = np.zeros(len(self.allowed), dtype=bool)
        x[items] = True
        return (
            len(items) <= self.max_items
            and not ((self.forced > x) | (x > self.allowed)).any()
            and bool((self.matrix @ x <= self.limits).all())
        )

    def holds(self, sets: Ints) -> Bools:
        """Which rows of `sets`, each the positions of a set within the size limit, are members."""
        fits = self.allowed[sets].all(axis=1) & (self.forced[sets].sum(axis=1) == self.forced.sum())
        for row, limit in zip(self.dense(), self.limits, strict=True):
            fits &= row[sets].sum(axis=1) <= limit
        return fits

    def may_hold(self) -> Bools:
        """False for the items that no member has, as far as each row alone can tell."""
        possible = self.allowed & (self.max_items > 0)
        if self.max_items and len(self.limits) and isinstance(self.matrix, np.ndarray):
            # The best company for an item is the other K − 1 entries that are most negative.
            company = np.minimum(np.partition(self.matrix, self.max_items - 1, axis=1)[:, : self.max_items - 1], 0)
            possible &= (self.matrix + company.sum(axis=1)[:, None] * (1 + 1e-12) <= self.limits[:, None]).all(axis=0)
        return possible

    def needed_with(self, wanted: Bools) -> Ints:
        """The allowed items that are `wanted`, or that a rule can call for. Any other can be dropped from a member."""
        (_, columns, values), needed = entries_of(self.matrix), wanted | self.forced
        needed[columns[values < 0]] = True
        return np.flatnonzero(needed & (self.allowed | self.forced))

    def restricted(self, positions: Ints) -> "Family":
        """The members that have only the items at `positions`, which must hold every forced item."""
        return replace(
            self, matrix=self.matrix[:, positions], forced=self.forced[positions], allowed=self.allowed[positions]
        )

    def best_single_change(self, items: Ints, scores: Floats) -> Ints:
        """`items` after the addition or removal that gains the most among those that the rows seem to allow."""
        chosen = np.zeros(len(scores), dtype=bool)
        chosen[items] = True
        signs, may_change = np.where(chosen, -1.0, 1.0), self.allowed > self.forced
        may_change &= chosen | (len(items) < self.max_items)
        (rows, columns, values), room = entries_of(self.matrix), self.limits - self.matrix @ chosen
        may_change[columns[values * signs[columns] > room[rows]]] = False
        if (gains := signs * scores * may_change).max() > 0:
            chosen[gains.argmax()] ^= True
        return np.flatnonzero(chosen)

    def with_row(self, row: Floats, limit: float) -> "Family":
        matrix = (
            np.vstack([self.matrix, row]) if isinstance(self.matrix, np.ndarray) else stacked(self.matrix, row[None])
        )
        return replace(self, matrix=matrix, limits=np.append(self.limits, limit))

    def fingerprint(self) -> tuple[int | bytes, ...]:
        """A value that is equal for two families exactly when they are written the same."""
        arrays = *entries_of(self.matrix), self.limits, self.forced, self.allowed
        return self.max_items, *(array.tobytes() for array in arrays)

    def row(self, index: int) -> Floats:
        return self.matrix[index] if isinstance(self.matrix, np.ndarray) else self.matrix[[index]].toarray()[0]

    def dense(self) -> Floats:
        return self.matrix if isinstance(self.matrix, np.ndarray) else self.matrix.toarray()


class Goal(NamedTuple):
    """Find the set with the largest total of `scores`, if that is above `floor`.

    With `any_will_do`, the first set above the floor is enough. `deadline` is on the clock of `oracles.clock`.
    `known` is a set that was found earlier, on which a solver's claims can be tested.
    """

    scores: Floats
    floor: float = -np.inf
    any_will_do: bool = False
    deadline: float = np.inf
    known: Ints | None = None


class Found(NamedTuple):
    """The best set found, or None. If that is not proved, `open_bound` limits the total score of any other."""

    items: Ints | None
    open_bound: float | None = None


Search = Callable[[Family, Goal], Found]
