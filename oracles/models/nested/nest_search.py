"""The set with the greatest surplus in one nest, by a depth-first branch and bound on the relaxation."""

from typing import NamedTuple

import numpy as np

from oracles.clock import now
from oracles.compiled import Bools, Ints, inner, kernel
from oracles.models.nested.envelope import Levels, Nest, Node, Relaxed, Scratch, by_revenue, by_slopes
from oracles.models.nested.scaled import Scaled, exceeds, surplus, with_item

#: The kernel returns to Python after nodes with this many items in all, which takes some milliseconds.
SLICE = 50_000


class NestResult(NamedTuple):
    """The best set found, its surplus, and a bound on any other's. If the search closed, those two are the same."""

    chosen: Bools
    best: Scaled
    bound: Scaled


class _Tree(NamedTuple):
    """`fixed` is d for the item taken at depth d, −d for those left out there, and 0 for a free one."""

    fixed: Ints
    chosen: Bools


def search_nest(nest: Nest, room: int, levels: Levels, most_work: float, deadline: float) -> NestResult:
    """Search the sets that add at most `room` items. The root is always bounded, whatever the limits on effort."""
    tree = _Tree(np.zeros(len(nest.revenues), dtype=np.intp), np.zeros(len(nest.revenues), dtype=bool))
    best = surplus(nest.base, nest.dissimilarity, levels.sets)
    depth, best, root_bound = _explore(nest, room, levels, tree, 0, best, int(min(most_work, SLICE)))
    while depth > 0 and (most_work := most_work - SLICE) > 0 and now() < deadline:
        depth, best, _ = _explore(nest, room, levels, tree, depth, best, SLICE)
    return NestResult(tree.chosen, best, root_bound if depth > 0 and exceeds(root_bound, best) else best)


@kernel
def _explore(
    nest: Nest, room: int, levels: Levels, tree: _Tree, depth: int, best: Scaled, work: int
) -> tuple[int, Scaled, Scaled]:
    """Return the depth to go on from (0 once the search is over), the best surplus, and the first node's bound."""
    size = len(tree.fixed)
    taken, was_taken = np.empty(size, dtype=np.bool_), np.empty(size, dtype=np.bool_)
    scratch = Scratch(np.empty(size), np.empty(size), taken, was_taken, np.empty((64, 4)))
    first_bound = best
    for count in range(1 + work // (1 + size)):
        best, bound, item = _relax(nest, room, levels, tree, best, scratch)
        if count == 0:
            first_bound = bound
        if item >= 0:
            depth += 1
            tree.fixed[item] = depth
        else:
            depth = _backtrack(nest, tree.fixed)
        if depth == 0:
            break
    return depth, best, first_bound


@inner
def _relax(nest: Nest, room: int, levels: Levels, tree: _Tree, best: Scaled, scratch: Scratch) -> Relaxed:
    point, n_free = nest.base, 0
    for item in range(len(tree.fixed)):
        n_free += tree.fixed[item] == 0
        if tree.fixed[item] > 0:
            point, room = with_item(point, nest.log_weights[item], nest.revenues[item]), room - 1
    value = surplus(point, nest.dissimilarity, levels.sets)
    if exceeds(value, best):
        best = value
        for item in range(len(tree.fixed)):
            tree.chosen[item] = tree.fixed[item] > 0
    if room == 0:
        return Relaxed(best, best, -1)
    if n_free <= room:
        return by_revenue(nest, Node(tree.fixed, point, room), levels, best, tree.chosen)
    return by_slopes(nest, Node(tree.fixed, point, room), levels, best, tree.chosen, scratch)


@inner
def _backtrack(nest: Nest, fixed: Ints) -> int:
    """Leave out the item that was taken last, and free those fixed since. Return its depth, or 0 if there is none."""
    last, depth = -1, 0
    for item in range(len(fixed)):
        if fixed[item] > depth:
            last, depth = item, fixed[item]
    for item in range(len(fixed) if depth else 0):
        if fixed[item] < -depth:
            fixed[item] = 0
        # An item of the same weight and no more revenue goes too: a set that has it would do as well with `last`.
        is_no_better = nest.log_weights[item] == nest.log_weights[last] and nest.revenues[item] <= nest.revenues[last]
        if item == last or (fixed[item] == 0 and is_no_better):
            fixed[item] = -depth
    return depth
