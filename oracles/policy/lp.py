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
    """

    def __init__(self, backend: str | Backend = "highs") -> None:
        self.backend = as_backend(backend)

    def __call__(self, problem: PolicyProblem) -> Policy:
        program, units = policy_program(problem)
        result = self.backend.solve(program)
        probs = result.optimum().reshape(problem.rewards.shape).clip(0, 1) * problem.available
        if result.duals is None:
            raise SolverError("the back end gave no duals, which the shadow prices need")
        prices = np.maximum(result.duals[: len(problem.budgets)], 0.0) * units[0] / units[1:]
        # The LP says nothing of contexts that never occur. They get the action that is best at these prices.
        greedy = np.zeros_like(probs)
        add_greedy(problem.table, prices, 1.0, greedy)
        probs = np.where(problem.context_probs[:, None] > 0, probs, greedy)
        return problem.policy(
            _within_budgets(problem, probs / np.maximum(probs.sum(axis=1, keepdims=True), 1)), prices, gap=1e-6
        )


def policy_program(problem: PolicyProblem) -> tuple[Program, Floats]:
    """The LP, and the units of its objective and budget rows: unscaled, solvers drop entries under 1e-9."""
    from scipy import sparse

    n_actions, n_rows, n_contexts = problem.table.shape
    rows = (problem.table * problem.context_probs).transpose(1, 2, 0).reshape(n_rows, -1)
    units = np.abs(rows).max(axis=1)
    units[units == 0] = 1.0
    rows /= units[:, None]
    limits = np.minimum(problem.budgets / problem.horizon / units[1:], rows.shape[1] + 1)
    one_action = sparse.kron(sparse.eye_array(n_contexts), np.ones((1, n_actions)))
    return Program(
        rows[0], sparse.csr_array(sparse.vstack([sparse.csr_array(rows[1:]), one_action])),
        np.full(n_rows - 1 + n_contexts, -np.inf), np.append(limits, np.ones(n_contexts)), np.zeros(rows.shape[1]),
        problem.available.ravel().astype(float),
    ), units  # fmt: skip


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
