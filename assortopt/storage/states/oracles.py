"""The saved state of rules, back ends and oracles."""

from typing import Any

import numpy as np

from assortopt.storage.schema import Kind, Mismatch, Sizes, declare, either, floats, ints, mapping, maybe
from assortopt.storage.values import OwnCode, is_series


def _per_item(value: Any, _: Sizes) -> None:
    if not (is_series(value) or isinstance(value, np.ndarray)):
        raise Mismatch("must be an array or a Series")


_RULES = "oracles.rules.kinds"
_NAME, _ITEMS = {"name": object}, either(list, ints("*"))
_COUNT = _NAME | {"count": int, "among": maybe(_ITEMS), "per": maybe(_per_item)}
_SUM = _NAME | {"coefficients": _per_item, "lower": maybe(float), "upper": maybe(float)}
RULE = either(
    declare("at-most", f"{_RULES}:AtMost", _COUNT),
    declare("at-least", f"{_RULES}:AtLeast", _COUNT),
    declare("include", f"{_RULES}:Include", _NAME | {"items": _ITEMS}),
    declare("exclude", f"{_RULES}:Exclude", _NAME | {"items": _ITEMS}),
    declare("requires", f"{_RULES}:Requires", _NAME | {"item": object, "other": object}),
    declare("max-changes", f"{_RULES}:MaxChanges", _NAME | {"count": int, "current": _ITEMS}),
    declare("linear", f"{_RULES}:Linear", _SUM),
    declare("capacity", f"{_RULES}:Capacity", _SUM),
)

_OPTIONS = {"options": mapping(str, object)}
BACKEND = either(
    declare("highs", "oracles.backends.highs:HighsBackend", _OPTIONS),
    declare("cvxpy", "oracles.backends.cvxpy:CvxpyBackend", _OPTIONS | {"solver": str}),
    declare("pulp", "oracles.backends.pulp:PulpBackend", _OPTIONS | {"solver": str}),
)

_STOPPING: dict[str, Kind] = {"gap": float, "time_limit": maybe(float), "progress": object}
ORACLE = either(
    OwnCode,
    declare("auto", "oracles.named:Auto", _STOPPING),
    declare("mip", "oracles.named:MIP", _STOPPING | {"backend": BACKEND}),
    declare("lp", "oracles.named:LP", {"backend": BACKEND}),
    declare("fixed-point", "oracles.named:FixedPoint", {}),
    declare("staircase", "oracles.named:Staircase", {}),
    declare("enumerate", "oracles.named:Enumerate", {}),
    declare("local-search", "oracles.named:LocalSearch", {}),
)

_POLICY_LP = declare("policy-lp", "oracles.policy.lp:PolicyLP", {"backend": BACKEND})
POLICY_ORACLE = either(
    OwnCode,
    _POLICY_LP,
    declare(
        "column-generation",
        "oracles.policy.column_generation:ColumnGeneration",
        {"fallback": _POLICY_LP, "prices": floats("*")},
    ),
)
POLICY = declare(
    "policy",
    "oracles.policy.problem:Policy",
    {
        "probs": floats("X A"),
        "value": float,
        "bound": float,
        "spend": floats("R"),
        "shadow_prices": floats("R"),
        "status": str,
    },
)
