"""The saved state of the decisions that await feedback."""

from collections import OrderedDict
from typing import Any

from assortopt.storage.schema import (
    Field,
    Kind,
    Sizes,
    check,
    declare,
    entries,
    mapping,
)

_LEDGER = declare(
    "ledger",
    "assortopt.learners.ledger:Ledger",
    {
        "max_pending": int,
        "n_decisions": int,
        "pending": Field("pending", dict, OrderedDict),
        "last_expired": Field("_last_expired", int),
    },
)


def ledger(decision: Kind, record: Kind) -> Kind:
    """A ledger that keeps this kind of record with each waiting decision."""

    def check_ledger(ledger: Any, sizes: Sizes) -> None:
        check(_LEDGER, ledger, sizes)
        check(mapping(int, entries(decision, record)), ledger.fields["pending"], sizes)

    return check_ledger
