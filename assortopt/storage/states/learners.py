"""The saved state of the assortment learners: D features, N items and R resources."""

from numpy.random import Generator

from assortopt.storage.schema import (
    Field,
    Kind,
    declare,
    either,
    entries,
    floats,
    ints,
    many,
    maybe,
    size,
)
from assortopt.storage.states.estimates import CENTRING, MIRROR_DESCENT, ONLINE_MNL
from assortopt.storage.states.feedback import FEEDBACK, private
from assortopt.storage.states.ledger import LEDGER_OF_IDS, ledger
from assortopt.storage.states.oracles import BACKEND, ORACLE, RULE
from assortopt.storage.states.reserving import RESERVING
from assortopt.storage.values import OwnCode

Fields = dict[str, Kind | Field]
_HOME = "assortopt.learners"

_DECISION = declare(
    "decision",
    f"{_HOME}.decision:Decision",
    {"items": ints("*"), "id": int, "step": str, "level": maybe(int), "slot_order": maybe(ints("*"))},
)
_OFFERING: Fields = {"max_items": int, "oracle": maybe(ORACLE), "n_repairs": int, "rng": Generator}
_CONTEXTUAL: Fields = _OFFERING | {
    "n_features": size("D"),
    "feature_names": maybe(many(str, "D")),
    "rules": many(RULE),
    "slots": maybe(floats("*")),
    "ledger": LEDGER_OF_IDS,
    **FEEDBACK,
    **private(has_seen_items=bool, centring=maybe(CENTRING)),
}
_ESTIMATING: Fields = _CONTEXTUAL | {"estimate": ONLINE_MNL, "watch_drift": bool}
_PAPER: Fields = {"radius": maybe(float), "noise": float, "pilot": int}
_EPOCHS: Fields = _OFFERING | {
    "n_items": size("N"),
    "n_epochs": int,
    "epochs": floats("N"),
    "purchases": floats("N"),
    "offer": Field("_offer", maybe(many(int))),
    "ledger": ledger(_DECISION, many(int)),
}


def _offering(tag: str, home: str, fields: Fields) -> Kind:
    return declare(tag, f"{_HOME}.{home}", fields, pluggable=("oracle", "solver"))


ASSORTMENT_LEARNER = either(
    _offering("fisher-ucb", "fisher_ucb:FisherUCB", _ESTIMATING | {"exploration": float} | private(coverage=float)),
    _offering("thompson", "thompson:ThompsonMNL", _ESTIMATING | {"samples": int}),
    _offering("ucb-mnl", "ucb_mnl:UCBMNL", _ESTIMATING | _PAPER),
    _offering(
        "cb-mnl",
        "cb_mnl:CBMNL",
        _CONTEXTUAL
        | _PAPER
        | {"horizon": int, "levels": many(ONLINE_MNL), "solver": maybe(either(str, OwnCode, BACKEND))},
    ),
    declare(
        "mle-ucb",
        f"{_HOME}.mle_ucb:MLEUCB",
        _ESTIMATING | {"radius": float, "pilot": int},
    ),
    _offering(
        "explore-then-commit",
        "explore_then_commit:ExploreThenCommit",
        _ESTIMATING | {"pilot": int, "needs_refit": Field("_needs_refit", bool)},
    ),
    _offering(
        "ofu-mnl-plus",
        "ofu_mnl_plus:OFUMNLPlus",
        _CONTEXTUAL
        | dict.fromkeys(["norm_bound", "radius_scale", "step_size", "ridge"], float)
        | {"estimate": MIRROR_DESCENT},
    ),
    _offering("epoch-ucb", "epochs:EpochUCB", _EPOCHS),
    _offering("epoch-thompson", "epochs:EpochThompson", _EPOCHS),
)

PACER = declare(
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
    RESERVING
    | {
        "learner": ASSORTMENT_LEARNER,
        "labels": maybe(list),
        "stock": Field("_stock", floats("R")),
        "uses": maybe(floats("N R")),
        "pacer": PACER,
        "ledger": ledger(_DECISION, entries(maybe(_DECISION), many(int), floats("*"))),
    },
)
