"""The saved state of the budgeted learners: D features, X contexts, A actions and R resources."""

from numpy.random import Generator

from assortopt.storage.schema import (
    Field,
    Kind,
    bools,
    declare,
    entries,
    floats,
    many,
    maybe,
)
from assortopt.storage.states.estimates import CONVERSION_MODEL, ONLINE_MNL
from assortopt.storage.states.learners import PACER, Fields
from assortopt.storage.states.ledger import ledger
from assortopt.storage.states.oracles import POLICY, POLICY_ORACLE

_HOME = "assortopt.learners.budgeted"

_ACTION = declare(
    "action-decision", f"{_HOME}.base:ActionDecision", {"action": maybe(int), "propensity": float, "id": int}
)
_GUARD = declare(
    "budget-guard",
    f"{_HOME}.guard:BudgetGuard",
    {"scales": Field("_scales", many(float, "R")), "left": Field("_left", many(int, "R"))},
)
_MENU = declare(
    "menu",
    f"{_HOME}.base:Menu",
    {"features": floats("X A D"), "rewards": floats("X A"), "costs": floats("X A R"), "available": bools("X A")},
)


def _budgeted(record: Kind) -> Fields:
    waiting = entries(many(float), maybe(record))
    return {
        "budgets": floats("R"),
        "horizon": int,
        "purse": Field("guard", _GUARD),
        "ledger": ledger(_ACTION, waiting),
    }


declare(
    "conversion-cbwk",
    f"{_HOME}.conversion:ConversionCBwK",
    _budgeted(int)
    | {
        "menu": _MENU,
        "model": CONVERSION_MODEL,
        "oracle": POLICY_ORACLE,
        "rng": Generator,
        "context_probs": maybe(floats("X")),
        "refresh_every": maybe(int),
        "pilot": int,
        "fixed_budgets": maybe(floats("R")),
        "policy": maybe(POLICY),
        "visits": Field("_visits", floats("X")),
        "waiting": Field("_waiting", floats("CELLS")),
        "mean": Field("_mean", floats("CELLS")),
        "upper": Field("_upper", floats("CELLS")),
        "next_solve": Field("_next_solve", int),
        "next_fit": Field("_next_fit", float),
        "n_outcomes": Field("_n_outcomes", int),
        "dearest": Field("_dearest", many(float, "R")),
    },
    pluggable=("oracle",),
)
declare(
    "dual-pacing",
    f"{_HOME}.dual_pacing:DualPacing",
    _budgeted(floats("D")) | {"estimate": ONLINE_MNL, "pacer": PACER, "exploration": float},
)
declare(
    "linear-cbwk",
    f"{_HOME}.linear:LinearCBwK",
    _budgeted(entries(int, int))
    | {
        "menu": _MENU,
        "tradeoff": float,
        "radius": float,
        "step_size": float,
        "budget": Field("_budget", float),
        "payoffs": Field("_payoffs", floats("X A amounts")),
        "inverse": Field("_inverse", floats("D D")),
        "moments": Field("_moments", floats("D amounts")),
        "log_weights": Field("_log_weights", floats("R")),
        "pilot_reward": Field("_pilot_reward", float),
        "pilot_rounds": Field("_pilot_rounds", int),
    },
)
