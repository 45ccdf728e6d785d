"""The baselines' presolve must save work, and never lose the optimum."""

from dataclasses import replace

import numpy as np
import pytest

import assortopt as ao
from assortopt.benchmarking import baselines
from assortopt.benchmarking.baselines import PlainHighs
from assortopt.benchmarking.big_m import big_m, big_m_program
from assortopt.benchmarking.families import policy_arguments, sen_mixture
from assortopt.benchmarking.presolve import without_dominated_actions
from oracles.models.mixture.segments import Segments


class Watched(PlainHighs):
    def __init__(self):
        super().__init__()
        self.sizes = []

    def solve(self, program, **options):
        self.sizes.append(len(program.objective))
        return super().solve(program, **options)


def draw(seed, n_segments=1):
    """Nine items, some at a loss, under rules of which the first three keep the LP exact."""
    rng = np.random.default_rng(seed)
    rules = [
        [],
        [ao.AtMost(1, per=np.arange(9) % 3), ao.Include(0)],
        [ao.AtLeast(2, [0, 1, 2]), ao.Exclude(3)],
        [ao.Capacity(rng.uniform(1, 5, 9), 7)],
        [ao.Requires(1, 0), ao.Requires(2, 0), ao.Linear(rng.normal(size=9), upper=1)],
    ][seed % 5]
    weights = rng.lognormal(size=(n_segments, 9))
    model = {"weights": weights[0]} if n_segments == 1 else {"weights": weights, "shares": [0.4, 0.6]}
    revenues = rng.uniform(-3, 10, 9) - 11 * (seed % 7 == 0)
    return ao.Problem(revenues, max_items=2 + seed % 4, rules=rules, outside_weight=2, **model)


@pytest.mark.parametrize("seed", range(40))
def test_each_baseline_finds_the_optimum(seed):
    problem, mixture = draw(seed), draw(seed, n_segments=2)
    answers = [(problem, baselines.mip_fixed_point(problem, PlainHighs()))]
    answers += [(each, np.flatnonzero(big_m(each, gap=0).values > 0.5)) for each in (problem, mixture)]
    if seed % 5 < 3:
        answers.append((problem, baselines.textbook_lp(problem, PlainHighs())))
    for each, items in answers:
        assert each.solution(items).revenue == pytest.approx(ao.solve(each, ao.Enumerate()).revenue, abs=1e-5)


def test_the_solvers_see_few_items_and_few_programs():
    revenues, weights, sizes = np.random.default_rng(0).uniform(1, 10, (3, 1000))
    problem = ao.Problem(revenues, weights=weights / 10, max_items=20)
    baselines.textbook_lp(problem, lp := Watched())
    baselines.mip_fixed_point(problem.with_limits(max_items=1000, rules=[ao.Capacity(sizes, 50)]), mip := Watched())
    assert len(mip.sizes) <= 3
    assert max(lp.sizes + mip.sizes) < 200


def test_big_m_has_a_tight_relaxation_and_a_start():
    problem = sen_mixture(np.random.default_rng(0), 40, 5, 4, 5)
    best, program = ao.solve(problem).revenue, big_m_program(Segments.of(problem), problem.family)
    assert best - 1e-9 <= PlainHighs().solve(replace(program, integer=None)).bound < 1.02 * best
    assert problem.revenue(np.flatnonzero(big_m(problem, time_limit=0).values > 0.5)) > 0.95 * best


@pytest.mark.parametrize("max_items", [1, 30, 2500, 5000])
def test_numpy_finds_the_optimum_while_it_drops_items(max_items):
    rng = np.random.default_rng(0)
    revenues, weights = rng.uniform(1, 10, 5000), rng.random((3, 5000))
    problems = [ao.Problem(revenues, weights=row, max_items=max_items) for row in weights]
    best = [ao.solve(problem).revenue for problem in problems]
    assert baselines.numpy_batch(revenues, weights, max_items) == pytest.approx(best)
    assert problems[0].revenue(baselines.numpy_fixed_point(revenues, weights[0], max_items)[0]) == pytest.approx(
        best[0]
    )


def test_dropping_dominated_actions_keeps_the_policys_value():
    rng = np.random.default_rng(0)
    problem = ao.PolicyProblem(**policy_arguments(rng, 200), available=rng.random((200, 5)) < 0.8)
    smaller = without_dominated_actions(problem)
    assert smaller.available.sum() < 0.8 * problem.available.sum()
    assert ao.PolicyLP()(smaller).value == pytest.approx(ao.solve_policy(problem).value)
