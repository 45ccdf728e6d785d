"""The values that a log holds for each item's numeric features. A model has no evidence beyond them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oracles.compiled import Floats, Ints, lean_kernel


@dataclass(eq=False)
class Ranges:
    """The `lowest` and `highest` value of each numeric feature, (items, features), for each of `items`."""

    items: list[str]
    lowest: Floats
    highest: Floats

    def of(self, labels: list[str]) -> tuple[Floats, Floats]:
        """The lowest and highest values for these items. One that the log lacks gets those of the whole log."""
        places = pd.Index(self.items).get_indexer(labels)  # -1 picks the added last row
        lowest = np.vstack([self.lowest, self.lowest.min(axis=0)])
        highest = np.vstack([self.highest, self.highest.max(axis=0)])
        return lowest[places], highest[places]


def summarise(features: Floats, items: Ints, labels: list[str], shown: Floats, n_numeric: int) -> tuple[Ranges, Floats]:
    """Each item's ranges and means of the first `n_numeric` features. A row counts `shown` times."""
    shape = len(labels), n_numeric
    lowest, highest, totals = np.full(shape, np.inf), np.full(shape, -np.inf), np.zeros(shape)
    _accumulate(features, items, shown, lowest, highest, totals)
    return Ranges(labels, lowest, highest), totals / np.bincount(items, shown)[:, None]


@lean_kernel
def _accumulate(features: Floats, items: Ints, shown: Floats, lowest: Floats, highest: Floats, totals: Floats) -> None:
    for row in range(len(items)):
        item, weight = np.uint64(items[row]), shown[row]
        for column in range(np.uint64(totals.shape[1])):
            value = features[row, column]
            if value < lowest[item, column]:  # rarely true, so cheaper than a store each time
                lowest[item, column] = value
            if value > highest[item, column]:
                highest[item, column] = value
            totals[item, column] += weight * value
