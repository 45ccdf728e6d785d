"""Plans for many stores, new items, and what a report shows."""

import json
import re
import runpy

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from reference import ROOT

import assortopt as ao
from assortopt.cli import main
from assortopt.planning import stores

WEEKLY, JUICES = (pd.read_csv(ROOT / "examples" / name) for name in ("weekly.csv", "juices.csv"))
SHOPS = pd.DataFrame({"store": [7, 8, 7, 8, 9], "item": list("aabbb"), "revenue": [9, 1, 2, 8, 3], "weight": 1})


@pytest.fixture(scope="module")
def model():
    return ao.fit(ao.read_log(WEEKLY, visit=["store", "week"], chosen="units", traffic="visitors"))


@pytest.fixture
def report(tmp_path):
    def read(plan, **options):
        """The page's text, with one space between its cells."""
        plan.write_report(tmp_path / "plan.html", **options)
        return " ".join(re.sub("<[^>]*>", " ", (tmp_path / "plan.html").read_text(encoding="utf-8")).split())

    return read


def test_the_weekly_example_is_what_its_script_makes(capsys):
    runpy.run_path(str(ROOT / "examples/make_weekly_sales.py"))
    assert capsys.readouterr().out == (ROOT / "examples/weekly.csv").read_text()


def test_each_store_is_planned_against_what_it_has_stocked(model):
    plans = ao.plan(JUICES, model, by="store", max_items=5)
    assert sorted(plans) == sorted(set(WEEKLY["store"]))
    for store, sales in WEEKLY.groupby("store"):
        alone = ao.plan(JUICES.assign(store=store, current=JUICES["item"].isin(sales["item"])), model, max_items=5)
        assert set(JUICES["item"][plans[store].current]) == set(sales["item"])
        assert plans[store].solution.labels == alone.solution.labels
        row = plans.summary().loc[store]
        assert row[["uplift", "low", "high"]].tolist() == pytest.approx([alone.uplift, *alone.uplift_interval])
        assert row["items"] == 7 + row["adds"] - row["drops"]


def test_a_range_for_all_stores_holds_only_what_each_has_stocked(model):
    plans = ao.plan(JUICES.assign(current=JUICES["item"] < "J06"), model, by="store")
    for store, sales in WEEKLY.groupby("store"):
        assert set(JUICES["item"][plans[store].current]) == {item for item in sales["item"] if item < "J06"}


def test_one_stores_failure_is_named_and_loses_no_other(tmp_path):
    SHOPS.to_csv(tmp_path / "shops.csv", index=False)
    (tmp_path / "rules.toml").write_text('include = ["a"]')
    files = [tmp_path / "shops.csv", "--rules", tmp_path / "rules.toml", "--report", tmp_path / "plan.html"]
    result = CliRunner().invoke(main, ["solve", *map(str, files), "--by", "store", "--json"])
    answer = json.loads(result.stdout)
    assert {store: plan["items"] for store, plan in answer["plans"].items()} == {"7": ["a"], "8": ["a", "b"]}
    assert [row["status"] for row in answer["summary"]] == ["optimal", "optimal", "failed"]
    assert (result.exit_code, "store 9 has no plan" in result.stderr) == (1, True)
    assert "store 9:" in (tmp_path / "plan.html").read_text(encoding="utf-8")


def test_what_fails_everywhere_is_an_error():
    with pytest.raises(ao.InputError, match=r"no store could be planned.*'weight'"):
        ao.plan(SHOPS.drop(columns="weight"), by="store")
    with pytest.raises(ao.InputError, match="no column 'region'"):
        ao.plan(SHOPS, by="region")


def test_workers_make_the_same_plans(model):
    distributed = pytest.importorskip("distributed")
    options = {"by": "store", "max_items": 5, "market_share": 0.4}
    with (
        distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client,
        distributed.get_task_stream(client) as stream,
        joblib.parallel_config(backend="dask", n_jobs=-1),
    ):
        remote = ao.plan(JUICES, model, **options)
    assert stream.data
    assert remote["Market"].model is model
    pd.testing.assert_frame_equal(remote.summary(), ao.plan(JUICES, model, n_jobs=1, **options).summary())


@pytest.mark.parametrize(("seconds", "n_sent"), [(0.1, 0), (30, 2)])
def test_workers_start_only_for_slow_stores(seconds, n_sent, monkeypatch):
    clock, sent = iter([0, *(seconds * np.arange(4))]), []
    monkeypatch.setattr(stores, "now", lambda: next(clock))
    monkeypatch.setattr(stores, "in_parallel", lambda tasks, *_: sent.extend(tasks) or joblib.Parallel(1)(tasks))
    assert [plan.solution.labels for plan in ao.plan(SHOPS, by="store").values()] == [["a"], ["b"], ["b"]]
    assert len(sent) == n_sent


def test_a_new_item_borrows_the_effect_of_the_one_that_it_is_like(model):
    plan = ao.plan(JUICES, model)
    new, old = plan.problem.utilities[[10, 3]]
    assert new - old == pytest.approx(model.coefficients["price"] * (3.4 - 3.2))
    assert plan.current.tolist() == list(range(10))
    assert plan.notes == [
        "Taken to be as well liked as a logged item: Pear juice, cloudy, 1 l like Apple juice, cloudy, 1 l."
    ]
    logged = ao.plan(JUICES.assign(like="J04"), model)  # an item's own sales say more
    assert logged.problem.utilities == pytest.approx(plan.problem.utilities)
    with pytest.raises(ao.InputError, match="row 10, column 'like': J99 is not an item of the model's log"):
        ao.plan(JUICES.replace({"like": {"J04": "J99"}}), model)


def test_totals_are_for_the_stores_own_week(model, report):
    plans, sales = ao.plan(JUICES, model, by="store", max_items=5), WEEKLY.groupby(["store", "week"])
    visits, plan = sales["visitors"].first().groupby("store").mean(), plans["Market"]
    page = report(plan, currency="€")
    assert f"€{visits['Market'] * plan.solution.profit:,.0f} per week" in page
    assert f"The log sold {WEEKLY['units'].sum():,} units" in page
    assert f"CHF {52_000 * plan.solution.profit:,.0f} per year" in report(
        plan, currency="CHF", visits=52_000, period="year"
    )
    assert f"earning {visits @ plans.summary()['profit']:,.0f} per week" in report(plans)


def test_adds_drops_and_price_changes_stand_apart_under_their_names(report):
    rows = [("a", "<i>Tea", 4, 1, 1), ("a", "<i>Tea", 6, 1, 0), ("b", "", 1, 1, 1), ("c", "Mate", 5, 2, 0)]
    catalog = pd.DataFrame(rows, columns=["item", "name", "price", "weight", "current"])
    page = report(ao.plan(catalog.assign(revenue=catalog["price"])), currency="$", visits=600)
    assert "Add (1) Item Units in the plan Earns in the plan Mate at $5.00 300 $1,500" in page
    assert "Drop (1) Item Units today Earns today b at $1.00 200 $200" in page
    assert "Earns in the plan &lt;i&gt;Tea $4.00 $6.00 150 $900" in page
    with pytest.raises(ao.InputError, match="give visits="):
        report(ao.plan(SHOPS[SHOPS["store"] == 7]), period="week")


def test_a_long_list_is_cut_short_but_counts_in_the_total(report):
    page = report(ao.plan(pd.DataFrame({"item": range(999), "revenue": 2, "weight": 1})))
    assert "and 899 more, not listed 899 1,798 Total 99.9% 999 1,998" in page


@pytest.mark.filterwarnings("ignore:Not identified")
@pytest.mark.parametrize("kind", ["nested", "classes", "markov"])
def test_every_kind_of_fit_is_planned_with_a_new_item_a_market_share_and_menus(kind, report):
    log, catalog = ao.read_log(ROOT / "examples/visits.csv"), pd.read_csv(ROOT / "examples/catalog.csv")
    fit = {
        "nested": lambda: ao.fit_nested(log, {"large": ["espresso-1kg", "house-blend-1kg"]}),
        "classes": lambda: ao.fit_classes(log, 2, item_effects=False, constant=True),
        "markov": lambda: ao.fit_markov(log),
    }[kind]()
    catalog = pd.concat([catalog, catalog.iloc[[3]].assign(item="copy", like="house-blend-1kg", current=0)])
    plan = ao.plan(catalog, fit, max_items=4, market_share=0.6, time_limit=10)
    assert plan.solution.profit == pytest.approx(ao.solve(plan.problem, ao.Enumerate()).profit)
    assert plan.problem.probabilities(plan.current)[1] == pytest.approx(0.4)
    original, copy = plan.problem.probabilities(["house-blend-1kg", "copy"])[0]
    assert copy == pytest.approx(original)
    assert plan.uplift_interval[0] < plan.uplift - plan.optimism < plan.uplift_interval[1]
    assert min(plan.diversion[0]) > 0
    assert "Fitted against actual sales" in report(plan)

    menus = pd.concat([catalog, catalog.assign(price=catalog["price"] * 1.01, current=0)])
    if kind == "markov":
        with pytest.raises(ao.InputError, match="no price menus"):
            ao.plan(menus, fit)
    else:
        assert len(ao.plan(menus, fit, max_items=3).solution.items) == 3


def test_a_weeks_totals_do_not_pass_for_a_months(model, report):
    plan = ao.plan(JUICES, model, max_items=5)
    assert "per Week" in report(plan, period="Week")
    with pytest.raises(ao.InputError, match="how many visits a month has"):
        report(plan, period="month")


def test_the_report_says_when_only_the_slots_change(report):
    catalog = pd.DataFrame({"item": ["a", "b"], "revenue": [8, 9], "weight": 0.1})
    assert "stays as it is, but in other slots." in report(ao.plan(catalog, slots=[1, 0.5]))
    assert "stays as it is." in report(ao.plan(catalog[::-1], slots=[1, 0.5]))
