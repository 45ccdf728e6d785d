"""Markov chains: the time to a proof, against the flow LP and the flow MIP on HiGHS."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from assortopt.benchmarking.markov import markov_arrays, markov_problem
from assortopt.benchmarking.timing import format_seconds, side_by_side, three_digits, timed
from benchmarks.race import Row
from oracles.backends import HighsBackend, Result
from oracles.models.markov.formulations import flow_lp, flow_mip
from oracles.models.markov.model import MarkovChain
from oracles.models.markov.tableau import tableau_of
from oracles.named import Auto
from oracles.problem import Problem
from oracles.run import Run
from oracles.solution import Solution
from oracles.solve import solve

GAP, LIMIT = 1e-4, 3


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(2027)
    for n_substitutes in (3, 10, None):
        yield _unlimited(f"1,000 items, {_kind(n_substitutes)}, no limit", markov_arrays(rng, 1000, n_substitutes))
    solve(markov_problem(rng, 30, 5))
    for n_items, max_items, n_substitutes in [(100, 10, None), (100, 20, None), (100, 10, 5), (300, 30, 5)]:
        case = f"{n_items} items, {_kind(n_substitutes)}, K = {max_items}"
        yield _limited(case, markov_problem(rng, n_items, max_items, n_substitutes))
    problem = markov_problem(rng, 60)
    costly = Problem(problem.revenues, model=problem.model, fixed_costs=rng.uniform(0, 10 / 60, 60))
    yield _limited("60 items, 5 substitutes, fixed costs", costly)


def _kind(n_substitutes: int | None) -> str:
    return "dense" if n_substitutes is None else f"{n_substitutes} substitutes"


def _problem(arrays: Any) -> Problem:
    revenues, arrivals, transitions = arrays
    return Problem(revenues, model=MarkovChain(arrivals, transitions))


def _unlimited(case: str, arrays: Any) -> Row:
    """Our time starts from dense arrays. HiGHS's is its solve alone, by the faster of its two methods."""
    (ours,), ([solution],) = side_by_side([lambda arrays: solve(_problem(arrays))], [arrays])
    program = flow_lp(solution.problem)
    runs = [timed(HighsBackend(solver=method, time_limit=10.0).solve, program) for method in ("simplex", "ipm")]
    theirs, result = min(runs, key=lambda run: run[0])
    if result.status == "optimal":
        bought, passed = result.optimum().reshape(2, -1)
        assert np.isclose(solution.problem.revenue(np.flatnonzero(bought > passed)), solution.revenue)
    return _row(case, ours, solution, theirs, result, np.inf)


def _limited(case: str, problem: Problem) -> Row:
    ours, solution = timed(solve, problem, Auto(gap=GAP, time_limit=LIMIT))
    tableau = tableau_of(Run(problem))
    assert tableau is not None
    program, unit = flow_mip(problem, tableau)
    theirs, result = timed(lambda: HighsBackend().solve(program, gap=GAP, time_limit=LIMIT))
    return _row(case, ours, solution, theirs, result, result.bound * unit)


def _row(case: str, ours: float, solution: Solution, theirs: float, result: Result, their_bound: float) -> Row:
    def cell(seconds: float, status: str, bound: float) -> str:
        return format_seconds(seconds) if status == "optimal" else f"open by {bound / solution.profit - 1:.1%}"

    ratio = f"{'' if result.status == 'optimal' else '≥ '}{three_digits(theirs / ours)}×"
    return {
        "case": case,
        "assortopt": cell(ours, solution.status, solution.bound),
        "HiGHS": cell(theirs, result.status, their_bound),
        "ratio": ratio if solution.status == "optimal" else "",
    }
