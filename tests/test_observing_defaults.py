"""The observing learners on awkward data: skewed and negative rewards, unequal budgets, labels and odd input."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import assortopt as ao
from assortopt.cli import main

KINDS = {
    "policy": (partial(ao.PolicyCBwK, 2, 2, seed=0), [0, 1]),
    "linear": (partial(ao.LinearCBwK, 2, seed=0), np.eye(2)),
}
each_kind = pytest.mark.parametrize(("make", "shown"), KINDS.values(), ids=KINDS)


def play(learner, shown, n_rounds, outcome):
    """The actions, given `outcome(t, action)`: a reward and costs."""
    actions = []
    for t in range(n_rounds):
        decision = learner.select(shown)
        learner.update(decision, *(() if decision.action is None else outcome(t, decision.action)))
        actions.append(decision.action)
    return actions


def act(learner, shown):
    return next(made for made in (learner.select(shown) for _ in range(50)) if made.action is not None)


@pytest.mark.parametrize("seed", range(3))
def test_skewed_rewards_simulated_from_the_learners_own_seed(seed):
    rng = np.random.default_rng(seed)
    converts = rng.random((3000, 1)) < [0.2, 0.7]
    rewards = converts * (rng.lognormal(0, 0.8, 3000) * np.where(rng.random(3000) < 0.2, -2, 1))[:, None]
    learner = ao.PolicyCBwK(2, 2, budgets=3000, horizon=3000, max_costs=1, seed=seed)
    assert play(learner, [0, 1], 3000, lambda t, action: (rewards[t, action], 1))[-1000:].count(1) > 800


def test_an_action_keeps_its_floor_after_a_huge_loss():
    learner = ao.PolicyCBwK(2, 2, budgets=1e9, horizon=10**4, max_costs=1, seed=0)
    play(learner, [0, 1], 300, lambda t, action: (-1000 if action else 1000, 1))
    made = [learner.select([0, 1]) for _ in range(3000)]
    chances = [decision.propensity for decision in made if decision.action == 1]
    assert chances
    assert min(chances) >= 0.1 / (2 * np.sqrt(3300))


@pytest.mark.parametrize("advice", [[0, 1], [0] + [1] * 19])
def test_unequal_budgets_are_both_used(advice):
    learner = ao.PolicyCBwK(len(advice), 2, budgets=[900, 90], horizon=3000, max_costs=[1, 1], seed=0)
    assert 3000 - play(learner, advice, 3000, lambda t, action: (1, np.eye(2)[action])).count(None) > 0.97 * 990


def test_the_oracle_decides_from_the_first_round():
    learner = ao.PolicyCBwK(
        9, 9, budgets=1e9, horizon=999, max_costs=1, seed=0, oracle=lambda p: p.policy(np.eye(1, 9))
    )
    assert play(learner, range(9), 100, lambda t, action: (action, 0)).count(0) > 20


def test_a_policy_may_advise_the_no_op():
    learner = ao.PolicyCBwK(2, 1, budgets=500, horizon=500, max_costs=1, seed=0)
    assert (learner.select([None, None]).action, learner.remaining[0]) == (None, 500)
    assert play(learner, [None, 0], 400, lambda t, action: (-1, 1)).count(None) > 350


@each_kind
@pytest.mark.parametrize("loss", [1, 5])
def test_one_early_loss_does_not_stop_play(make, shown, loss):
    rewards = iter([-loss] + [1] * 500)
    actions = play(make(budgets=500, horizon=500, max_costs=1), shown, 500, lambda t, action: (next(rewards), 1))
    assert actions.count(None) < 100


@each_kind
def test_units_change_no_decision_when_the_first_rewards_are_zero(make, shown):
    wins = np.random.default_rng(0).random((300, 2)) < [0.05, 0.4]
    wins[:30] = False

    def actions(unit):
        learner = make(budgets=60, horizon=300, max_costs=1)
        return play(learner, shown, 300, lambda t, action: (unit * wins[t, action], [0.3, 1][action]))

    assert actions(2.0**-30) == actions(1.0) == actions(2.0**20)


@pytest.mark.filterwarnings("error")
def test_the_dual_update_learns_from_huge_features():
    rng, learner = np.random.default_rng(0), ao.LinearCBwK(3, budgets=1e4, horizon=300, max_costs=1, dual_update=True)
    for _ in range(300):
        features = rng.random((4, 3))
        decision = learner.select(1e9 * features)
        learner.update(decision, features[decision.action] @ [1, 2, 3], 0)
    assert 1e9 * learner.pricing.inverse @ learner.pricing.moments[:, 0] == pytest.approx([1, 2, 3], rel=0.02)


@each_kind
def test_costs_are_matched_by_label_even_after_loading(make, shown, tmp_path):
    budgets, max_costs = pd.Series({"mail": 100, "cash": 1000}), pd.Series({"cash": 20, "mail": 2})
    ao.save(make(budgets=budgets, horizon=10, max_costs=max_costs), tmp_path / "state")
    decision = act(learner := ao.load(tmp_path / "state"), shown)
    for costs, message in [({"cash": 1, "post": 1}, "only one has 'post'"), ({"cash": 1, "mail": 3}, "'mail'.*To go")]:
        with pytest.raises(ao.InputError, match=message):
            learner.update(decision, 1, pd.Series(costs))
    learner.update(decision, 1, pd.Series({"cash": 7, "mail": 1}))
    assert learner.remaining.tolist() == [99, 993]


def test_features_and_advice_are_matched_by_label():
    limits = {"budgets": 500, "horizon": 500, "max_costs": 1, "seed": 0}
    for learner, shown in [
        (ao.LinearCBwK(2, **limits), pd.DataFrame(np.eye(2), columns=["a", "b"])),
        (ao.PolicyCBwK(2, 2, **limits), pd.Series({"a": 0, "b": 1})),
    ]:
        play(learner, shown, 60, lambda t, action: (1 - 2 * action, 1))
        assert [learner.select(shown[["b", "a"]]).action for _ in range(20)].count(0) >= 18


def test_dual_pacing_matches_costs_by_label():
    learner = ao.DualPacing(1, budgets=pd.Series({"mail": 100, "cash": 1000}), horizon=10)
    costs = pd.DataFrame({"cash": [9, 7], "mail": [2, 1]}, index=["y", "x"])
    learner.select(pd.DataFrame({"a": [1, 1]}, index=["x", "y"]), pd.Series({"y": 0, "x": 5}), costs)
    assert learner.remaining.tolist() == [99, 993]


@each_kind
def test_limits_allow_for_rounding_and_must_allow_play(make, shown):
    learner = make(budgets=0.3, horizon=1, max_costs=0.3)
    learner.update(act(learner, shown), 1, 0.1 + 0.2)
    assert learner.remaining.tolist() == [0]
    with pytest.raises(ao.InputError, match=r"max_costs\[1\] is 6.0, which is above its budget"):
        make(budgets=[5, 5], horizon=9, max_costs=[1, 6])
    with pytest.raises(ao.InputError, match="PolicyLP"):
        make(budgets=5, horizon=9, max_costs=1, oracle=ao.LP())


def test_a_learner_in_the_wrong_environment_is_told_its_own(tmp_path):
    command = ["simulate", "loans", "-l", "policy", "--horizon", "9", "--jobs", "1", "--out", str(tmp_path)]
    assert "policy-world" in CliRunner().invoke(main, command).output
