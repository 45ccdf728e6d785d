"""Objects to JSON and arrays, and back. Only the classes listed here are ever built, and none of their code runs."""

import importlib
import sys
from collections import OrderedDict
from typing import Any

import numpy as np

from oracles.errors import InputError

_LISTED = {
    "assortopt.estimation.conversion": "ConversionModel",
    "assortopt.estimation.history": "History",
    "assortopt.estimation.online": "OnlineMNL",
    "assortopt.fitting.design": "Design Factor",
    "assortopt.fitting.model": "Model",
    "assortopt.fitting.shop": "Shop",
    "assortopt.learners.base": "Decision",
    "assortopt.learners.budgeted.base": "ActionDecision Menu",
    "assortopt.learners.budgeted.conversion": "ConversionCBwK",
    "assortopt.learners.budgeted.dual_pacing": "DualPacing",
    "assortopt.learners.budgeted.linear": "LinearCBwK",
    "assortopt.learners.budgeted.pacer": "Pacer",
    "assortopt.learners.budgeted.purse": "Purse",
    "assortopt.learners.budgeted.stock_aware": "StockAware",
    "assortopt.learners.cb_mnl": "CBMNL",
    "assortopt.learners.epochs": "EpochThompson EpochUCB",
    "assortopt.learners.fisher_ucb": "FisherUCB",
    "assortopt.learners.ledger": "Ledger",
    "assortopt.learners.ofu_mnl_plus": "OFUMNLPlus",
    "assortopt.learners.thompson": "ThompsonMNL",
    "assortopt.learners.ucb_mnl": "UCBMNL",
    "oracles.assortment.enumerate": "Enumerate",
    "oracles.assortment.fixed_point": "FixedPoint",
    "oracles.assortment.lp": "LP",
    "oracles.assortment.rules": "AtLeast AtMost Capacity Exclude Include Linear Requires",
    "oracles.assortment.staircase": "Staircase",
    "oracles.backends.cvxpy": "CvxpyBackend",
    "oracles.backends.highs": "HighsBackend",
    "oracles.backends.pulp": "PulpBackend",
    "oracles.mixture.local_search": "LocalSearch",
    "oracles.policy.column_generation": "ColumnGeneration",
    "oracles.policy.lp": "PolicyLP",
    "oracles.policy.problem": "Policy",
    "oracles.solve": "Auto MIP",
}
#: Files hold class names only, so a class can move to another module. Renaming one or its attributes needs a migration.
_HOMES = {name: module for module, names in _LISTED.items() for name in names.split()}
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937", "Philox", "SFC64")
#: Attributes that may hold a user's own code, which a file cannot.
_PLUGS = ("oracle", "solver")


class _Foreign(InputError):
    """An object that is not of a listed class."""


class Encoder:
    """Turns an object into JSON values. The bytes of its arrays gather in `chunks`."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []
        self._size = 0

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is list:
            return [self.encode(entry) for entry in value]
        if type(value) is tuple:
            return {"tuple": self.encode(list(value))}
        if type(value) in (dict, OrderedDict):
            return {type(value).__name__: [[self.encode(key), self.encode(entry)] for key, entry in value.items()]}
        if type(value) is np.ndarray:
            return self._array(value)
        if type(value) is np.random.Generator:
            return {"random": self.encode(value.bit_generator.state)}
        if "pandas" in sys.modules and type(value) is sys.modules["pandas"].Series:
            return {"series": [self.encode(value.tolist()), self.encode(value.index.tolist())]}
        return self._object(value)

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.kind == "O":
            return {"objects": self.encode(array.tolist())}
        self.chunks.append(array.tobytes())
        self._size += array.nbytes
        return {"array": [array.dtype.str, list(array.shape), self._size - array.nbytes]}

    def _object(self, value: Any) -> Any:
        kind, state = type(value), {}
        if _HOMES.get(kind.__name__) != kind.__module__:
            raise _Foreign(f"only assortopt's own models and learners can be saved, not {kind.__name__}")
        for name in vars(value) if hasattr(value, "__dict__") else kind.__slots__:
            try:
                state[name] = self.encode(getattr(value, name))
            except _Foreign:
                if name not in _PLUGS or not hasattr(value, "ledger"):
                    raise
                state[name] = {"plug": name}
        return {"object": [kind.__name__, state]}


def decode(value: Any, data: bytes, plugs: dict[str, Any]) -> Any:
    """The inverse of `Encoder.encode`. `data` is its chunks joined, and `plugs` replace a learner's own."""
    if type(value) is list:
        return [decode(entry, data, plugs) for entry in value]
    if type(value) is not dict:
        return value
    ((tag, content),) = value.items()
    if tag == "array":
        kind, shape, offset = content
        return np.frombuffer(data, kind, int(np.prod(shape)), offset).reshape(shape).copy()
    if tag == "plug":
        raise InputError(
            f"it was saved with your own {content}, which a file cannot hold: pass it as load(path, {content}=...)"
        )
    if tag == "object":
        name, state = content
        result = object.__new__(getattr(importlib.import_module(_HOMES[name]), name))
        for key, entry in state.items():
            object.__setattr__(
                result, key, plugs[key] if key in plugs and "ledger" in state else decode(entry, data, plugs)
            )
        return result
    return _BUILDERS[tag](decode(content, data, plugs))


def _generator(state: dict[str, Any]) -> np.random.Generator:
    bits = getattr(np.random, _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])])()
    bits.state = state
    return np.random.Generator(bits)


_BUILDERS: dict[str, Any] = {
    "tuple": tuple,
    "dict": dict,
    "OrderedDict": OrderedDict,
    "objects": lambda entries: np.array(entries, dtype=object),
    "random": _generator,
    "series": lambda parts: importlib.import_module("pandas").Series(*parts),
}
