"""From rules to the family of sets that they allow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oracles.binary.matrices import Entries, as_matrix, entries_of, stacked
from oracles.binary.program import Family
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.labels import Index
from oracles.rules.kinds import Rule


def as_rules(rules: Any) -> tuple[Rule, ...]:
    rules = tuple(rules) if hasattr(rules, "__iter__") and not isinstance(rules, str) else (rules,)
    for rule in rules:
        if not isinstance(rule, Rule):
            raise InputError(f"rules must be rules such as AtMost(...) or Include(...), not {rule!r}")
    return rules


@dataclass(frozen=True, eq=False)
class RuleRows:
    """The rows matrix @ x ≤ limits. Row k comes from `sources[origins[k]]`, which is a rule or a description."""

    matrix: Any
    limits: Floats
    origins: Ints
    sources: tuple[object, ...]

    @classmethod
    def of(cls, rules: Sequence[Rule], index: Index) -> "RuleRows":
        parts = []
        for rule in rules:
            try:
                parts.append(rule.rows(index))
            except InputError as error:
                raise InputError(f"in the rule {rule}: {error}") from None
        sizes = [size for part in parts for size in part.sizes]
        items = np.concatenate([np.empty(0, np.intp), *(part.items for part in parts)])
        values, at = np.empty(len(items)), 0
        for part in parts:
            values[at : at + len(part.items)] = part.values
            at += len(part.items)
        matrix = as_matrix(Entries(np.arange(len(sizes)).repeat(sizes), items, values), (len(sizes), index.n_items))
        limits = np.array([limit for part in parts for limit in part.limits], dtype=float)
        return cls(matrix, limits, np.arange(len(parts)).repeat([len(part.sizes) for part in parts]), tuple(rules))

    def on_entries(self, item_of: Ints) -> "RuleRows":
        """These rows where each item has several entries, of which at most one may be offered."""
        n_items, entries = self.matrix.shape[1], item_of.argsort(kind="stable")
        one_each = as_matrix(Entries(item_of[entries], entries, np.ones(len(entries))), (n_items, len(entries)))
        return replace(self, matrix=self.matrix[:, item_of]).with_rows(
            one_each, np.ones(n_items), "of one entry per item"
        )

    def with_rows(self, matrix: Any, limits: ArrayLike, source: str) -> "RuleRows":
        origins = np.append(self.origins, np.full(matrix.shape[0], len(self.sources)))
        return RuleRows(stacked(self.matrix, matrix), np.append(self.limits, limits), origins, (*self.sources, source))

    def family(self, max_items: int) -> Family:
        family = self._family
        return family if max_items >= family.max_items else replace(family, max_items=max_items)

    @cached_property
    def _family(self) -> Family:
        """With no size limit. A row on one item becomes a bound on it."""
        rows, items, values = entries_of(self.matrix)
        n_items, is_single = self.matrix.shape[1], np.bincount(rows, minlength=len(self.limits)) == 1
        family = Family.of_size(n_items, max_items=n_items)
        if not is_single.any():
            return replace(family, matrix=self.matrix, limits=self.limits)
        family.allowed[items[is_single[rows] & (values > self.limits[rows])]] = False
        family.forced[items[is_single[rows] & (self.limits[rows] < 0)]] = True
        return replace(family, matrix=self.matrix[~is_single], limits=self.limits[~is_single])

    def breach(self, items: Ints) -> str | None:
        """The first rule that a set breaks."""
        broken = self.matrix @ np.bincount(items, minlength=self.matrix.shape[1]) > self.limits
        return f"the rule {self.sources[self.origins[broken.argmax()]]}" if broken.any() else None
