"""Compiled passes over a policy problem's table.

The table is (A, 1 + R, X): for each action, its rewards and then its costs. Contexts run innermost, so that every
loop vectorises. An unavailable action is stored as zeros, which never beat the no-op.
"""

import numpy as np
from numpy import uint64

from oracles.checks import LARGEST_AMOUNT
from oracles.compiled import Floats, Ints, dot, inner, kernel, lean_kernel

BLOCK = 256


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
        some, shares = law[start : start + BLOCK], scratch[0]
        _choose(table, start, prices, scratch, choices[: len(some)])
        for action in range(len(table)):
            for x in range(len(some)):
                shares[x] = some[x] if choices[x] == action else 0.0
            for row in range(len(totals)):
                totals[row] += dot(table[action, row][start : start + BLOCK], shares)


@kernel
def add_greedy(table: Floats, prices: Floats, weight: float, probs: Floats) -> None:
    """Add `weight` to the entry of `probs` (X, A) for each context's greedy action at `prices`."""
    scratch, choices = np.empty((2, BLOCK)), np.empty(BLOCK, np.intp)
    for start in range(0, len(probs), BLOCK):
        size = min(BLOCK, len(probs) - start)
        _choose(table, start, prices, scratch, choices[:size])
        for x in range(size):
            probs[uint64(start + x), uint64(max(choices[x], 0))] += weight * (choices[x] >= 0)


@inner
def _choose(table: Floats, start: int, prices: Floats, scratch: Floats, choices: Ints) -> None:
    """For the contexts from `start`, the action with the largest positive reward less priced costs, or −1."""
    scores, best = scratch[0], scratch[1]
    for x in range(len(choices)):
        best[x], choices[x] = 0.0, -1
    for action in range(len(table)):
        source = table[action, 0][start:]
        for row in range(len(prices)):
            costs, price = table[action, 1 + row][start:], prices[row]
            if row == 0:
                for x in range(len(choices)):
                    scores[x] = source[x] - price * costs[x]
            else:
                for x in range(len(choices)):
                    scores[x] -= price * costs[x]
        source = scores if len(prices) else source
        for x in range(len(choices)):
            better = source[x] > best[x]
            best[x], choices[x] = source[x] if better else best[x], action if better else choices[x]
