"""The continuous relaxation within one nest: a bound on the surplus V^γ (W / V − λ), and good sets on the way.

The surplus rises with W, so it is greatest on the upper envelope of the sets' points (V, W). The envelope's vertex of
slope u is the set of the highest positive scores v_i (r_i − u). Along an edge, the maximum has a closed form.

Sets are rated at `Levels.sets`, and bounds at the slightly higher `Levels.bounds`: that is the search's tolerance.
"""

import math
from typing import NamedTuple

import numpy as np

from oracles.compiled import Bools, Floats, Ints, inner
from oracles.models.nested.scaled import Point, Scaled, exceeds, surplus, with_item


class Nest(NamedTuple):
    """A nest's undecided items, by falling revenue. `base` is its outside weight and the items that it must offer."""

    revenues: Floats
    log_weights: Floats
    dissimilarity: float
    base: Point


class Levels(NamedTuple):
    sets: float
    bounds: float


class Node(NamedTuple):
    """The sets that add at most `room` items to `point`. An item is free where `fixed` is 0, and in where it is > 0."""

    fixed: Ints
    point: Point
    room: int


class Scratch(NamedTuple):
    """Working space: an entry per item, and a stack of `vertices` with the columns slope, e, V, W."""

    scores: Floats
    heap: Floats
    taken: Bools
    was_taken: Bools
    vertices: Floats


class Relaxed(NamedTuple):
    """The best surplus of any set so far, the node's bound, and the item to branch on, or −1 if it is closed."""

    best: Scaled
    bound: Scaled
    item: int


@inner
def by_revenue(nest: Nest, node: Node, levels: Levels, best: Scaled, chosen: Bools) -> Relaxed:
    """With room for every free item, the envelope takes them by falling revenue. `chosen` gets any set over `best`."""
    point, bound, fractional, last_taken = node.point, best, -1, -1
    for item in range(len(node.fixed)):
        if node.fixed[item] == 0:
            following = with_item(point, nest.log_weights[item], nest.revenues[item])
            has_peak, peak = _peak(point, nest.revenues[item], following, nest.dissimilarity, levels.bounds)
            if has_peak and exceeds(peak, bound):
                bound, fractional = peak, item
            point = following
            value = surplus(point, nest.dissimilarity, levels.sets)
            if exceeds(value, best):
                best, last_taken = value, item
    for item in range(len(chosen) if last_taken >= 0 else 0):
        chosen[item] = node.fixed[item] > 0 or (node.fixed[item] == 0 and item <= last_taken)
    return Relaxed(best, bound, fractional if _is_open(bound, best) else -1)


@inner
def by_slopes(nest: Nest, node: Node, levels: Levels, best: Scaled, chosen: Bools, scratch: Scratch) -> Relaxed:
    """Under a size limit, go from left to right, and look between two vertices only where the bound calls for it.

    A stretch is bounded by the tangent at its left vertex, and split at the slope of its chord.
    """
    lowest, left_slope = _slope_range(nest, levels.bounds)
    left = _vertex(nest, node, left_slope, scratch)
    best = _keep_better(nest, left, levels, best, chosen, scratch)
    n_stacked = 0
    for slope in (lowest, 0.0):  # with a vertex at 0, W is monotone along each stretch
        if lowest <= slope < left_slope:
            point = _vertex(nest, node, slope, scratch)
            best = _keep_better(nest, point, levels, best, chosen, scratch)
            n_stacked = _push(scratch.vertices, n_stacked, slope, point)

    bound, open_slopes = best, (0.0, 0.0)
    while n_stacked:
        top = scratch.vertices[n_stacked - 1]
        right_slope, right = top[0], (top[1], top[2], top[3])
        stretch = _stretch_bound(left, left_slope, right, nest.dissimilarity, levels.bounds)
        if _is_open(stretch, best):
            slope = _chord_slope(left, right)
            if right_slope < slope < left_slope and n_stacked < len(scratch.vertices):
                point = _vertex(nest, node, slope, scratch)
                best = _keep_better(nest, point, levels, best, chosen, scratch)
                if point == left:
                    left_slope = slope
                    continue
                if point != right:
                    n_stacked = _push(scratch.vertices, n_stacked, slope, point)
                    continue
            if exceeds(stretch, bound):
                bound, open_slopes = stretch, (left_slope, right_slope)
        left, left_slope, n_stacked = right, right_slope, n_stacked - 1
    return Relaxed(best, bound, _heaviest_change(nest, node, open_slopes, scratch) if _is_open(bound, best) else -1)


@inner
def _is_open(bound: Scaled, best: Scaled) -> bool:
    """Whether a bound is above the best by more than rounding."""
    return exceeds((bound[0] - 1e-11 * abs(bound[0]), bound[1]), best)


@inner
def _slope_range(nest: Nest, level: float) -> tuple[float, float]:
    """At the relaxation's optimum the slope is γ λ + (1 − γ) R, where R = W / V is an average of revenues."""
    gamma, base_revenue = nest.dissimilarity, nest.base[2] / max(nest.base[1], 1.0)
    one = (1 - gamma) * max(nest.revenues[0], base_revenue)
    other = (1 - gamma) * min(nest.revenues[-1], base_revenue)
    margin = 1e-9 * (abs(gamma * level) + abs(one) + abs(other))
    return gamma * level + min(one, other) - margin, gamma * level + max(one, other) + margin


@inner
def _log_growth(left: Point, right: Point) -> float:
    return math.inf if left[1] == 0 else right[0] - left[0] + math.log(right[1] / left[1])


@inner
def _peak(left: Point, slope: float, right: Point, gamma: float, level: float) -> tuple[bool, Scaled]:
    """Whether the surplus has a maximum on the line from `left`, short of the weight of `right`, and its value."""
    if left[1] > 0 and slope < level:
        rise, fall = (gamma - 1) * (left[2] / left[1] - slope), gamma * (level - slope)
        log_growth = math.log(rise) - math.log(fall) if rise > fall > 0 else math.inf
        if log_growth < _log_growth(left, right):
            return True, ((level - slope) / (gamma - 1), gamma * (left[0] + math.log(left[1]) + log_growth))
    return False, (0.0, 0.0)


@inner
def _stretch_bound(left: Point, slope: float, right: Point, gamma: float, level: float) -> Scaled:
    """A bound on the surplus between two vertices, which need not cover the vertices themselves."""
    log_growth = _log_growth(left, right) if right[1] > 0 else 0.0
    if log_growth < 1e-13:
        return surplus(left, gamma, level)  # V is the same throughout, and W is greatest at one end
    has_peak, peak = _peak(left, slope, right, gamma, level)
    if has_peak:
        return peak
    rounding = 4e-15 * abs(slope)
    revenue = left[2] / max(left[1], 1.0) * math.exp(-log_growth) - slope * math.expm1(-log_growth) + rounding
    return surplus((right[0], right[1], revenue * right[1]), gamma, level)


@inner
def _chord_slope(left: Point, right: Point) -> float:
    """A little over the chord's slope, so that where the chord is an edge, rounding still gives the left vertex."""
    factor = math.exp(min(left[0] - right[0], 700.0))
    width = right[1] - left[1] * factor
    if width <= 0:
        return math.inf
    slope = (right[2] - left[2] * factor) / width
    return slope + 1e-13 * (abs(right[2]) + abs(left[2]) * factor + abs(slope) * right[1]) / width


@inner
def _vertex(nest: Nest, node: Node, slope: float, scratch: Scratch) -> Point:
    """The vertex of this slope. Its items are left in `scratch.taken`."""
    scores, heap = scratch.scores, scratch.heap[: node.room]
    heap[:] = -np.inf
    for item in range(len(scores)):
        is_candidate = node.fixed[item] == 0 and nest.revenues[item] > slope
        scores[item] = nest.log_weights[item] + math.log(nest.revenues[item] - slope) if is_candidate else -np.inf
        if scores[item] > heap[0]:
            _replace_least(heap, scores[item])
    least, n_ties = heap[0], 0
    for score in heap:
        n_ties += score == least > -np.inf
    point = node.point
    for item in range(len(scores)):
        is_tie = scores[item] == least and n_ties > 0
        n_ties -= is_tie
        scratch.taken[item] = node.fixed[item] > 0
        if scores[item] > least or is_tie:
            point, scratch.taken[item] = with_item(point, nest.log_weights[item], nest.revenues[item]), True
    return point


@inner
def _replace_least(heap: Floats, score: float) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if score <= heap[child]:
            break
        heap[at], at = heap[child], child
    heap[at] = score


@inner
def _keep_better(nest: Nest, point: Point, levels: Levels, best: Scaled, chosen: Bools, scratch: Scratch) -> Scaled:
    """The better of `best` and the vertex just found."""
    value = surplus(point, nest.dissimilarity, levels.sets)
    if not exceeds(value, best):
        return best
    for item in range(len(chosen)):
        chosen[item] = scratch.taken[item]
    return value


@inner
def _push(vertices: Floats, n_stacked: int, slope: float, point: Point) -> int:
    vertices[n_stacked, 0] = slope
    vertices[n_stacked, 1], vertices[n_stacked, 2], vertices[n_stacked, 3] = point
    return n_stacked + 1


@inner
def _heaviest_change(nest: Nest, node: Node, slopes: tuple[float, float], scratch: Scratch) -> int:
    """The heaviest item that the vertex of the second slope has, and that of the first has not."""
    heaviest = -1
    _vertex(nest, node, slopes[0], scratch)
    for item in range(len(node.fixed)):
        scratch.was_taken[item] = scratch.taken[item]
    _vertex(nest, node, slopes[1], scratch)
    for item in range(len(node.fixed)):
        is_new = scratch.taken[item] and not scratch.was_taken[item]
        if is_new and (heaviest < 0 or nest.log_weights[item] > nest.log_weights[heaviest]):
            heaviest = item
    return heaviest
