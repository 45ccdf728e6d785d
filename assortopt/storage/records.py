"""Objects to records of their declared state, and back. Only declared classes are ever built."""

import copy
import importlib
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np

import assortopt.storage.states  # noqa: F401 (it fills STATES)
from assortopt.storage.schema import STATES, Mismatch
from assortopt.storage.values import OwnCode, Record, is_series, map_entries
from oracles.errors import InputError

_BY_HOME = {state.home: state for state in STATES.values()}


class _Undeclared(InputError):
    """An object whose class has no declared state."""


def capture(value: Any) -> Any:
    """A copy of `value` in which each of our objects is a `Record`."""
    if value is None or type(value) in (bool, int, float, str) or isinstance(value, np.generic):
        return value
    if type(value) in (list, tuple, dict, OrderedDict):
        return map_entries(capture, value)
    if type(value) is deque:
        return capture(list(value))
    if type(value) in (np.ndarray, np.random.Generator) or is_series(value):
        return copy.deepcopy(value)
    if (state := _BY_HOME.get(f"{type(value).__module__}:{type(value).__name__}")) is None:
        raise _Undeclared(f"only assortopt's own models and learners can be saved, not {type(value).__name__}")
    fields = {}
    with getattr(value, "lock", nullcontext()):  # another thread may be playing
        for name, field in state.fields.items():
            try:
                held = getattr(value, field.attribute)
                fields[name] = capture(held if field.pack is None else field.pack(held))
            except _Undeclared:
                if name not in state.pluggable:
                    raise
                fields[name] = OwnCode(name)
    return Record(state.tag, fields)


def validate(value: Any) -> None:
    """Raise `Mismatch` unless each record in `value` is as its class declares."""
    if not isinstance(value, Record):
        map_entries(validate, value)
    elif value.tag not in STATES:
        raise Mismatch(f"it holds the unknown kind {value.tag!r}")
    else:
        STATES[value.tag](value, {})


def restorer(own_code: dict[str, Any]) -> Callable[[Any], Any]:
    """The inverse of `capture`, for validated records. `own_code` replaces the pluggable fields that it names."""

    def restore(value: Any) -> Any:
        if isinstance(value, OwnCode):
            name = value.argument
            raise InputError(
                f"it was saved with your own {name}, which a file cannot hold: pass it as load(path, {name}=...)"
            )
        if not isinstance(value, Record):
            return map_entries(restore, value)
        state = STATES[value.tag]
        module, name = state.home.split(":")
        kind = getattr(importlib.import_module(module), name)
        result = kind.__new__(kind)
        for name, field in state.fields.items():
            entry = own_code[name] if name in state.pluggable and name in own_code else restore(value.fields[name])
            object.__setattr__(result, field.attribute, entry if field.convert is None else field.convert(entry))
        return result

    return restore
