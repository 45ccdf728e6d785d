"""An exponential for kernels. numba calls the C library's for one value at a time, which does not vectorise."""

import math
from functools import partial

import numpy as np

from oracles.compiled import inner

_LOG2_E = 1 / math.log(2)
#: log 2 in two parts. The first has so few bits that its product with a whole exponent is exact.
_LOG_2_HIGH, _LOG_2_LOW = 0.693147180369123816490, 1.90821492927058770002e-10
#: Adding this rounds a float to a whole number, and leaves that number in its lowest bits.
_ROUNDER = 1.5 * 2**52
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


@partial(inner, fastmath={"contract"})
def exp(x: float) -> float:
    """eˣ to within two units in the last place, for x ≤ 709, and 0 under −708. A loop over it vectorises.

    It is 2ⁿ eʳ, where n is the whole number nearest to x / log 2, so that Taylor's series in r is short.
    """
    rounded = np.float64(x * _LOG2_E + _ROUNDER)
    n = rounded - _ROUNDER
    r, series = x - n * _LOG_2_HIGH - n * _LOG_2_LOW, 0.0
    for coefficient in _TAYLOR:
        series = series * r + coefficient
    two_to_the_n = np.int64((rounded.view(np.int64) + 1023) << 52).view(np.float64)
    return 0.0 if x < -708 else series * two_to_the_n
