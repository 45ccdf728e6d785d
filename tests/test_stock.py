"""The choice-based LP against the LP over every assortment, and the learner that keeps within stock."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import subsets
from scipy.optimize import linprog

import assortopt as ao
from assortopt.simulation.stock import stock_aware_fisher_ucb


@settings(max_examples=120)
@given(
    st.integers(0, 10**6), st.booleans(), st.integers(1, 2), st.sampled_from([[], [ao.Include(0)], [ao.Requires(1, 2)]])
)
def test_the_plan_matches_the_lp_over_all_sets(seed, shared, n_segments, rules):
    rng = np.random.default_rng(seed)
    revenues, weights, shares = rng.uniform(-1, 9, 6), rng.random((n_segments, 6)), np.full(n_segments, 1 / n_segments)
    uses = rng.integers(0, 3, (6, 3)) if shared else np.eye(6)
    stock = rng.choice([0, 5, 12, 30, np.inf], uses.shape[1])
    model = {"weights": weights, "shares": shares} if n_segments > 1 else {"weights": weights[0]}
    problem = ao.Problem(revenues, max_items=3, rules=rules, **model)
    plan = ao.solve_stock(problem, stock, 100, uses=uses if shared else None)

    def sales(items):
        offered = weights * np.isin(np.arange(6), items)
        return 100 * shares @ (offered / (1 + offered.sum(axis=1, keepdims=True)))

    table = np.array([sales(items) for items in subsets(6, 3) if problem.is_feasible(items)])
    best = -linprog(
        -table @ revenues, np.vstack([(table @ uses).T, np.ones(len(table))]), [*stock.clip(max=1e4), 1]
    ).fun
    sold = sum((share * sales(items) for items, share in zip(plan.sets, plan.shares, strict=True)), np.zeros(6))
    assert [plan.value, plan.bound, sold @ revenues] == pytest.approx([best] * 3, rel=1e-9, abs=1e-9)
    assert plan.status == "optimal" or best < 1e-9
    assert all(map(problem.is_feasible, plan.sets))
    assert plan.shares.sum() <= 1 + 1e-12
    assert (sold @ uses <= stock * (1 + 1e-12)).all()
    dual = plan.bid_prices @ stock.clip(max=1e4) + max((table @ (revenues - uses @ plan.bid_prices)).max(), 0)
    assert dual == pytest.approx(best, rel=1e-9, abs=1e-9)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0, 4]), st.sampled_from([[], [ao.Include(0)]]))
def test_stock_is_never_oversold(seed, shared, delay, rules):
    rng = np.random.default_rng(seed)
    uses = rng.integers(0, 3, (5, 2)) if shared else np.eye(5)
    stock, waiting = rng.choice([0, 1, 6.5, np.inf], uses.shape[1]), []
    learner = ao.StockAware(ao.FisherUCB(2, 3, rules=rules), stock=stock, horizon=30, uses=uses if shared else None)
    for t in range(50):
        waiting.append(learner.select(rng.normal(size=(5, 2)), rng.uniform(1, 2, 5)))
        while len(waiting) > (delay if t < 49 else 0):
            decision = waiting.pop(rng.integers(len(waiting)))
            learner.update(decision, chosen := rng.choice([*decision.items, None]))
            stock = stock - (0 if chosen is None else uses[chosen])
            assert (stock >= 0).all()
    assert learner.remaining.tolist() == stock.tolist()


def test_minding_stock_earns_clearly_more():
    summary = ao.simulate(ao.LimitedStock(), [stock_aware_fisher_ucb, ao.FisherUCB], horizon=3000, seeds=3).summary()
    aware, blind = summary["reward"] / (summary["reward"] + summary["regret"])
    assert aware > max(0.9, blind + 0.1)
