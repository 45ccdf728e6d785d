"""What learners with budgets or stock do about offers that have no outcome yet."""

from abc import ABC, abstractmethod
from datetime import datetime
from typing import Any

import numpy as np

from assortopt.learners.budgeted.forecast import Forecast
from assortopt.learners.ledger import Ledger, Window
from assortopt.learners.locking import Lockable, locked
from oracles.checks import as_count, as_positive
from oracles.compiled import Floats
from oracles.errors import InputError

_CLOSE_CALLS = 4  # about how many conversions find a limit at the edge of the risk, as it runs out


class ReservingLearner(Lockable, ABC):
    """A learner whose offers reserve the most that they can use, until their outcome comes or their `window` passes.

    With a `risk` of 0, an offer must fit beside all the reservations. Otherwise the chance that the open offers,
    lapsed ones too, leave too little of a limit for all that it can use must be within that limit's part of `risk`.
    """

    def __init__(self, n_limits: int, horizon: int, max_pending: int, window: Window, risk: float) -> None:
        self.horizon, self.risk = as_count(horizon, "horizon", least=1), as_positive(risk, "risk", or_zero=True)
        if self.risk >= 1:
            raise InputError(f"risk is the chance allowed of passing a limit, so it must be below 1, not {risk}")
        self.ledger: Ledger[Any] = Ledger(max_pending, window)
        self.forecast, self._reserved = Forecast(n_limits), np.zeros(n_limits)
        self._n_presumed = 0  # silent decisions with smaller ids have been learnt as refusals

    @property
    @locked
    def remaining(self) -> Floats:
        """Each limit, less what is spent and reserved, (R,). With a `risk`, open offers count by their expected use."""
        return self._expected_left() if self.risk else self._left().copy()

    @locked
    def cancel(self, decision: Any) -> None:
        """Withdraw an offer that was never shown, and free what it reserves."""
        key, _, record = self.ledger.find(decision)
        self._withdraw(key, record)
        self._close(key, record, None)

    @abstractmethod
    def _left(self) -> Floats:
        """Each limit, less what is spent and all that waiting offers reserve."""

    @abstractmethod
    def _take(self, amounts: Floats) -> None:
        """Subtract from `_left`."""

    @abstractmethod
    def _give_back(self, amounts: Floats) -> None:
        """Add to `_left`."""

    @abstractmethod
    def _reservation(self, record: Any) -> Floats | None:
        """The most that a decision can use, or None if it offered nothing."""

    @abstractmethod
    def _presume_refusal(self, key: int, record: Any) -> None:
        """Learn that a silent offer did not convert. Its outcome may still come, and replace that."""

    @abstractmethod
    def _withdraw(self, key: int, record: Any) -> None:
        """Forget an offer that was never shown."""

    @property
    def _rounds_left(self) -> int:
        return self.horizon - self.ledger.n_decisions

    @property
    def _risk_per_check(self) -> float:
        """`risk` is for the whole run, and each limit has several chances to be passed."""
        return self.risk / (_CLOSE_CALLS * len(self._reserved))

    def _expected_left(self) -> Floats:
        """What will be left once the open offers have their outcomes: what plans may spend."""
        if not self.forecast.n_open:
            return np.maximum(self._left(), 0.0)
        return np.maximum(self._left() + self._reserved - self.forecast.expected(), 0.0)

    def _room(self, dearest: Floats) -> Floats:
        """With a `risk`: the most that an offer may reserve, in a round where none would reserve over `dearest`."""
        forecast, unspent = self.forecast, self._left() + self._reserved
        certain = unspent - forecast.open.sum(axis=0) if forecast.n_open else unspent
        if (dearest <= certain).all():
            return certain
        # Only an offer that converts can be the one to pass a limit, so its own use counts in full.
        is_safe = (dearest <= unspent) & (forecast.chance_of_passing(unspent - dearest) <= self._risk_per_check)
        return np.where(is_safe, dearest, np.maximum(certain, 0.0))

    def _pass_time(self, at: datetime | None) -> None:
        """Before each decision: free what has lapsed, and learn from silence."""
        ledger, forecast = self.ledger, self.forecast
        first_awaited = self._n_presumed
        for key in ledger.lapse(at):
            decision, record = ledger.pending[key]
            first_awaited = max(first_awaited, decision.id + 1)
            if (reserved := self._reservation(record)) is not None:
                self._release(reserved)
        if not ledger.pending:
            self._n_presumed = ledger.n_decisions
            return
        first_awaited = max(first_awaited, forecast.delays.first_awaited(ledger.n_decisions - 1))
        for key in range(self._n_presumed, first_awaited):
            if key in ledger.pending:
                self._presume_refusal(key, ledger.pending[key][1])
            self._n_presumed = key + 1
        if forecast.n_open and ledger.n_decisions >= forecast.next_refresh:
            forecast.refresh(ledger.n_decisions, ledger.has_lapsed)

    def _open(self, decision: Any, record: Any, at: datetime | None) -> None:
        expired = self.ledger.open(decision, record, at)
        if (reserved := self._reservation(record)) is not None:
            self._take(reserved)
            self._reserved += reserved
            self.forecast.add(reserved)
        # The outcome of an expired offer can never be told. Under the hard guarantee its reservation counts as spent.
        is_spent = expired is not None and not self.risk and not self.ledger.has_lapsed(expired[0].id)
        if expired and is_spent and (reserved := self._reservation(expired[1])) is not None:
            self._reserved -= reserved
            self.forecast.close(expired[0].id, reserved, None)

    def _close(self, key: int, record: Any, used: Floats | None, converted: bool = False) -> None:
        """Replace a decision's reservation by what it `used`, which is None if it was never shown."""
        del self.ledger.pending[key]
        if (reserved := self._reservation(record)) is None:
            return
        if not self.ledger.has_lapsed(key):
            self._release(reserved)
        self.forecast.close(key, reserved, used)
        if not self.forecast.n_open:
            self._reserved.fill(0.0)  # so that no rounding builds up
        if used is not None:
            self.forecast.delays.add(key, self.ledger.n_decisions - 1, converted)
            if converted:
                self._take(used)

    def _release(self, reserved: Floats) -> None:
        self._give_back(reserved)
        self._reserved -= reserved

    def _require_refusals(self) -> None:
        """Reservations block an offer: raise if that is because refusals are never reported.

        Outcomes that are merely late are told apart: they come in as fast as the conversions do, and none is overdue.
        """
        delays = self.forecast.delays
        if delays.n_refusals or not delays.n_conversions or self.ledger.window is not None or self._rounds_left <= 0:
            return
        age = max(delays.overdue_age(), self.horizon / 10)
        n_overdue = self.forecast.n_older_than(age, self.ledger.n_decisions - 1)
        stragglers = min(delays.n_conversions / 2, 10 + delays.n_conversions / 20)  # so many may just be slow
        if n_overdue > stragglers:
            raise InputError(
                f"reservations block this offer: {self.forecast.n_open} decisions have no outcome, and no refusal was "
                f"ever reported, though conversions came within {delays.longest} decisions. Make the learner with "
                "window= to free a reservation once its offer has lapsed. To go on with this one, report the refusals "
                "with update"
            )
