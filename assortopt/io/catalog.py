"""Catalogs as problems."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assortopt.io.catalog_models import LARGEST_FACTOR, own_model
from assortopt.io.catalog_rows import CatalogRows
from assortopt.io.formats import Source
from assortopt.io.rules_file import read_rules
from oracles.checks import as_floats
from oracles.compiled import Ints
from oracles.errors import InputError
from oracles.labels import Index
from oracles.models.base import ChoiceModel
from oracles.problem import Problem
from oracles.reductions.price_menus import PricingProblem
from oracles.rules.kinds import Exclude, Rule
from oracles.rules.rows import as_rules

Rules = str | os.PathLike[str] | Iterable[Rule] | None


def read_catalog(
    source: Source,
    *,
    max_items: int | None = None,
    rules: Rules = None,
    outside_weight: float = 1.0,
    slots: ArrayLike | None = None,
) -> Problem:
    """The problem for a file or data frame with the columns `item`, `revenue`, and `weight` or `utility`.

    Further columns state other models and fixed costs. `rules` is a list of rules, or the path of a rules file, whose
    own settings `max_items` and `slots` override.

    Examples
    --------
    >>> ao.solve(ao.read_catalog("examples/catalog.csv", max_items=2)).labels
    ['house-blend-1kg', 'capsules-50']
    """
    catalog = Catalog(source)
    return catalog.problem(own_model(catalog, outside_weight), catalog.limits(max_items, rules, slots))


class Catalog(CatalogRows):
    """A catalog, from which problems are made."""

    def limits(self, max_items: int | None, rules: Rules, slots: ArrayLike | None) -> dict[str, Any]:
        """A problem's `max_items`, `rules` and `slots`. Items that are not available are excluded."""
        if isinstance(rules, str | os.PathLike):
            own_limit, rules, own_slots = read_rules(rules, self)
            max_items, slots = own_limit if max_items is None else max_items, own_slots if slots is None else slots
        if slots is not None and (as_floats(slots, "slots") > LARGEST_FACTOR).any():
            raise InputError(f"a slot's visibility multiplies an item's weight, so write 60% as 0.6: they are {slots}")
        if (gone := ~self.available).any():
            rules = [*as_rules(rules or ()), Exclude(self.labels[gone], name="the items that are not available")]
        return {"max_items": max_items, "rules": rules or (), "slots": slots}

    def problem(self, model: ChoiceModel, limits: dict[str, Any], rows: Ints | None = None) -> Problem:
        """The problem whose entries are these `rows`, by default `entry_rows`. `model` has an item for each."""
        rows, labels = self.entry_rows if rows is None else rows, self.ids
        revenues = self.per_group(self.offer_of, "revenue")[self.offer_of[rows]]
        costs = self.per_group(self.item_of, "fixed_cost")[self.item_of[rows]] if "fixed_cost" in self.table else None
        if self.prices is None:
            return Problem(revenues, model=model, fixed_costs=costs, labels=labels, **limits)
        items, menus = Index(len(labels), labels), (self.item_of[rows], np.array(self.prices[rows]))
        return PricingProblem.of_entries(items, *menus, revenues, model=model, fixed_costs=costs, **limits)
