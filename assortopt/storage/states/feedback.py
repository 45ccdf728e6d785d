"""The saved state of a contextual learner's offers, and of the delays that it has seen. D is the number of features."""

from types import SimpleNamespace

import numpy as np

from assortopt.storage.schema import Field, Kind, declare, floats, ints, size


def private(**kinds: Kind) -> dict[str, Field]:
    """Fields whose attributes have a leading underscore."""
    return {name: Field(f"_{name}", kind) for name, kind in kinds.items()}


def _offers_fit(journal: SimpleNamespace) -> bool:
    starts, n_items = journal.rows[: journal.n_offers + 1, :2].T
    return (
        len(starts) == journal.n_offers + 1 > 0
        and starts[0] == 0
        and starts[-1] <= len(journal.entries)
        and bool(((np.diff(starts) >= n_items[:-1]) & (n_items[:-1] >= 0)).all())
    )


_JOURNAL = declare(
    "journal",
    "assortopt.learners.journal:Journal",
    {"n_features": size("D"), "first": int, "n_offers": int, "rows": ints("* 6")} | private(entries=floats("*")),
    _offers_fit,
)
_SILENCE = declare(
    "silence",
    "assortopt.learners.silence:Silence",
    {"tick": int, "n_settled": int, "deadline": int, "is_guessing": bool, "holds_refusals": bool}
    | private(last_tick_at=int, longest_gap=int, n_overtaken=int, n_unreported=int, n_refusals=int)
    | private(reports=floats("2 128")),
)
FEEDBACK = private(
    journal=_JOURNAL,
    silence=_SILENCE,
    n_waiting=int,
    n_anticipated=int,
    is_anticipating=bool,
    next_review=int,
    reviewed_tick=int,
)
