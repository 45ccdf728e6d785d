"""One call for offers: its catalog, its rules and its visitors."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import numpy as np
import pandas as pd

from assortopt.io.catalog_rows import CatalogRows
from assortopt.io.formats import Source
from assortopt.io.rules_file import RulesFile, read_rules
from assortopt.io.visitors import Visitors
from assortopt.learners.base import EstimatingLearner, MNLLearner
from assortopt.learners.shop_features import ShopFeatures
from oracles.checks import as_slots
from oracles.compiled import Floats, Ints
from oracles.errors import InfeasibleError, InputError

_HINT = ". A table with a row per visitor and item goes after --visitors"


class Offering:
    """What may be offered to whom. `items` has a row for each item that is available."""

    def __init__(self, catalog: Source | None, rules: str | None, visitors: Source | None) -> None:
        self._catalog = None if catalog is None else _read_catalog(catalog)
        self.visitors = None if visitors is None else Visitors(visitors, self._catalog)
        self._limits = RulesFile(None, [], None)
        if self._catalog is not None:
            self._positions = np.flatnonzero(self._catalog.available)
            self.items = self._catalog.table.take(self._positions)
            if rules is not None:
                self._limits = read_rules(rules, self._catalog)
        elif self.visitors is None or rules is not None:
            raise InputError("give a catalog" + (", or --visitors" if rules is None else ": the rules speak of one"))
        if self.visitors is not None:
            self.items = self.visitors.items
        self._names = self.items.text("item")  # outcomes name the items as text
        self._revenues, self._own_revenues = self.items.numbers("revenue"), None
        if self.visitors is not None and self.visitors.lists_items and "revenue" in self.visitors.table:
            self._own_revenues = self.visitors.table.numbers("revenue")

    @contextmanager
    def limiting(self, learner: EstimatingLearner) -> Iterator[None]:
        """Within this block, the learner keeps to the rules file."""
        limit, rules, slots = self._limits
        if slots is not None:
            _adopt_slots(learner, slots)
        own = learner.max_items, learner.rules
        learner.rules = (*learner.rules, *rules)
        if limit is not None:
            learner.max_items = min(learner.max_items, limit)
        try:
            yield
        finally:
            learner.max_items, learner.rules = own

    def select(
        self, learner: MNLLearner, features: ShopFeatures, visitor: int, at: datetime | None
    ) -> tuple[int, dict[str, int]]:
        """A visitor's decision: its id, and the learner's position for each label, first slot first."""
        items, rows = (np.arange(len(self.items)), slice(0)) if self.visitors is None else self.visitors.rows(visitor)
        matrix = features.of(items, rows)
        revenues = self._revenues[items] if self._own_revenues is None else self._own_revenues[rows]
        try:
            if learner.rules:
                return self._select_in_catalog(learner, items, matrix, revenues, at)
            decision = learner.select(matrix, revenues, at=at)
        except (InputError, InfeasibleError) as error:
            if self.visitors is None:
                raise
            raise self.visitors.first_rows.error(visitor, "visitor", str(error)) from None
        return decision.id, {self._names[items[item]]: item for item in decision.ranking.tolist()}

    def _select_in_catalog(
        self, learner: MNLLearner, items: Ints, matrix: Floats, revenues: Floats, at: datetime | None
    ) -> tuple[int, dict[str, int]]:
        """Rules speak of the whole catalog, so the learner gets all of it, and a mask of this visitor's `items`."""
        assert self._catalog is not None
        labels, positions = self._catalog.labels, self._positions[items]
        all_features, all_revenues = np.zeros((len(labels), learner.n_features)), np.zeros(len(labels))
        available = np.zeros(len(labels), dtype=bool)
        all_features[positions], all_revenues[positions], available[positions] = matrix, revenues, True
        decision = learner.select(all_features, pd.Series(all_revenues, index=labels), available, at=at)
        names = self._names[np.searchsorted(self._positions, decision.ranking)]
        return decision.id, dict(zip(names, decision.ranking.tolist(), strict=True))


def _adopt_slots(learner: EstimatingLearner, slots: Floats) -> None:
    """The estimate reads all of its visits with the same slots, so the first offers settle them."""
    if learner.slots is None and not learner.ledger.n_decisions:
        learner.slots = as_slots(slots)
        learner.max_items, learner.estimate.offsets = min(learner.max_items, len(slots)), np.log(slots)
    elif learner.slots is None or not np.array_equal(learner.slots, slots):
        own = "no slots" if learner.slots is None else f"the slots {learner.slots.tolist()}"
        raise InputError(
            f"the rules have the slots {slots.tolist()}, but this learner has {own}, and that cannot change: "
            "take them out of the rules, or start a new learner"
        )


def _read_catalog(source: Source) -> CatalogRows:
    try:
        catalog = CatalogRows(source)
    except InputError as error:
        raise InputError(f"{error}{_HINT}" if "duplicate label" in str(error) else str(error)) from None
    if catalog.n_items < len(catalog.table):
        problem = "must have one row per item: a learner takes no segments or price menus"
        raise InputError(f"{catalog.table.name} {problem}{_HINT}")
    return catalog
