"""The policy LP as it stands, on a back end."""

import numpy as np

from oracles.backends import Backend, Program, as_backend
from oracles.compiled import Floats
from oracles.errors import SolverError
from oracles.policy.problem import Policy, PolicyProblem
from oracles.policy.table import add_greedy


class PolicyLP:
    """The plain LP, with a variable per context and action. "optimal" means within 1e-6: CBC prints 8 digits.

    Parameters
    ----------
    backend
        "highs", "cvxpy", "pulp", or a `Backend`.

    Examples
    --------
    >>> problem = ao.PolicyProblem(rewards=[[2]], costs=[[[1]]], context_probs=[1], budgets=[25], horizon=100)
    >>> ao.solve_policy(problem, ao.PolicyLP("highs")).status
    'optimal'
    """

    def __init__(self, backend: str | Backend = "highs") -> None:
        self.backend = as_backend(backend)

    def __call__(self, problem: PolicyProblem) -> Policy:
        program, units, caps = policy_program(problem)
        result = self.backend.solve(program)
        probs = (result.optimum() * caps).reshape(problem.rewards.shape).clip(0, 1)
        if result.duals is None:
            raise SolverError("the back end gave no duals, which the shadow prices need")
        prices = np.maximum(result.duals[: len(problem.budgets)], 0.0) * units[0] / units[1:]
        _price_empty_budgets(problem, prices)
        # The LP says nothing of contexts that never occur. They get the action that is best at these prices.
        greedy = np.zeros_like(probs)
        add_greedy(problem.table, prices, 1.0, greedy)
        probs = np.where(problem.context_probs[:, None] > 0, probs, greedy)
        return problem.policy(
            _within_budgets(problem, probs / np.maximum(probs.sum(axis=1, keepdims=True), 1)), prices, gap=1e-6
        )


def policy_program(problem: PolicyProblem) -> tuple[Program, Floats, Floats]:
    """The LP, the units of its objective and budget rows, and the probability that each variable's 1 stands for.

    Solvers drop entries under 1e-9. So a variable counts in shares of the most that the budgets allow of it, and
    each row in units of its largest entry.
    """
    from scipy import sparse

    n_actions, n_rows, n_contexts = problem.table.shape
    rows = (problem.table * problem.context_probs).transpose(1, 2, 0).reshape(n_rows, -1)
    budgets, uses = problem.budgets / problem.horizon, (rows[1:] > 0) & (rows[1:] >= 0).all(axis=1, keepdims=True)
    uses &= rows[1:] > budgets[:, None]
    caps = np.divide(budgets[:, None], rows[1:], out=np.ones_like(rows[1:]), where=uses).min(axis=0, initial=1.0)
    caps *= problem.available.ravel()
    units = np.abs(rows * caps).max(axis=1)
    units[units == 0] = 1.0
    one_action = sparse.csr_array((caps, np.arange(len(caps)), np.arange(0, len(caps) + 1, n_actions)))
    rows, limits = rows * caps / units[:, None], np.minimum(budgets, (2 * len(caps) + 1) * units[1:]) / units[1:]
    # A tight upper bound on a capped variable would take the dual that belongs to its budget.
    return Program(
        rows[0], sparse.csr_array(sparse.vstack([sparse.csr_array(rows[1:]), one_action])),
        np.full(n_rows - 1 + n_contexts, -np.inf), np.append(limits, np.ones(n_contexts)), np.zeros(len(caps)),
        np.where(caps == 1, 1.0, 2.0 * (caps > 0)),
    ), units, caps  # fmt: skip


def _price_empty_budgets(problem: PolicyProblem, prices: Floats) -> None:
    """The LP leaves out the actions that a budget of 0 forbids. Price that budget just high enough to deter them."""
    costs = problem.costs
    empty = (problem.budgets == 0) & (costs >= 0).all(axis=(0, 1))
    forbidden = (costs[..., empty] > 0).any(axis=2)
    for budget in np.flatnonzero(empty):
        gains, uses = problem.rewards - costs @ prices, costs[..., budget] > 0
        temptation = gains - np.where(forbidden, 0.0, gains).max(axis=1, initial=0.0, keepdims=True)
        prices[budget] += (temptation[uses] / costs[..., budget][uses]).max(initial=0.0)


def _within_budgets(problem: PolicyProblem, probs: Floats) -> Floats:
    """`probs`, with the actions that use an overspent budget scaled down by the solver's tolerance."""
    for _ in range(50):
        excess = problem.excess(probs)
        if not (excess > 0).any():
            return probs
        budget = int(excess.argmax())
        uses = problem.costs[:, :, budget] > 0
        probs = probs * np.where(uses, max(1 - excess[budget] / problem.totals(probs * uses)[1 + budget] - 1e-13, 0), 1)
    raise SolverError("the solver's policy breaks a budget, and scaling it down does not help")
