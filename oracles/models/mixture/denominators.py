"""A search that branches on each segment's denominator. It suits fixed costs, and large catalogs with few segments.

A node holds each segment's revenue and denominator within a box, and is bounded by the LP of `box_lp`. That LP's
prices fix items and narrow the boxes. The node then splits a box while boxes cause much of its gap, or else an item.
"""

import numpy as np

from oracles.binary.dual_simplex import Simplex, relax
from oracles.binary.program import Family
from oracles.compiled import Floats, inner, kernel
from oracles.models.mixture.box_lp import (
    HIGH_D,
    HIGH_R,
    LOW_D,
    LOW_R,
    ROUNDING,
    BoxLP,
    box_lp,
    load_basis,
    save_basis,
    sides,
    spare,
)
from oracles.models.mixture.depth_first import (
    FREE,
    IN,
    OUT,
    DepthFirst,
    Instance,
    Node,
    Stack,
    Statuses,
    branch_on,
    consider,
    has_work,
    open_node,
    push_copy,
    take,
)
from oracles.models.mixture.segments import Segments
from oracles.run import Run


def denominator_search(run: Run, mixture: Segments, family: Family) -> DepthFirst:
    """A node's notes are its box (segments, 4), then which rows were tight in its parent's LP."""
    n_segments = len(mixture.shares)
    notes = np.zeros(8 * n_segments + len(family.limits) + 1)
    box = notes[: 4 * n_segments].reshape(n_segments, 4)
    box[:] = -np.inf, 0.0, 1.0, np.inf
    box[:, HIGH_R] = mixture.own_optima(family.max_items)
    notes[4 * n_segments : 8 * n_segments : 4] = True
    return DepthFirst(run, mixture, family, "denominators", _search, notes)


@kernel
def _search(instance: Instance, stack: Stack, node: Node, work: int) -> None:
    n_items, n_segments = instance.weights.shape
    variables, rounded = np.arange(n_items + n_segments), np.empty(n_items, np.int8)
    while work > 0 and has_work(stack):
        top, work = stack.size[0] - 1, work - n_items - 2000
        status, is_tight = stack.statuses[top], stack.notes[top][4 * n_segments :]
        box = stack.notes[top][: 4 * n_segments].reshape(n_segments, 4)
        n_free, cost = open_node(instance, stack, node)
        n_free = _drop_heavy(instance, node, n_free, box, status)
        if n_free <= 0 or not _fit_box(instance, node, n_free, stack.target[1] + cost, box):
            stack.size[0] -= 1
            continue
        lp, constant = box_lp(instance, node, n_free, box), -cost
        for segment in range(n_segments):
            constant += instance.shares[segment] * box[segment, LOW_R]
        constant += ROUNDING * (abs(constant) + abs(cost))
        load_basis(lp, node, n_free, status, is_tight)
        bound, n_pivots = relax(lp.simplex, variables[: n_free + n_segments], lp.room, stack.target[1] - constant)
        work -= (n_pivots + 4) * (n_free + 2 * len(lp.room)) * len(lp.room)
        bound = np.inf if np.isnan(bound + constant) else bound + constant  # NaN proves nothing
        if bound > stack.target[1]:
            segment, denominator, error = _most_overrated(instance, node, n_free, lp.simplex, box)
            item = _most_doubtful(instance, node, n_free, lp.simplex)
            _round_down(instance, stack, node, n_free, lp.simplex, cost, rounded)
        slack = bound - stack.target[1]
        if bound <= stack.target[1]:
            stack.size[0] -= 1
            continue
        save_basis(lp, node, n_free, status, is_tight)
        n_fixed, before = _fix_items(lp.simplex, node, n_free, slack, status), sides(box, segment)
        _narrow(lp, n_free, slack, box)
        if n_fixed > n_free // 2:  # bound it again before splitting it
            continue
        if error > 0.3 * slack and n_free > n_segments + 3 and before[HIGH_D] > before[LOW_D] * (1 + 1e-9):
            first = stack.notes[push_copy(stack)][4 * segment :]
            _split_box(lp, segment, before, lp.simplex.x[n_free + segment], denominator, slack, first, box[segment])
        elif status[item] >= FREE:
            branch_on(stack, item)


@inner
def _drop_heavy(instance: Instance, node: Node, n_free: int, box: Floats, status: Statuses) -> int:
    """Rule out the items that would take a denominator out of its box. Return how many are still free."""
    n_kept = 0
    for slot in range(n_free):
        item, fits = node.free[slot], True
        for segment in range(len(box)):
            fits &= node.totals[segment] + instance.weights[item, segment] <= box[segment, HIGH_D] * (1 + ROUNDING)
        status[item], node.free[n_kept] = status[item] if fits else OUT, item
        n_kept += fits
    return n_kept


@inner
def _fit_box(instance: Instance, node: Node, n_free: int, target: float, box: Floats) -> bool:
    """Narrow the box to what the free items can reach, and to what can earn `target`. Return whether any is left."""
    dearest, cheapest, n_segments = -np.inf, np.inf, len(instance.shares)
    for slot in range(n_free):
        item = node.free[slot]
        dearest, cheapest = max(dearest, instance.revenues[item]), min(cheapest, instance.revenues[item])
        target += min(instance.costs[item], 0.0)
    for segment in range(n_segments):
        heaviest = total = 0.0
        for slot in range(n_free):
            weight = instance.weights[node.free[slot], segment]
            heaviest, total = max(heaviest, weight), total + weight
        reach = node.totals[segment] + min(total, node.room[-1] * heaviest)
        revenue = node.earned[segment] / node.totals[segment]
        margin = ROUNDING * abs(revenue)
        box[segment, LOW_D] = max(box[segment, LOW_D], node.totals[segment] * (1 - ROUNDING))
        box[segment, HIGH_D] = min(box[segment, HIGH_D], reach * (1 + ROUNDING))
        box[segment, LOW_R] = max(box[segment, LOW_R], min(revenue - margin, cheapest))
        box[segment, HIGH_R] = min(box[segment, HIGH_R], max(revenue + margin, dearest))
        target -= instance.shares[segment] * box[segment, HIGH_R]
    for segment in range(n_segments):
        box[segment, LOW_R] = max(box[segment, LOW_R], box[segment, HIGH_R] + target / instance.shares[segment])
        if box[segment, LOW_R] > box[segment, HIGH_R] or box[segment, LOW_D] > box[segment, HIGH_D]:
            return False
    return True


@inner
def _most_overrated(instance: Instance, node: Node, n_free: int, lp: Simplex, box: Floats) -> tuple[int, float, float]:
    """The segment whose revenue the LP overrates most, its denominator at the LP's point, and the error of all."""
    worst, its_denominator, worst_error, total_error = 0, 1.0, -np.inf, 0.0
    for segment in range(len(instance.shares)):
        earned, total = node.earned[segment], node.totals[segment]
        for slot in range(n_free):
            weight = lp.x[slot] * instance.weights[node.free[slot], segment]
            earned, total = earned + weight * instance.revenues[node.free[slot]], total + weight
        low_r, high_r, low_d, high_d = sides(box, segment)
        claimed = low_r + lp.x[n_free + segment] * (high_r - low_r)
        # The box accounts for this much at most. Beside a huge weight, the LP's tolerances add more.
        error = instance.shares[segment] * min(claimed - earned / total, (high_r - low_r) * (high_d / low_d - 1))
        total_error += max(error, 0.0)
        if error > worst_error:
            worst, its_denominator, worst_error = segment, total, error
    return worst, its_denominator, total_error


@inner
def _most_doubtful(instance: Instance, node: Node, n_free: int, lp: Simplex) -> int:
    """The free item whose rounding would move the denominators most."""
    best, most = 0, -1.0
    for slot in range(n_free):
        size = 1e-6
        for segment in range(len(instance.shares)):
            weight = instance.weights[node.free[slot], segment]
            size += instance.shares[segment] * weight / (node.totals[segment] + weight)
        doubt = size * (min(lp.x[slot], 1 - lp.x[slot]) + 1e-6 * (1 + lp.x[slot]))
        if doubt > most:
            best, most = slot, doubt
    return node.free[best]


@inner
def _round_down(
    instance: Instance, stack: Stack, node: Node, n_free: int, lp: Simplex, cost: float, rounded: Statuses
) -> None:
    """Consider the set of the items that the LP takes whole. This spoils the node's sums."""
    for item in range(len(rounded)):
        rounded[item] = stack.statuses[stack.size[0] - 1, item]
    for slot in range(n_free):
        if lp.x[slot] > 1 - 1e-9:
            rounded[node.free[slot]] = IN
            cost += take(instance, node, node.free[slot])
    consider(instance, stack, node, rounded, cost)


@inner
def _fix_items(lp: Simplex, node: Node, n_free: int, slack: float, status: Statuses) -> int:
    """Fix the items whose flip would cost the bound more than `slack`. Return how many."""
    n_fixed = 0
    for slot in range(n_free):
        if abs(lp.reduced[slot]) > slack:
            status[node.free[slot]], n_fixed = IN if lp.reduced[slot] > 0 else OUT, n_fixed + 1
    return n_fixed


@inner
def _narrow(lp: BoxLP, n_free: int, slack: float, box: Floats) -> None:
    """Moving away from a side of the box that has a price costs the bound that much. It can spare only `slack`."""
    for segment in range(len(box)):
        (low_r, high_r, low_d, high_d), reduced = sides(box, segment), lp.simplex.reduced[n_free + segment]
        if reduced > slack:
            box[segment, LOW_R] = high_r - (high_r - low_r) * slack / reduced
        elif -reduced > slack:
            box[segment, HIGH_R] = low_r - (high_r - low_r) * slack / reduced
        box[segment, HIGH_D] = min(high_d, low_d * (1 + ROUNDING) + spare(lp, 4 * segment + LOW_D, slack))
        box[segment, LOW_D] = max(low_d, high_d * (1 - ROUNDING) - spare(lp, 4 * segment + HIGH_D, slack))


@inner
def _split_box(
    lp: BoxLP,
    segment: int,
    before: tuple[float, float, float, float],
    place: float,
    denominator: float,
    slack: float,
    first: Floats,
    second: Floats,
) -> None:
    """Cut two copies of a segment's box across its longer side, between the middle and the LP's point.

    The LP had the sides `before`, and its revenue stood at the share `place` of their range. The products
    (R − R₀)(D − D₀) and (R₁ − R)(D₁ − D) can be no more than its rows can spare, so the cut narrows the other side too.
    """
    low_r, high_r, low_d, high_d = before
    from_low, from_high = spare(lp, 4 * segment + LOW_R, slack), spare(lp, 4 * segment + HIGH_R, slack)
    if np.log(high_d / low_d) * max(abs(high_r), abs(low_r)) >= 2 * (high_r - low_r):
        cut = np.sqrt(np.sqrt(low_d) * np.sqrt(high_d)) * np.sqrt(min(max(denominator, low_d), high_d))
        first[HIGH_D], first[LOW_R] = min(first[HIGH_D], cut), max(first[LOW_R], high_r - from_high / (high_d - cut))
        second[LOW_D], second[HIGH_R] = max(second[LOW_D], cut), min(second[HIGH_R], low_r + from_low / (cut - low_d))
    else:
        cut = low_r + (high_r - low_r) * (place + 0.5) / 2
        first[LOW_R], first[HIGH_D] = max(first[LOW_R], cut), min(first[HIGH_D], low_d + from_low / (cut - low_r))
        second[HIGH_R], second[LOW_D] = (
            min(second[HIGH_R], cut),
            max(second[LOW_D], high_d - from_high / (high_r - cut)),
        )
