"""From rules to the family of sets that they allow."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from oracles.binary.matrices import Entries, as_matrix, entries_of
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

    def family(self, max_items: int) -> Family:
        family = self._family
        return family if max_items >= family.max_items else replace(family, max_items=max_items)

    @cached_property
    def _family(self) -> Family:
        """With no size limit. A row on one item becomes a bound on it."""
        rows, items, values = entries_of(self.matrix)
        family, is_single = Family.of_size(*[self.matrix.shape[1]] * 2), np.bincount(rows, None, len(self.limits)) == 1
        if not is_single.any():
            return replace(family, matrix=self.matrix, limits=self.limits)
        family.allowed[items[is_single[rows] & (values > self.limits[rows])]] = False
        family.forced[items[is_single[rows] & (self.limits[rows] < 0)]] = True
        return replace(family, matrix=self.matrix[~is_single], limits=self.limits[~is_single])

    def breach(self, items: Ints) -> str | None:
        """The first rule that a set breaks."""
        broken = self.matrix @ np.bincount(items, minlength=self.matrix.shape[1]) > self.limits
        return f"the rule {self.sources[self.origins[broken.argmax()]]}" if broken.any() else None
