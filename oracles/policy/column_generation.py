"""The default policy oracle: compiled column generation, stopped by a duality gap.

The dual has one price per budget: minimise q·b + Σ_x ν_x max(0, max_a (reward − q·costs)) over q ≥ 0. One pass
over the table evaluates it, which gives an upper bound, and yields the greedy policy at q as the next column.
"""

from typing import NamedTuple

import numpy as np

from oracles.backends import Backend
from oracles.compiled import Floats, inner, kernel
from oracles.policy.lp import PolicyLP
from oracles.policy.master import GAP, advance, new_master
from oracles.policy.problem import Policy, PolicyProblem
from oracles.policy.table import add_greedy, greedy_totals, settle

_SPREAD = 0.01
_MANY_CONTEXTS = 30_000


class _Answer(NamedTuple):
    """A feasible policy, its mean reward and costs per round, and the bound that `prices` prove."""

    probs: Floats
    totals: Floats
    prices: Floats
    bound: float

    @property
    def is_proved(self) -> bool:
        return bool(self.bound - self.totals[0] <= 10 * GAP * self.bound)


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
        start = last_prices if len(last_prices) == n_budgets else np.zeros(n_budgets)
        instance = problem.table, problem.context_probs, problem.budgets / horizon
        is_large = n_budgets and len(problem.context_probs) >= _MANY_CONTEXTS
        answer = (_solve_open_contexts if is_large else _solve)(*instance, start)
        if is_large and not answer.is_proved:
            answer = _solve(*instance, answer.prices)
        probs, totals, prices, bound = answer
        value = float(totals[0])
        if answer.is_proved:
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


def _solve(table: Floats, law: Floats, budgets: Floats, start: Floats) -> _Answer:
    probs, totals, prices = np.zeros((len(law), len(table))), np.zeros(1 + len(budgets)), start.copy()
    return _Answer(probs, totals, prices, _generate(table, law, budgets, prices, probs, totals))


def _solve_open_contexts(table: Floats, law: Floats, budgets: Floats, start: Floats) -> _Answer:
    """Guess the prices from a sample, and merge into one all the contexts whose action is the same near that guess.

    The merged problem's policy is feasible. It is optimal too, unless the guess was far off.
    """
    n_drawn, n_budgets = int(3 * len(law) ** (2 / 3)), len(budgets)
    drawn = law.cumsum().searchsorted((np.arange(n_drawn) + 0.5) / n_drawn).clip(max=len(law) - 1)
    guess = _solve(table.take(drawn, axis=2), np.full(n_drawn, 1 / n_drawn), budgets, start).prices
    # Each price moves by several times its sampling error, taken as a share of what all the budgets are worth.
    with np.errstate(over="ignore"):
        steps = np.diag(np.divide(guess @ budgets, budgets, guess.copy(), where=budgets > 0)) * 5 / np.sqrt(n_drawn)
    probes = np.vstack([guess + steps, guess - steps]).clip(0)
    is_open, probs, merged = np.zeros(len(law), bool), np.zeros((len(law), len(table))), np.zeros((*table.shape[:2], 1))
    settle(table, law, probes, is_open, probs, merged[0, :, 0])
    contexts = np.flatnonzero(is_open)
    smaller = np.concatenate([table.take(contexts, axis=2), merged], axis=2)
    answer, greedy = _solve(smaller, np.append(law[contexts], 1.0), budgets, guess), np.empty(1 + n_budgets)
    probs *= answer.probs[-1, 0]
    probs[contexts] = answer.probs[:-1]
    greedy_totals(table, law, answer.prices, greedy)
    return answer._replace(probs=probs, bound=greedy[0] + answer.prices @ (budgets - greedy[1:]))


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
