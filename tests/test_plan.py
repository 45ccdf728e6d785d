"""Plans from models, and their report."""

import warnings
from functools import partial
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from reference import ROOT, subsets
from test_fit import BUYERS, OPEN, fit, simulate_log

import assortopt as ao
from assortopt.cli import main
from assortopt.fitting.missed_effects import missed_effects
from benchmarks.planning import SIMILAR, coverage, simulate_visits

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


@pytest.mark.parametrize(
    "beyond_mnl", [partial(ao.fit_nested, nests={"a": range(30)}), partial(ao.fit_classes, n_classes=1)]
)
def test_other_models_doubt_missing_item_effects_as_the_mnl_does(beyond_mnl):
    log = ao.read_log(simulate_visits(SIMILAR, np.zeros(60), np.random.default_rng(0)))
    catalog = pd.DataFrame({"item": range(60), "price": 4.0, "revenue": np.linspace(1, 1.1, 60)})
    with warnings.catch_warnings(action="ignore", category=ao.FitWarning):  # the nest is not a true one
        models = ao.fit(log, ["price"]), beyond_mnl(log, features=["price"])
    assert not any(model.design.factors for model in models)
    plans = (ao.plan(catalog.assign(current=catalog["item"] < 12), model, max_items=12) for model in models)
    plain, other = (np.ptp(plan.uplift_interval) for plan in plans)
    assert other == pytest.approx(plain, rel=0.3)


def test_draws_of_missed_effects_cover_effects_as_small_as_their_errors():
    rng, items, held = np.random.default_rng(0), list(map(str, range(60))), []
    for _ in range(300):
        effects = rng.normal(0, 0.1, 60)
        actual = rng.binomial(200, 1 / (1 + 4 * np.exp(-effects)))
        fitted = np.full(60, actual.mean())
        sales = {"by_item": np.column_stack([actual, fitted]), "variances": fitted * (1 - fitted / 200)}
        draws = missed_effects(SimpleNamespace(items=items, dispersion=1.0, **sales), items, rng)
        low, high = np.quantile(list(islice(draws, 200)), [0.025, 0.975], axis=0, method="weibull")
        held.append((low <= effects) & (effects <= high))
    assert np.mean(held) == pytest.approx(0.95, abs=0.025)


def test_the_spread_of_similar_items_is_not_overrated():
    rng = np.random.default_rng(0)
    qualities = rng.normal(-0.5, 0.05, 60)
    model = ao.fit(ao.read_log(simulate_visits(SIMILAR._replace(n_visits=60_000), qualities, rng)), ["price"])
    assert model.design.factors[0].spread == pytest.approx(qualities.std(), rel=0.3)


@pytest.mark.parametrize("is_fitted", [False, True])
def test_a_market_share_is_what_the_current_range_wins_in_its_slots(is_fitted):
    model = fit(BUYERS, item_effects=True) if is_fitted else None
    plan = ao.plan(CATALOG.assign(weight=[1, 2, 3, 4, 5]), model, market_share=0.4, slots=[1, 0.5, 0.2])
    assert plan.problem.probabilities(["A", "C", "D"])[1] == pytest.approx(0.6)
    assert any("slots in the order of the catalog's rows: A, C, D." in note for note in plan.notes)


def test_more_current_items_than_slots_are_refused_at_once():
    with pytest.raises(ao.InputError, match=r"3 current items, but there are 2 slots.*'current'"):
        ao.plan(CATALOG.assign(weight=1), slots=[1, 0.5])


def test_a_price_that_is_only_in_an_interaction_is_held_to_the_log():
    frame = simulate_visits(SIMILAR._replace(n_items=12), np.zeros(12), np.random.default_rng(0))
    model = ao.fit(ao.read_log(frame.assign(thrift=1 + frame["visit"] % 2 / 10)), ["price:thrift"])
    menu = pd.DataFrame({"item": 0, "price": [3.5, 4.5, 9], "revenue": [1.5, 2.5, 7], "thrift": 1})
    assert ao.plan(menu, model).left_out == [(0, 9)]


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


@pytest.mark.parametrize(("limit", "breaks"), [(1, True), (12, False)])
@pytest.mark.parametrize("by", [[], ["--by", "store"]])
def test_every_output_says_when_todays_range_breaks_the_limits(limit, breaks, by, tmp_path):
    log = ao.read_log(ROOT / "examples/weekly.csv", visit=["store", "week"], chosen="units", traffic="visitors")
    ao.save(ao.fit(log), model := tmp_path / "model.ao")
    arguments = [ROOT / "examples/juices.csv", "--model", model, "-k", limit, "--report", tmp_path / "plan.html", *by]
    printed = CliRunner().invoke(main, ["solve", *map(str, arguments)], catch_exceptions=False).stdout
    for text in (printed, (tmp_path / "plan.html").read_text("utf-8")):
        assert ("the limits that the plan must" in text) == breaks
