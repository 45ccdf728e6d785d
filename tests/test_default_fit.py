"""The default fit reproduces its log, on made-up shops whose true model is known."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from reference import ROOT, outside_data
from test_fit import BUYERS, OPEN, assert_same, fit

import assortopt as ao
from assortopt.cli import main
from assortopt.fitting import shrinkage

INPUTS = ROOT / "tests/data/inputs"


def shop_log(qualities, prices, *, slope=-0.5, n_visits=20_000, n_shown=8, swing=0.2, seed=0):
    """Visits that see random items, at prices within `swing` of the usual ones. Item ids are integers."""
    rng, n_items = np.random.default_rng(seed), len(prices)
    if n_items <= 100:
        items = rng.random((n_visits, n_items)).argsort(axis=1)[:, :n_shown]
    else:
        items = rng.integers(0, n_items // n_shown, (n_visits, n_shown)) * n_shown + np.arange(n_shown)
    paid = prices[items] * rng.choice([1 - swing, 1, 1 + swing], items.shape)
    utilities = np.column_stack([qualities[items] + slope * paid, np.zeros(n_visits)])
    picks = (utilities + rng.gumbel(size=utilities.shape)).argmax(axis=1)
    chosen = picks[:, None] == np.arange(n_shown)
    columns = {"visit": np.arange(n_visits).repeat(n_shown), "item": items, "chosen": chosen, "price": paid}
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


def dear_and_liked(seed, noise=0.6, n_items=30):
    rng = np.random.default_rng([1, seed])
    prices = rng.uniform(2, 10, n_items).round(2)
    return -3.5 + 0.45 * prices + rng.normal(0, noise, n_items), prices


def assert_reproduces(frame, model):
    """The purchase rate and each item's sales, from probabilities that are written out here."""
    effects = ("item[" + frame["item"].astype(str) + "]").map(dict(model.coefficients)).fillna(0)
    usual = frame.groupby("item")["price"].mean()
    effects += frame["item"].map((usual - usual.mean()) / usual.std(ddof=0)) * model.coefficients.get(
        "(usual price)", 0
    )
    weights = np.exp(effects + model.coefficients.get("constant", 0) + model.coefficients["price"] * frame["price"])
    chances = weights / (1 + weights.groupby(frame["visit"]).transform("sum"))
    sales = frame.assign(expected=chances).groupby("item")[["chosen", "expected"]].sum()
    assert abs(sales["chosen"].sum() - sales["expected"].sum()) < np.sqrt(sales["chosen"].sum())
    assert ((sales["chosen"] - sales["expected"]).abs() < 3 * np.sqrt(sales["expected"] + 1)).all()


@pytest.mark.parametrize("swing", [0.2, 0], ids=["prices vary", "prices fixed"])
@pytest.mark.parametrize("seed", range(4))
def test_where_dear_items_are_better_liked_the_plan_is_near_the_best_and_forecasts_itself(seed, swing):
    qualities, prices = dear_and_liked(seed)
    frame = shop_log(qualities, prices, swing=swing, seed=seed)
    assert_reproduces(frame, model := fit(frame))
    catalog = pd.DataFrame({"item": range(30), "price": prices, "revenue": 0.4 * prices})
    plan = ao.plan(catalog, model, max_items=8)
    truth = ao.Problem(0.4 * prices, utilities=qualities - 0.5 * prices, max_items=8)
    earned = truth.revenue(plan.solution.items)
    assert earned >= 0.98 * ao.solve(truth).revenue
    assert plan.solution.revenue == pytest.approx(earned, rel=0.1)


def test_a_log_simulated_from_a_grocery_range_in_which_few_visits_buy():
    catalog = pd.read_csv(outside_data("grocery_catalog.csv")).assign(item=range(25))
    prices = catalog["revenue"].to_numpy() / catalog["revenue"].mean() + 1
    frame = shop_log(np.log(catalog["weight"].to_numpy()) + 0.5 * prices, prices, n_visits=40_000, n_shown=20)
    assert frame["chosen"].sum() < 0.1 * 40_000
    assert_reproduces(frame, model := fit(frame))
    plan, truth = ao.plan(catalog.assign(price=prices), model, max_items=8), ao.read_catalog(catalog, max_items=8)
    assert truth.revenue(plan.solution.labels) >= 0.98 * ao.solve(truth).revenue


@pytest.mark.parametrize("noise", [0, 0.6])
def test_the_price_effect_comes_from_changes_of_price_even_if_liking_follows_price_exactly(noise):
    frame = shop_log(*dear_and_liked(0, noise, n_items=96), swing=0.05)
    model, free = fit(frame), fit(frame, item_effects=True)
    assert model.coefficients["price"] == pytest.approx(-0.5, abs=3 * free.standard_errors["price"])
    assert model.standard_errors["price"] == pytest.approx(free.standard_errors["price"], rel=0.1)


@pytest.mark.parametrize("spread", [0.3, 1.0])
def test_the_spread_is_estimated_and_shrinking_beats_both_free_effects_and_none(spread):
    rng = np.random.default_rng(0)
    effects, prices = rng.normal(0, spread, 400), rng.uniform(2, 6, 400)
    frame = shop_log(effects - 1.5, prices)
    model = fit(frame)
    assert_reproduces(frame, model)
    assert model.design.factors[0].spread == pytest.approx(spread, rel=0.15)
    catalog, truth = pd.DataFrame({"item": range(400), "price": prices}), effects - 0.5 * prices
    shrunk, free, none = (
        (np.log(each.predict(catalog)) - truth).std()
        for each in (model, fit(frame, item_effects=True), fit(frame, item_effects=False, constant=True))
    )
    assert shrunk < min(free, none)


@pytest.mark.parametrize("level", [0, -2, 2])
def test_only_what_is_needed_is_added(level):
    frame = shop_log(np.full(20, level), np.linspace(4, 6, 20), n_visits=5000)
    assert fit(frame).names == fit(frame, ["price"]).names == ["price", "constant"]
    assert_same(fit(frame), fit(frame, item_effects=False, constant=True), rel=1e-5)
    assert fit(frame, ["price"], item_effects=False).names == ["price"]
    assert fit(frame.assign(one=1), ["price", "one"]).names == ["price", "one"]


def test_one_odd_item_among_many_is_found():
    qualities = np.full(400, -2.0)
    qualities[7] += 2
    assert fit(shop_log(qualities, np.full(400, 3.0))).coefficients["item[7]"] > 0.3


@pytest.mark.parametrize("frame", [OPEN, BUYERS], ids=["outside option", "purchases only"])
def test_a_log_with_no_features_fits(frame):
    shrunk, free = (fit(frame[["visit", "item", "chosen"]], item_effects=kind) for kind in (None, True))
    assert shrunk.predict(list("ABCDE")).tolist() == pytest.approx(free.predict(list("ABCDE")).tolist(), abs=0.03)


def test_more_items_than_coefficients_fit():
    prices = np.random.default_rng(0).uniform(2, 6, 12_000)
    assert fit(shop_log(np.full(12_000, -1.0), prices)).coefficients["price"] == pytest.approx(-0.5, abs=0.05)


def test_items_past_those_with_a_coefficient_get_much_the_same_effects(monkeypatch, tmp_path):
    qualities, prices = dear_and_liked(0, n_items=400)
    frame = shop_log(qualities, prices).assign(shelf=lambda rows: np.where(rows["visit"] % 2, "top", "low"))
    catalog = pd.DataFrame({"item": range(401), "price": [*prices, 5], "shelf": "top"})
    whole = fit(frame)
    monkeypatch.setattr(shrinkage, "MOST_EFFECTS", 100)
    ao.save(fit(frame), tmp_path / "model.ao")
    capped = ao.load(tmp_path / "model.ao")
    assert len(capped.names) < 110
    assert capped.coefficients["price"] == pytest.approx(whole.theta[0], abs=whole.standard_errors["price"] / 2)
    assert capped.standard_errors["price"] == pytest.approx(whole.standard_errors["price"], rel=0.1)
    sold = frame.loc[frame["chosen"], "item"].unique()
    assert (capped.predict(catalog) / whole.predict(catalog))[sold].tolist() == pytest.approx([1] * len(sold), rel=0.15)
    assert capped.score(ao.read_log(frame)).log_likelihood * 20_000 == pytest.approx(capped.log_likelihood)


def rare_sales(others):
    """A sells in 1% of 5,000 visits, and each of `others` in 4%. B is shown in 200 of them and never sells."""
    visits = np.arange(5000)
    picks = {"A": visits % 100 == 0} | {name: (visits % 100 - 1) // 4 == at for at, name in enumerate(others)}
    frames = [pd.DataFrame({"visit": visits, "item": name, "chosen": chosen}) for name, chosen in picks.items()]
    return pd.concat([*frames, pd.DataFrame({"visit": visits[:200], "item": "B", "chosen": False})])


@pytest.mark.parametrize("others", ["", "CDEFGHIJKLMN"])
@pytest.mark.parametrize("ridge", [0, 1])
@pytest.mark.parametrize("kind", ["default", "free effects", "a brand of its own", "a price of its own"])
def test_an_item_that_never_sold_gets_a_low_weight(kind, ridge, others):
    frame = rare_sales(others).assign(brand=lambda rows: np.where(rows["item"] == "B", "dud", "good"))
    frame["price"] = np.where(frame["item"] == "B", 5.0, 3.0)
    features = {"a brand of its own": ["brand"], "a price of its own": ["price"]}.get(kind, [])
    model = fit(frame, features, item_effects=True if kind == "free effects" else None, ridge=ridge)
    chances = model.predict(frame.drop_duplicates("item"))
    assert 0 < chances["B"] < 0.5 * chances["A"]
    assert chances["A"] == pytest.approx(0.01, abs=2 * np.sqrt(50) / 5000)  # two standard errors


def test_an_unsold_item_is_no_base_and_is_low_however_rarely_it_was_shown():
    frame = pd.concat([BUYERS, BUYERS.head(1).assign(item="0dud", chosen=0)])
    model, without = fit(frame, ["price"], item_effects=True), fit(BUYERS, ["price"], item_effects=True)
    assert [model.coefficients[name] for name in without.names] == pytest.approx(without.theta, abs=0.01)
    assert model.predict(pd.DataFrame({"item": ["0dud", *"ABCDE"], "price": 2.0})).idxmin() == "0dud"


def test_an_unseen_item_widens_the_plans_interval(tmp_path):
    qualities, prices = dear_and_liked(0)
    ao.save(fit(shop_log(qualities, prices)), tmp_path / "model.ao")
    model = ao.load(tmp_path / "model.ao")
    seen, unseen = (
        ao.plan(pd.DataFrame({"item": [0, item], "price": prices[:2], "revenue": 1, "current": [1, 0]}), model)
        for item in (1, 99)
    )
    assert np.ptp(unseen.uplift_interval) / unseen.uplift > 3 * np.ptp(seen.uplift_interval) / seen.uplift


def test_robust_errors_of_shrunk_effects_agree_with_plain_ones_where_the_model_is_right():
    frame = shop_log(*dear_and_liked(0), n_visits=5000)
    assert fit(frame, robust=True).standard_errors == pytest.approx(fit(frame).standard_errors, rel=0.15)


def test_a_learner_starts_from_the_default_fit_or_from_the_logs_own_columns(tmp_path):
    frame = shop_log(*dear_and_liked(0), n_visits=3000)
    model, catalog = fit(frame), pd.DataFrame({"item": [0, 1, 99], "price": 5.0, "revenue": 2.0})
    for source in (model, ao.read_log(frame)):
        learner = ao.warm_start(ao.FisherUCB(len(model.names), 2), source)
        assert len(learner.select(model.features(catalog), np.ones(3)).items) == 2
        assert learner.theta == pytest.approx(model.theta, abs=0.1)
    assert ao.warm_start(ao.FisherUCB(1, 2), ao.read_log(frame)).feature_names == ["price"]
    ao.save(model, tmp_path / "model.ao")
    catalog.to_csv(tmp_path / "catalog.csv", index=False)
    assert run("learn", "start", tmp_path / "shop.ao", "--model", tmp_path / "model.ao", "-k", 3).exit_code == 0
    assert "0,99" in run("learn", "offer", tmp_path / "shop.ao", tmp_path / "catalog.csv").stdout


def test_a_feature_may_be_named_constant():
    base = fit(INPUTS / "base.csv", item_effects=True)
    assert base.coefficients["price"] == pytest.approx(-0.7581, abs=5e-5)
    model = fit(INPUTS / "feature_named_constant.csv", item_effects=True, constant=True)
    assert model.coefficients["constant"] == pytest.approx(-0.7581, abs=5e-5)
    assert model.coefficients["(constant)"] == pytest.approx(base.coefficients["item[apple]"])


@pytest.mark.parametrize("item_effects", [None, True, False])
def test_a_feature_may_be_named_item(item_effects):
    frame = pd.read_csv(INPUTS / "feature_named_item.csv")
    renamed = frame.rename(columns={"item": "pack", "sku": "item"})
    model = ao.fit(ao.read_log(INPUTS / "feature_named_item.csv", item="sku"), item_effects=item_effects)
    other = fit(renamed, item_effects=item_effects)
    assert list(model.coefficients.values()) == pytest.approx(other.theta)
    assert model.predict(frame.head(3)).to_dict() == pytest.approx(other.predict(renamed.head(3)).to_dict())
    with pytest.raises(ao.InputError, match="feature named 'item'"):
        ao.plan(frame.head(2).assign(revenue=1), model)


def test_the_scale_of_survey_weights_does_not_matter():
    model = fit(INPUTS / "weights_sum_1.csv", item_effects=True, weights="w", robust=True)
    assert model.standard_errors["price"] == pytest.approx(0.070, abs=5e-4)
    for robust in (False, True):
        small, large = (
            fit(OPEN.assign(w=scale * (0.37 + OPEN["visit"] % 3)), weights="w", robust=robust) for scale in (1e-4, 1e1)
        )
        assert_same(small, large)
        assert small.n_visits == 400


def test_robust_errors_under_survey_weights_are_those_of_a_cluster_per_visit():
    frame = OPEN.assign(w=0.5 + OPEN["visit"] % 3, id=OPEN["visit"], twice=1 + 2 * (OPEN["visit"] % 3))
    survey = fit(frame, ["price"], item_effects=True, weights="w", robust=True)
    assert survey.covariance == pytest.approx(
        fit(frame, ["price"], item_effects=True, weights="twice", cluster="id").covariance
    )


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--item-effects"], {"item_effects": True}),
        (["--no-item-effects"], {"item_effects": False}),
        (["--no-item-effects", "--constant"], {"item_effects": False, "constant": True}),
        (["--no-constant"], {"constant": False}),
    ],
)
def test_the_command_has_the_same_options(flags, options):
    answer = json.loads(run("fit", INPUTS / "base.csv", "--json", *flags).stdout)
    assert answer["coefficients"] == pytest.approx(fit(INPUTS / "base.csv", **options).coefficients)


def test_the_command_takes_several_columns_as_the_visit():
    for flags in (["--visit", "resp,visit"], ["--visit", "resp", "--visit", "visit"]):
        answer = json.loads(run("fit", INPUTS / "panel_task_restarts.csv", "--item-effects", "--json", *flags).stdout)
        assert answer["coefficients"]["price"] == pytest.approx(-0.7581, abs=5e-5)


def test_integer_ids_join_back_to_the_users_frame():
    qualities, prices = dear_and_liked(0)
    model = fit(shop_log(qualities, prices, n_visits=2000))
    catalog = pd.DataFrame({"item": range(30), "price": prices, "revenue": prices})[::-1]
    assert catalog.join(model.predict(catalog), on="item")["probability"].notna().all()
    assert model.features(catalog).loc[catalog["item"], "price"].tolist() == catalog["price"].tolist()
    plan = ao.plan(catalog, model, max_items=3, rules=[ao.Include([1])])
    assert 1 in plan.solution.labels
    assert catalog["item"].isin(plan.solution.labels).sum() == 3


def test_out_replaces_only_a_model(tmp_path):
    OPEN.to_csv(log := tmp_path / "log.csv", index=False)
    OPEN.to_csv(held := tmp_path / "held.csv", index=False)
    (link := tmp_path / "link.ao").symlink_to(log)
    (notes := tmp_path / "notes.txt").write_text("mine")
    run("learn", "start", state := tmp_path / "shop.ao", "--features", "price", "-k", 2)
    for out in (log, held, link, notes, state):
        before, result = out.read_bytes(), run("fit", log, "--holdout", held, "--out", out)
        assert result.exit_code
        assert "would overwrite" in result.stderr
        assert out.read_bytes() == before
    assert [run("fit", log, "--out", tmp_path / "model.ao").exit_code for _ in range(2)] == [0, 0]
