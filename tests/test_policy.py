"""The policy oracles against an LP that scipy solves in natural units."""

import dataclasses

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import assortopt as ao
from oracles.policy import column_generation

GOOD = {
    "rewards": [[4.0, 3.0]], "costs": [[[2.0], [1.0]]], "context_probs": [1.0], "budgets": [15.0], "horizon": 10,
}  # fmt: skip


def draw(seed, n_contexts, n_budgets, kind):
    """A problem with amounts near 1, the same problem in wild units, and the unit of its rewards."""
    rng = np.random.default_rng(seed)
    shape = (n_contexts, rng.integers(1, 6), 1 + n_budgets)
    table = rng.integers(0, 3, shape) / 2 if kind == "tied" else rng.uniform(-0.3 if kind == "signed" else 0, 1, shape)
    table *= rng.random(shape) < rng.choice([0.6, 1])
    law = rng.random(n_contexts) * (rng.random(n_contexts) < 0.8) + np.eye(n_contexts)[0]
    plain = {
        "rewards": table[..., 0], "costs": table[..., 1:], "context_probs": law / law.sum(), "horizon": 1000,
        "budgets": 1000 * rng.choice([0, 1e-3, 0.1, 0.25, 0.25, 5], n_budgets),
        "available": rng.random(shape[:2]) < 0.9,
    }  # fmt: skip
    units = 10.0 ** rng.integers(-9, 10, 1 + n_budgets)
    scaled = {"rewards": plain["rewards"] * units[0], "costs": plain["costs"] * units[1:]}
    return plain, plain | scaled | {"budgets": plain["budgets"] * units[1:]}, units[0]


def optimum(rewards, costs, context_probs, budgets, horizon, available):
    (n_contexts, n_actions), visits = rewards.shape, horizon * context_probs[:, None]
    spend = (costs * visits[..., None]).reshape(rewards.size, len(budgets)).T
    return -linprog(
        -(rewards * visits).ravel(), np.vstack([spend, np.kron(np.eye(n_contexts), np.ones(n_actions))]),
        np.append(budgets, np.ones(n_contexts)), bounds=[(0, float(free)) for free in available.ravel()],
    ).fun  # fmt: skip


def check(oracle, rel, *shape):
    plain, wild, unit = draw(*shape)
    policy, best = ao.solve_policy(ao.PolicyProblem(**wild), oracle), unit * optimum(**plain)
    visits = 1000 * wild["context_probs"][:, None] * policy.probs
    spend, tolerance = np.einsum("xa,xar->r", visits, wild["costs"]), {"rel": rel, "abs": 1e-3 * rel * unit}
    assert (policy.probs >= 0).all()
    assert (policy.probs.sum(axis=1) <= 1 + 1e-12).all()
    assert not policy.probs[~wild["available"]].any()
    assert (
        spend <= wild["budgets"] * (1 + 1e-14) - rel * np.einsum("xa,xar->r", visits, wild["costs"].clip(max=0))
    ).all()
    assert [policy.value, policy.bound, (visits * wild["rewards"]).sum()] == pytest.approx([best] * 3, **tolerance)
    assert policy.status == "optimal" or best < 1e-11 * unit
    # The prices solve the dual, which also pins their signs and units.
    gains = np.where(wild["available"], wild["rewards"] - wild["costs"] @ policy.shadow_prices, 0).max(
        axis=1, initial=0
    )
    assert policy.shadow_prices @ wild["budgets"] + 1000 * wild["context_probs"] @ gains == pytest.approx(
        best, **tolerance
    )
    assert (policy.shadow_prices >= 0).all()


shapes = st.tuples(
    st.integers(0, 10**6),
    st.sampled_from([1, 2, 5, 30, 300]),
    st.integers(0, 8),
    st.sampled_from(["plain", "tied", "signed"]),
)


@settings(max_examples=500)
@given(shapes)
def test_the_default_oracle_is_exact(shape):
    check(None, 1e-9, *shape)


@pytest.mark.parametrize("backend", ["highs", "cvxpy", "pulp"])
@settings(max_examples=40)
@given(shape=shapes)
def test_the_plain_lp_agrees_on_every_back_end(backend, shape):
    assume(backend != "pulp" or shape[-1] != "signed")  # CBC's 8 digits cannot price costs that cancel
    check(ao.PolicyLP(backend), 1e-6, *shape)


@pytest.mark.parametrize("n_budgets", [1, 3, 8])
def test_column_generation_closes_its_own_gap_from_any_warm_start(n_budgets):
    oracle = ao.ColumnGeneration()
    oracle.fallback = None
    for seed in range(25):
        check(oracle, 1e-9, seed, 100, n_budgets, ["plain", "tied"][seed % 2])


def test_many_budgets():
    for seed in range(10):
        check(None, 1e-9, seed, 100, 20, "tied")


def test_a_gap_left_open_goes_to_the_back_end(monkeypatch):
    monkeypatch.setattr(column_generation, "_generate", lambda *arguments: 1e300)
    check(None, 1e-9, 0, 30, 3, "plain")


@pytest.mark.parametrize("oracle", [None, ao.PolicyLP(), ao.PolicyLP("cvxpy")])
def test_one_huge_cost_does_not_hide_the_small_ones(oracle):
    problem = ao.PolicyProblem(rewards=[[1, 1]], costs=[[[1], [1e10]]], context_probs=[1], budgets=[0.5], horizon=1)
    policy = ao.solve_policy(problem, oracle)
    assert [policy.value, *policy.shadow_prices] == pytest.approx([0.5, 1])


def test_a_worked_example():
    policy = ao.solve_policy(ao.PolicyProblem(**GOOD))
    assert policy.probs[0] == pytest.approx([0.5, 0.5])
    assert [policy.value, *policy.spend, *policy.shadow_prices] == pytest.approx([35, 15, 1])


@pytest.mark.parametrize("oracle", [None, ao.PolicyLP()])
def test_a_context_that_never_occurs_gets_the_action_that_is_best_at_the_prices(oracle):
    both = {"rewards": [[4, 3], [9, 1]], "costs": [[[2], [1]]] * 2, "context_probs": [1, 0]}
    assert ao.solve_policy(ao.PolicyProblem(**GOOD | both), oracle).probs[1] == pytest.approx([1, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"context_probs": [0.9]}, "sum to 1, not 0.9"),
        ({"context_probs": [0.5, 0.5]}, r"context_probs has shape \(2,\)"),
        ({"budgets": [-1]}, r"budgets\[0\] is -1"),
        ({"budgets": [1, 1]}, r"budgets \(2,\)"),
        ({"rewards": [[1, np.nan]]}, r"rewards\[0, 1\] is nan"),
        ({"costs": [[[np.inf], [1]]]}, r"costs\[0, 0, 0\] is inf"),
        ({"horizon": 0}, "horizon"),
        ({"available": [[1, 0]]}, "Booleans"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ao.InputError, match=message):
        ao.PolicyProblem(**GOOD | change)


def test_a_users_oracle_is_rechecked():
    problem = ao.PolicyProblem(**GOOD)
    honest = problem.policy([[0, 1]])
    assert (ao.solve_policy(problem, lambda _: honest).value, honest.status) == (30, "feasible")
    for lie, message in [
        ({"value": 35.0}, "claims a value"),
        ({"probs": np.array([[1.0, 0]])}, "spends 20 of budget 0"),
    ]:
        with pytest.raises(ao.SolverError, match=message):
            ao.solve_policy(problem, lambda _, lie=lie: dataclasses.replace(honest, **lie))


@pytest.mark.parametrize("kind", ["plain", "tied", "signed"])
def test_merging_contexts_keeps_the_optimum_however_bad_the_sample(kind, monkeypatch):
    monkeypatch.setattr(column_generation, "_MANY_CONTEXTS", 1)
    for seed in range(30):
        check(ao.ColumnGeneration(), 1e-7, seed, 60, 1 + seed % 3, kind)


def test_a_large_problem_is_proved_from_its_open_contexts_alone():
    (problem,) = ao.instances("policy", [50_000], 1).values()
    instance = problem.table, problem.context_probs, problem.budgets / problem.horizon, np.zeros(2)
    merged, whole = column_generation._solve_open_contexts(*instance), column_generation._solve(*instance)
    assert merged.is_proved
    assert problem.policy(merged.probs, merged.prices).value == pytest.approx(whole.bound * problem.horizon, rel=1e-9)
