"""The saved state that learners with budgets or stock keep of their open offers: R resources, and c cohorts."""

from collections import deque
from functools import partial

from assortopt.learners.budgeted.delays import KEPT
from assortopt.storage.schema import Field, Kind, declare, floats, many

_HOME = "assortopt.learners.budgeted"

_DELAYS = declare(
    "budget-delays",
    f"{_HOME}.delays:Delays",
    {name: Field(name, many(int), partial(deque, maxlen=KEPT)) for name in ("conversions", "refusals")}
    | dict.fromkeys(["n_conversions", "n_refusals", "total", "longest", "last_heard"], int),
)
_FORECAST = declare(
    "forecast",
    f"{_HOME}.forecast:Forecast",
    {"delays": _DELAYS, "starts": many(int, "c"), "counts": many(int, "c"), "n_open": int, "next_refresh": int}
    | dict.fromkeys(["made", "open", "used", "weights"], floats("c R"))
    | dict.fromkeys(["largest", "outstanding", "recent_use", "evidence"], floats("R")),
)
RESERVING: dict[str, Kind | Field] = {
    "horizon": int,
    "risk": float,
    "forecast": _FORECAST,
    "reserved": Field("_reserved", floats("R")),
    "n_presumed": Field("_n_presumed", int),
}
