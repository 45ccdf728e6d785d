"""What it means that an offer has not reported, judged from the delays seen.

Let q(a) be the chance that an offer still silent at age a turns out to be a purchase. Its term in the likelihood then
has the gradient of w(a) = 1 − q(a) / q(0) visits with no purchase. Where purchases and refusals are equally late,
w = 0; where only buyers report, w rises to 1. So a share w(a) of the silent offers of age a is presumed to be no
purchase, which costs one update each, and a report that comes later takes the presumption back.

Where refusals come sooner than purchases, w is negative: the refusals heard are too many for the purchases heard. They
are then held, and of each age only the share counts that matches the purchases which have come by that age. All of them
count once no offer of that age or more is silent.

Ages are in ticks. The clock ticks at the first report after a decision, so a whole batch has one age, and silence says
nothing while no reports come at all.
"""

import math
from bisect import bisect_right

import numpy as np

from assortopt.learners.journal import HELD, OUTCOME, PRESUMED, TICK, WAITING, Journal
from oracles.compiled import Floats, Ints

_BINS_PER_DOUBLING, _N_BINS = 4, 128
#: From this w on, an offer is settled.
_SURE = 0.98
#: Decisions after which silence counts, even though nothing was ever reported.
_FIRST_PATIENCE = 2_000
#: Purchases have had time to come after the delay that this share of them kept to, times a margin for those not seen.
_MOST_PURCHASES, _MARGIN = 0.95, 1.5
#: Refusals are held if less than this share of them may count when they typically come. Noise stays above it.
_LEAST_FAIR_SHARE = 0.5
_GOLDEN_RATIO = (1 + 5**0.5) / 2


class Silence:
    """The delays seen. Every decision before the id `n_settled` has reported, or is presumed to be no purchase."""

    def __init__(self) -> None:
        self.tick = self.n_settled = 0
        self.deadline = _FIRST_PATIENCE  # the number of decisions at which to `lose_patience`
        self.is_guessing = False  # whether patience was lost since the last report
        self.holds_refusals = False  # whether a refusal waits for a `review` to count
        self._last_tick_at = self._longest_gap = 0  # in decisions
        self._n_overtaken = 0  # the ids below this are no newer than one that has reported
        self._n_unreported = self._n_refusals = 0  # the first among the settled
        self._reports = np.zeros((2, _N_BINS))  # refusals and purchases, by the bin of their delay

    def hear(self, key: int, made_at_tick: int, bought: bool, n_decisions: int) -> None:
        """Note the first report on decision `key`."""
        self._n_refusals += not bought
        self.is_guessing = False
        if n_decisions > self._last_tick_at:
            if (gap := n_decisions - self._last_tick_at) > self._longest_gap:
                self._longest_gap = gap
            self._advance(n_decisions)
        self._reports[1 if bought else 0, int(_BINS_PER_DOUBLING * math.log2(self.tick - made_at_tick))] += 1
        if key >= self._n_overtaken:
            self._n_overtaken = key + 1
        self.discount(key)

    def discount(self, key: int) -> None:
        """Note that decision `key` is silent no longer."""
        self._n_unreported -= key < self.n_settled

    def give_up(self, key: int) -> None:
        """Settle the oldest decision that still had time to report."""
        if key >= self.n_settled:
            self.n_settled, self._n_unreported = key + 1, self._n_unreported + 1

    def lose_patience(self, n_decisions: int) -> None:
        """Tick without a report, unless refusals are the kind of news that comes: offers that never sell send none."""
        if self._n_refusals > self._n_unreported:
            self.deadline = 2 * n_decisions - self._last_tick_at
        else:
            self._advance(n_decisions)
            self._n_overtaken, self.is_guessing = n_decisions, True

    def expect_batch(self, n_decisions: int, size: int) -> None:
        """No report can come during a batch, and a few such batches may go out before one does."""
        self.deadline = max(self.deadline, n_decisions + size, self._last_tick_at + 3 * size)

    def review(self, journal: Journal) -> list[int]:
        """The waiting or held decisions to count as no purchase. It moves `n_settled` on."""
        rows = journal.rows_from(self.n_settled)
        outcomes = rows[:, OUTCOME]
        unsure = np.flatnonzero((outcomes == WAITING) | (outcomes == PRESUMED) | (outcomes == HELD))
        if not len(unsure):
            self.n_settled, self.holds_refusals = self.n_settled + len(rows), False
            return []
        keys, ages, is_held = self.n_settled + unsure, self.tick - rows[unsure, TICK], outcomes[unsure] == HELD
        still_silent, chances = self._report_chances(ages[~is_held])
        # Where reports come in order, an offer whose turn has not come is no more silent than the others were.
        weights = self._weights(ages, still_silent, chances[1]) * (keys < self._n_overtaken)
        fair_shares, refusals = _fair_shares(chances), chances[0].cumsum()
        typical_share = fair_shares[refusals.searchsorted(refusals[-1] / 2)]
        self.holds_refusals = bool(typical_share < _LEAST_FAIR_SHARE) and not is_held.all()
        weights[is_held] = np.interp(_BINS_PER_DOUBLING * np.log2(ages[is_held]), 1 + np.arange(_N_BINS), fair_shares)
        weights[ages > ages[~is_held].max(initial=-1)] = 1.0  # held, with no purchase left to wait for
        is_open = weights < _SURE
        self.n_settled = int(keys[is_open.argmax()]) if is_open.any() else self.n_settled + len(rows)
        self._n_unreported += int(np.count_nonzero(keys[~is_held] < self.n_settled))
        thresholds = _SURE * (keys * _GOLDEN_RATIO % 1)  # spread evenly over any stretch of ids
        return keys[(weights > thresholds) & (outcomes[unsure] != PRESUMED)].tolist()

    def n_mature(self, journal: Journal) -> int:
        """The first decision whose purchase may be on its way, though it was given up. At most `n_settled`."""
        if not self._n_unreported:
            return self.n_settled
        first, purchases = journal.first, self._reports[1].cumsum()
        if purchases[-1]:
            last_bin = purchases.searchsorted(_MOST_PURCHASES * purchases[-1])
            wait = int(_MARGIN * 2 ** ((last_bin + 1) / _BINS_PER_DOUBLING))
            n_old = first + bisect_right(journal.rows_from(first)[:, TICK], self.tick - wait)
            first = max(first, min(n_old, self._n_overtaken))
        silent = np.flatnonzero(journal.rows_from(first)[:, OUTCOME] == PRESUMED)
        return min(first + int(silent[0]), self.n_settled) if len(silent) else self.n_settled

    def _advance(self, n_decisions: int) -> None:
        self.tick, self._last_tick_at = self.tick + 1, n_decisions
        self.deadline = n_decisions + (max(200, 3 * self._longest_gap) if self._longest_gap else _FIRST_PATIENCE)

    def _report_chances(self, ages: Ints) -> tuple[Floats, Floats]:
        """For each bin, the chance of silence up to it, and those of a refusal and of a purchase in it.

        This is Aalen and Johansen's estimator, given the `ages` of all silent offers that are not settled.
        """
        reports = self._reports.sum(axis=0)
        last_seen = reports + np.bincount(_bins(ages[ages > 0]), minlength=_N_BINS)
        at_risk = np.maximum(last_seen[::-1].cumsum()[::-1] + self._n_unreported, 1)
        still_silent = np.append(1.0, np.cumprod(1 - reports / at_risk)[:-1])
        return still_silent, still_silent * self._reports / at_risk

    def _weights(self, ages: Ints, still_silent: Floats, purchase_chances: Floats) -> Floats:
        """w at each of these `ages`."""
        purchases_to_come = purchase_chances[::-1].cumsum()[::-1]
        bins = _bins(ages + 1)  # of the shortest delay that is still possible
        if not purchases_to_come[0]:
            return ((ages > 0) & (self._reports[0, ::-1].cumsum()[::-1][bins] == 0)).astype(float)
        return 1 - purchases_to_come[bins] / np.maximum(still_silent[bins], 1e-300) / purchases_to_come[0]


def _fair_shares(chances: Floats) -> Floats:
    """By the end of each bin, the share of the refusals heard that goes with the purchases heard."""
    refusals, purchases = chances.cumsum(axis=1)
    if not purchases[-1]:
        return np.ones(_N_BINS)
    matching = (1 - purchases[-1]) * purchases / purchases[-1]
    return np.divide(matching, refusals, out=np.ones(_N_BINS), where=refusals > matching)


def _bins(delays: Ints) -> Ints:
    return (_BINS_PER_DOUBLING * np.log2(delays)).astype(np.intp)
