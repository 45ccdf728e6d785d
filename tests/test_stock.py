"""The choice-based LP against the LP over every assortment, and the learner that keeps within stock."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import subsets
from scipy.optimize import linprog

import assortopt as ao
from assortopt.simulation.stock import stock_aware_fisher_ucb
from oracles.policy import stock_columns, stock_knapsack, stock_lp, stock_run


@settings(max_examples=120)
@given(
    st.integers(0, 10**6), st.booleans(), st.integers(1, 2), st.sampled_from([[], [ao.Include(0)], [ao.Requires(1, 2)]])
)
def test_the_plan_matches_the_lp_over_all_sets(seed, shared, n_segments, rules):
    rng = np.random.default_rng(seed)
    revenues, weights, shares = rng.uniform(-1, 9, 6), rng.random((n_segments, 6)), np.full(n_segments, 1 / n_segments)
    uses = rng.integers(0, 3, (6, 3)) if shared else np.eye(6)
    stock = rng.choice([0, 5, 12, 30, np.inf], uses.shape[1])
    model = {"weights": weights, "shares": shares} if n_segments > 1 else {"weights": weights[0]}
    problem = ao.Problem(revenues, max_items=3, rules=rules, **model)
    plan = ao.solve_stock(problem, stock, 100, uses=uses if shared else None)

    def sales(items):
        offered = weights * np.isin(np.arange(6), items)
        return 100 * shares @ (offered / (1 + offered.sum(axis=1, keepdims=True)))

    table = np.array([sales(items) for items in subsets(6, 3) if problem.is_feasible(items)])
    best = -linprog(
        -table @ revenues, np.vstack([(table @ uses).T, np.ones(len(table))]), [*stock.clip(max=1e4), 1]
    ).fun
    sold = sum((share * sales(items) for items, share in zip(plan.sets, plan.shares, strict=True)), np.zeros(6))
    assert [plan.value, plan.bound, sold @ revenues] == pytest.approx([best] * 3, rel=1e-9, abs=1e-9)
    assert plan.status == "optimal" or best < 1e-9
    assert all(map(problem.is_feasible, plan.sets))
    assert plan.shares.sum() <= 1 + 1e-12
    assert (sold @ uses <= stock * (1 + 1e-12)).all()
    dual = plan.bid_prices @ stock.clip(max=1e4) + max((table @ (revenues - uses @ plan.bid_prices)).max(), 0)
    assert dual == pytest.approx(best, rel=1e-9, abs=1e-9)


def check_plan(plan, stock, horizon, uses=None):
    """The plan's sets are feasible, and give the sales and the value that it claims, within stock."""
    problem, sold, value = plan.problem, np.zeros(plan.problem.n_items), 0.0
    for items, share in zip(plan.sets, plan.shares, strict=True):
        assert problem.is_feasible(items)
        sold[items] += horizon * share * problem.probabilities(items)[0]
        value += horizon * share * problem.profit(items)
    assert plan.shares.sum() <= 1 + 1e-12
    assert plan.sales == pytest.approx(sold, rel=1e-9, abs=0)
    assert plan.value == pytest.approx(value, rel=1e-9, abs=0)
    assert ((plan.sales if uses is None else plan.sales @ uses) <= stock).all()


def best_mix(problem, offers, stock, horizon):
    offers = [list(items) for items in offers if problem.is_feasible(list(items))]
    sales = np.zeros((len(offers), problem.n_items))
    for row, items in zip(sales, offers, strict=True):
        row[items] = horizon * problem.probabilities(items)[0]
    profits = [-horizon * problem.profit(items) for items in offers]
    return -linprog(profits, np.vstack([sales.T, np.ones(len(offers))]), [*np.minimum(stock, horizon), 1]).fun


def large_shop(n_items, **limits):
    rng = np.random.default_rng(n_items)
    problem = ao.Problem(rng.lognormal(2, 0.5, n_items), utilities=rng.normal(-3, 1, n_items), max_items=20, **limits)
    return problem, rng.uniform(10, 100, n_items), 50 * n_items


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_the_compact_lp_alone_settles_nested_groups(seed):
    rng = np.random.default_rng(seed)
    order, stock = rng.permutation(7), rng.choice([0, 3, 9, 20], 7)
    rules = [ao.AtMost(1, among=order[:2]), ao.AtMost(2, among=order[:4]), ao.AtMost(1, among=order[4:6])]
    problem = ao.Problem(rng.uniform(1, 9, 7), weights=rng.random(7), max_items=3, rules=rules)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(stock_columns, "solve")
        plan = ao.solve_stock(problem, stock, 100)
    check_plan(plan, stock, 100)
    assert [plan.value, plan.bound] == pytest.approx([best_mix(problem, subsets(7, 3), stock, 100)] * 2)


def without_an_lp_solver(problem, stock, horizon):
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(stock_lp, "ask")
        patch.delattr(stock_columns, "solve")
        return ao.solve_stock(problem, stock, horizon)


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(0, 6), st.booleans(), st.sampled_from([[], [ao.Exclude(0)]]))
def test_a_stock_per_item_needs_no_lp_solver(seed, max_items, has_ties, rules):
    rng = np.random.default_rng(seed)
    revenues = rng.integers(-1, 4, 6) if has_ties else rng.uniform(-2, 9, 6)
    weights = rng.choice([0, 0.5, 1], 6) if has_ties else rng.lognormal(0, 2, 6)
    problem = ao.Problem(revenues, weights=weights, max_items=max_items, rules=rules)
    stock = rng.choice([0, 5, 10, 30, np.inf], 6)
    plan = without_an_lp_solver(problem, stock, 100)
    check_plan(plan, stock, 100)
    assert plan.status == "optimal"
    best = best_mix(problem, subsets(6, max_items), stock, 100)
    assert [plan.value, plan.bound] == pytest.approx([best] * 2, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("max_items", [1, 20, 150, None])
def test_the_knapsack_agrees_with_highs(max_items, monkeypatch):
    problem, stock, horizon = large_shop(600)
    plan = without_an_lp_solver(problem := problem.with_limits(max_items=max_items), stock, horizon)
    check_plan(plan, stock, horizon)
    monkeypatch.setattr(stock_knapsack, "suits", lambda run: False)
    by_highs = ao.solve_stock(problem, stock, horizon)
    assert plan.value == pytest.approx(by_highs.value, rel=1e-9)
    assert plan.bid_prices == pytest.approx(by_highs.bid_prices, abs=1e-3)


@pytest.mark.parametrize("max_items", [20, None])
def test_a_huge_plan_is_proved_and_its_size_is_linear(max_items):
    problem, stock, horizon = large_shop(50_000)
    plan = without_an_lp_solver(problem.with_limits(max_items=max_items), stock, horizon)
    assert plan.status == "optimal"
    assert (plan.sales <= stock).all()
    assert sum(map(len, plan.sets)) <= 52 * problem.n_items


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_extreme_numbers_keep_the_plan_within_stock_and_the_bound_valid(seed):
    rng = np.random.default_rng(seed)
    problem = ao.Problem(rng.lognormal(0, 4, 6), utilities=rng.normal(0, 15, 6), max_items=3)
    stock = rng.choice([0, 1e-9, 1, 30, 1e300], 6)
    plans = [ao.solve_stock(problem, stock, 100, oracle=oracle) for oracle in (None, ao.Enumerate())]
    for plan, other in permutations(plans):
        check_plan(plan, stock, 100)
        assert plan.bound >= other.value * (1 - 1e-9)


@pytest.mark.parametrize("oracle", [None, ao.Enumerate()])
def test_a_sold_out_item_beside_a_huge_weight_bars_no_set(oracle):
    plan = ao.solve_stock(ao.Problem([1, 2], utilities=[50, -3]), [10, 0], 100, oracle=oracle)
    assert plan.sales == pytest.approx([10, 0])


@pytest.mark.parametrize("utility", [-15, -21, -40, -300, -np.inf])
@pytest.mark.parametrize("costs", [None, [-0.3, 0.1, 0, 0.2]])
@pytest.mark.parametrize("rules", [[], [ao.Requires(1, 0)], [ao.Include(0)]])
def test_a_faint_item_that_is_sold_out_leaves_the_plan_optimal(utility, costs, rules):
    problem = ao.Problem([4, 8, 6, 3], utilities=[utility, 0, -1, 1], max_items=3, fixed_costs=costs, rules=rules)
    plan = ao.solve_stock(problem, stock := [0, 10, 20, 99], 100)
    check_plan(plan, stock, 100)
    offers = [items for items in subsets(4, 3) if 0 not in items or utility == -np.inf]
    best = best_mix(problem, offers, stock, 100) if any(map(problem.is_feasible, offers)) else 0
    assert plan.status == "optimal"
    assert plan.value == pytest.approx(best, rel=1e-9)


def test_a_faint_price_of_a_sold_out_item_earns_no_subsidy():
    problem = ao.PricingProblem([[4, 5], [7, 9]], utilities=[[0, -40], [0, -1]], fixed_costs=[-0.3, 0])
    plan = ao.solve_stock(problem, [0, 10], 100)
    assert (plan.status, plan.value) == ("optimal", pytest.approx(90))


def test_an_oracle_that_breaks_a_rule_proves_nothing():
    problem = ao.Problem([1, 2, 3], utilities=[-40, 0, 0], rules=[ao.Requires(1, 0)])
    with pytest.raises(ao.InfeasibleError):
        ao.solve_stock(problem, [0, 5, 5], 100, oracle=lambda problem: problem.solution([0, 1]))


def test_rules_that_no_set_keeps_are_not_blamed_on_the_stock():
    problem = ao.Problem([1, 2, 3], utilities=[-40, 0, 0], max_items=1, rules=[ao.AtLeast(2)])
    with pytest.raises(ao.InfeasibleError):
        ao.solve_stock(problem, [0, 5, 5], 100)


@pytest.mark.parametrize(("n_items", "rules"), [(500, []), (1200, [ao.AtMost(3, per=np.arange(1200) % 9)])])
def test_a_large_plan_is_proved_by_its_prices(n_items, rules):
    problem, stock, horizon = large_shop(n_items, rules=rules)
    plan = ao.solve_stock(problem, stock, horizon)
    check_plan(plan, stock, horizon)
    surplus = ao.solve(problem.with_demand(revenues=problem.revenues - plan.bid_prices)).revenue
    assert plan.value == pytest.approx(plan.bid_prices @ stock + horizon * surplus, rel=1e-9)
    assert plan.status == "optimal"


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([None, [0.4, 1, 0.7]]), st.booleans())
def test_fixed_costs_and_slots_match_the_lp_over_all_rankings(seed, slots, has_costs):
    rng = np.random.default_rng(seed)
    costs, stock = rng.uniform(-0.1, 0.6, 4) * has_costs, rng.choice([0, 4, 15, 99], 4)
    problem = ao.Problem(rng.uniform(1, 9, 4), weights=rng.random(4), max_items=3, slots=slots, fixed_costs=costs)
    plan = ao.solve_stock(problem, stock, 100)
    check_plan(plan, stock, 100)
    best = best_mix(problem, [each for size in range(4) for each in permutations(range(4), size)], stock, 100)
    assert [plan.value, plan.bound] == pytest.approx([best] * 2, rel=1e-9, abs=1e-9)


def test_a_named_oracle_supplies_every_set_and_an_inexact_one_still_gets_bid_prices():
    problem, stock = ao.Problem([3, 8, 9], weights=[1, 1, 1]), [np.inf, 10, 10]

    def without_the_last_item(problem):
        return problem.solution(ao.solve(problem.with_limits(rules=[ao.Exclude(2)])).items)

    plan = ao.solve_stock(problem, stock, 100, oracle=without_the_last_item)
    exact = ao.solve_stock(ao.Problem([3, 8], weights=[1, 1]), stock[:2], 100)
    assert plan.status == "feasible"
    assert plan.sales == pytest.approx([*exact.sales, 0])
    assert plan.bid_prices == pytest.approx([0, 6.5, 0]) == [*exact.bid_prices, 0]


@pytest.mark.parametrize("oracle", [None, ao.FixedPoint()])
def test_a_time_out_leaves_a_plan_and_a_bound(oracle):
    problem, stock, horizon = large_shop(200)
    plan = ao.solve_stock(problem, stock, horizon, oracle=oracle, time_limit=1e-9)
    check_plan(plan, stock, horizon)
    assert plan.status == "feasible"
    assert 0 < plan.value < ao.solve_stock(problem, stock, horizon).value <= plan.bound


@pytest.mark.parametrize(("oracle", "n_calls"), [(None, 1), (ao.FixedPoint(), 30)])
def test_ctrl_c_leaves_the_best_plan(oracle, n_calls, monkeypatch):
    problem, stock, horizon = large_shop(200)
    best, calls = ao.solve_stock(problem, stock, horizon).value, iter(range(n_calls))

    def solve(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return ao.solve(*arguments)

    monkeypatch.setattr(stock_run, "solve", solve)
    with pytest.raises(KeyboardInterrupt) as caught:
        ao.solve_stock(problem, stock, horizon, oracle=oracle)
    check_plan(plan := caught.value.solution, stock, horizon)
    assert 0 < plan.value <= best * (1 + 1e-9) <= plan.bound


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0, 4]), st.sampled_from([[], [ao.Include(0)]]))
def test_stock_is_never_oversold(seed, shared, delay, rules):
    rng = np.random.default_rng(seed)
    uses = rng.integers(0, 3, (5, 2)) if shared else np.eye(5)
    stock, waiting = rng.choice([0, 1, 6.5, np.inf], uses.shape[1]), []
    learner = ao.StockAware(ao.FisherUCB(2, 3, rules=rules), stock=stock, horizon=30, uses=uses if shared else None)
    for t in range(50):
        waiting.append(learner.select(rng.normal(size=(5, 2)), rng.uniform(1, 2, 5)))
        while len(waiting) > (delay if t < 49 else 0):
            decision = waiting.pop(rng.integers(len(waiting)))
            learner.update(decision, chosen := rng.choice([*decision.items, None]))
            stock = stock - (0 if chosen is None else uses[chosen])
            assert (stock >= 0).all()
    assert learner.remaining.tolist() == stock.tolist()


def test_minding_stock_earns_clearly_more():
    summary = ao.simulate(ao.LimitedStock(), [stock_aware_fisher_ucb, ao.FisherUCB], horizon=3000, seeds=3).summary()
    aware, blind = summary["reward"] / (summary["reward"] + summary["regret"])
    assert aware > max(0.9, blind + 0.1)
