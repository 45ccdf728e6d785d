"""How outcomes reach a contextual learner's estimates: late, corrected, or not at all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from assortopt.learners.decision import Decision, offered_slot
from assortopt.learners.journal import CANCELLED, HELD, NO_PURCHASE, PRESUMED, UNRECORDED, WAITING, Journal
from assortopt.learners.ledger import Ledger, Window, as_seconds, id_of, require_same
from assortopt.learners.locking import Lockable, locked
from assortopt.learners.silence import Silence
from oracles.checks import as_count
from oracles.compiled import Floats
from oracles.errors import InputError

#: Decisions between two reviews: the least while offers wait, and the number while none does.
_BUSY_INTERVAL, _QUIET_INTERVAL = 16, 100
#: The outcomes that no estimate has counted yet.
_UNCOUNTED = WAITING, HELD


class Estimate(Protocol):
    """What learns from offers. `offered` has a row of features per slot; a `slot` of −1 is no purchase."""

    theta: Floats

    def observe(self, offered: Floats, slot: int, key: int) -> None:
        """Learn the outcome of decision `key`."""

    def revise(self, offered: Floats, old_slot: int, slot: int | None, key: int) -> None:
        """Replace an outcome that was observed. None withdraws the visit."""

    def anticipate(self, offered: Floats) -> None:
        """Narrow the widths by what a waiting offer is going to teach."""

    def still_waiting(self, n_offers: int) -> None:
        """Anticipate no more than this many offers."""


class TakesFeedback(Lockable, ABC):
    """Keeps the offers, and tells the estimates what each one's report, or its silence, means."""

    def __init__(self, n_features: int, max_pending: int, window: Window) -> None:
        self.ledger: Ledger[None] = Ledger(max_pending, window)
        self._journal, self._silence = Journal(n_features), Silence()
        self._n_waiting = 0  # offers that no estimate has counted yet
        self._n_anticipated = 0  # the decisions before this one need no anticipating
        self._is_anticipating = False
        self._next_review = self._reviewed_tick = 0

    def update(self, decision: Decision | int, chosen: int | None, at: datetime | None = None) -> None:
        """Learn what came of a decision: the position of the item bought, or None for no purchase.

        Reports may come late and in any order, and only buyers need send one. `at` is the time, for a `window` that
        is a `timedelta`. An error leaves the learner unchanged.
        """
        with self.lock:
            made, before = self._find_silent(decision)
            key, journal, silence = made.id, self._journal, self._silence
            ranking, offered = journal.offer(key)
            slot = NO_PURCHASE if chosen is None else offered_slot(ranking, chosen, key)
            if at is not None:
                as_seconds(at)
            if silence.holds_refusals and chosen is None and before == WAITING:
                journal.set_outcome(key, HELD)
            else:
                self._count(made, offered, before, slot)
            silence.hear(key, journal.tick(key), slot >= 0, self.ledger.n_decisions)
            self.ledger.pending.pop(key, None)
            if at is not None:
                self._lapse(at)

    @locked
    def cancel(self, decision: Decision | int) -> None:
        """Withdraw an offer that was never shown, or whose outcome was lost, so that its silence means nothing."""
        made, before = self._find_silent(decision)
        self._count(made, self._journal.offer(made.id)[1], before, CANCELLED)
        self._silence.discount(made.id)
        self.ledger.pending.pop(made.id, None)

    @locked
    def correct(self, decision: Decision | int, chosen: int | None) -> None:
        """Replace the outcome that `update` gave for a decision."""
        made, before = self._find(decision)
        if before in (WAITING, PRESUMED, CANCELLED):
            reason = "it was cancelled" if before == CANCELLED else "none was reported, so use update"
            raise InputError(f"decision {made.id} has no outcome to correct: {reason}")
        ranking, offered = self._journal.offer(made.id)
        self._count(made, offered, before, NO_PURCHASE if chosen is None else offered_slot(ranking, chosen, made.id))

    @locked
    def expect_batch(self, size: int) -> None:
        """Say that the next `size` decisions go out together, so that their silence until then means nothing."""
        self._review_if_due()
        self._silence.expect_batch(self.ledger.n_decisions, as_count(size, "size"))

    @locked
    def remembers(self, decision: Decision | int) -> bool:
        """Whether the offer is still kept, as `update`, `cancel` and `correct` need it to be."""
        key = id_of(decision)
        return key < self.ledger.n_decisions and self._journal.outcome(key) != UNRECORDED

    @property
    @abstractmethod
    def _estimates(self) -> Sequence[Estimate]:
        """All of the learner's estimates."""

    def _taught_by(self, decision: Decision) -> Sequence[Estimate]:
        """The estimates that learn from a decision's outcome."""
        return self._estimates

    def _settled(self, n_mature: int) -> None:
        """Called at each review. The decisions before `n_mature` are a fair sample: none awaits its purchase."""

    def _find(self, decision: Decision | int) -> tuple[Decision, int]:
        """The decision as it was made, and its outcome so far."""
        if type(decision) is Decision and (kept := self.ledger.pending.get(decision.id)) and kept[0] is decision:
            return decision, self._journal.outcome(decision.id)
        key = id_of(decision)
        self.ledger.require_made(key)
        if (outcome := self._journal.outcome(key)) == UNRECORDED:
            raise InputError(f"decision {key} was already updated or has expired, and its offer is no longer kept")
        require_same(decision, made := self._made(key))
        return made, outcome

    def _made(self, key: int) -> Decision:
        """The decision with this id: the original if the ledger still holds it, or else a copy from the journal."""
        return self.ledger.pending.get(key, (None, None))[0] or self._journal.decision(key)

    def _find_silent(self, decision: Decision | int) -> tuple[Decision, int]:
        made, outcome = self._find(decision)
        if outcome not in (WAITING, PRESUMED):
            state = "cancelled" if outcome == CANCELLED else "updated: correct replaces an outcome"
            raise InputError(f"decision {made.id} was already {state}")
        return made, outcome

    def _count(self, made: Decision, offered: Floats, before: int, outcome: int) -> None:
        """Change a decision's outcome, in the journal and in the estimates."""
        old_slot = before if before >= 0 else NO_PURCHASE
        slot = outcome if outcome >= 0 else None if outcome == CANCELLED else NO_PURCHASE
        is_new = before in _UNCOUNTED
        for estimate in self._taught_by(made) if len(offered) else ():
            if not is_new and slot != old_slot:
                estimate.revise(offered, old_slot, slot, made.id)
            elif is_new and slot is not None:
                estimate.observe(offered, slot, made.id)
        self._journal.set_outcome(made.id, outcome)
        self._n_waiting -= is_new

    def _count_as_refusal(self, key: int) -> None:
        """Presume a waiting offer to be no purchase, or let a refusal that was held count."""
        if (before := self._journal.outcome(key)) in _UNCOUNTED:
            outcome = PRESUMED if before == WAITING else NO_PURCHASE
            self._count(self._made(key), self._journal.offer(key)[1], before, outcome)

    def _give_up(self, key: int) -> None:
        for settled in range(self._silence.n_settled, key + 1):  # earlier refusals may still be held
            self._count_as_refusal(settled)
        self._silence.give_up(key)

    def _lapse(self, at: datetime | None) -> None:
        for key in self.ledger.lapse(at):
            self._give_up(key)

    def _before_deciding(self, at: datetime | None) -> None:
        if at is not None:
            as_seconds(at)
        if self.ledger.has_window:
            self._lapse(at)
        self._review_if_due()
        if not self._n_waiting:
            if self._is_anticipating:
                self._anticipate_fewer()
        elif (last := self.ledger.n_decisions - 1) >= self._n_anticipated and self._journal.outcome(last) in _UNCOUNTED:
            for estimate in self._taught_by(self._made(last)):
                estimate.anticipate(self._journal.offer(last)[1])
            self._n_anticipated, self._is_anticipating = last + 1, True

    def _open(self, decision: Decision, features: Floats, at: datetime | None) -> None:
        """Give a decision its id, and keep it."""
        ledger, journal = self.ledger, self._journal
        if len(ledger.pending) == ledger.max_pending:
            self._give_up(next(iter(ledger.pending)))
        while not journal.append(decision, features, self._silence.tick):
            self._make_room(len(decision.items))
        ledger.open(decision, None, at)
        self._n_waiting += 1

    def _make_room(self, n_items: int) -> None:
        ledger = self.ledger
        # One offer that never reports must not keep all later ones for ever.
        oldest = max(next(iter(ledger.pending), ledger.n_decisions), ledger.n_decisions - 2 * ledger.max_pending)
        self._journal.make_room(n_items, keep_from=min(self._silence.n_settled, oldest))
        while ledger.pending and next(iter(ledger.pending)) < self._journal.first:
            ledger.pending.popitem(last=False)

    def _review_if_due(self) -> None:
        """Count the silence so far. Reviews are spaced so that their cost per decision does not grow."""
        silence, n_decisions = self._silence, self.ledger.n_decisions
        if self._is_out_of_patience():
            silence.lose_patience(n_decisions)
        if not self._has_news_to_review():
            return
        for key in silence.review(self._journal):
            self._count_as_refusal(key)
        if not silence.is_guessing:
            self._settled(silence.n_mature(self._journal))
        if self._is_anticipating:
            self._anticipate_fewer()
        self._reviewed_tick = silence.tick
        self._next_review = n_decisions + max(_BUSY_INTERVAL, (n_decisions - silence.n_settled) // 16)

    def _is_out_of_patience(self) -> bool:
        return self.ledger.n_decisions >= self._silence.deadline and not self.ledger.has_window

    def _has_news_to_review(self) -> bool:
        silence, n_decisions = self._silence, self.ledger.n_decisions
        if self._n_waiting and not self.ledger.pending:  # held refusals, which have nothing left to wait for
            return True
        if n_decisions < self._next_review or silence.tick == self._reviewed_tick:
            return False
        return self._n_waiting > 0 or n_decisions >= silence.n_settled + _QUIET_INTERVAL

    def _anticipate_fewer(self) -> None:
        for estimate in self._estimates:
            estimate.still_waiting(self._n_waiting)
        self._is_anticipating = self._n_waiting > 0
