"""The weights that kernels work with: relative to the outside option, and in a range safe to multiply.

Two changes bring any problem into that range without moving its optimum by more than rounding:

- A utility above `CEILING` is lowered to it. Such an item's score already dwarfs the outside option at any
  λ that can be told from its price, so every comparison with λ keeps its sign.
- When every item worth selling has a utility below `FLOOR`, all are raised together. The denominator is 1
  to machine precision before and after, so sets rank the same.
"""

import math

import numpy as np

from oracles.checks import LARGEST_AMOUNT, require, require_amounts
from oracles.compiled import Floats, lean_kernel
from oracles.labels import Labels

CEILING, FLOOR = 200.0, -100.0
_HEAVIEST, _LIGHTEST = math.exp(CEILING), math.exp(FLOOR)


@lean_kernel
def load(revenues: Floats, values: Floats, logs: bool, table: Floats) -> bool:
    """Copy revenues to the first row of `table`, and weights (or their `logs`) to the last.

    Returns whether they are valid and in the safe range as they stand. NaN fails every comparison.
    """
    least, floor, ceiling = (-np.inf, FLOOR, CEILING) if logs else (0.0, _LIGHTEST, _HEAVIEST)
    safe, worth_selling, first, last = 0, 0, table[0], table[-1]
    for item in range(len(revenues)):
        revenue, value = revenues[item], values[item]
        first[item], last[item] = revenue, value
        safe += (abs(revenue) <= LARGEST_AMOUNT) & (least <= value) & (value <= ceiling)
        worth_selling += (revenue > 0) & (value >= floor)
    return worth_selling > 0 and safe == len(revenues)


def validate(revenues: Floats, values: Floats, logs: bool, labels: Labels | None = None) -> None:
    """Raise if revenues, or weights (or their `logs`), hold a value that no model has."""
    require_amounts(revenues, "revenues", labels)
    if logs:
        require(values < np.inf, values, "utilities", "finite, or -inf for an item that never sells", labels)
    else:
        require((values >= 0) & (values < np.inf), values, "weights", "finite and not negative", labels)


def fill_safe_weights(table: Floats, logs: bool, outside_weight: float) -> bool:
    """Fill row 1 of a (3, N) table from its last row. Return whether the true ratios were kept."""
    revenues, weights, values = table
    with np.errstate(divide="ignore"):
        np.subtract(values if logs else np.log(values, out=weights), math.log(outside_weight), out=weights)
    top = weights.max(initial=-np.inf, where=revenues > 0)
    lift = FLOOR - top if -np.inf < top < FLOOR else 0.0
    faithful = not lift and weights.max(initial=-np.inf) <= CEILING
    if faithful and not logs:
        np.divide(values, outside_weight, out=weights)
    else:
        weights += lift
        np.exp(np.minimum(weights, CEILING, out=weights), out=weights)
    return faithful
