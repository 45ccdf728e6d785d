"""Markov chains, against exact arithmetic, a simulation and brute force."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import close, subsets
from scipy import sparse

import assortopt as ao
from assortopt.benchmarking.markov import markov_arrays, markov_problem
from oracles.models.markov import on_backend, routes
from oracles.models.markov.tableau import tableau_of
from oracles.models.markov.tree import Tree
from oracles.named import quick_run
from oracles.run import Run

BACKENDS = ["highs", "cvxpy", "pulp"]
SEEDS = st.integers(0, 2**32)


def exact_purchases(model, items):
    """Gauss–Jordan elimination on the flow equations, in fractions."""
    n = model.n_items
    rows = [
        [(i == j) - Fraction(model.transitions[j, i]) * (j not in items) for j in range(n)] + [Fraction(arrival)]
        for i, arrival in enumerate(model.arrivals)
    ]
    for i in range(n):
        rows[i] = pivot = [entry / rows[i][i] for entry in rows[i]]
        rows = [row if row is pivot else [a - row[i] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
    return [float(rows[item][-1]) for item in items]


def hostile_chain(rng, n):
    """Zeros, loops, faint moves and long walks. Each chance is a multiple of 2⁻⁴², so that its row's sum is exact."""
    shapes = rng.random((n + 1, n)) ** rng.choice([1, 1, 30]) * (rng.random((n + 1, n)) < rng.choice([0.3, 0.6, 1]))
    staying = 1 - rng.choice([0.5, 0.5, 0.1, 1e-3, 1e-6, 1e-11], (n + 1, 1) if rng.random() < 0.6 else 1)
    chances = np.floor(shapes / shapes.sum(axis=1, keepdims=True).clip(min=1e-300) * staying * 2**42) / 2**42
    return ao.MarkovChain(chances[-1], chances[:-1])


def random_problem(seed, is_hostile=True):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 9))
    model = hostile_chain(rng, n) if is_hostile else markov_problem(rng, n, n_substitutes=3).model
    kinds = [
        rng.uniform(1, 10, n),
        rng.integers(-2, 4, n),
        rng.normal(2, 4, n),
        rng.normal(size=n) * 10.0 ** rng.integers(-9, 9, n),
    ]
    revenues, unit = kinds[rng.integers(4 if is_hostile else 3)], 10.0 ** rng.choice([0, 0, -30, 30])
    rules = [
        ao.Include([int(revenues.argmin())]),
        ao.Exclude([int(revenues.argmax())]),
        ao.AtLeast(2),
        ao.AtMost(1, per=np.arange(n) % 3),
        ao.Capacity(rng.uniform(1, 4, n), 6),
        ao.Requires(0, 1),
    ]
    return ao.Problem(
        revenues * unit,
        model=model,
        max_items=rng.integers(n + 1) if rng.random() < 0.6 else None,
        rules=[rule for rule in rules if rng.random() < 0.2],
        fixed_costs=rng.normal(0.3, 0.4, n) * unit if rng.random() < 0.4 else None,
    )


def brute_force(problem):
    sets = subsets(problem.n_items, problem.max_items)
    return max((problem.profit(items) for items in sets if problem.is_feasible(items)), default=None)


def assert_honest(solution, best):
    assert solution.problem.is_feasible(solution.items)
    assert solution.bound >= best - 1e-9 * abs(best)
    assert solution.status != "optimal" or solution.profit == close(best, 2e-9)


@given(SEEDS)
def test_probabilities_agree_with_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    model, items = hostile_chain(rng, 6), rng.permutation(6)[: rng.integers(7)].tolist()
    assert model.probabilities(items) == close(exact_purchases(model, items), 1e-12)


@pytest.mark.parametrize("n_substitutes", [3, None])
def test_probabilities_agree_with_the_series_and_a_simulation(n_substitutes):
    rng = np.random.default_rng(1)
    _, arrivals, transitions = markov_arrays(rng, 300, n_substitutes)
    items = rng.permutation(300)[:60]
    bought = ao.MarkovChain(arrivals, sparse.coo_array(transitions)).probabilities(items)
    transitions[items] = np.eye(300)[items]
    assert bought == close((arrivals @ np.linalg.matrix_power(transitions, 512))[items], 1e-11)
    counts, steps = rng.multinomial(10**8, arrivals), np.c_[transitions, np.zeros(300)]
    for _ in range(100):
        counts = rng.multinomial(counts, steps).sum(axis=0)[:-1]
    assert bought == pytest.approx(counts[items] / 1e8, abs=1e-4)


def test_an_mnl_is_a_markov_chain():
    rng = np.random.default_rng(2)
    revenues, weights = rng.uniform(1, 10, 30), rng.random(30) / 5
    shares = weights / (1 + weights.sum())
    for max_items in (5, None):
        chain = ao.solve(
            ao.Problem(revenues, model=ao.MarkovChain(shares, np.tile(shares, (30, 1))), max_items=max_items)
        )
        logit = ao.solve(ao.Problem(revenues, weights=weights, max_items=max_items))
        assert (chain.items.tolist(), chain.revenue) == (logit.items.tolist(), close(logit.revenue))


@settings(max_examples=400)
@given(SEEDS)
def test_auto_proves_the_optimum_and_the_quick_routes_are_honest(seed):
    problem = random_problem(seed)
    if (best := brute_force(problem)) is None:
        with pytest.raises(ao.InfeasibleError):
            ao.solve(problem)
        return
    solution = ao.solve(problem)
    assert solution.status == "optimal"
    assert_honest(solution, best)
    assert_honest(ao.solve(problem, ao.LocalSearch()), best)
    if quick := quick_run(problem):
        assert_honest(quick.solution(), best)


@settings(max_examples=200)
@given(SEEDS)
def test_the_tree_alone_finds_the_optimum_with_a_valid_bound_at_each_node(seed):
    problem = random_problem(seed)
    if (best := brute_force(problem)) is not None and (tableau := tableau_of(run := Run(problem))):
        tree = Tree(run, tableau)
        while not run.is_proved:
            tree.search(1)
            assert run.bound >= best - 1e-9 * abs(best)
        assert run.value == close(best)


@pytest.mark.parametrize(("backend", "is_hostile"), [("highs", True), *((backend, False) for backend in BACKENDS)])
@settings(max_examples=30)
@given(seed=SEEDS)
def test_the_mip_finds_and_bounds_the_optimum_by_itself(backend, is_hostile, seed):
    problem = random_problem(seed, is_hostile)
    if (best := brute_force(problem)) is None or not (tableau := tableau_of(Run(problem))):
        return
    run = Run(problem, backend=ao.MIP(backend).backend)
    on_backend.ask_for_sets(run, tableau, Run(problem))
    assert_honest(run.solution(), best)
    assert is_hostile or run.solution().status == "optimal"


def test_faint_transitions_do_not_hide_the_optimum_from_highs():
    problem = random_problem(499)
    assert ao.solve(problem, ao.MIP("highs")).profit == close(brute_force(problem))


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_named_programs_give_the_answer(backend):
    problem = markov_problem(np.random.default_rng(3), 12)
    for case, oracle in [(problem, ao.LP(backend)), (problem.with_limits(max_items=3), ao.MIP(backend))]:
        solution = ao.solve(case, oracle)
        assert (solution.status, solution.solved_by) == ("optimal", oracle.backend.name)
        assert solution.revenue == close(ao.solve(case, ao.Enumerate()).revenue)
    with pytest.raises(ao.UnsupportedError, match=r"size limit.*MIP"):
        ao.solve(problem.with_limits(max_items=3), ao.LP(backend))


@pytest.mark.parametrize("oracle", [ao.LP, ao.MIP])
def test_a_back_end_that_calls_the_worst_set_optimal_is_refused(oracle):
    class Contrary:
        def solve(self, program, **settings):
            point = ao.HighsBackend().solve(ao.Program(**vars(program) | {"objective": -program.objective})).values
            return ao.Result("optimal", point, program.objective @ point)

    with pytest.raises(ao.SolverError, match="earns"):
        ao.solve(markov_problem(np.random.default_rng(3), 8), oracle(Contrary()))


def test_a_cheap_item_that_is_forced_in_stops_those_who_reach_it():
    model = ao.MarkovChain([1, 0, 0], [[0, 1, 0], [0, 0, 1], [0, 0, 0]])
    for oracle in (ao.Auto(), ao.MIP()):
        assert ao.solve(ao.Problem([2, -1, 9], model=model), oracle).revenue == 9
        assert ao.solve(ao.Problem([2, -1, 9], model=model, rules=[ao.Include([1])]), oracle).revenue == 2


def test_a_faint_way_out_of_a_circle_is_taken_in_the_end():
    model = ao.MarkovChain([1, 0, 0], [[0, 1, 1e-30], [1, 0, 0], [0, 0, 0]])
    solution = ao.solve(ao.Problem([1, 1, 2], model=model))
    assert (solution.items.tolist(), solution.revenue, solution.status) == ([2], 2, "optimal")


def test_a_large_sparse_chain_needs_no_dense_matrix():
    n = 50_000
    model = ao.MarkovChain(np.full(n, 1 / n), sparse.diags([0.5], [1], shape=(n, n)))
    solution = ao.solve(problem := ao.Problem(np.tile([1, 10], n // 2), model=model))
    assert (solution.revenue, solution.status) == (close(7.5), "optimal")
    with pytest.raises(ao.UnsupportedError, match="at most 5,000 items"):
        ao.solve(problem.with_limits(max_items=5))


@pytest.mark.parametrize("oracle", [ao.Auto, ao.MIP])
def test_a_time_out_and_a_gap_leave_valid_bounds(oracle):
    problem = markov_problem(np.random.default_rng(4), 40, 8)
    best, stopped = ao.solve(problem).revenue, ao.solve(problem, oracle(time_limit=1e-9))
    assert stopped.status == "feasible"
    assert_honest(stopped, best)
    rough = ao.solve(problem, oracle(gap=0.2))
    assert rough.status == "optimal"
    assert best <= rough.bound <= 1.2 * rough.revenue


def test_the_tree_and_the_mip_take_turns_to_the_same_optimum(monkeypatch):
    problem = markov_problem(np.random.default_rng(5), 40, 10)
    best = ao.solve(problem).revenue
    monkeypatch.setattr(routes, "_BRIEF_WORK", 10)
    assert ((solution := ao.solve(problem)).revenue, solution.status) == (close(best), "optimal")


def test_labels_line_up_the_arrivals_the_transitions_and_the_revenues():
    transitions = pd.DataFrame({"c": [0, 0.1, 0.5], "a": [0.3, 0.2, 0], "b": [0, 0, 0.25]}, index=["c", "b", "a"])
    model = ao.MarkovChain(pd.Series({"a": 0.5, "b": 0.2, "c": 0.1}), transitions)
    assert model.transitions.tolist() == [[0, 0.25, 0.5], [0.2, 0, 0.1], [0.3, 0, 0]]
    problem = ao.Problem(pd.Series({"b": 1, "c": 2, "a": 3}), model=model)
    assert problem.revenue(["b", "c"]) == close(0.325 + 2 * 0.35)


@pytest.mark.parametrize(
    ("arrivals", "transitions", "message"),
    [
        ([0.5, -0.1], np.zeros((2, 2)), r"arrivals\[1\] \(item 'b'\) is -0.1"),
        ([0.5, 0.6], np.zeros((2, 2)), "arrivals sums to 1.1"),
        ([0.5, 0.5], [[0, -0.2], [0, 0]], r"transitions\[0, 1\] \(item 'a' to item 'b'\) is -0.2"),
        ([0.5, 0.5], [[0, 0], [np.nan, 0]], r"transitions\[1, 0\] .* is nan"),
        ([0.5, 0.5], [[0, 0], [0.7, 0.4]], r"transitions\[1\] \(item 'b'\) sums to 1.1"),
        ([0.5, 0.5], [[0, 1], [1, 0]], r"transitions\[0\] \(item 'a'\) never ends"),
        ([0.5, 0.5], [[0, 0.5], [0, 1]], r"transitions\[1\] \(item 'b'\) never ends"),
        ([0.5, 0.5], np.zeros((2, 3)), r"shape \(2, 3\)"),
    ],
)
def test_a_bad_chain_is_refused_by_its_entry(arrivals, transitions, message):
    with pytest.raises(ao.InputError, match=message):
        ao.MarkovChain(arrivals, transitions, labels=["a", "b"])
