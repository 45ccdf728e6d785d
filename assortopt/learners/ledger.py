"""The decisions that await feedback."""

import time
from collections import OrderedDict, deque
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from oracles.checks import as_count
from oracles.errors import InputError

Record = TypeVar("Record")
#: How long an outcome is waited for: a number of later decisions, or a time.
Window = int | timedelta | None
#: In seconds: a day, and how far another machine's clock may be ahead of this one's.
_DAY, _CLOCK_SKEW = 24 * 3600, 5 * 60


class Ledger(Generic[Record]):
    """Gives each decision an id, and keeps it with a record until feedback comes or `max_pending` newer ones wait.

    A decision lapses when its `window` has passed. It stays in `pending`, so that a late outcome still finds it.
    """

    def __init__(self, max_pending: int, window: Window = None) -> None:
        self.max_pending = as_count(max_pending, "max_pending", least=1)
        self.n_decisions = 0
        self.pending: OrderedDict[int, tuple[Any, Record]] = OrderedDict()
        self._last_expired = -1
        self._window_decisions: int | None = None
        self._window_seconds: float | None = None
        if isinstance(window, timedelta):
            if window <= timedelta(0):
                raise InputError(f"window must be a positive time, not {window}")
            self._window_seconds = window.total_seconds()
        elif window is not None:
            self._window_decisions = as_count(window, "window (a number of later decisions, or a timedelta)")
        self._n_lapsed = 0  # decisions lapse in the order of their ids
        self._times: deque[float] = deque()  # of the decisions from `_n_lapsed` on, if the window is a time

    @property
    def window(self) -> Window:
        return self._window_decisions if self._window_seconds is None else timedelta(seconds=self._window_seconds)

    @property
    def has_window(self) -> bool:
        return self._window_decisions is not None or self._window_seconds is not None

    def open(self, decision: Any, record: Record, at: datetime | None = None) -> tuple[Any, Record] | None:
        """Set `decision.id`, and keep `record` under it. Return the decision and record that made room, if any."""
        if self._window_seconds is not None:
            self._times.append(as_seconds(at))
        expired = None
        if len(self.pending) == self.max_pending:
            self._last_expired, expired = self.pending.popitem(last=False)
        decision.id = self.n_decisions
        self.pending[decision.id] = decision, record
        self.n_decisions += 1
        return expired

    def lapse(self, at: datetime | None = None) -> list[int]:
        """The ids of the waiting decisions whose window has passed since the last call."""
        first = self._n_lapsed
        if self._window_seconds is not None:
            self._lapse_by_time(as_seconds(at), self._window_seconds)
        elif self._window_decisions is not None:
            self._n_lapsed = max(first, self.n_decisions - self._window_decisions)
        else:
            return []
        return self._waiting_since(first)

    def lapse_before(self, end: int) -> list[int]:
        """`lapse` for the decisions with an id below `end`, in a ledger that has no window."""
        first, self._n_lapsed = self._n_lapsed, max(self._n_lapsed, end)
        return self._waiting_since(first)

    def _waiting_since(self, first: int) -> list[int]:
        """The waiting decisions from the id `first` on that have lapsed."""
        return [key for key in range(first, self._n_lapsed) if key in self.pending]

    def _lapse_by_time(self, stamp: float, window: float) -> None:
        """Any one stamp may be mistyped, so it takes two to move the clock far ahead, or to overrule an offer's."""
        times, present = self._times, time.time() + _CLOCK_SKEW
        if not times:
            return
        latest = times[-1]
        if times[0] <= present < latest == stamp:  # a batch's one stamp is no second opinion on entering the future
            return
        enters_future, is_recent = latest <= present < stamp, present - _DAY < stamp <= present
        is_doubtful = enters_future or (stamp > latest + _DAY and not is_recent)
        cutoff = (latest if is_doubtful else stamp) - window
        while times:
            if stamp != latest and times[0] > (now := max(stamp, latest)):
                self._backdate_oldest(now)
            if times[0] >= cutoff:
                break
            times.popleft()
            self._n_lapsed += 1

    def _backdate_oldest(self, now: float) -> None:
        """Give the oldest offers, whose stamps are later than `now`, the stamp of the first offer after them."""
        n_ahead = 0
        while self._times[0] > now:
            self._times.popleft()
            n_ahead += 1
        self._times.extendleft([self._times[0]] * n_ahead)

    def has_lapsed(self, key: int) -> bool:
        """Whether `lapse` has passed this decision."""
        return key < self._n_lapsed

    def close(self, decision: Any) -> tuple[int, Any, Record]:
        """`find`, and stop waiting for it."""
        found = self.find(decision)
        del self.pending[found[0]]
        return found

    def find(self, decision: Any) -> tuple[int, Any, Record]:
        """The id, the original and the record of a waiting decision, given as itself, a copy or its id."""
        key = id_of(decision)
        if key in self.pending:
            made, record = self.pending[key]
            if decision is not made:
                require_same(decision, made)
            return key, made, record
        self.require_made(key)
        if key > self._last_expired:
            raise InputError(f"decision {key} was already updated or cancelled")
        raise InputError(
            f"decision {key} was already updated, or expired when max_pending={self.max_pending} newer ones waited"
        )

    def require_made(self, key: int) -> None:
        if key >= self.n_decisions:
            raise InputError(f"unknown decision id {key}: this learner has made {self.n_decisions} decisions")


def id_of(decision: Any) -> int:
    return as_count(getattr(decision, "id", decision), "a decision's id")


def require_same(decision: Any, made: Any) -> None:
    """Refuse a `decision` that only shares its id with the one that was `made`."""
    if hasattr(decision, "id") and decision != made:
        raise InputError(f"this learner's decision {made.id} is {made}, not {decision}: is that another learner's?")


def as_seconds(at: datetime | None) -> float:
    """A time stamp, by default the present, as POSIX time."""
    if at is None:
        return time.time()
    if not isinstance(at, datetime) or at != at:  # pandas' missing time is a datetime that differs from itself
        raise InputError(f"at must be a datetime, not {at!r}")
    return datetime.timestamp(at)  # pandas' own method would read a time without a zone as UTC, not as local
