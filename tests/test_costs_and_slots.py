"""Fixed costs, slots, and each compiled search for mixtures, against brute force on hostile values."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import close, subsets
from test_rules import random_rule

import assortopt as ao
from assortopt.benchmarking import families
from oracles.models.mixture import searches
from oracles.models.mixture.denominators import denominator_search
from oracles.models.mixture.segments import Segments
from oracles.models.mixture.shared_limit import shared_limit_search
from oracles.run import Run

seeds = st.integers(0, 10**6)


def draw(seed, n_segments, span, has_costs=True, has_slots=False, most_items=9):
    """A problem, and its best profit by brute force, which is None if no set is feasible."""
    rng = np.random.default_rng(seed)
    size, limit, unit = int(rng.integers(1, most_items)), int(rng.integers(1, 7)), 10.0 ** rng.choice([-9, 0, 9])
    revenues = unit * rng.choice([rng.uniform(-1, 5, size), rng.integers(0, 4, size)])
    weights = np.exp(span * rng.uniform(-1, 1, (n_segments, size))) * (rng.random((n_segments, size)) > 0.1)
    costs = unit * rng.choice([0.01, 0.5]) * rng.uniform(-0.2, 1, size) * has_costs
    shares, pairs = rng.dirichlet(np.ones(n_segments)), [random_rule(rng, size) for _ in range(rng.integers(3))]
    slots = rng.choice([0.1, 0.5, 1.0, 2.0], min(limit, 3)) if has_slots else np.ones(size)
    slots = -np.sort(-slots) if seed % 3 else slots
    model = ao.Mixture(weights, shares) if n_segments > 1 else ao.MNL(weights[0])
    limits = {"max_items": limit, "rules": [rule for rule, _ in pairs], "slots": slots if has_slots else None}

    def profit(items):
        seen = weights[:, items] * slots[: len(items)]
        return shares @ (seen @ revenues[items] / (1 + seen.sum(axis=1))) - costs[items].sum()

    sets = [items for items in subsets(size, min(limit, len(slots))) if all(test(set(items)) for _, test in pairs)]
    offers = [list(order) for items in sets for order in (itertools.permutations(items) if has_slots else [items])]
    return (
        ao.Problem(revenues, model=model, fixed_costs=costs, **limits),
        max(map(profit, offers), default=None),
        profit,
    )


def check(oracle, problem, best, profit):
    if best is None:
        with pytest.raises(ao.InfeasibleError):
            ao.solve(problem, oracle)
        return
    solution = ao.solve(problem, oracle)
    assert problem.is_feasible(solution.ranking)
    assert sorted(solution.ranking) == solution.items.tolist()
    assert solution.profit == close(profit(solution.ranking)) == problem.profit(solution.ranking)
    assert solution.revenue == close(solution.probabilities @ problem.revenues[solution.items])
    assert solution.bound >= best - 1e-11 * abs(best)
    if not isinstance(oracle, ao.LocalSearch):
        assert (solution.profit, solution.status) == (close(best), "optimal")


@pytest.mark.parametrize("oracle", [None, ao.Enumerate(), ao.LocalSearch()], ids=["auto", "enumerate", "local"])
@settings(max_examples=200)
@given(seeds, st.integers(1, 3), st.sampled_from([0, 2, 2, 12, 60]), st.booleans(), st.booleans())
def test_native_oracles(oracle, seed, n_segments, span, has_costs, has_slots):
    check(oracle, *draw(seed, n_segments, span, has_costs, has_slots, most_items=6 if has_slots else 9))


@pytest.mark.parametrize("backend", ["highs", "cvxpy", "pulp"])
@settings(max_examples=25)
@given(seeds, st.integers(1, 2), st.sampled_from([(True, False), (False, True), (True, True)]))
def test_the_mip_on_every_back_end(backend, seed, n_segments, features):
    check(ao.MIP(backend), *draw(seed, n_segments, 2, *features, most_items=6))


@pytest.mark.parametrize("make", [shared_limit_search, denominator_search])
@settings(max_examples=300)
@given(seeds, st.integers(1, 4), st.sampled_from([0, 1, 3, 12, 60]), st.booleans())
def test_each_search_alone_from_a_poor_start(make, seed, n_segments, span, has_costs):
    problem, best, _ = draw(seed, n_segments, span, has_costs, most_items=12)
    if best is not None:
        (run := Run(problem)).start("poor start")
        search = make(run, Segments.of(problem), run.family)
        bound = next(bound for bound in (search.turn(10**4) for _ in range(10**5)) if bound is not None)
        assert (run.value, bound) == (close(best), close(best))


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: families.listing_costs(rng, 25),
        lambda rng: families.few_classes(rng, 40, 3, 8, has_rules=True),
        lambda rng: families.random_tastes(rng, 25, 10, 4),
    ],
)
def test_larger_problems_match_the_mip(make):
    for seed in range(3):
        problem = make(np.random.default_rng(seed))
        solution = ao.solve(problem)
        assert (solution.profit, solution.status) == (close(ao.solve(problem, ao.MIP()).profit, 1e-6), "optimal")


@pytest.mark.parametrize(
    ("problem", "gap"),
    [
        (families.wide_mixture(np.random.default_rng(5), 150, 60, 12), 1e-4),
        (families.random_tastes(np.random.default_rng(5), 100, 100, 8), 1e-4),
        (families.few_classes(np.random.default_rng(5), 2000, 3, 50), 1e-4),
        (families.listing_costs(np.random.default_rng(5), 10_000), 0),
    ],
)
def test_the_hard_families_are_proved(problem, gap):
    solution = ao.solve(problem, ao.Auto(gap=gap, time_limit=60))
    assert solution.status == "optimal"
    for change in np.random.default_rng(0).integers(problem.n_items, size=(300, 2)):
        neighbour = np.setxor1d(solution.items, [change[0], solution.items[change[1] % len(solution.items)]])
        assert len(neighbour) > problem.max_items or problem.profit(neighbour) <= solution.bound


@pytest.mark.parametrize("spread", [0, 1e-3])
def test_interchangeable_items_with_costs_are_proved(spread):
    revenues = 10 + spread * np.random.default_rng(0).random(60)
    problem = ao.Problem(revenues, weights=np.full(60, 0.1), fixed_costs=0.17)
    solution = ao.solve(problem, ao.Auto(time_limit=20))
    best = max(problem.profit(np.argsort(-revenues)[:size]) for size in range(61))
    assert (solution.profit, solution.status) == (close(best), "optimal")


def test_an_exclusion_keeps_slots_on_the_fixed_point():
    rng, slots = np.random.default_rng(0), 0.95 ** np.arange(40)
    revenues, weights = rng.uniform(1, 10, 10_000), rng.random(10_000)
    first = ao.solve(ao.Problem(revenues, weights=weights, slots=slots)).ranking[0]
    solution = ao.solve(ao.Problem(revenues, weights=weights, slots=slots, rules=[ao.Exclude([first])]))
    without = ao.Problem(np.delete(revenues, first), weights=np.delete(weights, first), slots=slots)
    assert solution.revenue == close(ao.solve(without).revenue)


def test_many_placements_start_from_a_good_set():
    rng, rules = np.random.default_rng(0), [ao.AtMost(2, per=np.arange(2000) % 10)]
    problem = ao.Problem(rng.uniform(1, 10, 2000), weights=rng.random(2000), slots=0.95 ** np.arange(20), rules=rules)
    solution = ao.solve(problem, ao.Auto(time_limit=0.05))
    assert solution.revenue > 0.95 * ao.solve(problem.with_limits(rules=[])).revenue


def test_a_check_never_makes_a_feasible_answer_optimal():
    problem = ao.Problem([3, 8], weights=[1, 1])
    assert ao.solve(problem, lambda given: replace(ao.solve(given), status="feasible")).status == "feasible"


def test_features_that_cannot_be_met_are_refused():
    with pytest.raises(ao.UnsupportedError, match="fixed_costs"):
        ao.FixedProblem(ao.Problem([3, 8], weights=[1, 1], fixed_costs=1))
    with pytest.raises(ao.UnsupportedError, match="slots"):
        ao.Problem([3], weights=[1], slots=[1]).with_demand(model=ao.MarkovChain([1], [[0]]))


def test_many_slots_match_the_fixed_point_with_a_full_sort():
    rng = np.random.default_rng(0)
    for size, n_slots in [(3000, 40), (300, 200), (20_000, 3)]:
        revenues, weights, slots = rng.uniform(1, 9, size), rng.random(size) / 30, np.geomspace(1, 0.1, n_slots)
        level = 0.0
        for _ in range(30):
            top = np.argsort(weights * (level - revenues))[:n_slots]
            top = top[revenues[top] > level]
            level = (slots[: len(top)] * weights[top]) @ revenues[top] / (1 + slots[: len(top)] @ weights[top])
        solution = ao.solve(ao.Problem(revenues, weights=weights, slots=slots))
        assert (solution.ranking.tolist(), solution.revenue) == (top.tolist(), close(level))


def test_your_own_oracle_sets_the_order_of_the_slots():
    problem = ao.Problem([4, 8], weights=[1, 1], slots=[1, 0.5])
    solution = ao.solve(problem, lambda problem: problem.solution([0, 1]))
    assert (solution.ranking.tolist(), solution.revenue, ao.solve(problem).revenue) == ([0, 1], close(3.2), close(4))


def test_a_menu_pays_an_items_cost_at_any_price():
    prices = np.array([[4.0, 5], [7, 9]])
    solution = ao.solve(ao.PricingProblem(prices, weights=prices / 9, fixed_costs=[0, 5]))
    assert (solution.labels, solution.profit) == ([(0, 5)], close(25 / 14))


@settings(max_examples=40)
@given(seeds, st.integers(0, 4))
def test_max_changes_counts_additions_and_removals(seed, count):
    rng = np.random.default_rng(seed)
    current = set(np.flatnonzero(rng.random(7) < 0.5).tolist())
    problem = ao.Problem(rng.uniform(1, 9, 7), weights=rng.random(7), rules=[ao.MaxChanges(count, current=current)])
    near = [items for items in subsets(7, 7) if len(current.symmetric_difference(items)) <= count]
    assert ao.solve(problem).revenue == close(max(map(problem.revenue, near)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fixed_costs": [1, np.nan]}, r"fixed_costs\[1\] is nan"),
        ({"fixed_costs": [1, 2, 3]}, "there are 2 items"),
        ({"slots": [1, 0]}, r"slots\[1\] is 0"),
        ({"slots": 3}, "each slot's visibility"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ao.InputError, match=message):
        ao.Problem([1, 2], weights=[1, 1], **options)


def test_few_changes_are_listed_however_large_the_range():
    rng = np.random.default_rng(0)
    every = [ao.MaxChanges(3, current=range(30)), ao.Include([40]), ao.Exclude([3])]
    for rules in (every, every[:1]):
        problem = ao.Problem(rng.uniform(1, 9, 60), weights=rng.random(60) / 9, rules=rules)
        assert ao.solve(problem, ao.Enumerate()).revenue == pytest.approx(ao.solve(problem).revenue, rel=1e-9)


def test_chains_that_join_a_search_midway_keep_the_optimum(monkeypatch):
    monkeypatch.setattr(searches, "_TURN", 1)
    for seed in range(60):
        rng = np.random.default_rng(seed)
        kinds, n_segments = rng.integers(3, size=12), 1 + seed % 3
        problem = ao.Problem(
            rng.integers(6, 10, 12),
            weights=rng.uniform(0.05, 0.6, (n_segments, 3))[:, kinds],
            shares=np.full(n_segments, 1 / n_segments),
            fixed_costs=rng.uniform(-0.05, 0.4, 3)[kinds],
            rules=[ao.AtMost(2, among=range(5)), ao.Include([7])][: seed % 5],
        )
        solution = ao.solve(problem)
        assert (solution.profit, solution.status) == (close(ao.solve(problem, ao.Enumerate()).profit), "optimal")
