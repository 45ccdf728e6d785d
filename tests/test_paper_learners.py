"""MLE-UCB and explore-then-commit against their definitions, and CB-MNL's reuse of earlier rounds."""

from functools import partial

import numpy as np
import pytest
from reference import ROOT, subsets

import assortopt as ao
from assortopt.learners import mle_ucb

THETA = np.array([0.8, -0.5, 0.3])
KINDS = {
    "MLEUCB": ao.MLEUCB,
    "ExploreThenCommit": partial(ao.ExploreThenCommit, horizon=400),
    "CBMNL": partial(ao.CBMNL, horizon=400),
}


def catalog(seed, size=9):
    rng = np.random.default_rng(seed)
    return rng.uniform(-1, 1, (size, 3)), rng.uniform(2, 5, size)


def answer(learner, decision, features):
    tastes = np.random.default_rng(decision.id).gumbel(size=len(decision.items) + 1)
    learner.update(
        decision, [*decision.items, None][np.argmax(np.append(features[decision.items] @ THETA, 0) + tastes)]
    )


def play(learner, rounds):
    log = []
    for features, *others in rounds:
        decision = learner.select(features, *others)
        log.append((decision.items.tolist(), decision.step, decision.level))
        answer(learner, decision, features)
    return log


def set_bound(learner, features, revenues, items):
    shown, weights = features[list(items)], np.exp(features[list(items)] @ learner.theta)
    shares = weights / (1 + weights.sum())
    own = shown.T @ (np.diag(shares) - np.outer(shares, shares)) @ shown
    root = np.linalg.cholesky(learner.estimate.covariance)
    width = learner.radius * np.sqrt(np.linalg.norm(root.T @ own @ root, 2))
    return shares @ revenues[list(items)] + revenues.max() * min(1, width)


@pytest.mark.parametrize("rules", [[], [ao.Include([0]), ao.AtMost(1, among=[1, 2, 3])]], ids=["plain", "rules"])
@pytest.mark.parametrize("lists", [True, False], ids=["listed", "searched"])
def test_mle_ucb_offers_the_largest_bound_of_all_sets_or_of_those_one_move_away(rules, lists, monkeypatch):
    monkeypatch.setattr(mle_ucb, "MOST_LISTED", 1000 * lists)
    learner, n_not_greedy = ao.MLEUCB(3, 3, radius=2, pilot=0, rules=rules), 0
    for t in range(25):
        features, revenues = catalog(t, 8)
        decision = learner.select(features, revenues)
        problem = ao.Problem(revenues, utilities=features @ learner.theta, max_items=3, rules=rules)
        offered, bound = set(decision.items), partial(set_bound, learner, features, revenues)
        rivals = [
            items
            for items in subsets(8, 3)
            if problem.is_feasible(items) and (lists or max(len(offered - set(items)), len(set(items) - offered)) <= 1)
        ]
        assert tuple(decision.items) in rivals
        assert bound(decision.items) == pytest.approx(max(map(bound, rivals)), rel=1e-9)
        n_not_greedy += offered != set(ao.solve(problem).items)
        answer(learner, decision, features)
    assert n_not_greedy >= 5


def test_mle_ucb_refuses_an_oracle_that_it_could_not_follow():
    with pytest.raises(ao.InputError, match="whole sets"):
        ao.MLEUCB(3, 2, ao.LP())


def test_explore_then_commit_learns_from_its_pilot_alone_however_late():
    learner, (features, revenues) = ao.ExploreThenCommit(3, 2, seed=0, horizon=300), catalog(0)
    decisions = [learner.select(features, revenues) for _ in range(40)]
    assert [decision.step for decision in decisions] == ["pilot"] * 30 + ["optimise"] * 10
    for decision in reversed(decisions):
        answer(learner, decision, features)
    learner.select(features, revenues)  # refits
    theta = learner.theta
    best = ao.solve(ao.Problem(revenues, utilities=features @ theta, max_items=2)).items.tolist()
    assert play(learner, [(features, revenues)] * 50) == [(best, "optimise", None)] * 50
    assert (learner.estimate.n_visits, learner.theta.tolist()) == (30, theta.tolist())
    assert theta @ THETA > 0


def test_explore_then_commit_refits_even_if_the_last_pilot_round_is_never_answered(monkeypatch):
    learner, (features, revenues) = ao.ExploreThenCommit(3, 2, seed=0, horizon=300), catalog(0)
    for decision in [learner.select(features, revenues) for _ in range(30)][:-1]:
        answer(learner, decision, features)
    refits = []
    monkeypatch.setattr(type(learner.estimate), "refit", lambda estimate: refits.append(estimate.n_visits))
    play(learner, [(features, revenues)] * 3)
    assert refits == [29]


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
@pytest.mark.parametrize("played", [10, 60])
def test_a_reloaded_learner_goes_on_identically(kind, played, tmp_path):
    learner, rounds = kind(3, 2, seed=0, rules=[ao.AtMost(1, among=[0, 1, 2])]), [catalog(1)] * 60
    play(learner, rounds[:played])
    waiting = learner.select(*rounds[0])
    ao.save(learner, tmp_path / "learner.ao")
    loaded = ao.load(tmp_path / "learner.ao")
    assert vars(loaded).keys() == vars(learner).keys()
    for each in (learner, loaded):
        answer(each, waiting, rounds[0][0])
    assert play(loaded, rounds) == play(learner, rounds)


@pytest.mark.parametrize("name", ["MLEUCB", "ExploreThenCommit"])
def test_a_warm_start_takes_the_place_of_the_pilot(name):
    model = ao.fit(ao.read_log(ROOT / "examples/visits.csv"), ["price"], item_effects=False)
    size = len(model.theta)
    learner = ao.warm_start(KINDS[name](size, 2), model)
    assert learner.select(np.ones((4, size)), [1, 2, 3, 4]).step == "optimise"
    assert learner.theta == pytest.approx(model.theta)


@pytest.mark.parametrize("rules", [[], [ao.AtMost(1, among=[0, 1, 2])]], ids=["plain", "rules"])
def test_cb_mnl_decides_the_same_when_it_cannot_reuse_a_round(rules):
    (features, revenues), (other_features, other_revenues) = catalog(2), catalog(3)
    mask, others = np.arange(9) % 2 == 0, np.arange(9) % 3 > 0
    changes = [(features, revenues), (features, other_revenues), (other_features, other_revenues)]
    changes += [(other_features, other_revenues, mask), (other_features, other_revenues, others)]
    rounds = [inputs for inputs in changes * 3 for _ in range(15)]
    make = partial(ao.CBMNL, 3, 2, seed=0, horizon=400, radius=0.1, rules=rules)
    log = play(make(), rounds)
    assert log == play(make(oracle=lambda problem: ao.solve(problem)), rounds)
    assert {step for _, step, _ in log} == {"pilot", "explore", "exploit"}


def test_cb_mnl_repeats_no_work_on_a_fixed_catalog_but_always_asks_a_given_oracle(monkeypatch):
    asked, best = [], ao.Candidates.best
    monkeypatch.setattr(ao.Candidates, "best", lambda *a, **k: asked.append(1) or best(*a, **k))
    for oracle, n_asked in [(None, 0), (lambda problem: ao.solve(problem), 1)]:
        learner = ao.CBMNL(3, 2, oracle, seed=0, horizon=400)
        items, step, level = play(learner, [catalog(4)] * 150)[-1]
        asked.clear()
        learner.select(*catalog(4)).items[:] = -1  # a caller's edit must not reach later rounds
        assert learner.select(*catalog(4)).items.tolist() == items
        assert (step, len(asked)) == ("exploit", 2 * level * n_asked)
