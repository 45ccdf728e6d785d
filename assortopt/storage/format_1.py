"""The migration from format 1, which held each object's class name and attributes."""

import copy
from typing import Any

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
    "LinearCBwK": "linear-cbwk",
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
    "design": {"item_column": "item", "item_features": None},
    "factor": {"spread": None},
    "mnl-fit": {"ranges": None, "notes": []},
}


def migrate(value: Any) -> Any:
    """`value`, with each of its records in today's format."""
    if not isinstance(value, Record):
        return map_entries(migrate, value)
    tag = _TAGS[value.tag]
    fields = {attribute.removeprefix("_"): migrate(entry) for attribute, entry in value.fields.items()}
    if tag == "factor":
        fields["is_item"] = fields["column"] == "item"
    if "max_items" in fields:  # a learner that calls an assortment oracle
        fields["n_repairs"] = 0
    return Record(tag, copy.deepcopy(_ADDED.get(tag, {})) | fields)
