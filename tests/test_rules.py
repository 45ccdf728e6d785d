"""Rules, price menus and segments against brute force that reads each rule in its own words."""

import itertools
import json
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import close, exact_revenue, outside_data, subsets

import assortopt as ao
from assortopt.benchmarking.families import sen_mixture
from oracles.binary.listing import listing
from oracles.binary.program import Found, Goal
from oracles.binary.searches import general_search
from oracles.binary.shrinking import on_core

BACKENDS = ["highs", "cvxpy", "pulp"]


def random_rule(rng, size, kinds=8):
    """A rule, and a plain test of a set against it."""
    some, count = rng.choice(size, rng.integers(1, size + 1), replace=False), int(rng.integers(0, 3))
    (first, second), groups = rng.integers(size, size=2), rng.integers(0, 3, size)
    tenths, limit = rng.integers(-9, 20, size), int(rng.integers(0, 30))
    return [
        (ao.AtMost(count, among=some), lambda s: len(s & set(some)) <= count),
        (ao.AtMost(count + 1, per=groups), lambda s: np.bincount(groups[list(s)], minlength=1).max() <= count + 1),
        (ao.Include([first]), lambda s: first in s),
        (ao.Exclude(some[:2]), lambda s: not s & set(some[:2])),
        (ao.AtLeast(count, among=some), lambda s: len(s & set(some)) >= count),
        (ao.Requires(first, second), lambda s: first not in s or second in s),
        (ao.Capacity(abs(tenths) / 10, limit / 10), lambda s: abs(tenths)[list(s)].sum() <= limit),
        (ao.Linear(tenths * 1e7, (limit - 15) * 1e7, limit * 1e7), lambda s: 0 <= limit - sum(tenths[list(s)]) <= 15),
    ][rng.integers(kinds)]  # fmt: skip


def check(oracle, seed, n_segments, span, kinds=8):
    rng = np.random.default_rng(seed)
    size, limit = int(rng.integers(1, 9)), int(rng.integers(1, 7))
    revenues = rng.choice([rng.uniform(-1, 5, size), rng.integers(0, 4, size)]) * 10.0 ** rng.choice([-9, 0, 9])
    utilities = span * rng.uniform(-1, 1, (n_segments, size))[:, rng.choice([np.arange(size), np.arange(size) // 3])]
    shares, pairs = rng.dirichlet(np.ones(n_segments)), [random_rule(rng, size, kinds) for _ in range(rng.integers(5))]
    model = {"utilities": utilities, "shares": shares} if n_segments > 1 else {"utilities": utilities[0]}
    problem = ao.Problem(revenues, max_items=limit, rules=[rule for rule, _ in pairs], outside_weight=2, **model)

    def feasible(tests, limit):
        return [items for items in subsets(size, limit) if all(test(set(items)) for test in tests)]

    def revenue(items):
        cases = [{"revenues": revenues, "utilities": row, "outside_weight": 2} for row in utilities]
        return shares @ [exact_revenue(case, items) for case in cases]

    if not (sets := feasible([test for _, test in pairs], limit)):
        with pytest.raises(ao.InfeasibleError) as caught:
            ao.solve(problem, oracle)
        tests = [test for rule, test in pairs if rule in caught.value.rules]
        named_limit = limit if "max_items" in str(caught.value) else size
        assert not feasible(tests, named_limit)
        assert all(feasible(tests[:at] + tests[at + 1 :], named_limit) for at in range(len(tests)))
        assert named_limit == size or feasible(tests, size)
        return
    assert [items for items in subsets(size, size) if problem.is_feasible(items)] == sets
    solution, best = ao.solve(problem, oracle), max(map(revenue, sets))
    assert tuple(solution.items) in sets
    assert solution.revenue == close(revenue(solution.items))
    assert solution.bound >= best - 1e-11 * abs(best)
    if not isinstance(oracle, ao.LocalSearch) or solution.status == "optimal":
        assert (solution.revenue, solution.status) == (close(best), "optimal")


seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("oracle", [None, ao.Enumerate(), ao.LocalSearch()], ids=["auto", "enumerate", "local"])
@settings(max_examples=300)
@given(seeds, st.integers(1, 3), st.sampled_from([0, 2, 2, 30, 300]))
def test_native_oracles_match_brute_force(oracle, seed, n_segments, span):
    check(oracle, seed, n_segments, span)


@settings(max_examples=300)
@given(seeds, st.integers(1, 2), st.sampled_from([0, 2, 2, 30, 300]))
def test_a_search_on_the_binding_rows_matches_brute_force(seed, n_segments, span):
    with mock.patch("oracles.binary.searches.FEW_ROWS", 0):
        check(None, seed, n_segments, span)


@settings(max_examples=250)
@given(seeds, st.sampled_from([-np.inf, -0.1, -1e-9, 0.1]), st.sampled_from([1, 20]), st.sampled_from([0, 1, 2]))
def test_a_search_on_the_priced_core_finds_or_bounds_the_best_set(seed, margin, n_pricings, n_finished):
    rng, size, calls = np.random.default_rng(seed), 30, []
    rules = [random_rule(rng, size, 8)[0] for _ in range(rng.integers(4))] + [ao.Capacity(rng.uniform(1, 9, size), 11)]
    family = ao.Problem(np.ones(size), weights=np.ones(size), max_items=3, rules=rules).family
    scores = rng.choice([rng.normal(1, 1, size), rng.integers(-1, 4, size)])
    best, worst = (listing(family, Goal(sign * scores)).items for sign in (1, -1))
    optimum = -np.inf if best is None else scores[best].sum()

    def search(part, goal):
        """It runs out of time after `n_finished` calls, with the tightest bound that is true."""
        assert worst is None or sorted(goal.scores[goal.known]) == sorted(scores[worst])
        calls.append(found := listing(part, goal))
        if len(calls) <= n_finished:
            return found
        return Found(None, goal.floor if found.items is None else goal.scores[found.items].sum())

    with mock.patch.multiple("oracles.binary.shrinking", SMALLEST_CORE=-6, _MOST_PRICINGS=n_pricings):  # a core of 3
        items, open_bound = on_core(family, Goal(scores, optimum + margin, known=worst), search)
    if open_bound is not None:
        assert open_bound >= optimum - 1e-12
    elif best is None or margin > 0:
        assert items is None
    else:
        assert items in family
        assert scores[items].sum() == close(optimum)


def test_a_minimum_among_poor_items_leaves_the_core_small():
    scores, sizes = np.linspace(0.01, 1, 2000), []
    rules = [ao.AtLeast(1, among=range(20)), ao.Capacity(np.full(2000, 2), 21)]
    family = ao.Problem(scores, weights=scores, max_items=10, rules=rules).family
    on_core(family, Goal(scores), lambda part, goal: sizes.append(len(goal.scores)) or general_search(part, goal))
    assert max(sizes) < 500


@pytest.mark.parametrize("kind", ["brands", "minimums", "pairs", "capacities"])
def test_many_rules_beside_a_capacity_need_no_solver_and_match_highs(kind):
    rng = np.random.default_rng(0)
    rules = {
        "brands": [ao.AtMost(1, per=rng.integers(0, 60, 400))],
        "minimums": [ao.AtLeast(1, per=rng.integers(0, 15, 400))],
        "pairs": [ao.Requires(*pair) for pair in rng.permutation(400).reshape(-1, 2).tolist()],
        "capacities": [ao.Capacity(sizes, 19) for sizes in rng.uniform(1, 9, (14, 400))],
    }[kind]
    rules.append(ao.Capacity(rng.integers(5, 40, 400), 300))
    problem = ao.Problem(rng.uniform(1, 9, 400), weights=rng.random(400) / 9, max_items=20, rules=rules)
    with mock.patch.object(ao.HighsBackend, "solve", side_effect=AssertionError("HiGHS was called")):
        solution = ao.solve(problem)
    assert (solution.revenue, solution.status) == (close(ao.solve(problem, ao.MIP()).revenue), "optimal")


@pytest.mark.parametrize("backend", BACKENDS)
@settings(max_examples=80)
@given(seeds, st.sampled_from([(1, 2), (1, 30), (1, 800), (2, 2), (3, 2), (3, 6)]))
def test_the_mip_matches_brute_force_on_every_back_end(backend, seed, shape):
    check(ao.MIP(backend), seed, *shape)


@pytest.mark.parametrize("backend", BACKENDS)
@settings(max_examples=40)
@given(seeds, st.sampled_from([2, 30]))
def test_the_lp_is_right_or_names_an_oracle_that_is(backend, seed, span):
    try:
        check(ao.LP(backend), seed, 1, span)
    except ao.UnsupportedError as error:
        assert "MIP()" in str(error)  # noqa: PT017


@pytest.mark.parametrize("oracle", [None, ao.MIP(), ao.Enumerate()])
def test_known_faults(oracle):
    requires = ao.Problem([1, 10], weights=[1, 1], max_items=1, rules=[ao.Requires(1, 0)])
    assert (ao.solve(requires, oracle).items.tolist(), ao.solve(requires, oracle).revenue) == ([0], 0.5)
    rules = [ao.Exclude([0]), *(ao.AtLeast(1, [2 * b, 2 * b + 1], name=f"brand {b}") for b in range(10))]
    with pytest.raises(ao.InfeasibleError, match="max_items=8") as caught:
        ao.solve(ao.Problem(np.ones(20), weights=np.ones(20), max_items=8, rules=rules), oracle)
    assert str(caught.value).count("brand") == len(caught.value.rules) == 9


@pytest.mark.parametrize(
    ("oracle", "options"),
    [
        (ao.LP(), {"weights": [1, 1], "rules": [ao.Requires(1, 0)]}),
        (ao.Staircase(), {"weights": [1, 1], "rules": [ao.Include(0)]}),
        *(
            (oracle, {"weights": np.eye(2), "shares": [0.5, 0.5]})
            for oracle in (ao.LP(), ao.FixedPoint(), ao.Staircase())
        ),
    ],
)
def test_an_oracle_that_cannot_solve_a_problem_names_one_that_can(oracle, options):
    with pytest.raises(ao.UnsupportedError, match=r"Auto\(\)"):
        ao.solve(ao.Problem([1, 10], max_items=1, **options), oracle)


@pytest.mark.parametrize("kind", ["nested", "capacity", "crossing"])
def test_large_problems_match_highs(kind):
    rng = np.random.default_rng(0)
    for _ in range(3):
        brands = rng.integers(0, 40, 300)
        rules = {
            "nested": [ao.AtMost(1, per=brands), ao.AtMost(3, per=brands // 8), ao.Include([5])],
            "capacity": [ao.Capacity(rng.uniform(1, 9, 300), 40)],
            "crossing": [ao.AtMost(2, per=brands // 4), ao.AtLeast(1, per=rng.integers(0, 9, 300))],
        }[kind]
        problem = ao.Problem(rng.uniform(1, 9, 300), weights=rng.random(300) / 9, max_items=14, rules=rules)
        assert ao.solve(problem).revenue == close(ao.solve(problem, ao.MIP()).revenue)


def test_integers_are_positions_among_text_labels_that_come_from_no_table():
    problem = ao.Problem([1, 1, 1], weights=[1, 1, 1], labels=["1", "2", "3"], rules=[ao.Exclude([1])])
    assert ao.solve(problem).labels == ["1", "3"]


def test_rules_follow_labels():
    revenues = pd.Series({30: 10.0, 10: 8.0, 0: 1.0})
    rules = [ao.Include([0]), ao.Capacity(pd.Series({0: 1, 10: 1, 30: 5}), 3)]
    assert ao.solve(ao.Problem(revenues, weights=[1, 1, 1], rules=rules)).labels == [10, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"rules": [ao.Include(["z"])]}, r"Include\(\['z'\]\): unknown item 'z'"),
        (lambda: {"rules": [ao.AtMost(1, [0, -1])]}, "position -1"),
        (lambda: {"rules": [ao.AtMost(1, np.array([True, False]))]}, "True"),
        (lambda: {"rules": [ao.AtMost(1, per=["a", None])]}, "missing value"),
        (lambda: {"rules": [ao.AtMost(1, per=["a", np.nan])]}, "missing value"),
        (lambda: {"rules": [ao.AtLeast(0.5, [0])]}, "0.5"),
        (lambda: {"rules": [ao.Capacity([1, 2, 3], 1)]}, "there are 2 items"),
        (lambda: {"rules": [ao.Capacity([1, -2], 1)]}, r"sizes\[1\] is -2"),
        (lambda: {"rules": [ao.Linear([1, 1])]}, "lower=, upper="),
        (lambda: {"rules": ["x"]}, "'x'"),
        (lambda: {"weights": np.ones((2, 2))}, "give shares="),
        (lambda: {"weights": np.ones((2, 2)), "shares": [0.5, 0.6]}, "sum to 1"),
        (lambda: {"weights": [[1, 1], [1, np.nan]], "shares": [0.5, 0.5]}, r"weights\[1, 1\] \(item 'b'\)"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ao.InputError, match=message):
        ao.Problem([1, 2], **{"weights": [1, 1], "labels": ["a", "b"]} | options())


def test_rule_costs_and_the_frontier():
    problem = ao.Problem([10, 8, 1], weights=[1, 1, 1], max_items=2, rules=[ao.Include([2]), ao.AtMost(3)])
    assert ao.rule_costs(problem) == pytest.approx(
        {"max_items=2": 19 / 4 - 11 / 3, "Include([2])": 6 - 11 / 3, "AtMost(3)": 0}
    )
    assert ao.frontier(problem) == pytest.approx([np.nan, 0.5, 11 / 3], nan_ok=True)


@settings(max_examples=60)
@given(seeds, st.booleans())
def test_pricing_matches_trying_every_price(seed, mixed):
    rng = np.random.default_rng(seed)
    prices, (rule, test) = np.sort(rng.uniform(1, 9, (4, 3))), random_rule(rng, 4)
    prices[0, 2], weights = np.nan, np.exp(rng.normal(2, 1, (2, 4, 1)) - 0.5 * prices)
    model = {"weights": weights, "shares": [0.3, 0.7]} if mixed else {"weights": weights[0]}
    problem, earned = ao.PricingProblem(prices, revenues=prices - 1, max_items=3, rules=[rule], **model), {}
    for picks in itertools.product(range(-1, 3), repeat=4):
        cells = tuple(np.array([(item, pick) for item, pick in enumerate(picks) if pick >= 0], int).reshape(-1, 2).T)
        if picks[0] != 2 and len(cells[0]) <= 3 and test(set(cells[0])):
            each = [row[cells] @ (prices[cells] - 1) / (1 + row[cells].sum()) for row in weights]
            earned[tuple(zip(cells[0], prices[cells], strict=True))] = np.dot([0.3, 0.7] if mixed else [1, 0], each)
    if earned:
        assert earned[tuple(ao.solve(problem).labels)] == close(max(earned.values()))


def test_problems_derived_from_a_menu_keep_one_price_per_item():
    prices = np.array([[4.0, 5], [7, 9]])
    menu = ao.PricingProblem(prices, weights=prices / 9)
    assert ao.solve(menu.with_demand(revenues=np.ones(4)).with_limits(rules=[ao.Exclude(0)])).labels == [(1, 9)]
    assert np.bincount(menu.item_of, ao.solve_stock(menu, [5, 6], 100).sales) == pytest.approx([5, 6])


def test_segments_and_resources_are_matched_by_label():
    weights, outside = pd.DataFrame([[1, 1], [9, 9]], index=["s", "t"]), pd.Series({"t": 100, "s": 1})
    mixture = ao.Problem([1, 2], weights=weights, shares=[0.9, 0.1], outside_weight=outside)
    assert mixture.revenue([0, 1]) == close(0.9 + 0.1 * 27 / 118)
    uses, stock = pd.DataFrame({"x": [1, 0], "y": [0, 1]}), pd.Series({"y": 7, "x": 1})
    assert ao.solve_stock(mixture, stock, 100, uses=uses).sales == pytest.approx([1, 7])


def test_every_published_mixture_is_proved_at_its_value():
    lines = outside_data("mixtures_published.jsonl").read_text().splitlines()
    assert len(lines) == 163
    for case in map(json.loads, lines):
        first = np.arange(len(case["revenues"])) < case["split"]
        weights = np.where(first, np.c_[case["weights_first"]], np.c_[case["weights_second"]])
        problem = ao.Problem(case["revenues"], weights=weights, shares=case["shares"], max_items=case["max_items"])
        solution, printed = ao.solve(problem), 1e-6 if case["max_items"] == 5 else 1e-9
        assert (solution.revenue, solution.status) == (pytest.approx(case["published"], abs=printed), "optimal")


def test_a_gap_is_proved_on_sens_family():
    solution = ao.solve(sen_mixture(np.random.default_rng(0), 100, 10, 10, 5), ao.Auto(gap=1e-4))
    assert solution.status == "optimal"
    assert solution.revenue <= solution.bound <= solution.revenue * (1 + 1e-4)


def test_a_hard_knapsack_times_out_near_its_bound():
    sizes = np.random.default_rng(0).uniform(1, 10, 3000)
    problem = ao.Problem(sizes + 1, weights=np.full(3000, 1e-3), rules=[ao.Capacity(sizes, 200.5)])
    solution = ao.solve(problem, ao.Auto(time_limit=0.01))
    smallest = np.argsort(sizes)[: np.searchsorted(np.sort(sizes).cumsum(), 200.5)]
    assert max(solution.revenue, problem.revenue(smallest)) <= solution.bound < 1.5 * solution.revenue


def test_a_series_is_looked_up_by_id_unless_its_index_may_number_rows(tmp_path):
    widths = pd.Series([9, 1, 1, 5], pd.Index([3, 2, 1, 0], name="item"))
    problem = ao.Problem([3, 9, 4], weights=[1, 1, 1], labels=["2", "3", "1"])
    ao.save(ao.Capacity(widths, 2), tmp_path / "rule")
    for rule in (ao.Capacity(widths, 2), ao.load(tmp_path / "rule")):
        assert ao.solve(problem.with_limits(rules=[rule])).labels == ["2", "1"]
    refused = {
        "same labels.*set_index": ao.Capacity(widths.reset_index(drop=True), 2),
        "no entry for the item '3'": ao.Capacity(widths.drop(3), 2),
        "per is the one value 'brand'.*rules file": ao.AtMost(1, per="brand"),
    }
    numbered_rows = pd.Series([9.0, 8], index=[1, 2])
    with pytest.raises(ao.InputError, match="same labels"):
        ao.Problem(numbered_rows, weights=[1, 1], rules=[ao.Capacity(widths, 2)])
    for message, rule in refused.items():
        with pytest.raises(ao.InputError, match=message):
            problem.with_limits(rules=[rule])


@pytest.mark.parametrize("backend", ["highs", "cvxpy"])
def test_faint_scores_do_not_let_presolve_cut_off_the_optimum(backend):
    rules = [
        ao.Linear([2, 19, 17, 2, -4, 15, -4, -3, 9, -2, -8], -10, 5),
        ao.Capacity([4, 12, 12, 11, 11, 4, 2, 4, 5, 10, 8], 22),
        ao.Capacity([4, 6, 2, 8, 7, 6, 2, 4, 2, 2, 5], 11.5),
    ]
    utilities = [-15, -10, 11, 6, -10, 11, 11, -9, 7, -9, -13]
    problem = ao.Problem([8, 5, 8, 3, 1, 3, 9, 9, 7, 2, 5], utilities=utilities, max_items=2, rules=rules)
    assert ao.solve(problem, ao.MIP(backend)).revenue == close(ao.solve(problem, ao.Enumerate()).revenue)
