"""The compiled fixed point for prices, under a size limit.

An offer earns over λ exactly when Σ_S v_i(p_i) (p_i − c_i − λ) > λ. Each term is largest at a price that depends on λ
alone: c_i + λ + 1 / b_i, clipped to its range. That term is the item's score, and the K largest positive scores make
the set. Scores are compared by their logarithms, which cannot overflow.
"""

import math

import numpy as np
from numpy import uint64

from oracles.compiled import Bools, Floats, Ints, inner, kernel, lean_kernel
from oracles.exponential import exp
from oracles.models.mnl.selection import kth_largest, sample_stride
from oracles.pricing.demand import Demand

#: Each probe is this share above the best profit, so that a probe which fails proves that profit.
GAP = 1e-11
_NEWTON_STEPS = 12


@kernel
def best_offer(demand: Demand, max_items: int) -> tuple[Ints, Floats, Floats, float, float]:
    """The best items, sorted, their prices and purchase probabilities, the profit, and a bound on it."""
    n_items = len(demand.costs)
    chosen, count, best = np.empty(max_items, np.intp), 0, 0.0
    leaders, rivals = np.empty(max_items, np.intp), np.empty(n_items, np.intp)
    scratch, is_rival = np.empty((2, n_items)), np.empty(n_items, np.bool_)
    # Most steps run on a small pool of items, at first an even sample. When no set in the pool does better,
    # one scan refills it with every item that might displace one of the pool's best.
    pool, floor = np.arange(0, n_items, sample_stride(n_items, max(max_items, 1) / 4)), np.inf
    while max_items:
        n_leaders, cut = _top(demand, pool, best * (1 + GAP), leaders, scratch)
        items = leaders[:n_leaders]
        profit = _best_profit(demand, items, best, scratch)
        is_better = profit > best * (1 + GAP)
        if is_better or best == 0:  # at 0, the profit may have underflowed
            count, best = len(items), profit
            for slot in range(count):
                chosen[slot] = items[slot]
        if is_better:
            continue
        if cut >= floor or len(pool) == n_items:  # the others scored under the floor, and scores fall as λ rises
            break
        pool, floor = rivals[: _rivals(demand, best * (1 + GAP), cut, items, is_rival, rivals)], cut

    probe, size = best * (1 - GAP / 10), 0  # just under the profit, which an item with a huge weight earns exactly
    prices, probabilities = np.empty(count), np.empty(count)
    profit = _profit(demand, chosen[:count], probe, prices, probabilities)
    for slot in range(count):
        if prices[slot] - demand.costs[chosen[slot]] > probe:
            chosen[size], prices[size], probabilities[size] = chosen[slot], prices[slot], probabilities[slot]
            size += 1
    return chosen[:size], prices[:size], probabilities[:size], profit, max(best * (1 + GAP), profit)


@lean_kernel
def next_probe(step: int, best: float, bound: float) -> float:
    """The next λ to try.

    Probing at the best profit is Newton's method, which gains only 1 / b a step while utilities are large. So once
    that proves slow, every other probe leaps ahead, or halves what is left under the bound.
    """
    leap = 0.0 if step < _NEWTON_STEPS or step % 2 else min(3 * abs(best), (bound - best) / 2)
    return best + leap + GAP * abs(best) * (0.5 if leap else 1.0)


@kernel
def best_prices(demand: Demand, probe: float) -> Floats:
    """The price with the largest score for every item, even where that score is negative."""
    prices = np.empty(len(demand.costs))
    for item in range(len(prices)):
        prices[item] = _price(demand, item, probe)
        lower, upper, break_even = demand.lower[item], demand.upper[item], demand.costs[item] + probe
        if demand.sensitivities[item] < 0 and upper < break_even:
            # Demand rises with the price and every sale loses, so the lowest price may lose least.
            log_demand_ratio = -demand.sensitivities[item] * (upper - lower)
            if log_demand_ratio > math.log(break_even - lower) - math.log(break_even - upper):
                prices[item] = lower
    return prices


@inner
def _price(demand: Demand, item: int | uint64, probe: float) -> float:
    """The item's best price, if any gives it a positive score."""
    sensitivity, cost = demand.sensitivities[item], demand.costs[item]
    least_markup = 1e-14 * abs(probe) + 4e-16 * abs(cost)  # a smaller one would be lost in rounding
    markup = max(1 / sensitivity, least_markup) if sensitivity > 0 else np.inf
    return min(max(cost + probe + markup, demand.lower[item]), demand.upper[item])


@inner
def _utility_and_surplus(demand: Demand, item: int | uint64, probe: float) -> tuple[float, float]:
    """log v and p − c − λ, at the item's best price."""
    price = _price(demand, item, probe)
    return demand.intercepts[item] - demand.sensitivities[item] * price, price - demand.costs[item] - probe


@inner
def _profit(demand: Demand, items: Ints, probe: float, prices: Floats, probabilities: Floats) -> float:
    """The profit from those of `items` that have a positive score. Writes every item's price and probability."""
    shift, weights = 0.0, probabilities
    for slot in range(len(items)):  # each loop does one thing, so that it vectorises
        utility, surplus = _utility_and_surplus(demand, uint64(items[slot]), probe)
        prices[slot], weights[slot] = _price(demand, uint64(items[slot]), probe), utility if surplus > 0 else -np.inf
    for slot in range(len(items)):
        shift = max(shift, weights[slot])
    for slot in range(len(items)):
        weights[slot] = exp(weights[slot] - shift)
    earned, total = 0.0, math.exp(-shift)
    for slot in range(len(items)):
        earned += weights[slot] * (prices[slot] - demand.costs[uint64(items[slot])])
        total += weights[slot]
    for slot in range(len(items)):
        probabilities[slot] = weights[slot] / total
    return earned / total


@inner
def _best_profit(demand: Demand, items: Ints, best: float, scratch: Floats) -> float:
    """The most that `items`, or some of them, can earn, or `best` if that is more."""
    bound, step = np.inf, 0
    while bound > best * (1 + GAP):
        probe = next_probe(step, best, bound)
        profit = _profit(demand, items, probe, scratch[0], scratch[1])
        best, bound, step = max(best, profit), bound if profit > probe else probe, step + 1
    return best


@inner
def _top(demand: Demand, pool: Ints, probe: float, items: Ints, scratch: Floats) -> tuple[int, float]:
    """Write to `items` (K,) those of `pool` with the largest positive scores. Return how many, and the K-th log score.

    With no size limit only the scores' signs matter, which saves the logarithms.
    """
    log_scores, reordered, count = scratch[0], scratch[1], 0
    must_rank = len(items) <= len(pool) and len(items) < len(demand.costs)
    for slot in range(len(pool)):
        utility, surplus = _utility_and_surplus(demand, uint64(pool[slot]), probe)
        log_scores[slot] = utility + (math.log(surplus) if must_rank else 0.0) if surplus > 0 else -np.inf
        reordered[slot] = log_scores[slot]
    cut, spare_ties = kth_largest(reordered[: len(pool)], len(items)) if must_rank else (-np.inf, 0)
    for slot in range(len(pool)):
        if log_scores[slot] >= cut and log_scores[slot] > -np.inf:
            if log_scores[slot] == cut and spare_ties:
                spare_ties -= 1
            else:
                items[count], count = pool[slot], count + 1
    return count, cut


@inner
def _rivals(demand: Demand, probe: float, cut: float, leaders: Ints, is_rival: Bools, rivals: Ints) -> int:
    """Write to `rivals` every item whose log score reaches `cut`, and a few more. Return how many.

    It takes no logarithm per item, since log s ≤ log t + s / t − 1 for any t. Here t is the leaders' mean surplus.
    """
    n_items, typical = len(demand.costs), 0.0 if len(leaders) else 1.0
    for slot in range(len(leaders)):
        typical += _utility_and_surplus(demand, leaders[slot], probe)[1] / len(leaders)
    slope, least = 1 / typical, cut - math.log(typical) + 1 - 1e-9 * (1 + abs(cut))
    for item in range(n_items):
        utility, surplus = _utility_and_surplus(demand, item, probe)
        is_rival[item] = (surplus > 0) & (utility + slope * surplus >= least)
    count = 0
    for item in range(n_items):
        rivals[uint64(count)] = item
        count += int(is_rival[item])
    return count
