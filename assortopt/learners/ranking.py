"""The order in which to show an offer's items."""

import numpy as np

from oracles.compiled import Floats, Ints, dot, kernel
from oracles.exponential import exp


def rank(items: Ints, features: Floats, revenues: Floats, theta: Floats, slots: Floats | None) -> Ints:
    """`items` by falling v_i (r_i − R), which is what each adds to the offer's revenue R.

    With `slots`, the best item stands in the most visible of those that the offer fills.
    """
    ranking = items.copy()
    _sort_by_gain(ranking, features, revenues, theta)
    return ranking if slots is None else ranking[(-slots[: len(items)]).argsort(kind="stable").argsort()]


@kernel
def _sort_by_gain(items: Ints, features: Floats, revenues: Floats, theta: Floats) -> None:
    gains, earned, total = np.empty(len(items)), 0.0, 1.0
    for place in range(len(items)):
        gains[place] = weight = exp(min(dot(theta, features[items[place]]), 200.0))
        earned, total = earned + weight * revenues[items[place]], total + weight
    for last in range(len(items)):  # insertion sort
        item, place = items[last], last
        gain = gains[last] * (revenues[item] - earned / total)
        while place and gains[place - 1] < gain:
            items[place], gains[place], place = items[place - 1], gains[place - 1], place - 1
        items[place], gains[place] = item, gain
