import math
from decimal import Decimal

import numpy as np
import pytest

from oracles.compiled import kernel
from oracles.exponential import exp


@kernel
def _exp_of_each(values):
    results = np.empty(len(values))
    for at in range(len(values)):
        results[at] = exp(values[at])
    return results


@pytest.mark.parametrize("each", [_exp_of_each, np.vectorize(exp)], ids=["compiled", "plain"])
def test_exp_is_within_two_units_in_the_last_place_of_exact_arithmetic(each):
    rng = np.random.default_rng(0)
    halfway = (np.arange(-1020, 1022, 7) + 0.5) * math.log(2)  # where the series is longest
    values = np.concatenate([rng.uniform(-708, 709, 2000), rng.normal(size=2000), halfway, [-708, 709, 1e-300]])
    for value, result in zip(values, each(values), strict=True):
        assert abs(Decimal(result) - Decimal(value).exp()) <= 2 * math.ulp(result)


def test_exp_at_the_ends():
    results = _exp_of_each(np.array([0, -708.1, -1e4, -1e300, -np.inf, np.nan]))
    np.testing.assert_array_equal(results, [1, 0, 0, 0, 0, np.nan])
