"""The saved state of learners: D features, N items, X contexts, A actions and R resources."""

from collections import OrderedDict
from typing import Any

from numpy.random import Generator

from assortopt.storage.schema import (
    Field,
    Kind,
    Sizes,
    bools,
    check,
    declare,
    either,
    entries,
    floats,
    ints,
    many,
    mapping,
    maybe,
    size,
)
from assortopt.storage.states.estimates import CONVERSION_MODEL, ONLINE_MNL
from assortopt.storage.states.fits import DESIGN
from assortopt.storage.states.oracles import BACKEND, ORACLE, POLICY, POLICY_ORACLE, RULE
from assortopt.storage.values import OwnCode

Fields = dict[str, Kind | Field]
_HOME = "assortopt.learners"

_LEDGER = declare(
    "ledger",
    f"{_HOME}.ledger:Ledger",
    {
        "max_pending": int,
        "n_decisions": int,
        "pending": Field("pending", dict, OrderedDict),
        "last_expired": Field("_last_expired", int),
    },
)


def _ledger(decision: Kind, record: Kind) -> Kind:
    """A ledger that keeps this kind of record with each waiting decision."""

    def check_ledger(ledger: Any, sizes: Sizes) -> None:
        check(_LEDGER, ledger, sizes)
        check(mapping(int, entries(decision, record)), ledger.fields["pending"], sizes)

    return check_ledger


_DECISION = declare(
    "decision", f"{_HOME}.base:Decision", {"items": ints("*"), "id": int, "step": str, "level": maybe(int)}
)
_OFFERING: Fields = {"max_items": int, "oracle": maybe(ORACLE), "n_repairs": int, "rng": Generator}
_CONTEXTUAL: Fields = _OFFERING | {
    "n_features": size("D"),
    "feature_names": maybe(many(str, "D")),
    "rules": many(RULE),
    "ledger": _ledger(_DECISION, entries(many(int), floats("* D"))),
}
_PAPER: Fields = {"radius": maybe(float), "noise": float, "pilot": int}
_EPOCHS: Fields = _OFFERING | {
    "n_items": size("N"),
    "n_epochs": int,
    "epochs": floats("N"),
    "purchases": floats("N"),
    "offer": Field("_offer", maybe(many(int))),
    "ledger": _ledger(_DECISION, many(int)),
}


def _offering(tag: str, home: str, fields: Fields) -> Kind:
    return declare(tag, f"{_HOME}.{home}", fields, pluggable=("oracle", "solver"))


_ASSORTMENT_LEARNER = either(
    _offering("fisher-ucb", "fisher_ucb:FisherUCB", _CONTEXTUAL | {"estimate": ONLINE_MNL, "exploration": float}),
    _offering("thompson", "thompson:ThompsonMNL", _CONTEXTUAL | {"estimate": ONLINE_MNL, "samples": int}),
    _offering("ucb-mnl", "ucb_mnl:UCBMNL", _CONTEXTUAL | _PAPER | {"estimate": ONLINE_MNL}),
    _offering(
        "cb-mnl",
        "cb_mnl:CBMNL",
        _CONTEXTUAL
        | _PAPER
        | {"horizon": int, "levels": many(ONLINE_MNL), "solver": maybe(either(str, OwnCode, BACKEND))},
    ),
    _offering(
        "ofu-mnl-plus",
        "ofu_mnl_plus:OFUMNLPlus",
        _CONTEXTUAL
        | dict.fromkeys(["norm_bound", "radius_scale", "step_size", "ridge"], float)
        | {"theta": floats("D"), "information": floats("D D")},
    ),
    _offering("epoch-ucb", "epochs:EpochUCB", _EPOCHS),
    _offering("epoch-thompson", "epochs:EpochThompson", _EPOCHS),
)
declare(
    "shop",
    "assortopt.learners.shop:Shop",
    {
        "learner": _ASSORTMENT_LEARNER,
        "design": DESIGN,
        "n_outcomes": int,
        "offers": Field("_offers", mapping(int, mapping(str, int))),
        "outcomes": Field("_outcomes", mapping(int, str), OrderedDict),
    },
)

_PACER = declare(
    "pacer",
    f"{_HOME}.budgeted.pacer:Pacer",
    {
        "step_size": float,
        "prices": floats("R"),
        "rounds": Field("_rounds", int),
        "uses": Field("_uses", floats("R")),
        "earned": Field("_earned", floats("R")),
        "spent": Field("_spent", floats("R")),
    },
)
declare(
    "stock-aware",
    f"{_HOME}.budgeted.stock_aware:StockAware",
    {
        "learner": _ASSORTMENT_LEARNER,
        "horizon": int,
        "labels": maybe(list),
        "remaining": floats("R"),
        "uses": maybe(floats("N R")),
        "pacer": _PACER,
        "ledger": _ledger(_DECISION, entries(maybe(_DECISION), many(int), floats("*"))),
    },
)

_ACTION = declare(
    "action-decision", f"{_HOME}.budgeted.base:ActionDecision", {"action": maybe(int), "propensity": float, "id": int}
)
_GUARD = declare(
    "budget-guard",
    f"{_HOME}.budgeted.guard:BudgetGuard",
    {"scales": Field("_scales", many(float, "R")), "left": Field("_left", many(int, "R"))},
)
_MENU = declare(
    "menu",
    f"{_HOME}.budgeted.base:Menu",
    {"features": floats("X A D"), "rewards": floats("X A"), "costs": floats("X A R"), "available": bools("X A")},
)


def _budgeted(record: Kind) -> Fields:
    waiting = entries(many(float), maybe(record))
    return {
        "budgets": floats("R"),
        "horizon": int,
        "purse": Field("guard", _GUARD),
        "ledger": _ledger(_ACTION, waiting),
    }


declare(
    "conversion-cbwk",
    f"{_HOME}.budgeted.conversion:ConversionCBwK",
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
    f"{_HOME}.budgeted.dual_pacing:DualPacing",
    _budgeted(floats("D")) | {"estimate": ONLINE_MNL, "pacer": _PACER, "exploration": float},
)
declare(
    "linear-cbwk",
    f"{_HOME}.budgeted.linear:LinearCBwK",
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
