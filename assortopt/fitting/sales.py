"""Each item's sales in a log, beside what a fit expects."""

from typing import NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Visits
from oracles.compiled import Floats, Ints, lean_kernel


class Sales(NamedTuple):
    """Each item's sales in the log, and their mean and variance under a fit, if they are a multinomial's."""

    observed: Floats
    expected: Floats
    variance: Floats

    @classmethod
    def of(cls, visits: Visits, expected: Floats, items: Ints) -> "Sales":
        """The sums, given each row's `expected` purchases and its item."""
        sums = np.zeros((items.max() + 1, 3))
        _add_up(visits.starts, visits.trials, visits.purchases, expected, items, sums)
        return cls._make(sums.T.copy())


@lean_kernel
def _add_up(starts: Ints, trials: Floats, purchases: Floats, expected: Floats, items: Ints, sums: Floats) -> None:
    for visit in range(len(trials)):
        for row in range(starts[visit], starts[visit + 1]):
            sums[items[row], 0] += purchases[row]
            sums[items[row], 1] += expected[row]
            sums[items[row], 2] += expected[row] * max(1 - expected[row] / trials[visit], 0.0)
