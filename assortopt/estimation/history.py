"""A growing store of single visits."""

import numpy as np

from assortopt.estimation.likelihood import Visits
from oracles.compiled import Floats


class History:
    """Visits in arrays that double as they fill."""

    def __init__(self, n_features: int) -> None:
        self.n_rows = self.n_visits = 0
        self._features, self._purchases = np.zeros((0, n_features)), np.zeros(0)
        self._starts = np.zeros(1, np.intp)

    def append(self, offered: Floats, slot: int) -> None:
        """Add a visit that showed at least one row and chose row `slot`, or nothing if that is −1."""
        start, end = self.n_rows, self.n_rows + len(offered)
        if end > len(self._purchases):
            spare = end + 64
            self._features = np.pad(self._features[:start], ((0, spare), (0, 0)))
            self._purchases = np.pad(self._purchases[:start], (0, spare))
            self._starts = np.pad(self._starts[: self.n_visits + 1], (0, spare))
        self._features[start:end] = offered
        if slot >= 0:
            self._purchases[start + slot] = 1.0
        self.n_rows, self.n_visits = end, self.n_visits + 1
        self._starts[self.n_visits] = end

    def visits(self) -> Visits:
        rows, count = self.n_rows, self.n_visits
        return Visits(self._features[:rows], self._starts[: count + 1], self._purchases[:rows], np.ones(count))
