"""Compiled passes over a policy problem's table.

The table is (A, 1 + R, X): for each action, its rewards and then its costs. Contexts run innermost, so that every
loop vectorises. An unavailable action is stored as zeros, which never beat the no-op.
"""

import numpy as np
from numpy import uint64

from oracles.checks import LARGEST_AMOUNT
from oracles.compiled import Bools, Floats, Ints, inner, inner_sum, kernel, lean_kernel

BLOCK = 512


@lean_kernel
def load(rewards: Floats, costs: Floats, table: Floats) -> bool:
    """Fill `table` from rewards (X, A) and costs (X, A, R). Return whether all are finite and in range."""
    n_actions, n_rows, n_contexts = table.shape
    fine = 0
    for start in range(0, n_contexts, BLOCK):
        for action in range(n_actions):
            for row in range(n_rows):
                source = costs[start:, action, row - 1] if row else rewards[start:, action]
                target = table[action, row][start : start + BLOCK]
                for x in range(len(target)):
                    target[x] = source[x]
                for x in range(len(target)):
                    fine += abs(target[x]) <= LARGEST_AMOUNT
    return fine == table.size


@kernel
def greedy_totals(table: Floats, law: Floats, prices: Floats, totals: Floats) -> None:
    """Write to `totals` (1 + R,) the mean reward and costs of the policy that is greedy at `prices`."""
    scratch, choices = np.empty((2, BLOCK)), np.empty(BLOCK, np.intp)
    for row in range(len(totals)):
        totals[row] = 0.0
    for start in range(0, len(law), BLOCK):
        some = law[start : start + BLOCK]
        _choose(table, start, prices, scratch, choices[: len(some)])
        _add_totals(table, start, some, choices, totals)


@kernel
def settle(table: Floats, law: Floats, probes: Floats, is_open: Bools, probs: Floats, totals: Floats) -> None:
    """Mark as open the contexts whose greedy action differs between the rows of prices in `probes`.

    Add the other contexts' actions to `probs` (X, A), and their mean reward and costs to `totals`.
    """
    scratch, choices, others = np.empty((2, BLOCK)), np.empty(BLOCK, np.intp), np.empty(BLOCK, np.intp)
    for start in range(0, len(law), BLOCK):
        some, differs = law[start : start + BLOCK], is_open[start : start + BLOCK]
        _choose(table, start, probes[0], scratch, choices[: len(some)])
        for probe in range(1, len(probes)):
            _choose(table, start, probes[probe], scratch, others[: len(some)])
            for x in range(len(some)):
                differs[x] |= others[x] != choices[x]
        for x in range(len(some)):
            choices[x] = -1 if differs[x] else choices[x]
        _add_totals(table, start, some, choices, totals)
        _add_choices(start, choices[: len(some)], 1.0, probs)


@kernel
def add_greedy(table: Floats, prices: Floats, weight: float, probs: Floats) -> None:
    """Add `weight` to the entry of `probs` (X, A) for each context's greedy action at `prices`."""
    scratch, choices = np.empty((2, BLOCK)), np.empty(BLOCK, np.intp)
    for start in range(0, len(probs), BLOCK):
        size = min(BLOCK, len(probs) - start)
        _choose(table, start, prices, scratch, choices[:size])
        _add_choices(start, choices[:size], weight, probs)


@inner
def _add_choices(start: int, choices: Ints, weight: float, probs: Floats) -> None:
    for x in range(len(choices)):
        probs[uint64(start + x), uint64(max(choices[x], 0))] += weight * (choices[x] >= 0)


@inner
def _add_totals(table: Floats, start: int, law: Floats, choices: Ints, totals: Floats) -> None:
    for action in range(len(table)):
        for row in range(0, len(totals), 3):
            sums = _sum_three(table[action], row, start, law, choices, action)
            for offset in range(min(3, len(totals) - row)):
                totals[row + offset] += sums[offset]


@inner
def _choose(table: Floats, start: int, prices: Floats, scratch: Floats, choices: Ints) -> None:
    """For the contexts from `start`, the action with the largest positive reward less priced costs, or −1."""
    scores, best, n_budgets = scratch[0], scratch[1], len(prices)
    for x in range(len(choices)):
        best[x], choices[x] = 0.0, -1
    # The loop that compares also pays for the first two budgets. One that is missing gets a price of 0.
    price_1, price_2 = prices[0] if n_budgets > 0 else 0.0, prices[1] if n_budgets > 1 else 0.0
    for action in range(len(table)):
        rows = table[action]
        gains, costs_1, costs_2 = rows[0][start:], rows[min(1, n_budgets)][start:], rows[min(2, n_budgets)][start:]
        if n_budgets > 2:
            for x in range(len(choices)):
                scores[x] = gains[x]
            gains = scores
        for budget in range(2, n_budgets):
            costs, price = rows[1 + budget][start:], prices[budget]
            for x in range(len(choices)):
                scores[x] -= price * costs[x]
        for x in range(len(choices)):
            score, so_far, choice = gains[x] - price_1 * costs_1[x] - price_2 * costs_2[x], best[x], choices[x]
            best[x], choices[x] = max(score, so_far), action if score > so_far else choice


@inner_sum
def _sum_three(
    rows: Floats, first: int, start: int, law: Floats, choices: Ints, action: int
) -> tuple[float, float, float]:
    """The means of three rows from `first`, over the contexts that chose `action`. The last row pads them."""
    last = len(rows) - 1
    one, two, three = rows[first][start:], rows[min(first + 1, last)][start:], rows[min(first + 2, last)][start:]
    sum_1 = sum_2 = sum_3 = 0.0
    for x in range(len(law)):
        share = law[x] * (choices[x] == action)
        sum_1, sum_2, sum_3 = sum_1 + share * one[x], sum_2 + share * two[x], sum_3 + share * three[x]
    return sum_1, sum_2, sum_3
