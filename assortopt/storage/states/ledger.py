"""The saved state of the decisions that await feedback."""

from collections import OrderedDict, deque
from typing import Any

from assortopt.storage.schema import (
    Field,
    Kind,
    Sizes,
    check,
    declare,
    entries,
    many,
    mapping,
    maybe,
)

_LEDGER = declare(
    "ledger",
    "assortopt.learners.ledger:Ledger",
    {
        "max_pending": int,
        "n_decisions": int,
        "pending": Field("pending", dict, OrderedDict),
        "last_expired": Field("_last_expired", int),
        "window_decisions": Field("_window_decisions", maybe(int)),
        "window_seconds": Field("_window_seconds", maybe(float)),
        "n_lapsed": Field("_n_lapsed", int),
        "times": Field("_times", many(float), deque),
    },
)


def ledger(decision: Kind, record: Kind) -> Kind:
    """A ledger that keeps this kind of record with each waiting decision."""

    def check_ledger(ledger: Any, sizes: Sizes) -> None:
        check(_LEDGER, ledger, sizes)
        check(mapping(int, entries(decision, record)), ledger.fields["pending"], sizes)

    return check_ledger
