"""From a solution of the compact LP to a mix of sets."""

from typing import NamedTuple

import numpy as np

from oracles.binary.matrices import entries_of
from oracles.binary.program import Family
from oracles.compiled import Bools, Floats, Ints
from oracles.policy.stock_run import StockRun

#: Fractions of an item are counted in whole parts, so that the split is exact. A float holds this many binary digits.
_DIGITS = 52
#: A set that earns less than this share of the whole is left by rounding.
_SLIVER = 1e-13


class Sets(NamedTuple):
    """The items of many sets end to end, the set that each belongs to, and each set's frequency."""

    items: Ints
    set_of: Ints
    frequencies: Floats

    def totals(self, amounts: Floats | Bools) -> Floats:
        """The sum over each set of an amount for each of `items`."""
        return np.bincount(self.set_of, amounts, len(self.frequencies)).astype(float)


def offer(run: StockRun, y: Floats, family: Family) -> None:
    """Offer the mix of members of `family` that sells what `y` does. Its last entry is y_0."""
    if not (y_0 := y[-1]) > 0:
        return
    fractions = np.where(family.forced, 1.0, y[:-1].clip(0, y_0) / y_0) * family.allowed
    fractions[run.is_sold_out & (run.weights > 0)] = 0.0  # a solver's tolerance would let a little through
    if not len(items := np.flatnonzero(fractions)):
        return
    # Systematic sampling makes a set for each distinct fraction, which is a lot of memory if the sets are large.
    is_unlimited = items in family and len(np.unique(fractions)) > _DIGITS
    sets = _by_binary_digits(items, fractions) if is_unlimited else _systematic(items, fractions, family)
    weights = run.weights[sets.items]
    denominators = 1 + sets.totals(weights)
    earnings = sets.frequencies * np.abs(sets.totals(weights * run.problem.revenues[sets.items]))
    is_shown = _are_members(sets, family) & (earnings > _SLIVER * earnings.sum())
    shares = y_0 * sets.frequencies * denominators * is_shown
    run.offer(sets.items, sets.set_of, weights / denominators[sets.set_of], shares)


def _by_binary_digits(items: Ints, fractions: Floats) -> Sets:
    """For items that may all be offered together: set j holds those whose fraction has a 1 as its digit j."""
    place_values, parts = 2 ** np.arange(_DIGITS), 2**_DIGITS - 1
    set_of, members = np.nonzero(place_values[:, None] & (fractions[items] * parts).astype(np.int64))
    return Sets(items[members], set_of, place_values / parts)


def _systematic(items: Ints, fractions: Floats, family: Family) -> Sets:
    """Systematic sampling: lay the fractions end to end, and take the items at u, u + 1, u + 2, … for each u in [0, 1).

    A run of items of total length L gives at most ⌈L⌉ of them, so each group is laid out as one run.
    """
    items = _group_by_group(items, family) if len(family.limits) else items
    parts = 2 ** min(_DIGITS, 62 - int(fractions.sum() + 1).bit_length())  # the total must fit in 64 bits
    ends = np.cumsum((fractions[items] * parts).astype(np.int64))
    offsets = np.unique(np.append(ends % parts, [0, parts]))  # the set changes only at these
    points = np.arange(ends[-1] // parts + 1)[:, None] * parts + offsets[:-1]
    past_the_end = len(fractions)
    table = np.sort(np.append(items, past_the_end)[ends.searchsorted(points, "right")].T)  # a row for each set
    is_item = table < past_the_end
    return Sets(table[is_item], np.nonzero(is_item)[0], np.diff(offsets) / parts)


def _group_by_group(items: Ints, family: Family) -> Ints:
    """`items` sorted by the groups that hold them, from the largest group in."""
    rows, members, _ = entries_of(family.matrix)
    groups: dict[int, list[int]] = {item: [] for item in items.tolist()}
    largest_first = np.lexsort((rows, -np.bincount(rows)[rows]))
    for row, member in zip(rows[largest_first].tolist(), members[largest_first].tolist(), strict=True):
        if member in groups:
            groups[member].append(row)
    return np.array(sorted(groups, key=groups.__getitem__), dtype=np.intp)


def _are_members(sets: Sets, family: Family) -> Bools:
    """Which sets keep the limits. Rounding can give one an item too many, and a forced item may be sold out."""
    from scipy import sparse

    ones = np.ones(len(sets.items))
    fits: Bools = sets.totals(ones) <= family.max_items
    fits &= sets.totals(family.forced[sets.items]) == family.forced.sum()
    if len(family.limits):
        holds = sparse.csr_array((ones, (sets.set_of, sets.items)), shape=(len(fits), len(family.allowed)))
        counts = (holds @ sparse.csr_array(family.matrix).T).tocoo()
        fits[counts.row[counts.data > family.limits[counts.col]]] = False
    return fits
