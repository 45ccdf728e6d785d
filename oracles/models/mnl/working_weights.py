"""The weights that kernels work with: relative to the outside option, and in a range safe to multiply.

Two changes bring any problem into that range without moving its optimum by more than rounding:

- A utility above `CEILING` is lowered to it. Such an item's score already dwarfs the outside option at any
  λ that can be told from its price, so every comparison with λ keeps its sign.
- When every item worth selling has a utility below `FLOOR`, all are raised together. The denominator is 1
  to machine precision before and after, so sets rank the same.

Kernels read a table whose first two rows are the revenues and these weights.
"""

import math

import numpy as np

from oracles.checks import LARGEST_AMOUNT
from oracles.compiled import Floats, lean_kernel
from oracles.exponential import exp
from oracles.models.mnl.model import MNL

CEILING, FLOOR = 200.0, -100.0
_HEAVIEST, _LIGHTEST = math.exp(CEILING), math.exp(FLOOR)


def table_if_safe(revenues: Floats, values: Floats, logs: bool) -> Floats | None:
    """The table of weights, or of their `logs` as a third row, if they are valid and safe as they stand."""
    if not revenues.ndim == 1 == values.ndim or len(revenues) != len(values):
        return None
    table = np.empty((3 if logs else 2, len(revenues)))
    return table if load(revenues, values, logs, table) else None


@lean_kernel
def load(revenues: Floats, values: Floats, logs: bool, table: Floats) -> bool:
    """Write revenues and weights to the first two rows of `table`, and the weights' `logs`, if given, to a third.

    Returns whether they are valid and in the safe range as they stand. NaN fails every comparison.
    """
    least, floor, ceiling = (-np.inf, FLOOR, CEILING) if logs else (0.0, _LIGHTEST, _HEAVIEST)
    safe, worth_selling, first, weights, last = 0, 0, table[0], table[1], table[-1]
    for item in range(len(revenues)):
        revenue, value = revenues[item], values[item]
        first[item], last[item] = revenue, value
        if logs:
            weights[item] = exp(value)
        safe += (abs(revenue) <= LARGEST_AMOUNT) & (least <= value) & (value <= ceiling)
        worth_selling += (revenue > 0) & (value >= floor)
    return worth_selling > 0 and safe == len(revenues)


def working_table(revenues: Floats, model: MNL) -> tuple[Floats, bool]:
    """The table of any MNL, and whether its weights are the true ones."""
    if not model.has_utilities and model.outside_weight == 1:  # the usual case needs no logarithms
        weights = model.weights
        if weights.max(initial=0.0) <= _HEAVIEST and ((weights >= _LIGHTEST) & (revenues > 0)).any():
            return np.array([revenues, weights]), True
    utilities = model.utilities - math.log(model.outside_weight)
    top = utilities.max(initial=-np.inf, where=revenues > 0)
    lift = FLOOR - top if -np.inf < top < FLOOR else 0.0
    is_faithful = bool(not lift and utilities.max(initial=-np.inf) <= CEILING)
    if is_faithful and not model.has_utilities:
        return np.array([revenues, model.weights / model.outside_weight]), True
    return np.array([revenues, np.exp(np.minimum(utilities + lift, CEILING))]), is_faithful
