"""What a fit and a plan make of items, prices and columns that the log says little about."""

import numpy as np
import pandas as pd
import pytest
from test_default_fit import INPUTS, dear_and_liked, run, shop_log
from test_fit import BUYERS, OPEN, assert_same, fit

import assortopt as ao


@pytest.fixture(scope="module")
def model():
    frame = shop_log(*dear_and_liked(0, noise=0), swing=0.1)
    return fit(frame.assign(promo=np.random.default_rng(0).random(len(frame)) < 0.1))


@pytest.mark.parametrize("promo", [0, 1])
@pytest.mark.parametrize("price", [2.5, 6, 9.5])
def test_a_new_item_gets_the_effect_that_its_price_predicts(model, price, promo, tmp_path):
    ao.save(model, tmp_path / "model.ao")
    model, weight = ao.load(tmp_path / "model.ao"), np.exp(-3.5 + 0.45 * price - 0.5 * price)
    offer = pd.DataFrame({"item": ["new"], "price": price, "promo": promo, "revenue": 1})
    assert model.predict(offer).item() == pytest.approx(weight / (1 + weight), rel=0.15)
    assert np.exp(model.features(offer) @ model.theta).item() == pytest.approx(weight, rel=0.15)
    plan = ao.plan(offer, model)
    assert plan.solution.revenue == pytest.approx(model.predict(offer).item())
    assert plan.notes == ["Not in the model's log, so forecast from their features alone: new."]


def test_along_a_new_items_menu_only_the_price_effect_acts(model):
    menu = pd.DataFrame({"item": "new", "price": [5, 6, 7], "promo": 0, "current": [1, 0, 0]})
    utilities = (model.features(menu) @ model.theta).to_numpy()
    assert np.diff(utilities) == pytest.approx(model.coefficients["price"])
    assert utilities[0] == pytest.approx((model.features(menu.head(1)) @ model.theta).item())


@pytest.mark.parametrize("item_effects", [None, True])
@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["7", "1.0"], "but '1' is"),
        (["7", "01"], "but '1' is"),
        (["7", "Tea"], "but 'tea' is"),
        (["x", "y"], "nor is any"),
    ],
)
def test_ids_in_another_form_are_refused(ids, message, item_effects):
    frame = shop_log(*dear_and_liked(0), n_visits=2000).astype({"item": str}).replace({"item": {"0": "tea"}})
    with pytest.raises(ao.InputError, match=message):
        ao.plan(pd.DataFrame({"item": ids, "price": 5, "revenue": 1}), fit(frame, item_effects=item_effects))


@pytest.mark.parametrize("seed", range(20))
def test_a_small_log_in_which_dear_items_are_better_liked_is_not_confidently_wrong(seed):
    prices = np.linspace(2, 10, 8)
    small = fit(shop_log(-2 + 0.9 * prices, prices, slope=-1, n_visits=400, n_shown=4, swing=0.08, seed=seed))
    assert small.coefficients["price"] == pytest.approx(-1, abs=3.5 * small.standard_errors["price"])


@pytest.mark.parametrize(
    ("frame", "name", "values"),
    [(BUYERS, "income", BUYERS["visit"] / 7), (OPEN, "customer", OPEN["visit"] % 37 + 5000), (OPEN, "w", 0.0025)],
)
def test_a_visits_column_that_cannot_be_a_feature_is_left_out_and_named(frame, name, values):
    fitted = fit(frame.assign(**{name: values}))
    assert_same(fitted, fit(frame))
    assert f"Left out {name!r}" in fitted.summary()


def test_income_is_a_feature_and_a_column_of_ones_is_the_constant():
    frame = OPEN.drop(columns="colour")
    assert "income" in fit(frame.assign(income=20 + frame["visit"] % 37)).names
    assert_same(fit(frame.assign(one=1), item_effects=False), fit(frame, item_effects=False, constant=True))
    assert "no constant" in fit(frame, item_effects=False).summary()
    halves = frame.assign(odd=frame.index % 2, even=1 - frame.index % 2)
    assert "no constant" not in fit(halves, item_effects=False).summary()


def test_an_availability_column_under_another_name_is_recognised():
    with pytest.raises(ao.InputError, match=r"separation: 'in_stock' predicts.*rename it to 'available'"):
        fit(pd.read_csv(INPUTS / "avail.csv").rename(columns={"available": "in_stock"}))


def test_the_command_says_what_it_compares_with_and_where_it_extrapolates(model, tmp_path):
    ao.save(model, tmp_path / "model.ao")
    (tmp_path / "catalog.csv").write_text(f"item,price,promo,revenue\n0,40,0,1\n1,{dear_and_liked(0)[1][1]},0,1\n")
    text = run("solve", tmp_path / "catalog.csv", "--model", tmp_path / "model.ao", "-k", 1).stdout
    assert "Offer 1 item." in text
    assert "Against the whole catalog" in text
    assert "extrapolates well beyond the log for 0 at price 40." in text


def test_a_new_own_brand_at_a_premium_price_gets_no_premium_reputation():
    rng, n_visits = np.random.default_rng(0), 6000
    usual = np.array([1.0, 1.0, 4.0, 5.0, 6.0, 7.0])
    prices = usual * rng.uniform(0.8, 1.2, (n_visits, 6))
    tastes = np.array([-0.5, -0.7, 1.5, 3, 4.5, 6]) - prices + rng.gumbel(size=prices.shape)
    picks = np.column_stack([tastes, rng.gumbel(size=n_visits)]).argmax(axis=1)
    shelf = pd.DataFrame({"item": [*"abcdef"], "brand": ["own"] * 2 + ["premium"] * 4, "price": usual})
    log = pd.concat([shelf] * n_visits).assign(
        visit=np.arange(n_visits).repeat(6), price=prices.ravel(), chosen=(picks[:, None] == np.arange(6)).ravel()
    )
    model = ao.fit(ao.read_log(log))
    chances = model.predict(pd.concat([shelf, pd.DataFrame({"item": ["new"], "brand": "own", "price": 6.0})]))
    assert chances["new"] < chances["a"] / 20
