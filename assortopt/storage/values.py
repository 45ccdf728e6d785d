"""Plain values to JSON and bytes, and back. An object is held as a `Record`, so reading builds none of our classes."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oracles.errors import InputError

_BIT_GENERATORS = {
    kind.__name__: kind
    for kind in (np.random.PCG64, np.random.PCG64DXSM, np.random.MT19937, np.random.Philox, np.random.SFC64)
}


@dataclass
class Record:
    """An object's declared state, under the stable tag of its class."""

    tag: str
    fields: dict[str, Any]


@dataclass
class OwnCode:
    """Stands for a user's own oracle or solver, which a file cannot hold. `load` takes it as `argument`."""

    argument: str


def is_series(value: Any) -> bool:
    return "pandas" in sys.modules and type(value) is sys.modules["pandas"].Series


def map_entries(function: Callable[[Any], Any], value: Any) -> Any:
    """A list, tuple or dictionary with `function` applied to its entries. Anything else is returned as it is."""
    if isinstance(value, dict):
        return {key: function(entry) for key, entry in value.items()}
    return type(value)(map(function, value)) if type(value) in (list, tuple) else value


def encode(value: Any, data: bytearray) -> Any:
    """`value` as JSON. The bytes of its arrays are appended to `data`."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, np.generic):
        return encode(value.item(), data)
    if isinstance(value, list):
        return [encode(entry, data) for entry in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), data)}
    if isinstance(value, dict):
        return {"dict": [[encode(key, data), encode(entry, data)] for key, entry in value.items()]}
    if isinstance(value, Record):
        return {"object": [value.tag, {name: encode(entry, data) for name, entry in value.fields.items()}]}
    if isinstance(value, OwnCode):
        return {"plug": value.argument}
    if isinstance(value, np.random.Generator):
        return {"random": encode(value.bit_generator.state, data)}
    if is_series(value):
        return {
            "series": [encode(value.tolist(), data), encode(value.index.tolist(), data), encode(value.index.name, data)]
        }
    if not isinstance(value, np.ndarray):
        raise InputError(f"a saved file cannot hold the {type(value).__name__} {value!r}")
    if value.dtype.kind == "O":
        return {"objects": encode(value.tolist(), data)}
    data += value.tobytes()
    return {"array": [value.dtype.str, list(value.shape), len(data) - value.nbytes]}


def decode(value: Any, data: bytes) -> Any:
    """The inverse of `encode`."""
    if type(value) is list:
        return [decode(entry, data) for entry in value]
    if type(value) is not dict:
        return value
    ((kind, content),) = value.items()
    if kind == "array":
        dtype, shape, offset = content
        return np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape).copy()
    if kind == "object":
        tag, fields = content
        return Record(tag, {name: decode(entry, data) for name, entry in dict(fields).items()})
    return _BUILDERS[kind](decode(content, data))


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits: Any = _BIT_GENERATORS[state["bit_generator"]]()
    bits.state = state
    return np.random.Generator(bits)


def _series(parts: list[Any]) -> Any:
    import pandas as pd

    values, labels, *name = parts  # format 1 has no name
    return pd.Series(values, labels).rename_axis(name or None)


_BUILDERS: dict[str, Any] = {
    "tuple": tuple,
    "dict": dict,
    "OrderedDict": dict,  # in format 1
    "objects": lambda entries: np.array(entries, dtype=object),
    "plug": OwnCode,
    "random": _generator,
    "series": _series,
}
