"""The decisions that await feedback."""

from collections import OrderedDict
from typing import Any, Generic, TypeVar

from oracles.checks import as_count
from oracles.errors import InputError

Record = TypeVar("Record")


class Ledger(Generic[Record]):
    """Gives each decision an id, and keeps it with a record until feedback comes or `max_pending` newer ones wait."""

    def __init__(self, max_pending: int) -> None:
        self.max_pending = as_count(max_pending, "max_pending", least=1)
        self.n_decisions = 0
        self.pending: OrderedDict[int, tuple[Any, Record]] = OrderedDict()
        self._last_expired = -1

    def open(self, decision: Any, record: Record) -> None:
        """Set `decision.id`, and keep `record` under it."""
        if len(self.pending) == self.max_pending:
            self._last_expired, _ = self.pending.popitem(last=False)
        decision.id = self.n_decisions
        self.pending[decision.id] = decision, record
        self.n_decisions += 1

    def find(self, decision: Any) -> tuple[int, Any, Record]:
        """The id, the original and the record of a waiting decision, given as itself, a copy or its id."""
        key = as_count(getattr(decision, "id", decision), "a decision's id")
        if key in self.pending:
            made, record = self.pending[key]
            if decision is not made and hasattr(decision, "id") and decision != made:
                raise InputError(f"this learner's decision {key} is {made}, not {decision}: is that another learner's?")
            return key, made, record
        if key >= self.n_decisions:
            raise InputError(f"unknown decision id {key}: this learner has made {self.n_decisions} decisions")
        if key > self._last_expired:
            raise InputError(f"decision {key} was already updated")
        raise InputError(
            f"decision {key} was already updated, or expired when max_pending={self.max_pending} newer ones waited"
        )
