"""The default policy oracle: compiled column generation, stopped by a duality gap.

The dual has one price per budget: minimise q·b + Σ_x ν_x max(0, max_a (reward − q·costs)) over q ≥ 0. One pass
over the table evaluates it, which gives an upper bound, and yields the greedy policy at q as the next column.
"""

import numpy as np

from oracles.backends import Backend
from oracles.compiled import Floats, inner, kernel
from oracles.policy.lp import PolicyLP
from oracles.policy.master import GAP, advance, new_master
from oracles.policy.problem import Policy, PolicyProblem
from oracles.policy.table import add_greedy, greedy_totals

_SPREAD = 0.01


class ColumnGeneration:
    """Solves the policy LP in time linear in its size. Each solve starts from this object's last shadow prices.

    Parameters
    ----------
    backend
        Solves the plain LP in the rare case that the gap does not close.

    Examples
    --------
    >>> problem = ao.PolicyProblem(rewards=[[2]], costs=[[[1]]], context_probs=[1], budgets=[25], horizon=100)
    >>> ao.solve_policy(problem, ao.ColumnGeneration()).shadow_prices.round(3)
    array([2.])
    """

    def __init__(self, backend: str | Backend = "highs") -> None:
        self.fallback, self.prices = PolicyLP(backend), np.empty(0)

    def __call__(self, problem: PolicyProblem) -> Policy:
        n_budgets, horizon = len(problem.budgets), problem.horizon
        last_prices = self.prices  # read once: another thread may replace them with prices of another length
        prices = last_prices.copy() if len(last_prices) == n_budgets else np.zeros(n_budgets)
        probs, totals = np.zeros((problem.table.shape[2], len(problem.table))), np.zeros(1 + n_budgets)
        bound = _generate(problem.table, problem.context_probs, problem.budgets / horizon, prices, probs, totals)
        value = float(totals[0])
        if bound - value <= 10 * GAP * bound:
            policy = Policy(
                probs, value * horizon, max(bound, value) * horizon, totals[1:] * horizon, prices, "optimal"
            )
        else:
            other = self.fallback(problem)
            policy = problem.policy(
                probs if value * horizon > other.value else other.probs,
                prices if bound * horizon < other.bound else other.shadow_prices,
            )
        self.prices = policy.shadow_prices.copy()
        return policy


@kernel
def _generate(table: Floats, law: Floats, budgets: Floats, best: Floats, probs: Floats, totals: Floats) -> float:
    """Write a feasible policy to `probs`, its means to `totals`, and the `best` prices over the starting ones.

    Returns the upper bound that those prices prove.
    """
    size, n_probes = len(budgets), 0
    plan, units = np.empty(1 + size), np.empty(size)
    greedy_totals(table, law, best, plan)
    for row in range(size):
        units[row] = max(abs(plan[1 + row]), budgets[row]) or _largest(table, 1 + row) or 1.0
        n_probes = 2 * size if best[row] > 0 else n_probes
    master = new_master(budgets, units)
    origins = np.empty((len(master.rewards), size))  # the prices at which each plan is greedy
    trial = best.copy()
    for step in range(300 * (size + 1)):
        for row in range(size):
            master.trial[row] = trial[row]
        slot, done = advance(master, plan, 0.0)
        for row in range(size):
            origins[slot, row], trial[row] = trial[row], master.trial[row]
            if step < n_probes:  # a warm start first probes around its prices
                trial[row] = best[row] * (1 + (row == step // 2) * (_SPREAD if step % 2 else -_SPREAD))
                master.counts[1] = True
        if done:
            break
        greedy_totals(table, law, trial, plan)
    for row in range(size):
        best[row] = master.prices[row]
    for row in range(size + 1):
        totals[row] = master.totals[row]
        if master.mix[row] > 0:
            add_greedy(table, origins[master.basis[row]], master.mix[row], probs)
    return master.bound[0]


@inner
def _largest(table: Floats, row: int) -> float:
    largest = 0.0
    for action in range(len(table)):
        for x in range(table.shape[2]):
            largest = max(largest, abs(table[action, row, x]))
    return largest
