"""The budgeted learners and their environments."""

import pickle
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import outside_data
from scipy.special import expit

import assortopt as ao

PAPER = partial(ao.ConversionCBwK, bonus=0.025, fixed_budget=True, refresh_every=50)
KINDS = {
    "default": partial(ao.ConversionCBwK, seed=0),
    "paper": partial(PAPER, seed=0, refresh_every=1),
    "theory": partial(ao.ConversionCBwK, seed=0, bonus="theory"),
    "linear": ao.LinearCBwK,
    "dual": lambda features, rewards, costs, available, **rest: ao.DualPacing(features.shape[2], **rest),
}


def menu(rng, n_budgets=2):
    units = 10.0 ** rng.integers(-9, 10, n_budgets)
    return {
        "features": rng.normal(size=(4, 3, 2)), "rewards": rng.uniform(-0.2, 1, (4, 3)), "horizon": 80,
        "costs": units * rng.choice([0, 0.1, 0.3, 1.7], (4, 3, n_budgets)), "available": rng.random((4, 3)) < 0.8,
        "budgets": units * rng.choice([0, 0.05, 0.3, 3, 20], n_budgets),
    }  # fmt: skip


def select(learner, world, context):
    if isinstance(learner, ao.DualPacing):
        return learner.select(*(world[name][context] for name in ("features", "rewards", "costs", "available")))
    return learner.select(context)


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), n_budgets=st.integers(0, 3), delay=st.sampled_from([0, 5, 1000]))
def test_no_budget_is_overspent_even_if_every_waiting_decision_converts(kind, seed, n_budgets, delay):
    rng = np.random.default_rng(seed)
    world = menu(rng, n_budgets)
    learner, waiting, at_risk = KINDS[kind](**world, max_pending=20), [], np.full(n_budgets, Fraction(0))
    for t in range(100):
        decision = select(learner, world, context := rng.integers(4))
        if decision.action is not None:
            assert world["available"][context, decision.action]
            assert t < 80
            waiting.append((decision, np.array([Fraction(cost) for cost in world["costs"][context, decision.action]])))
            at_risk = at_risk + waiting[-1][1]
        assert all(spent <= Fraction(budget) for spent, budget in zip(at_risk, world["budgets"], strict=True))
        while len(waiting) > delay:
            decision, costs = waiting.pop(rng.integers(len(waiting)))
            if decision.id in learner.ledger.pending:
                learner.update(decision.id, converted := rng.random() < 0.7)
                at_risk = at_risk - costs * (not converted)
    assert learner.remaining == pytest.approx(
        world["budgets"] - at_risk.astype(float), rel=1e-9, abs=1e-7 * learner.budgets.max(initial=0)
    )


def test_actions_are_drawn_with_their_stated_propensities():
    learner = ao.ConversionCBwK(
        features=np.ones((1, 1, 1)), rewards=[[1]], costs=[[[1]]], budgets=[1000], horizon=8000, seed=0
    )
    rng, inverse_weights = np.random.default_rng(0), {0: 0.0, None: 0.0}
    for _ in range(7000):
        decision = learner.select(0)
        inverse_weights[decision.action] += 1 / decision.propensity / 7000
        learner.update(decision, rng.random() < 0.5)
    assert list(inverse_weights.values()) == pytest.approx([1, 1], abs=0.06)
    assert learner.remaining[0] == pytest.approx(125, abs=30)  # an even pace


@pytest.mark.parametrize("kind", KINDS)
def test_bad_feedback_changes_nothing(kind):
    world = menu(np.random.default_rng(0)) | {"budgets": [1e20, 1e20], "rewards": np.ones((4, 3))}
    learner = KINDS[kind](**world)
    done, decision = select(learner, world, 0), select(learner, world, 1)
    learner.update(done, True)
    before = pickle.dumps(learner)
    for arguments, message in [((done, True), "already"), ((7, True), "unknown"), ((decision, 0.5), "True or False")]:
        with pytest.raises(ao.InputError, match=message):
            learner.update(*arguments)
    assert pickle.dumps(learner) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": np.ones((4, 3))}, r"features has shape \(4, 3\)"),
        ({"costs": -np.ones((4, 3, 2)), "available": None}, r"costs\[0, 0, 0\] is -1"),
        ({"budgets": [1, np.nan]}, r"budgets\[1\]"),
        ({"bonus": "theory", "fixed_budget": True}, "the theorem holds back"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ao.InputError, match=message):
        ao.ConversionCBwK(**menu(np.random.default_rng(0)) | change)


def test_the_papers_policy_hands_its_oracle_one_upper_bound_for_rewards_and_costs():
    rng, problems = np.random.default_rng(1), []
    world = menu(rng) | {"budgets": np.array([1e20, 2e20]), "available": None, "costs": rng.random((4, 3, 2))}
    learner = PAPER(**world, refresh_every=1, oracle=lambda p: problems.append(p) or ao.solve_policy(p), seed=0)
    played = []
    for _ in range(60):
        decision = learner.select(context := rng.integers(4))
        played.append((world["features"][context, decision.action], converted := rng.random() < 0.4))
        learner.update(decision, converted)
    rows, outcomes = (np.array(column) for column in zip(*played[:-1], strict=True))
    assert rows.T @ (expit(rows @ learner.theta) - outcomes) + 0.0129 * learner.theta == pytest.approx([0, 0], abs=0.02)
    gram = np.linalg.inv(rows.T @ rows + 9 * 0.0129 * np.eye(2))
    widths = np.sqrt(np.einsum("xai,ij,xaj->xa", world["features"], gram, world["features"]))
    upper = expit(world["features"] @ learner.theta) + 0.025 * (1 + np.log(59)) * widths
    assert len(problems) == 10
    assert problems[-1].rewards == pytest.approx(world["rewards"] * upper)
    assert problems[-1].costs == pytest.approx(world["costs"] * upper[..., None])
    assert (problems[-1].budgets.tolist(), problems[-1].horizon) == ([1e20, 2e20], 80)


def test_the_estimate_is_projected_on_its_ball():
    learner = ao.ConversionCBwK(
        features=[[[1.0, 0.5]]], rewards=[[1]], costs=[[[0]]], budgets=[1], horizon=500, norm_bound=0.5
    )
    for _ in range(500):
        learner.update(learner.select(0), True)
    assert np.linalg.norm(learner.theta) == pytest.approx(0.5)
    assert learner.theta @ [1, 0.5] == pytest.approx(0.5 * np.hypot(1, 0.5), rel=0.1)


def test_the_low_variance_regret_has_the_mean_of_opt_less_reward():
    class Fixed(ao.SeveralBudgets):
        def market(self, rng, horizon):
            return super().market(np.random.default_rng(0), horizon)

    environment = Fixed(n_contexts=10)
    final = ao.simulate(environment, [ao.LinearCBwK], horizon=150, seeds=300).to_frame(every=150)
    plain = environment.market(None, 150).best_policy(150).value - final["reward"]
    assert abs(plain.mean() - final["regret"].mean()) < 3 * (plain - final["regret"]).sem() < 0.15 * plain.mean()


def test_defaults_lose_under_a_quarter_percent_with_three_binding_budgets():
    traces = ao.simulate(ao.SeveralBudgets(), [ao.ConversionCBwK, ao.DualPacing], horizon=20_000, seeds=3)
    summary = traces.summary()
    assert (summary["regret"] / summary["reward"] < [0.0025, 0.01]).all()
    assert summary.filter(like="spent").to_numpy() == pytest.approx(1, abs=0.01)
    assert len(traces.plot().axes) == 4


def test_greedy_play_misses_hidden_gems():
    learners = {"default": ao.ConversionCBwK, "greedy": partial(ao.ConversionCBwK, exploration=0)}
    default, greedy = ao.simulate(ao.HiddenGems(), learners, horizon=10_000, seeds=8).summary()["regret"]
    assert default < greedy / 2


@pytest.mark.parametrize(("budget", "published"), [(1600, 8243), (2200, 8505)])
def test_the_loan_experiment(budget, published):
    bank = ao.Loans(path=outside_data("credit_card_default.csv.gz"), budget=budget)
    market = bank.market(None, 50_000)
    assert market.best_policy(50_000).value == pytest.approx(published, rel=0.005)
    assert np.linalg.matrix_rank(market.features.reshape(-1, 24)) == 19
    assert ao.simulate(bank, [ao.ConversionCBwK], horizon=50_000, seeds=4).summary()["regret"].item() < 5
