"""The migration from format 1, which held each object's class name and attributes."""

import copy
from typing import Any

import numpy as np

from assortopt.learners.budgeted.forecast import Forecast
from assortopt.learners.budgeted.guard import largest_costs
from assortopt.storage.format_1_learners import migrate_learner
from assortopt.storage.records import capture
from assortopt.storage.states.shop import pack_offers
from assortopt.storage.values import Record, map_entries

_TAGS = {
    "ActionDecision": "action-decision",
    "AtLeast": "at-least",
    "AtMost": "at-most",
    "Auto": "auto",
    "CBMNL": "cb-mnl",
    "Capacity": "capacity",
    "ColumnGeneration": "column-generation",
    "ConversionCBwK": "conversion-cbwk",
    "ConversionModel": "conversion-model",
    "CvxpyBackend": "cvxpy",
    "Decision": "decision",
    "Design": "design",
    "DualPacing": "dual-pacing",
    "Enumerate": "enumerate",
    "EpochThompson": "epoch-thompson",
    "EpochUCB": "epoch-ucb",
    "Exclude": "exclude",
    "Factor": "factor",
    "FisherUCB": "fisher-ucb",
    "FixedPoint": "fixed-point",
    "HighsBackend": "highs",
    "History": "history",
    "Include": "include",
    "LP": "lp",
    "Ledger": "ledger",
    "Linear": "linear",
    "LinearCBwK": "linear-conversion",
    "LocalSearch": "local-search",
    "MIP": "mip",
    "Menu": "menu",
    "Model": "mnl-fit",
    "OFUMNLPlus": "ofu-mnl-plus",
    "OnlineMNL": "online-mnl",
    "Pacer": "pacer",
    "Policy": "policy",
    "PolicyLP": "policy-lp",
    "PulpBackend": "pulp",
    "Purse": "budget-guard",
    "Requires": "requires",
    "Shop": "shop",
    "Staircase": "staircase",
    "StockAware": "stock-aware",
    "ThompsonMNL": "thompson",
    "UCBMNL": "ucb-mnl",
}

#: By tag: the fields that format 1 lacks, and their values.
_ADDED: dict[str, dict[str, Any]] = {
    "conversion-cbwk": {"budget_names": None},
    "design": {"item_column": "item", "item_features": None, "interactions": []},
    "dual-pacing": {"budget_names": None, "feature_names": None},
    "factor": {"spread": None, "is_store": False},
    "linear-conversion": {"budget_names": None, "feature_names": None},
    "ledger": {"window_decisions": None, "window_seconds": None, "n_lapsed": 0, "times": []},
    "mnl-fit": {"ranges": None, "notes": [], "totals": None},
    "shop": {"new_levels": []},
}


def migrate(value: Any) -> Any:
    """`value`, with each of its records in today's format."""
    if not isinstance(value, Record):
        return map_entries(migrate, value)
    tag = _TAGS[value.tag]
    fields = {attribute.removeprefix("_"): migrate(entry) for attribute, entry in value.fields.items()}
    if "purse" in fields:
        fields["guard"] = fields.pop("purse")
    if tag == "factor":
        fields["is_item"] = fields["column"] == "item"
    if tag == "shop":
        fields["offers"] = pack_offers(fields["offers"])
    migrate_learner(tag, fields)
    if tag == "linear-conversion":
        fields = _linear_conversion(fields)
    if "guard" in fields or tag == "stock-aware":
        fields = _reserving(fields)
    if "max_items" in fields:  # a learner that calls an assortment oracle
        fields["n_repairs"] = 0
    return Record(tag, copy.deepcopy(_ADDED.get(tag, {})) | fields)


def _reserving(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept no forecast of the waiting decisions, so they start as one cohort that may use all it reserves."""
    new = {"stock" if name == "remaining" else name: value for name, value in old.items() if name != "waiting"}
    records = [record for _, record in old["ledger"].fields["pending"].values()]
    if "guard" in old:
        n_limits, reservations = len(old["budgets"]), [costs for costs, played in records if played is not None]
    else:
        n_limits, uses = len(old["remaining"]), old["uses"]
        reservations = [
            np.isin(np.arange(n_limits), items) if uses is None else uses[items].max(axis=0)
            for _, items, _ in records
            if items
        ]
    forecast = Forecast(n_limits)
    for reserved in reservations:
        forecast.add(np.array(reserved, float))
    return new | {"risk": 0.0, "forecast": capture(forecast), "reserved": forecast.open[0].copy(), "n_presumed": 0}


def _linear_conversion(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 counted amounts in the dual update's units, and kept a waiting decision's context and action."""
    menu, budgets, pending = old["menu"].fields, old["budgets"], old["ledger"].fields["pending"]
    for key, (decision, (costs, cell)) in pending.items():
        if cell is not None:
            pending[key] = decision, (costs, (menu["features"][cell].copy(), float(menu["rewards"][cell])))
    # The dual update reads nothing of the outcomes but the largest reward.
    sums, squares, largest = np.zeros((3, 1 + len(budgets)))
    largest[0] = np.abs(menu["rewards"]).max()
    reward_unit = float(largest[0]) or 1.0
    pricing = {name: old[name] for name in ("horizon", "tradeoff", "step_size", "budget", "inverse", "log_weights")} | {
        "cost_scales": np.divide(old["budget"], budgets, out=np.zeros_like(budgets), where=budgets > 0),
        "moments": old["moments"] * np.append(reward_unit, budgets / old["budget"]),
        "pilot_reward": (old["pilot_reward"] - 1) * reward_unit,  # both counted one made-up success
        "pilot_rounds": old["pilot_rounds"] - 1,
    }
    return {name: old[name] for name in ("budgets", "horizon", "guard", "ledger", "menu", "radius")} | {
        "n_features": menu["features"].shape[2],
        "max_costs": largest_costs(menu["costs"]),
        "oracle": Record("policy-lp", {"backend": Record("highs", {"options": {}})}),  # never called
        "rng": np.random.default_rng(0),
        "outcomes": Record("outcomes", {"count": 0, "sums": sums, "squares": squares, "largest": largest}),
        "pricing": Record("mirror-ascent", pricing),
    }
