"""Demand that depends on prices, and its checks."""

import math
from typing import Any, NamedTuple

import numpy as np

from oracles.checks import LARGEST_AMOUNT, as_floats, as_positive, require, require_amounts
from oracles.compiled import Floats, inner, lean_kernel
from oracles.errors import InputError
from oracles.labels import Labels, align, given_or_own, labels_on

#: Under this sensitivity, the best price could be too large to work with.
LEAST_SENSITIVITY = 1 / LARGEST_AMOUNT


class Demand(NamedTuple):
    """Item i at a price p in [lower_i, upper_i] has the utility intercept_i − sensitivity_i p, and earns p − cost_i.

    Buying nothing has the utility 0.
    """

    intercepts: Floats
    sensitivities: Floats
    costs: Floats
    lower: Floats
    upper: Floats


def as_demand(inputs: tuple[Any, ...], outside_weight: float, labels: Any) -> tuple[Demand, Labels | None]:
    """The checked demand for an input per field, and the labels. Series go in the order of the first one."""
    own = next((labels_on(values) for values in inputs if hasattr(values, "iloc")), None)
    if own is not None:
        inputs = tuple(align(values, own, name) for name, values in zip(Demand._fields, inputs, strict=True))
    arrays = list(map(as_floats, inputs, Demand._fields))
    n_items = next((len(array) for array in arrays if array.ndim), 1)
    for at, array in enumerate(arrays):
        if array.ndim and array.shape != (n_items,):
            expected = f"one number, or one for each of {n_items} items"
            raise InputError(f"{Demand._fields[at]} has shape {array.shape}, but it must be {expected}")
        if not (array.ndim and array.flags.writeable):  # numba would compile again for a read-only array
            arrays[at] = np.full(n_items, array)
    demand, labels = Demand(*arrays), given_or_own(labels, own, n_items)
    if not is_ordinary(demand):
        _require_valid(demand, labels)
    if as_positive(outside_weight, "outside_weight") != 1:
        demand = demand._replace(intercepts=demand.intercepts - math.log(outside_weight))
    return demand, labels


@lean_kernel
def is_ordinary(demand: Demand) -> bool:
    """A quick test that most valid inputs pass, and no invalid one. NaN fails every comparison."""
    intercepts, sensitivities, costs, lower, upper = demand
    passed = 0
    for item in range(len(costs)):
        passed += (
            (_is_amount(intercepts[item]) & _is_amount(costs[item]) & _is_amount(lower[item]))
            & (_is_amount(sensitivities[item]) & (sensitivities[item] >= LEAST_SENSITIVITY))
            & ((_is_amount(upper[item]) | (upper[item] == np.inf)) & (lower[item] <= upper[item]))
        )
    return passed == len(costs)


@inner
def _is_amount(value: float) -> bool:
    return abs(value) <= LARGEST_AMOUNT


def _require_valid(demand: Demand, labels: Labels | None) -> None:
    intercepts, sensitivities, costs, lower, upper = demand
    require_amounts(np.where(intercepts == -np.inf, 0.0, intercepts), "intercepts", labels)
    require_amounts(sensitivities, "sensitivities", labels)
    require_amounts(costs, "costs", labels)
    for name, prices, no_limit in [("lower", lower, -np.inf), ("upper", upper, np.inf)]:
        is_open = prices == no_limit
        require(is_open | (np.abs(prices) <= LARGEST_AMOUNT), prices, name, f"{no_limit} or within ±1e100", labels)
        rule = f"positive (1e-100 or more) for an item with no {name} price: give it one"
        require(~is_open | (sensitivities >= LEAST_SENSITIVITY), sensitivities, "sensitivities", rule, labels)
    require(lower <= upper, lower, "lower", "at most upper", labels)
