"""Plans from models, and their report."""

import numpy as np
import pandas as pd
import pytest
from reference import subsets
from test_fit import BUYERS, OPEN, fit, simulate_log

import assortopt as ao
from benchmarks.planning import SIMILAR, coverage

CATALOG = pd.DataFrame(
    {"item": list("ABCDE"), "revenue": [9, 8, 1, 2, 7], "price": 2.0, "colour": "red", "current": [1, 0, 1, 1, 0]}
)


def test_the_plan_is_the_best_set_under_the_models_own_predictions():
    model = fit(OPEN, item_effects=True)
    earned = {items: model.predict(CATALOG.iloc[list(items)]) @ CATALOG["revenue"].to_numpy()[list(items)]
              for items in subsets(5, 3) if items}  # fmt: skip
    plan = ao.plan(CATALOG, model, max_items=3)
    assert tuple(plan.solution.items) == max(earned, key=earned.get)
    assert plan.uplift == pytest.approx(max(earned.values()) - earned[0, 2, 3])


@pytest.mark.parametrize("share", [None, 0.4])
def test_the_interval_is_as_wide_as_the_spread_between_logs(share):
    logs, rules = (simulate_log(300, share is None, seed) for seed in range(40)), [ao.Include(["A", "B"])]
    plans = [
        ao.plan(CATALOG, fit(log, item_effects=True), max_items=2, rules=rules, market_share=share) for log in logs
    ]
    width = np.mean([np.ptp(plan.uplift_interval) for plan in plans])
    assert width == pytest.approx(3.92 * np.std([plan.uplift for plan in plans]), rel=0.3)


def test_a_log_of_purchases_needs_a_market_share():
    model = fit(BUYERS, item_effects=True)
    with pytest.raises(ao.InputError, match="market_share="):
        ao.plan(CATALOG, model)
    plan = ao.plan(CATALOG, model, market_share=0.2)
    assert plan.problem.probabilities(["A", "C", "D"])[1] == pytest.approx(0.8)


def test_an_item_that_is_not_available_is_not_planned():
    assert ao.plan(CATALOG.assign(weight=1, available=[0, 1, 1, 1, 1])).solution.labels == ["B", "E"]


def test_diversion_matches_simulated_customers():
    plan = ao.plan(CATALOG.assign(weight=[1, 2, 3, 1, 0.5]))
    assert plan.solution.labels == ["A", "B", "E"]
    tastes = np.log([1, 2, 3, 1, 0.5, 1]) + np.random.default_rng(0).gumbel(size=(200_000, 6))
    displaced = np.isin(tastes[:, [0, 2, 3, 5]].argmax(axis=1), [1, 2])
    moved = np.bincount(tastes[displaced][:, [0, 1, 4, 5]].argmax(axis=1)) / displaced.sum()
    assert np.append(*plan.diversion) == pytest.approx(moved, abs=0.005)


def test_diversion_follows_each_segment():
    rows = {"item": list("abc") * 2, "revenue": [1, 10, 10] * 2, "weight": [5, 5, 0, 0, 0, 5], "current": [1, 0, 0] * 2}
    plan = ao.plan(pd.DataFrame(rows | {"segment": list("xxxyyy"), "share": 0.5}))
    assert np.append(*plan.diversion) == pytest.approx([10 / 11, 0, 1 / 11])


def test_the_report_is_self_contained_and_keeps_names_as_text(tmp_path):
    names = dict(zip("ABC", ["<b>", "=1+1", "$x$<script>"], strict=True))
    model = fit(OPEN.replace(names), item_effects=True)
    plan = ao.plan(CATALOG.replace(names), model, max_items=2, rules=[ao.Include(["<b>", "=1+1"])])
    plan.write_report(tmp_path / "plan.html")
    page = (tmp_path / "plan.html").read_text(encoding="utf-8")
    assert all(text in page for text in ["&lt;b&gt;", "=1+1", "$x$&lt;script&gt;", "<svg", "95% interval"])
    assert f"{1000 * plan.solution.revenue:,.0f}" in page
    assert not any(text in page for text in ["<b>", "<script", "src=", 'href="http'])


def test_the_interval_allows_for_the_plan_having_been_picked_on_the_same_data():
    held, held_uncorrected = coverage(SIMILAR._replace(n_visits=1500), 40, item_effects=True)
    assert held_uncorrected < 0.5 < 0.85 < held


def test_the_interval_allows_for_doubt_about_how_much_items_differ():
    assert coverage(SIMILAR, 40, is_one_shop=False)[0] > 0.87


def test_each_market_share_case_is_the_plan_at_that_share(tmp_path):
    model, catalog = fit(BUYERS, item_effects=True), CATALOG.assign(revenue=[9, 8, 3, 4, 6])
    plan = ao.plan(catalog, model, market_share=0.5)
    assert [case.market_share for case in plan.share_cases] == pytest.approx([0.2, 1 / 3, 0.5, 2 / 3, 0.8])
    for case in plan.share_cases:
        other = ao.plan(catalog, model, market_share=case.market_share)
        assert case.best_uplift == pytest.approx(other.uplift)
        assert case.uplift == pytest.approx(other.problem.profit(plan.solution.items) - other.current_profit)
        assert {*plan.solution.labels, *case.adds} - {*case.drops} == {*other.solution.labels}
    assert plan.share_cases[0].adds
    assert plan.share_cases[-1].drops
    plan.write_report(tmp_path / "plan.html")
    assert f"add {plan.share_cases[0].adds[0]}" in (tmp_path / "plan.html").read_text(encoding="utf-8")
