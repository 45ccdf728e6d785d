"""Plans that choose prices under a fitted model."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from reference import ROOT
from test_default_fit import run, shop_log
from test_fit import fit

import assortopt as ao

USUAL = np.array([4.0, 5.0, 10.0])
LOG = shop_log(np.array([-1.0, -1.0, 0.0]), USUAL, slope=-0.15, n_visits=8000, n_shown=2, swing=0.25).assign(
    item=lambda rows: rows["item"].map(dict(enumerate("abc")))
)


@pytest.fixture(scope="module")
def model():
    return fit(LOG)


def menu(current=(), **prices):
    rows = [(item, price, price - 2, (item, price) in current) for item in prices for price in prices[item]]
    frame = pd.DataFrame(rows, columns=["item", "price", "revenue", "current"])
    return frame if current else frame.drop(columns="current")


def earned(model, offer):
    return model.predict(offer).to_numpy() @ offer["revenue"].to_numpy()


def test_prices_beyond_an_items_own_are_left_out_unless_asked_for(model):
    catalog = menu([("b", 5), ("c", 10)], a=[2, 3, 5, 12], b=[5, 6.25, 12], c=[7.5, 10, 12, 30])
    plan = ao.plan(catalog, model, max_items=2, rules=[ao.Include(["a"])])
    assert plan.left_out == [("a", 2), ("a", 12), ("b", 12), ("c", 30)]
    offers = [catalog.iloc[list(rows)] for rows in itertools.product([1, 2], [4, 5, 7, 8, 9])]
    best = max(offers, key=lambda offer: earned(model, offer))
    assert plan.solution.labels == list(zip(best["item"], best["price"], strict=True))
    assert plan.uplift == pytest.approx(earned(model, best) - earned(model, catalog[catalog["current"]]))
    assert plan.uplift_interval[0] < plan.uplift < plan.uplift_interval[1]
    asked = ao.plan(catalog, model, extrapolate=True)
    assert ("a", 12) in asked.solution.labels
    assert asked.left_out == []


def test_todays_price_and_an_only_price_stay_and_a_new_item_has_the_whole_logs_range(model):
    plan = ao.plan(menu([("a", 7)], a=[5, 7, 8], b=[9], c=[20, 30], new=[2, 3, 12.5, 13]), model)
    assert plan.problem.labels == (("a", 5), ("a", 7), ("b", 9), ("new", 3), ("new", 12.5))
    with pytest.raises(ao.InputError, match=r"every price .* is beyond .* extrapolate=True"):
        ao.plan(menu(a=[20, 30]), model)


def test_a_column_that_moves_with_the_price_is_held_to_the_log_too():
    def with_logarithm(frame):
        return frame.assign(log_price=np.log(frame["price"]))

    plan = ao.plan(with_logarithm(menu(a=[4, 5, 15])), fit(with_logarithm(LOG), ["log_price"]))
    assert plan.left_out == [("a", 15)]


@pytest.mark.parametrize("extrapolate", [False, True])
@pytest.mark.parametrize("swing", [0, 0.25])
def test_no_price_is_chosen_where_demand_rises_with_it(swing, extrapolate):
    model = fit(shop_log(np.full(3, -3.0), USUAL, slope=0.2, n_visits=3000, n_shown=2, swing=swing))
    catalog = pd.DataFrame({"item": 0, "price": [4, 5], "revenue": [2, 3]})
    with pytest.raises(ao.InputError, match="demand rises with price"):
        ao.plan(catalog, model, extrapolate=extrapolate)
    assert len(ao.plan(catalog.head(1), model).solution.items) == 1


def test_no_price_is_chosen_by_a_model_that_ignores_it():
    with pytest.raises(ao.InputError, match="does not depend on price"):
        ao.plan(menu(a=[4, 5]), fit(LOG, []))


def test_a_model_of_format_1_plans_and_says_that_it_cannot_check_prices():
    catalog = pd.DataFrame({"item": "gift-box", "price": [25, 29], "revenue": [7, 11]})
    plan = ao.plan(catalog, ao.load(ROOT / "tests/data/format-1/model-items.ao"))
    assert len(plan.solution.items) == 1
    assert "fit it again" in plan.price_note


def test_the_command_and_the_report_say_what_was_left_out(model, tmp_path):
    ao.save(model, tmp_path / "model.ao")
    menu(a=[4, 5, 12]).to_csv(catalog := tmp_path / "menu.csv", index=False)
    command = "solve", catalog, "--model", tmp_path / "model.ao"
    assert "log: a at 12." in run(*command, "--report", tmp_path / "plan.html").stdout
    assert "log: a at 12." in (tmp_path / "plan.html").read_text(encoding="utf-8")
    assert json.loads(run(*command, "--json").stdout)["left_out"] == [["a", 12]]
    assert json.loads(run(*command, "--json", "--extrapolate").stdout)["prices"] == [12]
    with pytest.raises(ao.InputError, match="overwrite the input"):
        ao.plan(catalog, model).write_report(catalog)
