"""Choice models, a user's own among them, and the routes that take them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import close, subsets

import assortopt as ao
from oracles import routes
from oracles.route import Route


class RankedLists:
    def __init__(self, rng, n_items):
        self.n_items, self.shares = n_items, rng.dirichlet(np.ones(7))[:6]
        self.lists = [rng.permutation(n_items)[: rng.integers(1, 5)] for _ in self.shares]

    def probabilities(self, items):
        firsts = [next((item for item in ranked if item in items), -1) for ranked in self.lists]
        return [self.shares[np.equal(firsts, item)].sum() for item in items]


def own_problem(seed, n_items, **limits):
    rng = np.random.default_rng(seed)
    return ao.Problem(rng.uniform(-1, 9, n_items), model=RankedLists(rng, n_items), **limits)


@settings(max_examples=30)
@given(st.integers(0, 10**6), st.integers(2, 7), st.integers(1, 4))
def test_your_own_model_is_solved_exactly_when_small(seed, n_items, limit):
    problem = own_problem(seed, n_items, max_items=limit, rules=[ao.Requires(0, 1)])
    sets = [list(items) for items in subsets(n_items, limit) if 0 not in items or 1 in items]
    best = max(np.dot(problem.model.probabilities(items), problem.revenues[items]) for items in sets)
    solution = ao.solve(problem)
    assert (solution.revenue, solution.status, solution.solved_by) == (close(best), "optimal", "enumeration")
    assert ao.solve(problem, ao.LocalSearch()).items.tolist() in sets


def test_a_large_one_gets_a_set_that_no_move_improves_and_no_proof():
    problem = own_problem(0, 60, max_items=5)
    solution = ao.solve(problem)
    offered = set(solution.items.tolist())
    neighbours = [(offered - {out}) | ({add} - {-1}) for out in [-1, *offered] for add in range(-1, 60)]
    assert solution.status == "feasible"
    assert max(problem.revenue(sorted(items)) for items in neighbours if len(items) <= 5) == close(solution.revenue)


@pytest.mark.parametrize("oracle", [ao.LP(), ao.MIP(), ao.FixedPoint(), ao.Staircase()])
def test_an_oracle_with_no_route_says_why_and_names_those_that_have_one(oracle):
    with pytest.raises(ao.UnsupportedError, match=r"RankedLists: use Auto\(\) or Enumerate\(\) or LocalSearch\(\)"):
        ao.solve(own_problem(0, 4), oracle)


def test_a_new_route_is_one_entry_in_the_list(monkeypatch):
    route = Route(("Auto",), lambda run: run.offer(np.array([1]), "second item"), (RankedLists,))
    monkeypatch.setattr(routes, "ROUTES", [route, *routes.ROUTES])
    assert ao.solve(own_problem(0, 4)).solved_by == "second item"
    assert ao.solve(own_problem(0, 4, rules=[ao.Exclude(1)])).solved_by == "enumeration"


def test_a_subclass_that_chooses_otherwise_is_not_solved_as_an_mnl():
    class Fussy(ao.MNL):
        def probabilities(self, items):
            return super().probabilities(items) * (np.asarray(items) != 0)

    assert ao.solve(ao.Problem([9, 1], model=Fussy([1, 1]))).items.tolist() == [1]


@pytest.mark.parametrize("answer", [[0.5], [0.7, 0.7], [-0.1, 0.5], [np.nan, 0.1], None])
def test_answers_that_are_not_probabilities_are_named(answer):
    model = type("Mine", (), {"n_items": 2, "probabilities": lambda self, items: answer})()
    with pytest.raises(ao.InputError, match=r"Mine.probabilities\(\[0, 1\]\)"):
        ao.Problem([1, 2], model=model).revenue([0, 1])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": ao.MNL([1, 1]), "weights": [1, 1]}, "either model= or weights="),
        ({"model": ao.MNL([1, 1, 1])}, r"the model has shape \(3,\)"),
        ({"model": ao.MNL}, "n_items and probabilities"),
        ({"model": [1, 1]}, "n_items and probabilities"),
    ],
)
def test_a_bad_model_names_its_cause(arguments, message):
    with pytest.raises(ao.InputError, match=message):
        ao.Problem([1, 2], **arguments)


def test_the_keywords_build_the_models():
    weights, revenues = np.array([[1.0, 2, 3], [3, 0, 1]]), np.array([5.0, 4, 1])
    for keywords in ({"weights": weights[0]}, {"utilities": weights[0], "outside_weight": 3}):
        assert type((problem := ao.Problem(revenues, **keywords)).model) is ao.MNL
        assert ao.solve(ao.Problem(revenues, model=ao.MNL(**keywords))).revenue == close(ao.solve(problem).revenue)
    mixture = ao.Problem(revenues, weights=weights, shares=[0.25, 0.75]).model
    assert mixture.probabilities([2, 0]) == pytest.approx([0.25 * 3 / 5 + 0.75 / 5, 0.25 / 5 + 0.75 * 3 / 5])


def test_revenues_are_matched_to_a_models_labels():
    problem = ao.Problem(pd.Series({"b": 1, "a": 9}), model=ao.MNL(pd.Series({"a": 1, "b": 3})), max_items=1)
    assert (ao.solve(problem).labels, ao.solve(problem).revenue) == (["a"], 4.5)


def test_a_labelled_model_is_put_in_the_order_of_the_revenues_and_of_a_problem():
    weights, revenues = pd.Series({"a": 0.2, "b": 0.5, "c": 0.8}), pd.Series({"c": 6.0, "b": 5.0, "a": 3.0})
    problem = ao.Problem(revenues, model=ao.MNL(weights), max_items=1)
    assert (problem.labels, problem.weights.tolist()) == (("c", "b", "a"), [0.8, 0.5, 0.2])
    for other in (problem.with_demand(model=ao.MNL(weights)), problem.with_demand(revenues=revenues[::-1])):
        assert (ao.solve(other).labels, ao.solve(other).revenue) == (["c"], close(4.8 / 1.8))


def test_your_model_may_answer_with_a_series_and_have_labels_of_its_own():
    class Mine:
        n_items, labels = 3, (0, 0, 1)

        def probabilities(self, items):
            return pd.Series(ao.MNL([0.2, 0.5, 0.8]).probabilities(items), index=items).sort_values(ascending=False)

    assert ao.solve(ao.Problem([3, 8, 6], model=Mine(), max_items=2)).revenue == close(8.8 / 2.3)


def test_only_the_free_items_count_against_listing():
    assert ao.solve(own_problem(0, 40, rules=[ao.Include(range(20)), ao.Exclude(range(20, 37))])).status == "optimal"


@pytest.mark.parametrize("oracle", [ao.Auto(), ao.LocalSearch(), ao.MIP(), ao.Enumerate()])
@pytest.mark.parametrize("model", [ao.MNL([]), ao.Mixture(np.empty((2, 0)), [0.5, 0.5])])
def test_a_problem_with_no_items(oracle, model):
    assert ao.solve(ao.Problem([], model=model), oracle).items.tolist() == []


def test_simulated_customers_follow_your_model():
    class Always:
        def select(self, features, revenues):
            return ao.Decision(np.array([0, 2]))

        def update(self, decision, chosen):
            pass

    problem = own_problem(1, 4)
    totals = ao.simulate(problem, [Always], horizon=3000, seeds=1).summary().iloc[0] / 3000
    assert totals["reward"] == pytest.approx(problem.revenue([0, 2]), abs=0.2)
    assert totals["regret"] == pytest.approx(ao.solve(problem).revenue - problem.revenue([0, 2]))


def test_a_learner_in_a_fixed_problem_keeps_its_rules():
    rules = [ao.Include("a"), ao.Exclude("d"), ao.AtMost(1, ["b", "c"])]
    traces = ao.simulate(own_problem(1, 4, labels=list("abcd"), rules=rules), [ao.FisherUCB], horizon=30, seeds=1)
    assert traces.runs[0].amounts["regret"].min() >= -1e-12
