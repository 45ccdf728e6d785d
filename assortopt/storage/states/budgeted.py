"""The saved state of the budgeted learners: D features, X contexts, A actions and R resources.

AMOUNTS is 1 + R: a reward, then the costs.
"""

from numpy.random import Generator

from assortopt.storage.schema import (
    Field,
    Kind,
    bools,
    declare,
    either,
    entries,
    floats,
    many,
    maybe,
    size,
)
from assortopt.storage.states.estimates import CONVERSION_MODEL, ONLINE_MNL
from assortopt.storage.states.learners import PACER, Fields
from assortopt.storage.states.ledger import ledger
from assortopt.storage.states.oracles import POLICY, POLICY_ORACLE
from assortopt.storage.states.reserving import RESERVING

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
_FEATURE_NAMES: Fields = {"feature_names": maybe(many(str, "D"))}


def _budgeted(record: Kind) -> Fields:
    waiting = entries(many(float), maybe(record))
    return RESERVING | {
        "budgets": floats("R"),
        "budget_names": maybe(many(str, "R")),
        "guard": _GUARD,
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
    _budgeted(floats("D")) | _FEATURE_NAMES | {"estimate": ONLINE_MNL, "pacer": PACER, "exploration": float},
)

_OUTCOMES = declare(
    "outcomes",
    f"{_HOME}.observing:Outcomes",
    {"count": int, "sums": floats("AMOUNTS"), "squares": floats("AMOUNTS"), "largest": floats("AMOUNTS")},
)
_OBSERVING: Fields = {"max_costs": floats("R"), "oracle": POLICY_ORACLE, "rng": Generator, "outcomes": _OUTCOMES}
_POLICY_MEANS = declare(
    "policy-means",
    f"{_HOME}.policy_means:PolicyMeans",
    {
        "advised": floats("* A"),
        "counts": floats("ACTIONS A"),
        "weights": floats("ACTIONS A"),
        "sums": floats("AMOUNTS A"),
        "plays": floats("ACTIONS"),
        "action_sums": floats("ACTIONS AMOUNTS"),
    },
)
declare(
    "policy-cbwk",
    f"{_HOME}.policies:PolicyCBwK",
    _budgeted(entries(int, bools("A"), float))
    | _OBSERVING
    | {
        "n_policies": size("A"),  # each policy is an action of the policy LP
        "n_actions": size("ACTIONS"),
        "policy": maybe(POLICY),
        "policy_names": maybe(many(str, "A")),
        "means": Field("_means", _POLICY_MEANS),
        "floors": Field("_floors", floats("ACTIONS")),
        "mixture": Field("_mixture", floats("A")),
        "next_solve": Field("_next_solve", int),
    },
    pluggable=("oracle",),
)

_LINEAR_PLAN = declare(
    "linear-plan",
    f"{_HOME}.linear_plan:LinearPlan",
    {
        "gram": floats("D D"),
        "n_played": int,
        "moments": floats("D AMOUNTS"),
        "recent": many(floats("* D")),
        "contexts": floats("X A D"),
        "coefficients": floats("D AMOUNTS"),
        "inverse": floats("D D"),
        "bonus_weights": floats("2"),
        "policy": maybe(POLICY),
        "next_solve": int,
    },
)
_MIRROR_ASCENT = declare(
    "mirror-ascent",
    f"{_HOME}.mirror_ascent:MirrorAscent",
    dict.fromkeys(["tradeoff", "step_size", "budget", "pilot_reward"], float)
    | {
        "horizon": int,
        "cost_scales": floats("R"),
        "inverse": floats("D D"),
        "moments": floats("D AMOUNTS"),
        "log_weights": floats("R"),
        "pilot_rounds": int,
    },
)
_LINEAR = _OBSERVING | {"n_features": size("D"), "radius": float} | _FEATURE_NAMES
declare(
    "linear-cbwk",
    f"{_HOME}.linear:LinearCBwK",
    _budgeted(floats("D")) | _LINEAR | {"pricing": either(_LINEAR_PLAN, _MIRROR_ASCENT)},
    pluggable=("oracle",),
)
declare(
    "linear-conversion",
    f"{_HOME}.linear:LinearConversion",
    _budgeted(entries(floats("D"), float)) | _LINEAR | {"pricing": _MIRROR_ASCENT, "menu": _MENU},
)
