"""What the offers that have no outcome yet will still use."""

from bisect import bisect_right
from collections.abc import Callable

import numpy as np

from assortopt.learners.budgeted.delays import Delays, survival
from oracles.compiled import Floats

_RECENT_USE = 200  # Rates rest on the newest offers that used this many of the largest reservation.
_COHORTS_PER_DOUBLING = 8  # of age
_UNSEEN_IF_LAPSED = 0.1  # A window says that few conversions come later, so fewer such delays are made up.


class Forecast:
    """For each resource, the rate at which reservations turn into use, and how much that may yet do so.

    It needs no model of the customers, so it serves every learner. Offers of about one age form a cohort. With the rate
    p, and the chances S and S' that a conversion and a refusal of its age are still unreported, an open offer converts
    with the chance p w, where w = S / (p S + (1 − p) S'). It counts w times as outstanding, and 1 − w times as
    evidence for the rate.
    """

    def __init__(self, n_resources: int) -> None:
        self.delays = Delays()
        # By cohort: its first id, and its offers that are open.
        self.starts, self.counts = [0], [0]
        # By cohort and resource: the reservations of all its offers and of the open ones, their use, and w.
        self.made, self.open, self.used = np.zeros((3, 1, n_resources))
        self.weights = np.ones((1, n_resources))
        # By resource: the largest reservation, the sum of open × w, and the use and reservations that give the rate.
        self.largest, self.outstanding, self.recent_use, self.evidence = np.zeros((4, n_resources))
        self.n_open = self.next_refresh = 0

    def add(self, reserved: Floats) -> None:
        self.made[-1] += reserved
        self.open[-1] += reserved
        self.outstanding += reserved
        np.maximum(self.largest, reserved, out=self.largest)
        self.counts[-1] += 1
        self.n_open += 1

    def close(self, key: int, reserved: Floats, used: Floats | None) -> None:
        """Record what an offer `used`, or with None take it back."""
        cohort = bisect_right(self.starts, key) - 1
        self.counts[cohort] -= 1
        self.n_open -= 1
        self.open[cohort] -= reserved
        if used is None:
            self.made[cohort] -= reserved
        else:
            self.used[cohort] += used
        if self.n_open:
            self.outstanding -= reserved * self.weights[cohort]
        else:
            self.outstanding.fill(0.0)  # so that no rounding builds up

    def expected(self) -> Floats:
        """The mean use that is still to come, (R,)."""
        return self._rates() * np.maximum(self.outstanding, 0.0)

    def chance_of_passing(self, limits: Floats) -> Floats:
        """The chance that the open offers use more than `limits` (R,), which are not negative.

        Use is counted in whole lots of the largest reservation, as a Poisson number. That is more spread out than any
        independent uses of the same mean. A gamma law for the doubt in its rate makes it negative binomial.
        """
        from scipy.special import betainc

        lots, outstanding = self._lots(), np.maximum(self.outstanding, 0.0)
        share = outstanding / (outstanding + self.evidence + lots)
        return betainc(np.floor(limits.clip(0, 1e9 * lots) / lots) + 1, self.recent_use / lots + 1, share)

    def n_older_than(self, age: float, newest: int) -> int:
        """About how many open offers were older than `age` when decision `newest` was made; never more."""
        return sum(self.counts[: max(bisect_right(self.starts, newest - age) - 1, 0)])

    def refresh(self, n_decisions: int, has_lapsed: Callable[[int], bool]) -> None:
        """Age the offers, estimate the rates again, and start a new cohort."""
        self._merge(n_decisions)
        delays, newest = self.delays, n_decisions - 1
        youngest = np.array([*self.starts[1:], n_decisions]) - 1
        lapsed = np.array([has_lapsed(key) for key in youngest.tolist()])
        ages = np.where(lapsed, newest, delays.heard_until(newest)) - youngest
        converts = survival(delays.conversions, ages, n_decisions, np.where(lapsed, _UNSEEN_IF_LAPSED, 1.0))[:, None]
        reported = delays.n_refusals / max(delays.n_refusals + self.n_older_than(delays.longest, newest), 1)
        refuses = 1 - reported * (1 - survival(delays.refusals, ages, n_decisions))[:, None]
        # Until silence is known to mean something, an offer in its window is as likely to convert as a new one.
        least = (~lapsed & (not delays.show_silence(newest)))[:, None]
        recent = self.used[::-1].cumsum(axis=0)[::-1] - self.used <= _RECENT_USE * self.largest
        self.recent_use = (self.used * recent).sum(axis=0)
        # The weights and the rates depend on each other. A rate of 1 would explain any silence as lateness and stay
        # there, so each search starts anew, from w = S.
        self.weights = np.maximum(converts, least)
        for _ in range(3):
            self.evidence = np.maximum(((self.made - self.open * self.weights) * recent).sum(axis=0), self.recent_use)
            rates = self._rates()
            self.weights = np.maximum(converts / (rates * converts + (1 - rates) * refuses), least)
        self.outstanding = (self.open * self.weights).sum(axis=0)

        self.starts.append(n_decisions)
        self.counts.append(0)
        blank = np.zeros_like(self.largest)
        self.made, self.open, self.used = (np.vstack([sums, blank]) for sums in (self.made, self.open, self.used))
        self.weights = np.vstack([self.weights, blank + 1])
        self.next_refresh = n_decisions + 1 + min(n_decisions // 20, 9)

    def _lots(self) -> Floats:
        return np.where(self.largest > 0, self.largest, 1.0)

    def _rates(self) -> Floats:
        """With one made-up offer that converted: until more is known, an offer uses all that it reserves."""
        lots = self._lots()
        return np.minimum((self.recent_use + lots) / (self.evidence + lots), 1.0)

    def _merge(self, n_decisions: int) -> None:
        """Join cohorts of nearly one age, so that their number grows only with the logarithm of time."""
        starts = np.array(self.starts)
        bands = np.floor(_COHORTS_PER_DOUBLING * np.log2(1 + n_decisions - starts))
        kept = np.flatnonzero(np.diff(bands, prepend=np.inf))
        self.starts, self.counts = starts[kept].tolist(), np.add.reduceat(self.counts, kept).tolist()
        self.made, self.open, self.used = (np.add.reduceat(sums, kept) for sums in (self.made, self.open, self.used))
