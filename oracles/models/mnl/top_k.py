"""The compiled fixed point for "at most K items", with an outside weight of 1.

R(S) ≥ λ exactly when Σ_S v_i (r_i − λ) ≥ λ. So if any set beats λ, the K largest positive scores
v_i (r_i − λ) do. Raising λ to their revenue until it stops rising ends at the optimum, and proves it.

A set is held as a threshold (probe, cut, stop), so that every pass vectorises: it has the items whose
score at λ = probe is above `cut`, and those before position `stop` whose score equals it.
"""

import numpy as np
from numpy import uint64

from oracles.compiled import Floats, Ints, inner, inner_sum, kernel, lean_kernel, trailing_zeros
from oracles.models.mnl.selection import kth_largest, sample_stride
from oracles.models.mnl.working_weights import load

#: Each probe is this factor above the best revenue so far. Probing at the revenue itself stalls when it
#: rounds to one ulp below the price of an item with a huge weight.
PROBE = 1 + 1e-12

Threshold = tuple[float, float, int]


@kernel
def best_set(table: Floats, chosen: Ints) -> tuple[int, float]:
    """Write a best set of at most `len(chosen)` items to `chosen`, sorted. Return its size and revenue.

    The first two rows of `table` are the revenues and the weights.
    """
    count, _ = _optimise(table, chosen, None)
    return count, set_revenue(table, chosen[:count])


@kernel
def best_set_if_safe(revenues: Floats, utilities: Floats, chosen: Ints) -> int:
    """`best_set`, from utilities. Return its size, or −1 if they are not safe as they stand."""
    table = np.empty((3, len(revenues)))
    return _optimise(table, chosen, None)[0] if load(revenues, utilities, True, table) else -1


@kernel
def best_ranking(table: Floats, chosen: Ints, slots: Floats) -> tuple[int, float]:
    """`best_set`, where the item in place j has its weight multiplied by `slots[j]`, which does not rise with j."""
    count, probe = _optimise(table, chosen, slots)
    return count, _rank(table[0], table[1], chosen[:count], probe, slots)


@kernel
def _optimise(table: Floats, chosen: Ints, slots: Floats | None) -> tuple[int, float]:
    """Write a best set to `chosen`. Return its size, and the λ at which its items had the top scores."""
    revenues, weights, n_items = table[0], table[1], table.shape[1]
    max_items, count, best, probe = len(chosen), 0, 0.0, 0.0
    if max_items == 0:
        return count, probe
    ranked = chosen if slots is None else np.empty(max_items, np.intp)
    # Most steps run on a small pool of items, at first an even sample. When no set in the pool does better,
    # one scan refills it with every item that would displace one of the pool's best.
    pool = np.empty(n_items // 3 + 64, np.intp)
    stride = sample_stride(n_items, max_items)
    floor, size = np.inf, n_items // stride if stride >= 3 else len(pool)
    for slot in range(min(size, n_items // stride)):
        pool[slot] = slot * stride
    while size < len(pool):
        scratch = np.empty((3, size))
        some_revenues, some_weights = scratch[0], scratch[1]
        for slot in range(size):
            item = uint64(pool[slot])
            some_revenues[slot], some_weights[slot] = revenues[item], weights[item]
        revenue, winner, cut = _climb(some_revenues, some_weights, best, scratch[2], ranked, slots)
        if revenue > best:
            count, best, probe = _members(some_revenues, some_weights, winner, chosen), revenue, winner[0]
            for slot in range(count):
                chosen[slot] = pool[chosen[slot]]
        if cut >= floor:  # the items left out scored under the floor, and scores only fall as λ rises
            break
        floor, size = cut, _members(revenues, weights, (best * PROBE, cut, n_items if cut else 0), pool)
    else:  # too many items for a pool
        revenue, winner, _ = _climb(revenues, weights, best, np.empty(n_items), ranked, slots)
        if revenue > best:
            count, probe = _members(revenues, weights, winner, chosen), winner[0]
    return count, probe


@lean_kernel
def set_revenue(table: Floats, items: Ints) -> float:
    earned, total = 0.0, 1.0
    for slot in range(len(items)):
        item = uint64(items[slot])
        earned += table[0, item] * table[1, item]
        total += table[1, item]
    return earned / total


@inner
def _climb(
    revenues: Floats, weights: Floats, best: float, scores: Floats, ranked: Ints, slots: Floats | None
) -> tuple[float, Threshold, float]:
    """The fixed point from λ = best: the optimum, its set, and the K-th largest positive score there.

    `ranked` has K entries. They are scratch if there are `slots`, and untouched otherwise.
    """
    winner = (0.0, np.inf, 0)
    while True:
        threshold = _top(revenues, weights, best * PROBE, len(ranked), scores)
        if slots is None:
            revenue = _revenue(revenues, weights, threshold)
        else:
            revenue = _rank(
                revenues, weights, ranked[: _members(revenues, weights, threshold, ranked)], threshold[0], slots
            )
        if not revenue > best:
            return best, winner, threshold[1]
        best, winner = revenue, threshold


@inner
def _rank(revenues: Floats, weights: Floats, items: Ints, probe: float, slots: Floats) -> float:
    """Sort `items` by falling score, and return their revenue in that order."""
    for last in range(1, len(items)):
        item, place = items[last], last
        score = weights[item] * (revenues[item] - probe)
        while place and weights[items[place - 1]] * (revenues[items[place - 1]] - probe) < score:
            items[place], place = items[place - 1], place - 1
        items[place] = item
    earned, total = 0.0, 1.0
    for place in range(len(items)):
        weight = slots[place] * weights[items[place]]
        earned, total = earned + weight * revenues[items[place]], total + weight
    return earned / total


@inner
def _top(revenues: Floats, weights: Floats, probe: float, max_items: int, scores: Floats) -> Threshold:
    """The set of the `max_items` largest positive scores. Among equal scores the earlier item wins."""
    stop, positive = len(revenues), 0
    for item in range(stop):
        scores[item] = score = weights[item] * (revenues[item] - probe)
        positive += score > 0
    if positive < max_items:
        return probe, 0.0, 0
    cut, spare_ties = kth_largest(scores[:stop], max_items)
    while spare_ties:
        stop -= 1
        spare_ties -= weights[stop] * (revenues[stop] - probe) == cut
    return probe, cut, stop


@inner
def _holds(threshold: Threshold, item: int, revenue: float, weight: float) -> bool:
    probe, cut, stop = threshold
    score = weight * (revenue - probe)
    return (score > cut) | ((score == cut) & (item < stop))


@inner_sum
def _revenue(revenues: Floats, weights: Floats, threshold: Threshold) -> float:
    earned, total = 0.0, 1.0
    for item in range(len(revenues)):
        weight = weights[item] if _holds(threshold, item, revenues[item], weights[item]) else 0.0
        earned += weight * revenues[item]
        total += weight
    return earned / total


@inner
def _members(revenues: Floats, weights: Floats, threshold: Threshold, items: Ints) -> int:
    """List the set in `items`, as far as it fits, testing 64 at a time. Return how many were listed."""
    size = 0
    for start in range(0, len(revenues), 64):
        hits = uint64(0)
        for bit in range(min(64, len(revenues) - start)):
            item = uint64(start + bit)  # unsigned, or numba's test for negative indices stops vectorising
            hits |= uint64(_holds(threshold, start + bit, revenues[item], weights[item])) << uint64(bit)
        while hits and size < len(items):
            items[uint64(size)] = start + trailing_zeros(hits)
            size += 1
            hits &= hits - uint64(1)
    return size
