"""A growing store of single visits."""

import numpy as np

from assortopt.estimation.likelihood import Visits
from oracles.compiled import Bools, Floats, Ints, kernel, lean_kernel

#: The weight of a visit that does not count. The likelihood divides by weights, so it cannot be 0.
_NEGLIGIBLE = 1e-100


def with_room(array: np.ndarray, n_more: int) -> np.ndarray:
    """`array` with more rows of zeros. Unlike `np.pad`, it touches none of their memory."""
    longer = np.zeros((len(array) + n_more, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class History:
    """Visits in arrays that double as they fill. Each has its decision's id as its key, and they come in any order."""

    def __init__(self, n_features: int) -> None:
        self.n_rows = self.n_visits = 0
        self._features, self._purchases = np.zeros((0, n_features)), np.zeros(0)
        self._starts = np.zeros(1, np.intp)
        self._keys = np.zeros((2, 0), np.intp)  # each visit's key (−1: none), and the largest one so far
        self._withdrawn = np.zeros(0, bool)

    def append(self, offered: Floats, slot: int, key: int) -> None:
        """Add a visit that showed at least one row and chose row `slot`, or nothing if that is −1."""
        visit = self.n_visits
        while not _store(offered, slot, key, visit, self._features, self._purchases, self._starts, self._keys):
            self._make_room(self.n_rows + len(offered))
        self.n_rows, self.n_visits = self.n_rows + len(offered), visit + 1

    def _make_room(self, n_rows: int) -> None:
        if n_rows > len(self._purchases):
            self._features = with_room(self._features[: self.n_rows], n_rows + 64)
            self._purchases = with_room(self._purchases[: self.n_rows], n_rows + 64)
        if self.n_visits == len(self._withdrawn):
            spare = self.n_visits + 64
            self._starts, self._withdrawn = with_room(self._starts, spare), with_room(self._withdrawn, spare)
            self._keys = np.pad(self._keys, ((0, 0), (0, spare)))

    def revise(self, key: int, slot: int | None) -> bool:
        """Change a visit's choice, or withdraw it if `slot` is None. Return whether it is here."""
        first = self._first_from(key)
        found = np.flatnonzero(self._keys[0, first : self.n_visits] == key)
        for visit in first + found:
            purchases = self._purchases[self._starts[visit] : self._starts[visit + 1]]
            purchases[:], self._withdrawn[visit] = np.arange(len(purchases)) == slot, slot is None
        return bool(len(found))

    def visits(self) -> Visits:
        rows, count = self.n_rows, self.n_visits
        trials = np.where(self._withdrawn[:count], _NEGLIGIBLE, 1.0)
        return Visits(self._features[:rows], self._starts[: count + 1], self._purchases[:rows], trials)

    def gram(self) -> Floats:
        """Σ x x' over the rows of the visits that are not withdrawn."""
        sizes = np.diff(self._starts[: self.n_visits + 1])
        features = self._features[: self.n_rows]
        withdrawn = features[self._withdrawn[: self.n_visits].repeat(sizes)]
        return features.T @ features - withdrawn.T @ withdrawn

    def between(self, first_key: int, end_key: int) -> Visits:
        """The visits whose keys lie in this range, among a few others of no weight."""
        first = self._first_from(first_key)
        visits = self._keys[0, first : self.n_visits], self._withdrawn[first:], self._starts[first:], self._purchases
        starts, purchases, trials = _select(first_key, end_key, *visits)
        return Visits(self._features[self._starts[first] :][: len(purchases)], starts, purchases, trials)

    def since(self, first_key: int) -> "History":
        """A history of the visits whose keys are at least `first_key`."""
        kept = History(self._features.shape[1])
        for visit in range(self._first_from(first_key), self.n_visits):
            if self._keys[0, visit] >= first_key and not self._withdrawn[visit]:
                rows = slice(self._starts[visit], self._starts[visit + 1])
                slot = int(self._purchases[rows].argmax()) if self._purchases[rows].any() else -1
                kept.append(self._features[rows], slot, int(self._keys[0, visit]))
        return kept

    def _first_from(self, key: int) -> int:
        """The first visit whose key is at least `key`."""
        return int(self._keys[1, : self.n_visits].searchsorted(key))


@lean_kernel
def _store(
    offered: Floats, slot: int, key: int, visit: int, features: Floats, purchases: Floats, starts: Ints, keys: Ints
) -> bool:
    """Write a visit as number `visit`. Return False if there is no room."""
    start = starts[visit]
    if start + len(offered) > len(purchases) or visit == keys.shape[1]:
        return False
    for row in range(len(offered)):
        purchases[start + row] = 1.0 if row == slot else 0.0
        for column in range(offered.shape[1]):
            features[start + row, column] = offered[row, column]
    starts[visit + 1] = start + len(offered)
    keys[0, visit], keys[1, visit] = key, max(key, keys[1, visit - 1]) if visit else key
    return True


@kernel
def _select(
    first_key: int, end_key: int, keys: Ints, withdrawn: Bools, starts: Ints, purchases: Floats
) -> tuple[Ints, Floats, Floats]:
    """The starts, purchases and trials of these visits, up to the last whose key is in range. Only those count."""
    trials, n_kept = np.full(len(keys), _NEGLIGIBLE), 0
    bought, own_starts = np.zeros(starts[len(keys)] - starts[0]), np.zeros(len(keys) + 1, np.intp)
    for visit in range(len(keys)):
        own_starts[visit + 1] = starts[visit + 1] - starts[0]
        if first_key <= keys[visit] < end_key and not withdrawn[visit]:
            trials[visit], n_kept = 1.0, visit + 1
            for row in range(starts[visit], starts[visit + 1]):
                bought[row - starts[0]] = purchases[row]
    return own_starts[: n_kept + 1], bought[: own_starts[n_kept]], trials[:n_kept]
