"""The default policy oracle: compiled column generation, stopped by a duality gap.

The dual has one price per budget: minimise q·b + Σ_x ν_x max(0, max_a (reward − q·costs)) over q ≥ 0. One pass
over the table evaluates it, which gives an upper bound, and yields the greedy policy at q as the next column.
"""

import numpy as np

from oracles.backends import Backend
from oracles.compiled import Floats, inner, kernel
from oracles.policy.lp import PolicyLP
from oracles.policy.master import GAP, add_plan, feasible_mix, new_master, optimise
from oracles.policy.problem import NOISE, Policy, PolicyProblem
from oracles.policy.table import add_greedy, greedy_totals

_SPREAD = 0.01


class ColumnGeneration:
    """Solves the policy LP in time linear in its size. Each solve starts from this object's last shadow prices.

    Parameters
    ----------
    backend
        Solves the plain LP in the rare case that the gap does not close.
    """

    def __init__(self, backend: str | Backend = "highs") -> None:
        self.fallback, self.prices = PolicyLP(backend), np.empty(0)

    def __call__(self, problem: PolicyProblem) -> Policy:
        n_budgets, horizon = len(problem.budgets), problem.horizon
        prices = self.prices.copy() if len(self.prices) == n_budgets else np.zeros(n_budgets)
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
    size = len(budgets)
    plan, units, prices, mix = np.empty(1 + size), np.empty(size), np.zeros(size), np.zeros(1 + size)
    trial, start, n_probes = best.copy(), best.copy(), 0
    greedy_totals(table, law, trial, plan)
    for row in range(size):
        units[row] = max(abs(plan[1 + row]), budgets[row]) or _largest(table, 1 + row) or 1.0
        n_probes = 2 * size if start[row] > 0 else n_probes
    master, bound, smoothed = new_master(budgets, units), np.inf, True
    origins = np.empty((len(master.rewards), size))  # the prices at which each plan is greedy
    for step in range(300 * (size + 1)):
        slot, dual = add_plan(master, plan), plan[0]
        for row in range(size):
            origins[slot, row] = trial[row]
            dual += trial[row] * (budgets[row] - plan[1 + row])
        if dual < bound:
            bound = 0.0 if dual < NOISE * plan[0] else dual
            for row in range(size):
                best[row] = trial[row]
        moved = optimise(master, prices) > 0
        if feasible_mix(master, mix, totals) and bound - totals[0] <= GAP * bound:
            break
        if not (moved or smoothed):
            break
        # A warm start first probes around its prices. Then the master's prices, which swing wildly, are pulled
        # towards the best ones, unless that has just failed to give a useful plan.
        for row in range(size):
            trial[row] = (prices[row] + best[row]) / 2 if moved else prices[row]
            if step < n_probes:
                trial[row] = start[row] * (1 + (row == step // 2) * (_SPREAD if step % 2 else -_SPREAD))
        smoothed = moved or step < n_probes
        greedy_totals(table, law, trial, plan)
    if not feasible_mix(master, mix, totals):
        for row in range(size + 1):
            mix[row] = totals[row] = 0.0
    for row in range(size + 1):
        if mix[row] > 0:
            add_greedy(table, origins[master.basis[row]], mix[row], probs)
    return bound


@inner
def _largest(table: Floats, row: int) -> float:
    largest = 0.0
    for action in range(len(table)):
        for x in range(table.shape[2]):
            largest = max(largest, abs(table[action, row, x]))
    return largest
