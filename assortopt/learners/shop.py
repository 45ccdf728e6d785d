"""A learner that speaks in tables and labels: what `assortopt learn` keeps in its state file."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from assortopt.fitting.design import Design
from assortopt.fitting.model import Model
from assortopt.io.formats import Source, read_table
from assortopt.io.outcomes import chosen_label, decision_ids, require_whole_id
from assortopt.io.tables import Table
from assortopt.io.times import read_times
from assortopt.learners.base import EstimatingLearner
from assortopt.learners.shop_features import NewLevel, ShopFeatures
from assortopt.learners.shop_offers import Offering
from assortopt.learners.warm_start import warm_start
from oracles.errors import InputError

CHANGED = "Tastes changed, so the estimate started anew from decision"
#: Makes a learner with a given number of features.
Maker = Callable[[int], EstimatingLearner]


class Receipt(NamedTuple):
    """What became of a table's rows. The skipped ones are repeats, or else about the `forgotten` decisions."""

    n_applied: int
    n_skipped: int
    forgotten: list[int]


class Shop:
    """`learner`, whose features are those of `design`, then `n_spare` for new items and categories, then any constant.

    A call that fails may leave it half changed, so save it only after one that succeeds.
    """

    def __init__(self, learner: EstimatingLearner, design: Design, n_spare: int = 0) -> None:
        self.learner, self.design, self.n_outcomes = learner, design, 0
        self.new_levels: list[NewLevel] = [None] * n_spare
        self._offers: dict[int, dict[str, int]] = {}  # per decision that the learner keeps, the position of each label
        # The latest ones, to tell a repeat from a change: a label, "" for no purchase, or None for a cancellation.
        self._outcomes: OrderedDict[int, str | None] = OrderedDict()

    @classmethod
    def from_columns(cls, make: Maker, columns: list[str]) -> "Shop":
        return cls(make(len(columns) + 1), Design(columns, []))

    @classmethod
    def from_model(cls, make: Maker, model: Model, n_spare: int) -> "Shop":
        """Only a model with effects of items or categories needs spare features."""
        n_spare = n_spare if model.design.factors else 0
        padded = replace(
            model, theta=np.pad(model.theta, (0, n_spare)), information=np.pad(model.information, (0, n_spare))
        )
        learner = warm_start(make(len(padded.theta) + (not model.has_outside)), padded)
        learner.feature_names = None  # the spare ones have none
        return cls(learner, model.design, n_spare)

    def estimates(self) -> pd.DataFrame:
        """A row for each feature that is in use."""
        new_names = [level and f"{level[0]}[{level[1]}] (new)" for level in self.new_levels]
        names = [*self.design.names, *new_names, self.design.constant_name][: self.learner.n_features]
        return pd.DataFrame({"feature": names, "estimate": self.learner.theta}).dropna(subset="feature")

    def offer(
        self,
        catalog: Source | None,
        count: int = 1,
        rules: str | None = None,
        *,
        visitors: Source | None = None,
        at: datetime | None = None,
    ) -> tuple[pd.DataFrame, list[str]]:
        """Make a decision for each of the `visitors`, or else `count` of them.

        Returns a row per decision and item, in which an empty offer has a blank item, and notes for the caller.
        """
        learner, offering = self.learner, Offering(catalog, rules, visitors)
        guests = offering.visitors
        count = count if guests is None else len(guests)
        if count > (most := learner.ledger.max_pending):
            raise InputError(f"cannot make {count} offers at once: this learner was started with --max-pending {most}")
        n_spare, n_changes = self.new_levels.count(None), len(learner.estimate.changes)
        features = ShopFeatures(self.design, self.new_levels, learner.n_features, offering.items, guests)
        times = [at] * count if guests is None else self._times(guests.first_rows, at)
        ids = [""] * count if guests is None else guests.first_rows.text("visitor")
        rows: list[tuple[int, str, str, int | str]] = []
        learner.expect_batch(count)
        with offering.limiting(learner):
            for visitor, time in sorted(enumerate(times), key=lambda visit: visit[1] or 0):
                key, offered = offering.select(learner, features, visitor, time)
                self._offers[key] = offered
                rows += [(key, ids[visitor], label, slot) for slot, label in enumerate(offered, start=1)]
                if not offered:
                    rows.append((key, ids[visitor], "", ""))
        self._forget()
        table = pd.DataFrame(rows, columns=["decision", "visitor", "item", "slot"])
        if guests is None:
            del table["visitor"]
        if learner.slots is None:
            del table["slot"]
        added = [
            f"{column}[{label}]" for column, label in filter(None, self.new_levels[len(self.new_levels) - n_spare :])
        ]
        notes = {
            "New to the model, and given an effect of their own": added,
            "New to the model, which has no room left, so they are taken to be average": features.unlisted,
            CHANGED: list(map(str, learner.estimate.changes[n_changes:])),
        }
        return table, [f"{words}: {', '.join(names)}" for words, names in notes.items() if names]

    def record(self, source: Source, at: datetime | None = None, *, replacing: bool = False) -> Receipt:
        """Apply a table of `decision` and `chosen` (blank for no purchase), once all of it has been checked.

        An outcome that differs from a recorded one is an error, unless it is `replacing` that one.
        """
        table = read_table(source, required=["decision", "chosen"], may_be_empty=True, whole_rows=True)
        keys, times = decision_ids(table, self.learner.ledger.n_decisions), self._times(table, at)
        given: dict[int, tuple[str, int]] = {}  # each decision's outcome, and its row
        for row, (key, typed) in enumerate(zip(keys, table.text("chosen"), strict=True)):
            if not self._knows(key):
                continue
            offered, earlier = self._offers.get(key), self._outcomes.get(key)
            label = chosen_label(table, row, typed, offered or [earlier or ""])
            if key in given and given[key][0] != label:
                first = table.row_numbers[given[key][1]]
                raise table.error(row, "chosen", f"decision {key} already has another outcome in row {first}")
            if problem := self._objection(key, label, replacing):
                raise table.error(row, "chosen", problem)
            given.setdefault(key, (label, row))

        n_applied = 0
        # The order of the rows must not matter, and reports that have times count in the order that they came.
        for key, (label, row) in sorted(given.items(), key=lambda entry: (times[entry[1][1]] or 0, entry[0])):
            if key not in self._outcomes:
                self.learner.update(key, self._offers[key].get(label), at=times[row])
                self.n_outcomes += 1
            elif self._outcomes[key] not in (None, label):
                self.learner.correct(key, self._offers[key].get(label))
            else:
                continue
            self._outcomes[key] = label
            n_applied += 1
        if replacing and n_applied:  # each correction takes one step, and many steps add up their errors
            self.learner.estimate.refit()
        return self._receipt(keys, n_applied)

    def cancel(self, source: Source) -> Receipt:
        """Withdraw the offers in a table's column `decision`, once all of it has been checked."""
        table = read_table(source, required=["decision"], may_be_empty=True, whole_rows=True)
        ledger = self.learner.ledger
        keys = decision_ids(table, ledger.n_decisions)
        require_whole_id(table, keys, ledger.n_decisions)
        table.require([self._outcomes.get(key) is None for key in keys], "decision", "has an outcome, so it was shown")
        keys = sorted(set(keys))
        waiting = [key for key in keys if key in self._offers and key not in self._outcomes]
        for key in waiting:
            self.learner.cancel(key)
            self._outcomes[key] = None
        return self._receipt(keys, len(waiting))

    def _objection(self, key: int, label: str, replacing: bool) -> str | None:
        """Why a known decision cannot have this outcome, if it cannot."""
        if key in self._outcomes:
            earlier = self._outcomes[key]
            if label == (earlier or ""):
                return None
            if earlier is None:
                return f"decision {key} was cancelled, as never shown"
            if not replacing:
                outcome = earlier or "no purchase"
                return f"decision {key} already has the outcome {outcome!r}: 'assortopt learn correct' replaces it"
            if key not in self._offers:
                return f"the outcome of decision {key} is too old to be corrected"
        if label and label not in self._offers[key]:
            return f"decision {key} offered {list(self._offers[key])}, not {label!r}; leave it blank for no purchase"
        return None

    def _times(self, table: Table, default: datetime | None) -> list[datetime | None]:
        """Only a learner whose window is a time reads the table's time stamps."""
        times = read_times(table) if isinstance(self.learner.ledger.window, timedelta) else None
        return [default] * len(table) if times is None else list(times)

    def _knows(self, key: int) -> bool:
        return key in self._offers or key in self._outcomes

    def _receipt(self, keys: list[int], n_applied: int) -> Receipt:
        forgotten = sorted({key for key in keys if not self._knows(key)})
        return Receipt(n_applied, len(keys) - n_applied, forgotten)

    def _forget(self) -> None:
        """Keep the offers that the learner keeps, with their outcomes, and the latest outcomes besides."""
        for key in list(takewhile(lambda key: not self.learner.remembers(key), self._offers)):  # the oldest go first
            del self._offers[key]
        for key in list(self._outcomes)[: -self.learner.ledger.max_pending]:
            if key not in self._offers:
                del self._outcomes[key]
