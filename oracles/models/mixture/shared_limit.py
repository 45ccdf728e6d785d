"""A search in which the segments share the size limit. It suits segments with strong favourites.

Let segment k have the denominator D_k and the revenue R_k on the items that are in. For any level λ_k ≥ R_k, adding
a set T leaves it at most

    λ_k + Σ_T v_ki (r_i − λ_k)⁺ / (D_k + v_ki).

Summed over the segments, that gives each item one gain, and the bound takes the largest gains that fit. A few
subgradient steps at each node lower it, by moving the levels and a price on each rule.
"""

from typing import NamedTuple

import numpy as np

from oracles.binary.program import Family
from oracles.compiled import Floats, inner, inner_sum, kernel
from oracles.models.mixture.depth_first import (
    IN,
    OUT,
    DepthFirst,
    Instance,
    Node,
    Stack,
    branch_on,
    has_work,
    open_node,
)
from oracles.models.mixture.segments import Segments
from oracles.models.mnl.selection import kth_largest
from oracles.run import Run

_STEPS = 6


def shared_limit_search(run: Run, mixture: Segments, family: Family) -> DepthFirst:
    """A node's notes are its levels, then its prices."""
    levels = mixture.segment_revenues(run.incumbent)
    return DepthFirst(run, mixture, family, "shared limit", _search, np.append(levels, np.zeros(len(family.limits))))


class _Scratch(NamedTuple):
    pulls: Floats  # (N, segments): share × v / (D + v), for each free item
    gains: Floats  # (N,)
    ranked: Floats  # (N,)
    trial: Floats  # levels, then prices
    slopes: Floats  # the bound's, along each of those
    scales: Floats  # the size of a unit step in each, squared


@kernel
def _search(instance: Instance, stack: Stack, node: Node, work: int) -> None:
    (n_items, n_segments), width = instance.weights.shape, stack.notes.shape[1]
    scratch = _Scratch(
        np.empty((n_items, n_segments)),
        np.empty(n_items),
        np.empty(n_items),
        np.empty(width),
        np.empty(width),
        np.empty(width),
    )
    _set_scales(instance, scratch.scales)
    while work > 0 and has_work(stack):
        top = stack.size[0] - 1
        n_free, cost = open_node(instance, stack, node)
        work -= n_items + max(n_free, 0) * width * _STEPS + 1000
        if n_free <= 0:
            stack.size[0] -= 1
            continue
        bound, last_in, first_out = _lowest_bound(
            instance, node, n_free, stack.notes[top], stack.target[1] + cost, scratch
        )
        slack = bound - cost - stack.target[1]
        if slack <= 0 or bound == -np.inf:
            stack.size[0] -= 1
            continue
        best, is_reopened = 0, False
        for slot in range(n_free):
            if scratch.gains[slot] <= last_in - slack:
                stack.statuses[top, node.free[slot]] = OUT
            elif scratch.gains[slot] > first_out + slack:
                stack.statuses[top, node.free[slot]], is_reopened = IN, True
            best = slot if scratch.gains[slot] > scratch.gains[best] else best
        if not is_reopened and scratch.gains[best] > last_in - slack:
            branch_on(stack, node.free[best])


@inner
def _set_scales(instance: Instance, scales: Floats) -> None:
    """Steps are measured so that segments count by their share, and a rule's price by its largest entry."""
    n_segments = len(instance.shares)
    for segment in range(n_segments):
        scales[segment] = 1 / instance.shares[segment]
    for row in range(len(scales) - n_segments):
        largest = 1e-100
        for item in range(len(instance.revenues)):
            largest = max(largest, abs(instance.entries[item, row]))
        scales[n_segments + row] = 0.01 / largest**2


@inner
def _lowest_bound(
    instance: Instance, node: Node, n_free: int, notes: Floats, target: float, scratch: _Scratch
) -> tuple[float, float, float]:
    """Polyak's steps towards `target`. Leaves the best point in `notes`, and returns `_bound` there."""
    n_segments, trial = len(instance.shares), scratch.trial
    for slot in range(n_free):
        weights = instance.weights[node.free[slot]]
        for segment in range(n_segments):
            scratch.pulls[slot, segment] = (
                instance.shares[segment] * weights[segment] / (node.totals[segment] + weights[segment])
            )
    for at in range(len(trial)):
        trial[at] = notes[at]
    lowest = np.inf
    for step in range(_STEPS):
        for at in range(len(trial)):
            trial[at] = max(trial[at], node.earned[at] / node.totals[at] if at < n_segments else 0.0)
        bound, last_in, first_out = _bound(instance, node, n_free, trial, scratch)
        if bound < lowest:
            lowest = bound
            for at in range(len(trial)):
                notes[at] = trial[at]
            if bound <= target or step == _STEPS - 1:
                return bound, last_in, first_out
        length = _slopes(instance, node, n_free, last_in, scratch)
        if not length > 0:
            break
        for at in range(len(trial)):
            trial[at] -= (bound - target) / length * scratch.slopes[at] * scratch.scales[at]
    return _bound(instance, node, n_free, notes, scratch)


@inner
def _bound(instance: Instance, node: Node, n_free: int, point: Floats, scratch: _Scratch) -> tuple[float, float, float]:
    """Set the gains. Return the bound, the gain that taking another item displaces, and the gain that would move up."""
    n_segments, n_places = len(instance.shares), int(node.room[-1])
    bound, n_positive = 0.0, 0
    for at in range(len(point)):
        bound += point[at] * (instance.shares[at] if at < n_segments else node.room[at - n_segments])
    for slot in range(n_free):
        item = node.free[slot]
        gain = _gain(scratch.pulls[slot], instance.revenues[item], point) - instance.costs[item]
        for row in range(len(point) - n_segments):
            gain -= point[n_segments + row] * instance.entries[item, row]
        scratch.gains[slot] = scratch.ranked[n_positive] = gain
        n_positive += gain > 0
    last_in = kth_largest(scratch.ranked[:n_positive], n_places)[0] if n_positive >= n_places else 0.0
    first_out, n_in = 0.0, 0
    for slot in range(n_free):
        gain = scratch.gains[slot]
        bound += max(gain - last_in, 0.0)
        first_out, n_in = max(first_out, gain if gain < last_in else 0.0), n_in + (gain >= last_in)
    return bound + n_places * last_in, last_in, last_in if n_in > n_places else first_out


@inner_sum
def _gain(pulls: Floats, revenue: float, levels: Floats) -> float:
    gain = 0.0
    for segment in range(len(pulls)):
        gain += pulls[segment] * max(revenue - levels[segment], 0.0)
    return gain


@inner
def _slopes(instance: Instance, node: Node, n_free: int, last_in: float, scratch: _Scratch) -> float:
    """Set the subgradient at the trial point, less any part that its floors block. Return its squared length."""
    n_segments, trial, slopes = len(instance.shares), scratch.trial, scratch.slopes
    for at in range(len(trial)):
        slopes[at] = instance.shares[at] if at < n_segments else node.room[at - n_segments]
    for slot in range(n_free):
        if scratch.gains[slot] > 0 and scratch.gains[slot] >= last_in:
            item = node.free[slot]
            for segment in range(n_segments):
                slopes[segment] -= scratch.pulls[slot, segment] * (instance.revenues[item] > trial[segment])
            for row in range(len(trial) - n_segments):
                slopes[n_segments + row] -= instance.entries[item, row]
    length = 0.0
    for at in range(len(trial)):
        floor = node.earned[at] / node.totals[at] if at < n_segments else 0.0
        slopes[at] = 0.0 if slopes[at] > 0 and trial[at] <= floor else slopes[at]
        length += slopes[at] ** 2 * scratch.scales[at]
    return length
