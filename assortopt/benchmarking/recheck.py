"""Judging an oracle's answer without trusting it."""

from typing import Any, NamedTuple

import numpy as np

from assortopt.benchmarking.pruning import PruningProblem
from assortopt.benchmarking.worker import Outcome
from oracles.conflicts import any_feasible
from oracles.errors import SolverError
from oracles.policy.problem import PolicyProblem
from oracles.policy.solve import verify_policy
from oracles.problem import Problem
from oracles.solve import verify

AnyProblem = Problem | PolicyProblem | PruningProblem


class Verdict(NamedTuple):
    """A row's status and its reason. For a sound answer, also its revenue and the bound that it claims."""

    status: str
    reason: str = ""
    revenue: float = np.nan
    bound: float = np.inf


def judge(problem: AnyProblem, outcome: Outcome, time_limit: float) -> Verdict:
    if outcome.failure == "timeout":
        return Verdict("timeout", f"no answer within {time_limit:g} s")
    if outcome.failure == "UnsupportedError":
        return Verdict("unsupported", outcome.reason)
    if outcome.failure == "InfeasibleError":
        has_no_set = isinstance(problem, Problem) and any_feasible(problem) is None
        return Verdict("infeasible" if has_no_set else "wrong", outcome.reason)
    if outcome.failure:
        return Verdict("error", f"{outcome.failure}: {outcome.reason}")
    try:
        return _recheck(problem, outcome.answer)
    except Exception as error:  # an answer may be malformed in any way
        return Verdict("wrong", str(error))


def _recheck(problem: AnyProblem, answer: Any) -> Verdict:
    if isinstance(problem, PolicyProblem):
        policy = verify_policy(problem, answer)
        return Verdict(policy.status, "", policy.value, policy.bound)
    if isinstance(problem, PruningProblem):
        if answer not in problem.survivors:
            raise SolverError("the set was pruned, or breaks the size limit")
        return Verdict("feasible", "", float(problem.widths[list(answer)].sum()))
    solution = verify(problem, answer)
    if solution.repaired:
        return Verdict("repaired", "the solver's own answer was unusable or beaten", solution.profit, solution.bound)
    return Verdict(solution.status, "", solution.profit, solution.bound)
