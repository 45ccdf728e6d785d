"""The budgeted learners that observe their rewards and costs, their worlds, and the conversion adapter."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
import stored
from click.testing import CliRunner
from reference import ROOT

import assortopt as ao
from assortopt.cli import main

KINDS = {
    "policy": partial(ao.PolicyCBwK, 6, 3, seed=0),
    "linear": partial(ao.LinearCBwK, 2, seed=0),
    "dual": partial(ao.LinearCBwK, 2, dual_update=True),
}
LIMITS = {"budgets": [30.0, 50.0], "horizon": 300, "max_costs": [1.0, 2.0]}
each_kind = pytest.mark.parametrize("kind", KINDS)
with_an_oracle = pytest.mark.parametrize("kind", ["policy", "linear"])


def context(kind, rng):
    return rng.integers(3, size=6) if kind == "policy" else rng.random((rng.integers(1, 5), 2))


def play(kind, learner, n_rounds, reward_unit=1.0, feature_units=1):
    """The actions of some rounds, and what they cost in all."""
    rng, actions, spent = np.random.default_rng(0), [], 0.0
    for _ in range(n_rounds):
        decision = learner.select(context(kind, rng) * feature_units)
        reward, *shares = rng.random(3) * (decision.action is not None)
        learner.update(decision, reward=reward * reward_unit, costs=shares * learner.max_costs)
        actions.append(decision.action)
        spent += shares * learner.max_costs
    return actions, spent


@each_kind
@pytest.mark.parametrize("delay", [0, 7, 1000])
def test_no_budget_is_overspent_even_if_every_waiting_decision_costs_the_most(kind, delay):
    rng, learner, waiting, spent = np.random.default_rng(delay), KINDS[kind](**LIMITS), [], Fraction(0)
    for t in range(320):
        if (decision := learner.select(context(kind, rng))).action is not None:
            assert t < 300
            waiting.append(decision.id)
        assert spent + 2 * len(waiting) <= 50
        while len(waiting) > delay:
            learner.update(waiting.pop(rng.integers(len(waiting))), reward=1, costs=[0, cost := 2 * rng.random()])
            spent += Fraction(cost)
    assert learner.remaining[1] == pytest.approx(50 - float(spent) - 2 * len(waiting))
    assert learner.remaining[1] < 40  # it did play


@each_kind
def test_units_change_no_decision(kind):
    units = np.array([2.0**-30, 2.0**30])
    scaled = KINDS[kind](budgets=units * LIMITS["budgets"], horizon=300, max_costs=units * LIMITS["max_costs"])
    actions, _ = play(kind, scaled, 300, reward_unit=2.0**20, feature_units=units if kind == "linear" else 1)
    assert actions == play(kind, KINDS[kind](**LIMITS), 300)[0]


@each_kind
def test_bad_input_names_its_cause_and_changes_nothing(kind):
    learner, rng = KINDS[kind](**LIMITS), np.random.default_rng(0)
    while (decision := learner.select(context(kind, rng))).action is None:
        pass
    before = pickle.dumps(learner)
    for feedback, message in [
        ({"reward": 1, "costs": [1, 2.5]}, r"costs\[1\] is 2.5, which is above max_costs\[1\]"),
        ({"reward": 1, "costs": [-1, 0]}, r"costs\[0\] is -1"),
        ({"reward": 1, "costs": [1]}, "costs has shape"),
        ({"reward": np.nan, "costs": [1, 1]}, "reward must be a finite"),
        ({"reward": 1}, "needs both"),
    ]:
        with pytest.raises(ao.InputError, match=message):
            learner.update(decision, **feedback)
    for bad in ([0, 1], [0, 1, 2, 3, 0, 0], [0.5] * 6, [[np.nan, 1]]):
        with pytest.raises(ao.InputError, match=r"advice|features"):
            learner.select(bad)
    assert pickle.dumps(learner) == before


@each_kind
def test_four_threads_lose_no_cost(kind):
    learner = KINDS[kind](**LIMITS)
    with ThreadPoolExecutor(4) as pool:
        spent = sum(spent for _, spent in pool.map(lambda _: play(kind, learner, 75), range(4)))
    assert learner.remaining == pytest.approx(LIMITS["budgets"] - spent)
    assert (learner.ledger.n_decisions, len(learner.ledger.pending)) == (300, 0)


@with_an_oracle
def test_the_oracle_decides(kind):
    def always_the_second(problem):
        probs = np.zeros(problem.rewards.shape)
        probs[:, 1] = 1
        return problem.policy(probs)

    learner, actions = KINDS[kind](budgets=[1e9], horizon=10**6, max_costs=[1], oracle=always_the_second), []
    rng = np.random.default_rng(0)
    for _ in range(3000 if kind == "policy" else 100):
        decision = learner.select([0, 1, 2, 0, 0, 0] if kind == "policy" else rng.random((3, 2)))
        learner.update(decision, reward=float(decision.action == 0), costs=[0])
        actions.append(decision.action)
    assert actions[-100:].count(1) >= (85 if kind == "policy" else 100)


@with_an_oracle
@pytest.mark.parametrize("oracle", [None, ao.PolicyLP()])
def test_one_repeated_context_is_paced_evenly_with_the_stated_propensities(kind, oracle):
    learner = KINDS[kind](budgets=[500], horizon=2000, max_costs=[1], oracle=oracle)
    acted = 0.0
    for _ in range(1000):
        decision = learner.select([0] * 6 if kind == "policy" else [[1, 0]])
        learner.update(decision, reward=1, costs=[decision.action is not None])
        acted += (decision.action is not None) / decision.propensity / 1000
    assert learner.remaining[0] == pytest.approx(250, abs=40)
    assert acted == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(
    ("world", "learner", "horizon", "most"),
    [(ao.PolicyWorld(), ao.PolicyCBwK, 20_000, 0.04), (ao.LinearWorld(), ao.LinearCBwK, 10_000, 0.035)],
)
def test_defaults_lose_little(world, learner, horizon, most):
    summary = ao.simulate(world, [learner], horizon=horizon, seeds=4).summary().iloc[0]
    assert 0 < summary["regret"] / (summary["regret"] + summary["reward"]) < most


@pytest.mark.parametrize("arguments", ["policy-world", "linear-world", "hidden-gems -l linear,tradeoff=0.3 -l linear"])
def test_the_command_line_plays_them(arguments, tmp_path):
    command = ["simulate", *arguments.split(), "--horizon", "40", "--seeds", "2", "--jobs", "1", "--out", str(tmp_path)]
    assert "regret" in CliRunner().invoke(main, command, catch_exceptions=False).stdout


@pytest.mark.parametrize(("file", "n_rounds"), [("linear.ao", 40), ("linear-waiting.ao", 10)])  # no-ops; actions wait
def test_a_format_1_baseline_opens_as_the_adapter_and_goes_on_as_a_new_one_would(file, n_rounds):
    made = stored.play("linear", new := stored.learners()["linear"], [], n_rounds)
    old = ao.load(ROOT / "tests/data/format-1" / file)
    assert type(old) is type(new) is ao.LinearConversion
    assert vars(old.pricing) == {name: pytest.approx(value) for name, value in vars(new.pricing).items()}
    assert stored.play("linear", old, made, 160) == stored.play("linear", new, made, 160)
