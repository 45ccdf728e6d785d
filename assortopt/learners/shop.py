"""A learner that speaks in tables and labels: what `assortopt learn` keeps in its state file."""

import re
from collections import OrderedDict

import numpy as np
import pandas as pd

from assortopt.fitting.design import Design
from assortopt.io.catalog import Catalog
from assortopt.io.formats import Source, read_table
from assortopt.io.rules_file import read_rules
from assortopt.io.tables import category_key
from assortopt.learners.base import MNLLearner
from oracles.errors import InputError


class Shop:
    """`learner`, whose features come from a catalog through `design`, and then a column of ones if it has room."""

    def __init__(self, learner: MNLLearner, design: Design) -> None:
        self.learner, self.design, self.n_outcomes = learner, design, 0
        self._offers: dict[int, dict[str, int]] = {}  # per waiting decision, the position of each label
        self._outcomes: OrderedDict[int, str] = OrderedDict()  # the latest ones, to tell a repeat from a change

    @property
    def names(self) -> list[str]:
        return [*self.design.names, self.design.constant_name][: self.learner.n_features]

    def offer(self, source: Source, count: int, rules: str | None = None) -> pd.DataFrame:
        """Make `count` decisions on a catalog. Returns a row per decision and item; an empty offer has a blank item."""
        learner, catalog = self.learner, Catalog(source)
        table, labels, rows = catalog.table, catalog.labels, []
        if len(labels) < len(table):
            raise InputError(f"{table.name} must have one row per item: a learner takes no segments or price menus")
        available, names = catalog.available, table.text("item")  # outcomes name the items as text
        matrix, revenues = np.ones((len(table), learner.n_features)), pd.Series(table.numbers("revenue"), index=labels)
        matrix[available, : len(self.design.names)] = self.design.matrix(table.take(available))
        own = learner.max_items, learner.rules
        limit, extra, slots = (None, [], None) if rules is None else read_rules(rules, catalog)
        if slots is not None:
            raise InputError(f"{rules} has slots, which a learner takes only when it is started")
        learner.max_items, learner.rules = own[0] if limit is None else min(own[0], limit), (*own[1], *extra)
        try:
            for _ in range(count):
                decision = learner.select(matrix * available[:, None], revenues, available)
                self._offers[decision.id] = {names[item]: item for item in decision.items.tolist()}
                rows += [(decision.id, label) for label in self._offers[decision.id] or [""]]
        finally:
            learner.max_items, learner.rules = own
        self._offers = {key: self._offers[key] for key in learner.ledger.pending}
        return pd.DataFrame(rows, columns=["decision", "item"])

    def record(self, source: Source) -> tuple[int, int]:
        """Apply a table of `decision` and `chosen` (blank for no purchase), whole or not at all.

        Returns how many outcomes were new, and how many were skipped as repeats or as too late.
        """
        table = read_table(source, required=["decision", "chosen"], may_be_empty=True, whole_rows=True)
        keys, new = table.numbers("decision"), dict[int, str]()
        known = (keys == keys.round()) & (keys >= 0) & (keys < self.learner.ledger.n_decisions)
        table.require(known, "decision", "is not a decision that this learner has made")
        for row, (key, typed) in enumerate(zip(keys.astype(int).tolist(), table.text("chosen"), strict=True)):
            offered, earlier = self._offers.get(key), new.get(key, self._outcomes.get(key))
            label = _meant(typed, list(offered or [earlier or ""]))
            if earlier not in (None, label):
                raise table.error(row, "chosen", f"decision {key} already has the outcome {earlier or 'no purchase'!r}")
            if offered is not None and label and label not in offered:
                raise table.error(
                    row,
                    "chosen",
                    f"decision {key} offered {list(offered)}, not {label!r}; leave it blank for no purchase",
                )
            may_be_cut_off = table.may_be_cut_off and row == len(table) - 1 and table["chosen"] is table.cells[-1]
            if may_be_cut_off and any(other != label and other.startswith((label, typed)) for other in offered or ()):
                raise table.error(
                    row, "chosen", "the file may be cut off here: if it is whole, end it with a line break"
                )
            if offered is not None:
                new[key] = label
        for key, label in sorted(new.items()):
            self.learner.update(key, self._offers.pop(key).get(label))
            self._outcomes[key] = label
        while len(self._outcomes) > self.learner.ledger.max_pending:
            self._outcomes.popitem(last=False)
        self.n_outcomes += len(new)
        return len(new), len(table) - len(new)


def _meant(typed: str, labels: list[str]) -> str:
    """The one of `labels` that an outcome's cell stands for, or else the cell."""
    if typed in labels:
        return typed
    if re.fullmatch(r"-?\d{1,15}[.,]0+", typed):  # pandas writes 1002.0 beside a blank; a longer id may be rounded
        alike = [label for label in labels if category_key(label) == category_key(typed)]
        return alike[0] if len(alike) == 1 else typed
    return typed.removeprefix("'")  # as exported, to stay text
