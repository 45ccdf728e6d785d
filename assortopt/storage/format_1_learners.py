"""The part of the migration from format 1 that concerns the contextual MNL learners and their estimates."""

from typing import Any

import numpy as np

from assortopt.storage.values import Record

_CONTEXTUAL = ("fisher-ucb", "thompson", "ucb-mnl", "cb-mnl", "ofu-mnl-plus")
_STEPS = ("optimise", "pilot", "explore", "exploit")
_WAITING, _UNRECORDED = -2, -5


def migrate_learner(tag: str, fields: dict[str, Any]) -> None:
    """Bring the `fields` of a record up to date, if it is one of these."""
    if tag == "decision":
        fields["slot_order"] = None
    if tag == "history":
        size = len(fields["starts"]) - 1
        fields |= {"keys": np.full((2, size), -1, np.intp), "withdrawn": np.zeros(size, bool)}
    if tag == "online-mnl":
        fields |= _without_slots_or_waiting_offers() | {"changes": [], "n_tested": 0, "n_reviewed": fields["n_visits"]}
        fields["item_effects"] = np.zeros(len(fields["theta"]))
    if tag == "ofu-mnl-plus":
        estimate = {name: fields.pop(name) for name in ("theta", "information")} | _without_slots_or_waiting_offers()
        estimate |= {name: fields[name] for name in ("step_size", "norm_bound")} | {"outward_pull": 0.0}
        fields["estimate"] = Record("mirror-descent", estimate | {"inverse": np.linalg.inv(estimate["information"])})
    if tag in ("fisher-ucb", "thompson", "ucb-mnl"):
        fields["watch_drift"] = True
    if tag == "fisher-ucb":
        fields["coverage"] = 0.0
    if tag in _CONTEXTUAL:
        ledger = fields["ledger"].fields
        fields |= {"slots": None, "centring": None, "has_seen_items": ledger["n_decisions"] > 0}
        fields |= _feedback(ledger, fields["n_features"])


def _without_slots_or_waiting_offers() -> dict[str, Any]:
    nothing = Record("anticipation", {"n_offers": 0, "covariance": None, "information": None})
    return {"offsets": np.zeros(0), "anticipation": nothing}


def _feedback(ledger: dict[str, Any], n_features: int) -> dict[str, Any]:
    """Format 1 kept the features of waiting offers in the ledger, and nothing of the others or of their delays."""
    pending, n_decisions = ledger["pending"], ledger["n_decisions"]
    first = min(pending, default=n_decisions)
    rows, entries = np.zeros((n_decisions - first + 1, 6), np.intp), [np.zeros(0)]
    rows[:, 2] = _UNRECORDED
    for key, (decision, (items, offered)) in pending.items():
        step, level = _STEPS.index(decision.fields["step"]), decision.fields["level"] or 0
        rows[key - first, 1:] = len(items), _WAITING, 0, step, level
        entries.append(np.append(items, offered))
    ledger["pending"] = np.fromiter(pending, np.intp)
    rows[1:, 0] = rows[:-1, 1].cumsum() * (1 + n_features)
    journal = {"n_features": n_features, "first": first, "n_offers": len(rows) - 1, "rows": rows}
    silence = dict.fromkeys(["tick", "last_tick_at", "longest_gap", "n_overtaken", "n_unreported", "n_refusals"], 0)
    silence |= {"n_settled": first, "deadline": n_decisions + 2_000, "is_guessing": False, "holds_refusals": False}
    return {
        "journal": Record("journal", journal | {"entries": np.concatenate(entries)}),
        "silence": Record("silence", {**silence, "reports": np.zeros((2, 128))}),
        "n_waiting": len(pending),
        "n_anticipated": 0,
        "is_anticipating": False,
        "next_review": 0,
        "reviewed_tick": 0,
    }
