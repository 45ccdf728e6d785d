"""The nested logit, against its definition in 60-digit arithmetic and against published instances."""

import itertools
from decimal import MAX_EMAX, MIN_EMIN, Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import close, outside_data, subsets

import assortopt as ao
from assortopt.benchmarking.nested import nested_problem, published_nested
from oracles import clock
from oracles.models.nested import nest_search
from oracles.named import quick_run

BACKENDS = ["highs", "cvxpy", "pulp"]


def exact_profits(case, revenues, costs, sets):
    """The profit of each set, for a dictionary of `NestedLogit` arguments."""
    with localcontext(prec=60, Emax=MAX_EMAX, Emin=MIN_EMIN):
        gammas, nests = [Decimal(gamma) for gamma in case["dissimilarities"]], case["nests"]
        if "weights" in case:
            weights = [Decimal(weight) for weight in case["weights"]]
        else:
            weights = [(Decimal(u) / gammas[nest]).exp() for u, nest in zip(case["utilities"], nests, strict=True)]
        known = {}
        for items in sets:
            earned, denominator = Decimal(0), Decimal(case["outside_weight"])
            for nest, gamma in enumerate(gammas):
                members = tuple(item for item in items if nests[item] == nest)
                total = Decimal(case["nest_outside_weights"][nest]) + sum(weights[item] for item in members)
                if total:
                    draw = known[nest, members] = known.get((nest, members)) or total**gamma
                    earned += draw * sum(weights[item] * Decimal(revenues[item]) for item in members) / total
                    denominator += draw
            yield float(earned / denominator - sum(Decimal(costs[item]) for item in items))


def hostile_case(rng):
    """The arguments of a model, and revenues: ties, zeros, and scales that no float can hold at once."""
    n_items, n_nests = rng.integers(1, 9), rng.integers(1, 4)

    def one_of(*kinds):
        return kinds[rng.integers(len(kinds))].astype(float).tolist()

    case = {
        "nests": rng.integers(0, n_nests, n_items),
        "dissimilarities": one_of(rng.uniform(0.1, 4, n_nests), rng.choice([0.01, 0.5, 1, 1.001, 2, 30], n_nests)),
        "outside_weight": float(rng.choice([1, 1, 10, 1e-30, 1e30])),
        "nest_outside_weights": one_of(
            np.zeros(n_nests), rng.uniform(0, 5, n_nests), rng.choice([0, 1e-20, 1, 1e20], n_nests)
        ),
    }
    if rng.random() < 0.7:
        spread = 10 ** rng.uniform(-1, 1, n_items)
        case["weights"] = one_of(spread, rng.integers(0, 4, n_items), spread**12, spread**200)
    else:
        case["utilities"] = one_of(rng.normal(0, 2, n_items), rng.choice([-np.inf, -900, 0, 1, 900, 901], n_items))
    plain = rng.uniform(0, 3, n_items) ** 3
    return case, one_of(plain, plain * 1e-9, rng.integers(-2, 5, n_items), 10 ** rng.uniform(-20, 20, n_items))


def size_limits(rng, nests):
    def some():
        return np.flatnonzero(rng.random(len(nests)) < 0.2)

    one_nest = ao.AtMost(rng.integers(0, 3), among=np.flatnonzero(nests == 0))
    rules = [ao.AtMost(rng.integers(1, 4), per=nests), one_nest, ao.Include(some()), ao.Exclude(some())]
    return [rule for rule in rules if rng.random() < 0.35]


def other_rules(rng, n_items):
    half = np.flatnonzero(rng.random(n_items) < 0.5)
    rules = [ao.Capacity(rng.uniform(1, 5, n_items), 7), ao.AtLeast(2, among=half), ao.AtMost(1, among=half)]
    return [rule for rule in rules if rng.random() < 0.4]


def check_against_brute_force(seed, has_other_limits):
    rng = np.random.default_rng(seed)
    case, revenues = hostile_case(rng)
    n_items = len(revenues)
    rules, costs = size_limits(rng, case["nests"]), np.zeros(n_items)
    if has_other_limits:
        rules += other_rules(rng, n_items)
        costs = rng.uniform(-0.02, 0.1, n_items) * np.abs(revenues) * rng.integers(2)
    max_items = rng.integers(0, 5) if rng.random() < 0.5 else n_items
    problem = ao.Problem(revenues, model=ao.NestedLogit(**case), max_items=max_items, rules=rules, fixed_costs=costs)
    sets = [items for items in subsets(n_items, max_items) if problem.is_feasible(items)]
    if not sets:
        with pytest.raises(ao.InfeasibleError):
            ao.solve(problem)
        return
    profits = dict(zip(sets, exact_profits(case, revenues, costs, sets), strict=True))
    optimum, solution = max(profits.values()), ao.solve(problem)
    # Losses may cancel gains, and then rounding counts against the revenues and not the profit.
    rounding = 1e-250 + 1e-14 * max(0, -min(revenues))
    tolerance = 1e-9 * abs(optimum) + rounding
    assert profits[tuple(solution.items)] == pytest.approx(optimum, rel=0, abs=tolerance)
    assert solution.profit == pytest.approx(optimum, rel=0, abs=tolerance)
    assert solution.status == "optimal"
    assert has_other_limits or solution.solved_by == "nested fixed point"
    if (quick := quick_run(problem)) is not None:
        assert quick.bound >= optimum - tolerance / 10


@pytest.mark.parametrize("has_other_limits", [False, True])
@settings(max_examples=300, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32))
def test_auto_matches_brute_force(has_other_limits, seed):
    check_against_brute_force(seed, has_other_limits)


@pytest.mark.parametrize("seed", range(20))
def test_nests_that_need_branching_match_enumeration(seed, monkeypatch):
    if seed % 2:  # return to Python after every node
        monkeypatch.setattr(nest_search, "SLICE", 1)
    rng = np.random.default_rng(seed)
    nests = (np.arange(14) >= 11).astype(int)
    model = ao.NestedLogit(rng.uniform(0.2, 3, 14), nests, [3, 0.3], outside_weight=30, nest_outside_weights=[0, 2])
    revenues = np.where(np.arange(14) % 11 == 0, 10, rng.uniform(1, 1.1, 14))
    for limits in [{}, {"max_items": 4}, {"rules": [ao.AtMost(3, per=nests)]}]:
        problem = ao.Problem(revenues, model=model, **limits)
        solution = ao.solve(problem)
        assert (solution.status, solution.revenue) == ("optimal", close(ao.solve(problem, ao.Enumerate()).revenue))


def test_the_published_instances_are_proved_at_their_values():
    cases = list(published_nested(outside_data("nested_published.csv"), outside_data("nested_published.npz")))
    assert len(cases) == 322
    for problem, optimum, published_bound in cases:
        solution = ao.solve(problem)
        assert (solution.status, solution.revenue) == ("optimal", pytest.approx(optimum, abs=1e-6))
        assert solution.revenue <= published_bound + 1e-6


def test_dissimilarities_of_one_give_the_mnl_at_a_size_past_enumeration():
    rng = np.random.default_rng(0)
    revenues, weights, nests = rng.uniform(1, 9, 300), rng.random(300) / 9, rng.integers(0, 7, 300)
    limits = {"max_items": 15, "rules": [ao.AtMost(3, per=nests), ao.Include([0]), ao.AtMost(2, among=range(60))]}
    solution = ao.solve(ao.Problem(revenues, model=ao.NestedLogit(weights, nests, np.ones(7)), **limits))
    expected = ao.solve(ao.Problem(revenues, weights=weights, **limits)).revenue
    assert (solution.status, solution.revenue) == ("optimal", close(expected))


def test_identical_items_are_not_searched_in_every_order():
    model = ao.NestedLogit(np.ones(80), np.zeros(80, dtype=int), [2], outside_weight=900)
    problem = ao.Problem([100] + [1] * 79, model=model)
    best = max(problem.revenue(range(size)) for size in range(81))
    solution = ao.solve(problem, ao.Auto(time_limit=5))
    assert (solution.status, solution.revenue) == ("optimal", close(best))


def test_fixed_costs_past_enumeration_beat_local_search_and_have_a_bound():
    plain = nested_problem(np.random.default_rng(0), 40)
    problem = ao.Problem(plain.revenues, model=plain.model, fixed_costs=0.02)
    solution = ao.solve(problem)
    assert ao.solve(problem, ao.LocalSearch()).profit <= solution.profit <= solution.bound < ao.solve(plain).revenue


@pytest.mark.parametrize("limits", [{}, {"max_items": 6}, {"rules": [ao.AtMost(2, among=range(20))]}])
def test_the_bound_is_valid_wherever_time_runs_out(limits, monkeypatch):
    problem = nested_problem(np.random.default_rng(1), 40, (2, 3)).with_limits(**limits)
    optimum, statuses = ao.solve(problem).revenue, set()
    ticks = itertools.count()
    monkeypatch.setattr(clock.time, "monotonic", lambda: next(ticks))
    for time_limit in (1, 3, 5, 8, 13, 21, 50, 100, 10**6):
        solution = ao.solve(problem, ao.Auto(time_limit=time_limit, progress=False))
        assert solution.revenue <= optimum * (1 + 1e-9)
        assert solution.bound >= optimum
        statuses.add(solution.status)
    assert statuses == {"feasible", "optimal"}


def test_a_gap_ends_the_search_early():
    problem = nested_problem(np.random.default_rng(2), 200, (2, 3))
    solution, optimum = ao.solve(problem, ao.Auto(gap=0.05)), ao.solve(problem).revenue
    assert solution.status == "optimal"
    assert optimum * 1.001 < solution.bound <= solution.revenue * 1.05


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("seed", range(3))
def test_the_lp_matches_enumeration(backend, seed):
    problem = nested_problem(np.random.default_rng(seed), 12, (0.2, 1), nest_outside_weight=0)
    for rules in ([], [ao.AtMost(2, per=problem.model.nests), ao.Exclude([0])], [ao.Exclude(range(12))]):
        limited = problem.with_limits(rules=rules)
        solution = ao.solve(limited, ao.LP(backend))
        assert (solution.status, solution.solved_by) == ("optimal", backend)
        assert solution.revenue == close(ao.solve(limited, ao.Enumerate()).revenue)


def test_the_back_end_decides_the_lps_answer():
    class Minimiser:
        def solve(self, program, **options):
            values = ao.HighsBackend().solve(ao.Program(**vars(program) | {"objective": -program.objective})).values
            return ao.Result("optimal", values)

    with pytest.raises(ao.SolverError, match="Minimiser's best set earns 0"):
        ao.solve(nested_problem(np.random.default_rng(0), 12, (0.2, 1), 0), ao.LP(Minimiser()))


@pytest.mark.parametrize(
    ("dissimilarities", "outside", "limits"),
    [((2, 3), 0, {}), ((0.2, 1), 1, {}), ((0.2, 1), 0, {"max_items": 2}), ((0.2, 1), 0, {"rules": [ao.Include([0])]})],
)
def test_the_lp_refuses_what_its_candidates_do_not_cover(dissimilarities, outside, limits):
    problem = nested_problem(np.random.default_rng(0), 12, dissimilarities, outside).with_limits(**limits)
    with pytest.raises(ao.UnsupportedError, match=r"nested logit's LP .* use Auto\(\)"):
        ao.solve(problem, ao.LP())


def test_pandas_inputs_are_matched_by_label():
    model = ao.NestedLogit(
        weights=pd.Series({"a": 1, "b": 2, "c": 1}),
        nests=pd.Series({"c": "car", "b": "bus", "a": "bus"}),
        dissimilarities=pd.Series({"car": 1, "bus": 0.5}),
        nest_outside_weights=pd.Series({"bus": 1, "car": 0}),
    )
    problem = ao.Problem(pd.Series({"c": 1, "a": 1, "b": 1}), model=model)
    bought, no_purchase = problem.probabilities(["a", "b", "c"])
    assert [*bought, no_purchase] == close([1 / 8, 1 / 4, 1 / 4, 3 / 8])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dissimilarities": [0.5, 0]}, r"dissimilarities\[1\] is 0"),
        ({"dissimilarities": {0: 1, 1: np.nan}}, r"dissimilarities\[1\] is nan"),
        ({"nests": [0, 2, 1]}, r"nests\[1\] is 2"),
        ({"nests": [0, -1, 1]}, r"nests\[1\] is -1"),
        ({"nests": ["x", "y", None], "dissimilarities": {"x": 1, "y": 1}}, r"nests\[2\] is None"),
        ({"nests": [0, 1]}, "there are 3 items"),
        ({"weights": [1, -1, 1]}, r"weights\[1\] is -1"),
        ({"nest_outside_weights": [0, -1]}, r"nest_outside_weights\[1\] is -1"),
        ({"nest_outside_weights": {0: 1, "z": 1}}, "only one has 'z'"),
    ],
)
def test_a_bad_model_names_the_entry(change, message):
    with pytest.raises(ao.InputError, match=message):
        ao.NestedLogit(**{"weights": [1, 2, 3], "nests": [0, 0, 1], "dissimilarities": [0.5, 1]} | change)
