"""The entry point: pick an oracle, or run the user's and check its answer."""

from dataclasses import dataclass, replace

from oracles.assortment.fixed_point import FixedPoint, solve_size_limit
from oracles.assortment.problem import Oracle, Problem
from oracles.assortment.solution import TOLERANCE, Solution
from oracles.checks import as_oracle
from oracles.errors import InfeasibleError, InputError, SolverError


@dataclass(frozen=True)
class Auto:
    """The default oracle: the fastest exact route for the problem at hand."""

    def __call__(self, problem: Problem) -> Solution:
        return solve_size_limit(problem)


def solve(problem: Problem, oracle: Oracle | None = None) -> Solution:
    """Solve `problem` with `oracle`, by default `Auto()`.

    Raises `SolverError` if the oracle returns an infeasible set, a wrong revenue or a false claim of optimality.
    """
    if type(problem) is not Problem:
        require_problem(problem)
    if oracle is None:
        return solve_size_limit(problem)
    if type(oracle) in (Auto, FixedPoint):  # the check would only run them again
        return oracle(problem)
    return verify(problem, as_oracle(oracle)(problem), oracle)


def require_problem(problem: object) -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"expected a Problem, not {type(problem).__name__}")


def verify(problem: Problem, answer: object, oracle: object) -> Solution:
    """`answer` rebuilt from its items, if its claims hold."""
    name = f"the oracle {getattr(oracle, '__name__', type(oracle).__name__)}"
    if not isinstance(answer, Solution):
        raise SolverError(f"{name} returned {type(answer).__name__}: return problem.solution(items)")
    try:
        checked = problem.solution(answer.items, bound=answer.bound)
    except (InputError, InfeasibleError) as error:
        raise SolverError(f"{name} gave a wrong answer: {error}") from error
    if not abs(answer.revenue - checked.revenue) <= TOLERANCE * abs(checked.revenue):
        raise SolverError(f"{name} claims a revenue of {answer.revenue}, but its set earns {checked.revenue}")
    optimum = solve_size_limit(problem).revenue
    if checked.bound < optimum * (1 - TOLERANCE):
        raise SolverError(f"{name} claims that no set earns over {checked.bound}, but one earns {optimum}")
    return replace(checked, repaired=answer.repaired)
