"""Compiled selection of the k-th largest value, in linear time, with loops that vectorise."""

import numpy as np
from numpy import uint64

from oracles.compiled import Floats, inner, trailing_zeros

_FEW = 24  # up to here, ranking every value beats partitioning


@inner
def sample_stride(n_items: int, n_wanted: float) -> int:
    """The step of an even sample. Its `n_wanted` best items leave about as many rivals as the sample is large."""
    stride = int(np.sqrt(n_items / n_wanted))
    # So loose a limit may not bind, and then a small sample's revenue rules out most items.
    return stride if stride >= 3 else min(1 + n_items // 256, 32)


@inner
def kth_largest(values: Floats, k: int) -> tuple[float, int]:
    """The k-th largest of `values`, which are overwritten, and how many of its equals rank after it."""
    while len(values) > _FEW:
        pivot = _pivot(values, k)
        above, at_least = _rank(values, pivot)
        if above < k <= at_least:
            return pivot, at_least - k
        if k <= above:
            values = values[: _keep_between(values, pivot, np.inf)]
        else:
            values, k = values[: _keep_between(values, -np.inf, pivot)], k - at_least
    pivot = _kth_of_few(values, k)
    return pivot, _rank(values, pivot)[1] - k


@inner
def _pivot(values: Floats, k: int) -> float:
    """A value from near the wanted quantile of a sample, leaning so that the smaller side is kept."""
    size, drawn = len(values), 8 if len(values) < 256 else _FEW
    for slot in range(drawn):
        other = int((slot * 0.6180339887 + size * 0.4142135624) % 1.0 * size)  # spread, with no period
        values[slot], values[other] = values[other], values[slot]
    return _kth_of_few(values[:drawn], 2 + (drawn - 2) * (k - 1) // size)


@inner
def _kth_of_few(values: Floats, k: int) -> float:
    cut = -np.inf
    for slot in range(len(values)):
        cut = max(cut, values[slot] if _rank(values, values[slot])[1] >= k else -np.inf)
    return cut


@inner
def _rank(values: Floats, pivot: float) -> tuple[int, int]:
    above = at_least = 0
    for slot in range(len(values)):
        above += values[slot] > pivot
        at_least += values[slot] >= pivot
    return above, at_least


@inner
def _keep_between(values: Floats, low: float, high: float) -> int:
    """Move the values strictly between `low` and `high` to the front. Return how many."""
    size = 0
    for start in range(0, len(values), 64):
        hits = uint64(0)
        for bit in range(min(64, len(values) - start)):
            value = values[uint64(start + bit)]
            hits |= uint64((low < value) & (value < high)) << uint64(bit)
        while hits:
            values[uint64(size)] = values[uint64(start + trailing_zeros(hits))]
            size += 1
            hits &= hits - uint64(1)
    return size
