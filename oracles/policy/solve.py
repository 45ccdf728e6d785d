"""The entry point for policy problems."""

from oracles.checks import as_oracle
from oracles.errors import InfeasibleError, InputError, SolverError
from oracles.named import LP, Auto, Enumerate, FixedPoint, LocalSearch, Staircase
from oracles.policy.column_generation import ColumnGeneration
from oracles.policy.lp import PolicyLP
from oracles.policy.problem import Policy, PolicyOracle, PolicyProblem


def solve_policy(problem: PolicyProblem, oracle: PolicyOracle | None = None) -> Policy:
    """Solve `problem` with `oracle`, by default a new `ColumnGeneration()`.

    Raises `SolverError` if your own oracle's policy breaks a budget or does not earn what it claims.

    Examples
    --------
    >>> problem = ao.PolicyProblem(rewards=[[2]], costs=[[[1]]], context_probs=[1], budgets=[25], horizon=100)
    >>> round(ao.solve_policy(problem).value, 3)
    50.0
    """
    if not isinstance(problem, PolicyProblem):
        raise InputError(f"expected a PolicyProblem, not {type(problem).__name__}")
    oracle = as_policy_oracle(oracle)
    if type(oracle) in (ColumnGeneration, PolicyLP):
        return oracle(problem)
    return verify_policy(problem, oracle(problem))


def as_policy_oracle(oracle: PolicyOracle | None) -> PolicyOracle:
    """`oracle` if it can be a policy oracle, and a new `ColumnGeneration()` for None."""
    if isinstance(oracle, Auto | LP | FixedPoint | Staircase | Enumerate | LocalSearch):
        raise InputError(
            f"{type(oracle).__name__} solves assortment problems: the policy LP needs PolicyLP() or ColumnGeneration()"
        )
    return ColumnGeneration() if oracle is None else as_oracle(oracle)


def verify_policy(problem: PolicyProblem, answer: object) -> Policy:
    """`answer` rebuilt from its probabilities and prices, if its claims hold."""
    if not isinstance(answer, Policy):
        raise SolverError(f"the oracle returned {type(answer).__name__}: return problem.policy(probs)")
    try:
        checked = problem.policy(answer.probs, answer.shadow_prices, gap=1e-6)
    except (InputError, InfeasibleError) as error:
        raise SolverError(f"the oracle's answer is wrong: {error}") from error
    if not abs(answer.value - checked.value) <= 1e-9 * abs(checked.value):
        raise SolverError(f"the oracle claims a value of {answer.value}, but its policy earns {checked.value}")
    return checked
