"""From rules to the family of sets that they allow."""

from collections.abc import Sequence
from typing import Any

import numpy as np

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


def rule_matrix(rules: Sequence[Rule], index: Index) -> tuple[Any, Floats, Ints]:
    """The sparse matrix and the limits of all the rules' rows, and the rule that each row came from."""
    from scipy import sparse

    items, values, sizes, limits, counts = [np.empty(0, np.intp)], [], [0], [], []
    for rule in rules:
        try:
            rows = rule.rows(index)
        except InputError as error:
            raise InputError(f"in the rule {rule}: {error}") from None
        items.append(rows.items)
        values.append(rows.values)
        sizes += rows.sizes
        limits += rows.limits
        counts.append(len(rows.sizes))
    starts, data, at = np.cumsum(sizes), np.empty(sum(sizes)), 0
    for some_items, some_values in zip(items[1:], values, strict=True):
        data[at : at + len(some_items)] = some_values
        at += len(some_items)
    matrix = sparse.csr_array((data, np.concatenate(items), starts), shape=(len(limits), index.n_items))
    return matrix, np.array(limits, dtype=float), np.repeat(np.arange(len(rules)), counts)


def as_family(matrix: Any, limits: Floats, max_items: int) -> Family:
    """The family of these rows. A row on one item becomes a bound on it."""
    family = Family.of_size(matrix.shape[1], max_items)
    single = np.diff(matrix.indptr) == 1
    if single.any():
        entries = matrix.indptr[:-1][single]
        family.allowed[matrix.indices[entries][matrix.data[entries] > limits[single]]] = False
        family.forced[matrix.indices[entries][limits[single] < 0]] = True
        matrix, limits = matrix[~single], limits[~single]
    return Family(family.max_items, matrix, limits, family.forced, family.allowed)
