"""How late outcomes come. Ages and delays count later decisions."""

from collections import deque

import numpy as np

from oracles.compiled import Floats, Ints

KEPT = 2000  # the latest delays of each kind
_GRACE = 20  # how far past the longest delay a lull must go before it counts as silence


class Delays:
    """The delays of the reported conversions, and of the reported refusals."""

    def __init__(self) -> None:
        self.conversions: deque[int] = deque(maxlen=KEPT)
        self.refusals: deque[int] = deque(maxlen=KEPT)
        self.n_conversions = self.n_refusals = self.total = self.longest = 0
        self.last_heard = -1  # the id of the newest decision at the latest report

    def add(self, key: int, newest: int, converted: bool) -> None:
        delay, self.last_heard = newest - key, newest
        self.longest = max(self.longest, delay)
        if converted:
            self.conversions.append(delay)
            self.n_conversions += 1
            self.total += delay
        else:
            self.refusals.append(delay)
            self.n_refusals += 1

    @property
    def mean(self) -> float:
        """Of the conversions' delays."""
        return self.total / max(self.n_conversions, 1)

    def heard_until(self, newest: int) -> int:
        """The decision up to which reports are in. Between two batches of reports, silence says nothing."""
        if self.n_refusals or not self.n_conversions:
            return self.last_heard
        return max(self.last_heard, newest - self.longest - _GRACE)

    def first_awaited(self, newest: int) -> int:
        """Silent decisions before this one count as refusals.

        If only conversions are reported, the wait is their mean delay: those that have come early then about make up
        for those that are still to come.
        """
        return self.heard_until(newest) - (self.longest if self.n_refusals else round(self.mean))

    def show_silence(self, newest: int) -> bool:
        """Whether refusals go unreported, in a run that is long enough to have shown the delays' tail."""
        return not self.n_refusals and self.n_conversions >= 10 and newest >= 6 * self.mean

    def overdue_age(self) -> float:
        """An age that next to no outcome reaches if it is merely late. Few delays say little, so it is then far off."""
        return max(self.longest, (self.mean + 1) * (4 + 100 / max(self.n_conversions, 1) ** 2))


def survival(delays: deque[int], ages: Ints, n_decisions: int, unseen: Floats | float = 1.0) -> Floats:
    """The chance that a delay is at least each of `ages`, counting `unseen` made-up delays that are longer than all.

    A delay d can have shown in only n − d of n decisions, so it weighs n / (n − d).
    """
    ordered = np.sort(np.array(delays, float))
    weights = n_decisions / (n_decisions - ordered)
    from_each = np.append(weights[::-1].cumsum()[::-1], 0.0)
    return np.where(ages > 0, (from_each[np.searchsorted(ordered, ages)] + unseen) / (from_each[0] + 1), 1.0)
