"""The linear program of Davis, Gallego and Topaloglu over each nest's candidate sets, certified by the fixed point.

With dissimilarities of at most 1 and no outside weight in the nests, each nest's best set is a step of its own
staircase, also under a size limit for the nest (Gallego and Topaloglu). With a = V^γ and R a candidate's revenue
within its nest, the program, in its dual form, is

    maximise Σ a R z   subject to   v_0 t + Σ a z = 1,   and for each nest, Σ z = t over its candidates.
"""

import numpy as np

from oracles.backends import Program, ask, name_of
from oracles.compiled import Floats, Ints
from oracles.errors import SolverError
from oracles.models.mnl.staircase import Steps
from oracles.models.nested.limits import size_limits
from oracles.models.nested.tree import Tree
from oracles.problem import Problem
from oracles.run import SOLVER_TOLERANCE, Run

#: The candidates of a nest hold about its number of items times its limit.
_MOST_ENTRIES = 2 * 10**7


def refusal(problem: Problem) -> str | None:
    model, family = problem.model, problem.family
    limits = size_limits(model, family)
    if (model.dissimilarities > 1).any() or model.nest_outside_weights.any():
        return "the nested logit's LP needs dissimilarities of at most 1, and no outside weight in the nests"
    if not limits.are_all_rows or family.forced.any() or limits.overall < limits.per_nest.sum():
        return "the nested logit's LP takes no limits but exclusions and a size limit for each nest"
    if limits.per_nest[model.nests].sum() > _MOST_ENTRIES:
        return "the nests have too many candidate sets to list"
    return None


def solve(run: Run) -> None:
    problem, name = run.problem, name_of(run.backend)
    optimum = run.fallback = Run(problem, deadline=run.deadline)
    Tree(optimum).grow(1)
    nests, sets = _candidates(problem)
    log_weights, revenues = np.array([_weight_and_revenue(problem, items) for items in sets]).T
    log_draws = problem.model.dissimilarities[nests] * log_weights

    # Solvers' tolerances are absolute, so the units are the optimum's denominator and revenue, and a column that draws
    # more than that denominator is scaled down to it.
    log_outside = np.log(problem.outside_weight)
    log_denominator = np.logaddexp.reduce([log_outside, *_log_draws(problem, optimum.incumbent)])
    draws = np.exp(np.minimum(log_draws - log_denominator, 0))
    scales = np.exp(np.minimum(log_denominator - log_draws, 0))
    earnings = draws * revenues / (optimum.value or 1.0)
    program = candidates_lp(nests, earnings, draws, scales, float(np.exp(log_outside - log_denominator)))
    result = ask(run.backend, program, deadline=run.deadline)
    if run.is_late and result.values is None:
        return
    shares = result.optimum()[:-1] * scales

    by_share = np.lexsort((-shares, nests))
    winners = by_share[np.unique(nests[by_share], return_index=True)[1]]
    run.offer(np.sort(np.concatenate([sets[winner] for winner in winners])), name)
    run.bound = optimum.bound
    if run.value < optimum.value * (1 - SOLVER_TOLERANCE) and not run.is_late:
        raise SolverError(f"{name}'s best set earns {run.value}, but another earns {optimum.value}: use Auto()")


def candidates_lp(nests: Ints, earnings: Floats, draws: Floats, scales: Floats, outside_weight: float) -> Program:
    """The variables are z / scales, one for each candidate, and then t."""
    from scipy import sparse

    n_sets, n_nests = len(nests), nests.max() + 1
    membership = sparse.csr_array((scales, (nests, np.arange(n_sets))), shape=(n_nests, n_sets))
    one_per_nest = sparse.hstack([membership, sparse.csr_array(-np.ones((n_nests, 1)))])
    matrix = sparse.csr_array(sparse.vstack([one_per_nest, sparse.csr_array(np.append(draws, outside_weight)[None])]))
    sides = np.append(np.zeros(n_nests), 1.0)
    return Program(np.append(earnings, 0.0), matrix, sides, sides, np.zeros(n_sets + 1), np.full(n_sets + 1, np.inf))


def _candidates(problem: Problem) -> tuple[Ints, list[Ints]]:
    """The steps of every nest's staircase, each with its nest."""
    model, log_weights = problem.model, problem.model.log_weights
    is_useful = problem.family.allowed & (log_weights > -np.inf)
    nests, sets = [], []
    for nest, limit in enumerate(size_limits(model, problem.family).per_nest):
        members = np.flatnonzero(is_useful & (model.nests == nest))
        utilities = log_weights[members] - log_weights[members].max(initial=-np.inf)
        for step in Steps(Problem(problem.revenues[members], utilities=utilities, max_items=limit)):
            nests.append(nest)
            sets.append(members[step.items])
    return np.array(nests), sets


def _weight_and_revenue(problem: Problem, items: Ints) -> tuple[float, float]:
    """log V and R, for a set within one nest."""
    log_weights = problem.model.log_weights_of(items)
    log_total = np.logaddexp.reduce(log_weights, initial=-np.inf)
    return log_total, np.exp(log_weights - log_total) @ problem.revenues[items]


def _log_draws(problem: Problem, items: Ints) -> Floats:
    """γ log V, for each nest."""
    model = problem.model
    log_totals = np.full(len(model.dissimilarities), -np.inf)
    np.logaddexp.at(log_totals, model.nests[items], model.log_weights_of(items))
    return model.dissimilarities * log_totals
