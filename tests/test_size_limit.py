"""Every oracle for "at most K items" against exact arithmetic."""

import itertools
import json
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import ROOT, close, exact_optimum, exact_revenue

import assortopt as ao

NATIVE = {
    "auto": None,
    "fixed-point": ao.FixedPoint(),
    "staircase": ao.Staircase(),
    "enumerate": ao.Enumerate(),
}
SOLVERS = {f"{kind.__name__}-{name}": kind(name) for kind in (ao.LP, ao.MIP) for name in ("highs", "cvxpy", "pulp")}
SOLVERS["LP-clarabel"] = ao.LP(ao.CvxpyBackend("CLARABEL"))
HARD = [json.loads(line) for line in (ROOT / "tests/data/hard_cardinality.jsonl").read_text().splitlines()]


def each(oracles):
    return pytest.mark.parametrize("oracle", oracles.values(), ids=oracles.keys())


every_oracle = each(NATIVE | SOLVERS)


@st.composite
def cases(draw):
    size = draw(st.integers(0, 7))

    def vector(elements):
        return draw(st.lists(elements, min_size=size, max_size=size))

    unit = draw(st.sampled_from([1e-9, 1.0, 1e9]))
    prices = draw(st.sampled_from([st.integers(-1, 3), st.floats(0.1, 10), st.integers(-9, 9).map(lambda e: 10.0**e)]))
    case = {
        "revenues": [unit * price for price in vector(prices)],
        "max_items": draw(st.integers(0, size + 2)),
    }
    case["outside_weight"] = draw(st.sampled_from([1.0, 1.0, 5.0, 1e-9]))
    if draw(st.booleans()):
        span = draw(st.sampled_from([2, 50, 800]))
        return case | {"utilities": vector(st.floats(-span, span))}
    weights = draw(st.sampled_from([st.integers(0, 2), st.floats(0, 5), st.integers(-30, 300).map(lambda e: 10.0**e)]))
    return case | {"weights": vector(weights)}


def assert_exact(case, oracle):
    solution, optimum = ao.solve(ao.Problem(**case), oracle), exact_optimum(case)
    assert len(solution.items) <= case["max_items"]
    assert solution.items.tolist() == sorted(set(solution.items.tolist()))
    assert exact_revenue(case, solution.items) == close(optimum)
    assert solution.revenue == close(optimum)
    assert solution.bound == close(optimum)
    assert solution.bound >= optimum * (1 - 1e-12) - 1e-300
    assert solution.status == "optimal"


@each(NATIVE)
@settings(max_examples=400)
@given(case=cases())
def test_native_oracles_match_brute_force(oracle, case):
    assert_exact(case, oracle)


@each(SOLVERS)
@settings(max_examples=60)
@given(case=cases())
def test_solver_oracles_match_brute_force(oracle, case):
    assert_exact(case, oracle)


@every_oracle
def test_instances_that_defeat_textbook_methods(oracle):
    for case in HARD:
        arguments = {key: case[key] for key in ("revenues", "weights", "utilities", "max_items") if key in case}
        solution = ao.solve(ao.Problem(**arguments), oracle)
        assert solution.revenue == close(case["best_revenue"]), case["name"]
        assert not case["unique"] or solution.items.tolist() == case["best_items"], case["name"]


@every_oracle
@pytest.mark.parametrize(
    ("weights", "revenues", "options", "items", "revenue"),
    [
        pytest.param([0.2, 0.2, 0.8], [3, 8, 6], {"max_items": 1}, [2], 8 / 3, id="solver noise is not a choice"),
        pytest.param([1, 1], [10, 1], {"max_items": 2}, [0], 5, id="at most is not exactly"),
        pytest.param([0.01, 1], [10, 5], {"max_items": 1}, [1], 2.5, id="weights count"),
        pytest.param([1], [4], {"max_items": 1}, [0], 2, id="one item"),
        pytest.param([1, 1, 1], [1, 2, 8], {"max_items": 1}, [2], 4, id="the best item last"),
        pytest.param([1, 1, 1], [10, 8, 1], {"max_items": 5}, [0, 1], 6, id="K above N"),
        pytest.param([1, 1, 1], [10, 8, 1], {"max_items": 0}, [], 0, id="K of zero"),
        pytest.param([1], [10], {"outside_weight": 5}, [0], 10 / 6, id="outside weight"),
    ],
)
def test_known_faults(oracle, weights, revenues, options, items, revenue):
    solution = ao.solve(ao.Problem(revenues, weights=weights, **options), oracle)
    assert (solution.items.tolist(), solution.revenue) == (items, close(revenue))


@every_oracle
def test_ties_resolve_the_same_way_on_every_run(oracle):
    solutions = [ao.solve(ao.Problem([3, 3, 2], weights=[1, 1, 1], max_items=1), oracle) for _ in range(3)]
    assert {(*solution.items.tolist(), solution.revenue) for solution in solutions} in (
        {(0, 1.5)},
        {(1, 1.5)},
    )


@every_oracle
def test_reordering_items_only_relabels_the_set(oracle):
    rng = np.random.default_rng(0)
    revenues, weights, order = rng.uniform(1, 10, 9), rng.random(9), rng.permutation(9)
    plain = ao.solve(ao.Problem(revenues, weights=weights, max_items=3), oracle)
    shuffled = ao.solve(ao.Problem(revenues[order], weights=weights[order], max_items=3), oracle)
    assert sorted(order[shuffled.items]) == plain.items.tolist()


def large_instance(rng, kind, size):
    revenues, weights = rng.uniform(-1, 10, size), rng.random(size) * 10.0 ** rng.integers(-4, 2)
    if kind == "tied":
        return rng.integers(1, 4, size) * 1.0, rng.integers(0, 3, size) / 64
    if kind == "sorted":
        return np.sort(revenues), np.sort(weights)[:: rng.choice([-1, 1])]
    if kind == "periodic":
        return np.resize(revenues[:6], size), np.resize(weights[:4], size)
    return revenues, np.exp(rng.uniform(-50, 50, size)) if kind == "wide" else weights


@pytest.mark.parametrize("kind", ["plain", "tied", "sorted", "periodic", "wide"])
def test_large_answers_carry_the_certificate_of_optimality(kind):
    """No set beats λ when the K largest scores v (r − λ), found by a full sort, sum to at most λ."""
    rng = np.random.default_rng(1)
    for _ in range(300):
        size = int(10 ** rng.uniform(1, 3.7))
        limit = int(size ** rng.random())
        revenues, weights = large_instance(rng, kind, size)
        problem = ao.Problem(revenues, weights=weights, max_items=limit)
        for oracle in [ao.FixedPoint(), ao.Staircase()][: 1 + (size < 500)]:
            items = oracle(problem).items
            level = revenues[items] @ weights[items] / (1 + weights[items].sum()) * (1 + 1e-10)
            assert len(set(items)) == len(items) <= limit
            assert np.sort(np.maximum(weights * (revenues - level), 0))[-limit:].sum() <= level


@pytest.mark.parametrize("argument", ["weights", "utilities"])
def test_memory_stays_under_three_times_the_input(argument):
    rng = np.random.default_rng(2)
    revenues, values = rng.random(10**6), rng.random(10**6)
    ao.solve(ao.Problem([1.0], **{argument: [1.0]}))
    tracemalloc.start()
    ao.solve(ao.Problem(revenues, max_items=100, **{argument: values}))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * (revenues.nbytes + values.nbytes)


def test_staircase_steps_are_the_top_sets_between_crossings():
    rng = np.random.default_rng(3)
    revenues, weights = rng.uniform(1, 10, 60), rng.random(60)
    steps = ao.Staircase().steps(ao.Problem(revenues, weights=weights, max_items=5))
    assert (steps[0].start, steps[-1].start, len(steps[-1].items)) == (0, revenues.max(), 0)
    for step, following in itertools.pairwise(steps):
        scores = weights * (revenues - (step.start + following.start) / 2)
        assert set(step.items) == {item for item in np.argsort(-scores)[:5] if scores[item] > 0}


@pytest.mark.parametrize("scale", [1, 1e-4, 1e30])
def test_the_frontier_of_a_large_catalog_matches_a_solve_at_each_size(scale):
    rng = np.random.default_rng(0)
    problem = ao.Problem(rng.uniform(-1, 9, 5_000), weights=scale * rng.lognormal(0, 2, 5_000), max_items=70)
    each = [ao.solve(problem.with_limits(max_items=size)).revenue for size in range(71)]
    assert ao.frontier(problem) == pytest.approx(each, rel=1e-11)


def test_the_frontier_goes_on_past_a_size_at_which_one_heavy_item_is_best():
    problem = ao.Problem([1] + [2] * 6 + [0.5] * 93, utilities=[30] + [-1] * 6 + [5] * 93, max_items=20)
    light = [2 * size / (np.e + size) for size in range(3, 7)]
    assert ao.frontier(problem) == pytest.approx([0, 1, 1, *light, *[light[-1]] * 14])


def test_frontier_of_sets_that_are_not_nested():
    problem = ao.Problem([9.5, 9, 7, 4.5], weights=[0.2, 0.6, 0.3, 5.2])
    assert ao.frontier(problem) == pytest.approx([0, 3.774194, 4.235294, 4.476190, 4.493151], abs=1e-6)
    assert ao.solve(problem.with_limits(max_items=3)).items.tolist() == [0, 1, 2]
    assert ao.frontier(ao.Problem([10, 1, 1], weights=[1, 1, 1], max_items=9)).tolist() == [0, 5, 5, 5]


@pytest.mark.parametrize("oracle", [ao.Enumerate(), ao.Staircase()])
def test_slow_oracles_refuse_what_they_cannot_finish(oracle):
    with pytest.raises(ao.UnsupportedError, match=r"use (Auto|FixedPoint)"):
        ao.solve(ao.Problem(np.ones(10**5), weights=np.ones(10**5)), oracle)


@pytest.mark.parametrize("shared_revenues", [True, False])
def test_batch_matches_brute_force_on_plain_and_extreme_rows(shared_revenues):
    rng = np.random.default_rng(4)
    utilities = rng.uniform(-1, 1, (30_000, 5)) * rng.choice([1, 800], (30_000, 1), p=[0.98, 0.02])
    revenues = rng.uniform(-1, 5, 5 if shared_revenues else utilities.shape)
    batch = ao.solve_batch(revenues, utilities=utilities, max_items=2, outside_weight=3)
    for row in [*range(0, 30_000, 500), *np.flatnonzero(utilities.max(axis=1) > 200)[:30]]:
        case = {"revenues": np.broadcast_to(revenues, utilities.shape)[row], "utilities": utilities[row]}
        case |= {"max_items": 2, "outside_weight": 3}
        assert batch.revenue[row] == close(exact_optimum(case))
        assert exact_revenue(case, np.flatnonzero(batch.offered[row])) == close(batch.revenue[row])
    assert batch.offered.sum(axis=1).max() == 2


def test_batch_errors_name_the_entry():
    with pytest.raises(ao.InputError, match=r"weights\[1, 0\] is nan"):
        ao.solve_batch([1, 2], weights=[[1, 1], [np.nan, 1]])
    with pytest.raises(ao.InputError, match=r"shape \(2, 2\).*shape \(3,\)"):
        ao.solve_batch([1, 2, 3], weights=np.ones((2, 2)))
