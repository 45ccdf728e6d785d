"""The latest offers and their outcomes, packed into two arrays."""

import numpy as np

from assortopt.estimation.history import with_room
from assortopt.learners.decision import Decision
from oracles.compiled import Floats, Ints, lean_kernel

#: An outcome is the slot that was bought from, or one of these. A `PRESUMED` offer is silent, and is counted as no
#: purchase until it reports. `UNRECORDED` is a gap in what an older file kept. A `HELD` offer has reported no
#: purchase, which is not counted yet.
NO_PURCHASE, WAITING, PRESUMED, CANCELLED, UNRECORDED, HELD = -1, -2, -3, -4, -5, -6
#: The columns of `Journal.rows`. An offer's entries run from its `START` to that of the next.
START, N_ITEMS, OUTCOME, TICK, STEP, LEVEL = range(6)
STEPS = ("optimise", "pilot", "explore", "exploit")
#: Past this many stored numbers (32 MB), the older half goes.
MOST_KEPT = 2**22


class Journal:
    """The decisions from the id `first` on.

    An offer's entries are its ranking, and then its items' features in that order. If most are zero, it has only the
    position and the value of each of the others.
    """

    def __init__(self, n_features: int) -> None:
        self.n_features, self.first, self.n_offers = n_features, 0, 0
        self.rows, self._entries = np.zeros((1, 6), np.intp), np.zeros(0)

    def append(self, decision: Decision, features: Floats, tick: int) -> bool:
        """Add the next decision, made among the items with `features`. Return False if it needs `make_room`."""
        step, level = STEPS.index(decision.step), decision.level or 0
        has_room = _write(self.rows, self._entries, self.n_offers, decision.ranking, features, tick, step, level)
        self.n_offers += has_room
        return has_room

    def offer(self, key: int) -> tuple[list[int], Floats]:
        """A decision's ranking, and the features of those items."""
        offered = np.zeros((self.rows.item(key - self.first, N_ITEMS), self.n_features))
        items = np.empty(len(offered), np.intp)
        _read(self.rows, self._entries, key - self.first, items, offered)
        return items.tolist(), offered

    def decision(self, key: int) -> Decision:
        ranking, row = np.array(self.offer(key)[0], np.intp), self.rows[key - self.first].tolist()
        return Decision(np.sort(ranking), key, STEPS[row[STEP]], row[LEVEL] or None, ranking)

    def outcome(self, key: int) -> int:
        return self.rows.item(key - self.first, OUTCOME) if key >= self.first else UNRECORDED

    def set_outcome(self, key: int, outcome: int) -> None:
        self.rows[key - self.first, OUTCOME] = outcome

    def tick(self, key: int) -> int:
        return self.rows.item(key - self.first, TICK)

    def rows_from(self, key: int) -> Ints:
        return self.rows[key - self.first : self.n_offers]

    def make_room(self, n_items: int, keep_from: int) -> None:
        """Grow for an offer of this many items, and drop the older half if full, but no id from `keep_from` on."""
        end = self.rows.item(self.n_offers, START)
        is_full = end + self.n_offers * self.rows.shape[1] > MOST_KEPT
        dropped = min(self.n_offers // 2, keep_from - self.first) if is_full else 0
        start = self.rows.item(dropped, START)
        self.first, self.n_offers = self.first + dropped, self.n_offers - dropped
        self.rows = with_room(self.rows[dropped : dropped + self.n_offers + 1], self.n_offers // 2 + 16)
        self.rows[: self.n_offers + 1, START] -= start
        self._entries = with_room(self._entries[start:end], (end - start) // 2 + 16 * n_items * (1 + self.n_features))


@lean_kernel
def _write(
    rows: Ints, entries: Floats, row: int, ranking: Ints, features: Floats, tick: int, step: int, level: int
) -> bool:
    """Write an offer as number `row`. Return False if there may be no room."""
    n_items, n_features, end = len(ranking), features.shape[1], rows[row, START]
    if row + 1 == len(rows) or end + n_items * (1 + n_features) > len(entries):
        return False
    n_nonzero = 0
    for slot in range(n_items):
        entries[end], end = ranking[slot], end + 1
        for column in range(n_features):
            n_nonzero += features[ranking[slot], column] != 0
    is_sparse = 2 * n_nonzero < n_items * n_features
    for slot in range(n_items):
        for column in range(n_features):
            value = features[ranking[slot], column]
            if not is_sparse:
                entries[end], end = value, end + 1
            elif value != 0:
                entries[end], entries[end + 1], end = slot * n_features + column, value, end + 2
    rows[row, N_ITEMS], rows[row, OUTCOME], rows[row + 1, START] = n_items, WAITING, end
    rows[row, TICK], rows[row, STEP], rows[row, LEVEL] = tick, step, level
    return True


@lean_kernel
def _read(rows: Ints, entries: Floats, row: int, ranking: Ints, offered: Floats) -> None:
    """The inverse of `_write`. `offered` must hold zeros."""
    n_items, n_features = offered.shape
    start, end = rows[row, START] + n_items, rows[row + 1, START]
    is_sparse = end - start < n_items * n_features
    for slot in range(n_items):
        ranking[slot] = int(entries[start - n_items + slot])
        for column in range(0 if is_sparse else n_features):
            offered[slot, column] = entries[start + slot * n_features + column]
    for entry in range(start, end - 1 if is_sparse else start, 2):
        position = int(entries[entry])
        if 0 <= position < n_items * n_features:  # a loaded file may be damaged
            offered[position // n_features, position % n_features] = entries[entry + 1]
