"""The limits that split by nest, read from a family's rows."""

from typing import NamedTuple

import numpy as np

from oracles.binary.matrices import entries_of
from oracles.binary.program import Family
from oracles.compiled import Ints
from oracles.models.nested.model import NestedLogit


class SizeLimits(NamedTuple):
    """The most items in each nest and overall, and whether those say all that the family's rows do."""

    per_nest: Ints
    overall: int
    are_all_rows: bool


def size_limits(model: NestedLogit, family: Family) -> SizeLimits:
    """A row is a size limit if it counts all the allowed items of one nest, or of every nest, and no others."""
    sizes = np.bincount(model.nests[family.allowed], minlength=len(model.dissimilarities))
    per_nest, overall, are_all_rows = sizes.copy(), family.max_items, True
    rows, items, values = entries_of(family.matrix)
    starts = rows.searchsorted(np.arange(len(family.limits) + 1))
    for start, end, limit in zip(starts[:-1], starts[1:], family.limits, strict=True):
        is_allowed = family.allowed[items[start:end]]
        nests, row = model.nests[items[start:end][is_allowed]], values[start:end][is_allowed]
        if row.clip(min=0).sum() <= limit:
            continue
        is_count = limit >= 0 and (row == 1).all()
        if is_count and len(row) == sizes[nests[0]] and (nests == nests[0]).all():
            per_nest[nests[0]] = min(per_nest[nests[0]], int(limit))
        elif is_count and len(row) == sizes.sum():
            overall = min(overall, int(limit))
        else:
            are_all_rows = False
    return SizeLimits(per_nest, overall, are_all_rows)
