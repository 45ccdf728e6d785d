"""What every contextual MNL learner promises, and what is particular to each."""

import dataclasses
import itertools
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import assortopt as ao
from assortopt.estimation.confidence import project

THETA = np.array([0.8, -0.5, 0.3])
LEARNERS = [
    ao.FisherUCB,
    ao.UCBMNL,
    partial(ao.CBMNL, horizon=300),
    ao.ThompsonMNL,
    ao.MLEUCB,
    partial(ao.ExploreThenCommit, horizon=300),
    ao.OFUMNLPlus,
]


@pytest.fixture(params=LEARNERS, ids=lambda kind: getattr(kind, "func", kind).__name__)
def make(request):
    return partial(request.param, 3, 2, seed=0)


def offer(rng, size=8):
    return rng.uniform(-0.6, 0.6, (size, 3)), rng.uniform(0.2, 1, size)


def buy(rng, features, items):
    return [*items, None][np.argmax(np.append(features[items] @ THETA, 0) + rng.gumbel(size=len(items) + 1))]


def play(learner, rounds=60, feature_units=1.0, revenue_unit=1.0):
    rng, decisions = np.random.default_rng(0), []
    for _ in range(rounds):
        features, revenues = offer(rng)
        decisions.append(learner.select(features * feature_units, revenues * revenue_unit))
        learner.update(decisions[-1], buy(rng, features, decisions[-1].items))
    return decisions


def offers(*arguments, **options):
    return [decision.items.tolist() for decision in play(*arguments, **options)]


def test_decisions_do_not_depend_on_the_oracle_or_the_currency(make):
    assert offers(make()) == offers(make(), revenue_unit=1e7)
    if make.func is not ao.MLEUCB:
        assert offers(make()) == offers(make(oracle=ao.Enumerate()))


@pytest.mark.parametrize("kind", LEARNERS[:-1])
def test_decisions_do_not_depend_on_the_units_of_features(kind):
    assert offers(kind(3, 2, seed=0), 300) == offers(kind(3, 2, seed=0), 300, feature_units=np.array([1e-6, 1, 1e9]))


def test_items_come_and_go(make):
    learner, rng = make(), np.random.default_rng(1)
    for _ in range(80):
        features, revenues = offer(rng, rng.integers(0, 7))
        available = rng.random(len(revenues)) < 0.6
        decision = learner.select(features, revenues, available=available)
        assert len(decision.items) <= 2
        assert available[decision.items].all()
        learner.update(decision.id, buy(rng, features, decision.items))


def test_pandas_inputs_are_matched_by_label():
    features = pd.DataFrame(np.ones((3, 2)), index=["tea", "coffee", "cocoa"])
    revenues, available = pd.Series({"cocoa": 6, "tea": 3, "coffee": 8}), {"coffee": False, "tea": True, "cocoa": True}
    assert ao.FisherUCB(2, 1).select(features, revenues, pd.Series(available)).items.tolist() == [2]


def test_feature_columns_are_matched_by_name():
    learner, features = ao.FisherUCB(2, 1), pd.DataFrame(np.eye(2), columns=["a", "b"])
    for _ in range(30):
        decision = learner.select(features, [1, 1])
        learner.update(decision, 0 if 0 in decision.items else None)
    assert learner.select(features[["b", "a"]], [1, 1]).items.tolist() == [0]


def test_late_shuffled_and_cancelled_feedback_still_teaches():
    learner, rng, waiting = ao.FisherUCB(3, 2, seed=0, max_pending=100), np.random.default_rng(2), []
    features = np.empty((8, 3))
    for t in range(1, 6001):
        features[:], revenues = offer(rng)  # the caller reuses its array
        decision = learner.select(features, revenues)
        if t % 3:
            waiting.append((decision.id, buy(rng, features, decision.items)))
        else:
            learner.cancel(decision)
        if t % 50 == 0:
            while waiting:
                learner.update(*waiting.pop(rng.integers(len(waiting))))
    assert learner.theta == pytest.approx(THETA, abs=0.15)
    assert len(learner.ledger.pending) <= 100
    with pytest.raises(ao.InputError, match="decision 2 was already cancelled"):
        learner.update(2, None)


def test_bad_calls_are_errors_that_change_nothing(make):
    learner, (features, revenues) = make(), offer(np.random.default_rng(3))
    done = play(learner, 5)[-1]
    decision = learner.select(features, revenues)
    before, stranger = pickle.dumps(learner), next(item for item in range(8) if item not in decision.items)
    for call, message in [
        (lambda: learner.update(done, None), "already updated"),
        (lambda: learner.update(99, None), "unknown decision id 99"),
        (lambda: learner.update(decision, stranger), "not offered"),
        (lambda: learner.update(decision, False), "None for no purchase"),
        (lambda: learner.update(ao.Decision(np.array([stranger]), decision.id), None), "another learner"),
        (lambda: learner.select(features[:, :2], revenues), r"\(items, 3\)"),
        (lambda: learner.select(features * np.nan, revenues), r"features\[0, 0\] is nan"),
        (lambda: learner.select(features, revenues * np.inf), r"revenues\[0\] is inf"),
        (lambda: learner.select(features, revenues, available=[0, 1]), r"Booleans of shape \(8,\)"),
    ]:
        with pytest.raises(ao.InputError, match=message):
            call()
    assert pickle.dumps(learner) == before


def test_a_column_that_starts_at_zero_is_learnt_in_its_own_units():
    learner, rng = ao.FisherUCB(3, 2), np.random.default_rng(4)
    for t in range(4000):
        features, revenues = offer(rng)
        features[:, 0] *= t >= 1000
        decision = learner.select(features * [1e-7, 1, 1], revenues)
        learner.update(decision, buy(rng, features, decision.items))
    assert learner.theta * [1e-7, 1, 1] == pytest.approx(THETA, abs=0.2)


@pytest.mark.parametrize("solver", ["enumerate", "highs"])
def test_cb_mnl_decides_the_same_with_every_pruning_solver(solver):
    def log(solver):
        decisions = play(ao.CBMNL(3, 2, seed=0, horizon=150, solver=solver), 150)
        return [(decision.items.tolist(), decision.level, decision.step) for decision in decisions]

    implicit = log(None)
    assert implicit == log(solver)
    assert {step for _, _, step in implicit} == {"pilot", "explore", "exploit"}
    assert max(level or 0 for _, level, _ in implicit) >= 3


def test_cb_mnl_fits_each_level_on_the_pilot_and_its_own_bin_only():
    learner = ao.CBMNL(3, 2, seed=0, horizon=300, pilot=7)
    decisions = play(learner, 300)
    bins = [[d.id for d in decisions if (d.step, d.level) == ("explore", level)] for level in range(1, 6)]
    assert [estimate.n_visits for estimate in learner.levels] == [7 + len(rounds) for rounds in bins]
    assert 7 + sum(map(len, bins)) + sum(d.step == "exploit" for d in decisions) == 300


def test_cb_mnl_keeps_the_optimal_set_while_its_confidence_bounds_hold(monkeypatch):
    learner = ao.CBMNL(3, 2, seed=0, horizon=10**4, radius=2.5, pilot=14_000)
    rng = np.random.default_rng(5)
    prunings = []
    prune = ao.Candidates.prune
    monkeypatch.setattr(ao.Candidates, "prune", lambda *a, **k: prunings.append(prune(*a, **k)) or prunings[-1])
    checked = 0
    for _ in range(15_000):  # the long pilot lets rounds reach the levels that prune
        (features, revenues), prunings[:] = offer(rng), []
        decision = learner.select(features, revenues)
        optimum = ao.solve(ao.Problem(revenues, utilities=features @ THETA, max_items=2)).items
        for level, sets in zip(learner.levels, prunings, strict=False):
            if (np.abs(features @ (level.theta - THETA)) > level.bounds(features, 2.5)[1]).any():
                break
            assert optimum in sets
            checked += [] not in sets  # count only prunings that removed something
        learner.update(decision, buy(rng, features, decision.items))
    assert checked > 500


def test_projection_matches_a_general_solver():
    rng = np.random.default_rng(6)
    root, point = rng.normal(size=(4, 4)), 3 * rng.normal(size=4)
    ball = {"type": "ineq", "fun": lambda x: 1 - x @ x}
    nearest = minimize(lambda x: np.sum((root @ (x - point)) ** 2), np.zeros(4), constraints=ball, tol=1e-12).x
    assert project(point, root.T @ root, 1.0) == pytest.approx(nearest, abs=1e-5)


@pytest.mark.parametrize("kind", [ao.EpochUCB, ao.EpochThompson])
def test_epoch_learners_repeat_an_offer_until_no_purchase_and_estimate_weights(kind):
    learner, rng, repeat = kind(3, 3, seed=0), np.random.default_rng(7), None
    for _ in range(6000):
        decision = learner.select(None, [1.0, 1.0, 1.0])
        assert repeat in (None, decision.items.tolist())
        chosen = buy(rng, -np.abs(np.eye(3)) * np.sign(THETA), decision.items)
        learner.update(decision, chosen)
        repeat = None if chosen is None else decision.items.tolist()
    assert learner.purchases / learner.epochs == pytest.approx(np.exp(-np.abs(THETA)), rel=0.1)


def test_every_offer_keeps_the_rules(make):
    rules = [ao.Include([0]), ao.AtMost(1, among=[0, 1, 2]), ao.Capacity(np.arange(8), 5)]
    learner, rng = make(rules=rules), np.random.default_rng(8)
    for _ in range(40):
        features, revenues = offer(rng)
        decision = learner.select(features, revenues, available=np.arange(8) != 4)
        assert decision.items.tolist() in ([0], [0, 3], [0, 5])
        learner.update(decision, buy(rng, features, decision.items))
    with pytest.raises(ao.InfeasibleError, match=r"Include\(\[0\]\)\n  available="):
        learner.select(features, revenues, available=np.arange(8) != 0)


def test_optimism_with_a_forced_item_takes_the_best_corner_of_the_bounds():
    rng, learner = np.random.default_rng(9), ao.FisherUCB(3, 3)
    for _ in range(50):
        revenues, upper, widths = rng.uniform(0, 1, 5) * [0.2, 1, 1, 1, 1], rng.normal(size=5), rng.random(5)
        corners = [upper - 2 * widths * lowered for lowered in itertools.product([0, 1], repeat=5)]
        worlds = [ao.Problem(revenues, utilities=corner, max_items=3, rules=[ao.Include(0)]) for corner in corners]
        items = learner._optimistic(revenues, np.array([upper, widths]), {"rules": [ao.Include(0)]}).items
        assert max(world.revenue(items) for world in worlds) == pytest.approx(
            max(ao.solve(world).revenue for world in worlds)
        )


ORACLE_USERS = {
    "FisherUCB": lambda oracle: ao.FisherUCB(5, 5, oracle),
    "ThompsonMNL": lambda oracle: ao.ThompsonMNL(5, 5, oracle),
    "UCBMNL": lambda oracle: ao.UCBMNL(5, 5, oracle),
    "OFUMNLPlus": lambda oracle: ao.OFUMNLPlus(5, 5, oracle),
    "CBMNL": lambda oracle: ao.CBMNL(5, 5, oracle, horizon=300),
    "ExploreThenCommit": lambda oracle: ao.ExploreThenCommit(5, 5, oracle, horizon=300),
    "EpochUCB": lambda oracle: ao.EpochUCB(20, 5, oracle),
}


@pytest.mark.parametrize("make", ORACLE_USERS.values(), ids=ORACLE_USERS.keys())
def test_the_oracle_decides_and_its_repairs_are_counted(make):
    calls = []

    def repaired(problem):
        calls.append(problem)
        return dataclasses.replace(ao.solve(problem), repaired=True)

    learners = {"exact": make(repaired), "nothing": make(lambda problem: problem.solution([]))}
    totals = ao.simulate(ao.FreshFeatures(n_items=20), learners, horizon=300, seeds=1).summary()
    assert totals["regret"]["nothing"] > 1.5 * totals["regret"]["exact"]
    assert totals["repairs"].tolist() == [len(calls), 0]
