"""The saved state of the decisions that await feedback."""

import copy
from collections import OrderedDict, deque
from typing import Any

import numpy as np

from assortopt.storage.schema import (
    Field,
    Kind,
    Sizes,
    check,
    declare,
    either,
    entries,
    ints,
    many,
    mapping,
    maybe,
)
from oracles.compiled import Ints


def _as_pending(saved: dict[int, Any] | Ints) -> OrderedDict[int, Any]:
    return OrderedDict(saved) if isinstance(saved, dict) else OrderedDict.fromkeys(saved.tolist(), (None, None))


_LEDGER = declare(
    "ledger",
    "assortopt.learners.ledger:Ledger",
    {
        "max_pending": int,
        "n_decisions": int,
        "pending": Field("pending", either(dict, ints("*")), _as_pending),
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


def _check_ids(ledger: Any, sizes: Sizes) -> None:
    check(_LEDGER, ledger, sizes)
    check(ints("*"), ledger.fields["pending"], sizes)


def _with_ids_only(ledger: Any) -> Any:
    other = copy.copy(ledger)
    other.pending = np.fromiter(ledger.pending, np.intp)
    return other


#: The ledger of a learner whose journal holds the decisions. A record for each of 100,000 would take seconds to save.
LEDGER_OF_IDS = Field("ledger", _check_ids, pack=_with_ids_only)
