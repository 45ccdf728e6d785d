"""Argument checks whose errors name the cause and the place."""

import math
import numbers
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from oracles.compiled import Bools, Floats
from oracles.errors import InputError

#: The largest size of a revenue, reward or cost. Past it, sums of products could overflow.
LARGEST_AMOUNT = 1e100

FLOAT = np.dtype(np.float64)


def as_floats(values: Any, name: str) -> Floats:
    """`values` as a contiguous float array, copied only if need be."""
    if type(values) is np.ndarray and values.dtype is FLOAT and values.ndim:
        return np.ascontiguousarray(values)
    try:
        if np.ma.is_masked(values):
            raise ValueError("some are masked")
        if np.iscomplexobj(values):
            raise ValueError("they are complex")
        return np.asarray(values, dtype=FLOAT, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None


def require(holds: Bools, values: Floats, name: str, rule: str, labels: Sequence[Hashable] | None = None) -> None:
    """Raise at the first entry of `values` where `holds` is false. `labels` name the last axis."""
    if holds.all():
        return
    place = np.unravel_index(holds.argmin(), holds.shape)
    index = f"[{', '.join(map(str, place))}]" if place else ""
    item = "" if labels is None else f" (item {labels[int(place[-1])]!r})"
    raise InputError(f"{name}{index}{item} is {values[place]:g}, but {name} must be {rule}")


def require_amounts(values: Floats, name: str, labels: Sequence[Hashable] | None = None) -> None:
    require(np.abs(values) <= LARGEST_AMOUNT, values, name, "finite, and at most 1e100 in size", labels)


def require_sizes(values: Floats, name: str) -> None:
    if values.size and not 0 <= values.min() <= values.max() <= LARGEST_AMOUNT:
        require((values >= 0) & (values <= LARGEST_AMOUNT), values, name, "finite and not negative")


def as_law(values: Any, name: str, size: int) -> Floats:
    """A copy of `size` probabilities that sum to 1."""
    law = as_floats(values, name)
    if law.shape != (size,):
        raise InputError(f"{name} has shape {law.shape}, but it must be ({size},)")
    require_sizes(law, name)
    if abs((total := law.sum()) - 1) > 1e-6:
        raise InputError(f"{name} must sum to 1, not {total:.9g}")
    return law.copy()


def as_slots(values: Any) -> Floats:
    """A read-only copy of the slots' visibilities."""
    slots = read_only(as_floats(values, "slots").copy())
    if slots.ndim != 1:
        raise InputError(f"slots has shape {slots.shape}, but it must list each slot's visibility")
    require((slots >= 1e-20) & (slots <= 1e20), slots, "slots", "between 1e-20 and 1e20")
    return slots


def as_mask(values: Any, name: str, shape: tuple[int, ...]) -> Bools:
    """A copy of a Boolean array of this shape. Integers are refused, since they could be positions."""
    mask = np.asarray(values)
    if mask.shape != shape or (mask.dtype != bool and mask.size):
        raise InputError(f"{name} must be Booleans of shape {shape}, not {mask.dtype} of shape {mask.shape}")
    return mask.astype(bool)


def read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


def as_oracle(oracle: Any) -> Any:
    """`oracle`, if it is None or can be called on a problem."""
    if isinstance(oracle, type):
        raise InputError(f"the oracle must be an instance: write {oracle.__name__}(), with the brackets")
    if oracle is not None and not callable(oracle):
        raise InputError(f"an oracle is a callable from a problem to its solution, not {oracle!r}")
    return oracle


def as_flag(value: Any, name: str) -> bool:
    if np.ndim(value) or value not in (True, False):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def as_count(value: Any, name: str, least: int = 0) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if (type(value) is int or type(value) is np.int64) and value >= least:
        return int(value)
    if not _is_number(value) or not least <= value < math.inf or value != int(value):
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def as_number(value: Any, name: str) -> float:
    if not _is_number(value) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    return float(value)


def as_positive(value: Any, name: str, *, or_zero: bool = False) -> float:
    """`value` as a float, if it is finite and positive (or zero, where that is allowed)."""
    if not _is_number(value) or not (0 < value < math.inf or (or_zero and value == 0)):
        raise InputError(f"{name} must be a finite number {'≥' if or_zero else 'above'} 0, not {value!r}")
    return float(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)
