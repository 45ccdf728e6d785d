"""Fitting logs: published numbers, known faults, and a likelihood written out directly."""

import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from reference import outside_data

import assortopt as ao


def simulate_log(n_visits=400, outside=True, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for visit in range(n_visits):
        items = rng.choice(5, rng.integers(2, 5), replace=False)
        price, colour = rng.uniform(1, 3, len(items)), rng.choice(["red", "blue", "green"], len(items))
        utilities = np.append(0.3 * items - price + (colour == "red"), -1 if outside else -np.inf)
        pick = np.argmax(utilities + rng.gumbel(size=len(utilities)))
        rows += [(visit, "ABCDE"[item], int(at == pick), price[at], colour[at]) for at, item in enumerate(items)]
    return pd.DataFrame(rows, columns=["visit", "item", "chosen", "price", "colour"])


OPEN, BUYERS = simulate_log(), simulate_log(outside=False)


def fit(frame, *arguments, **options):
    return ao.fit(ao.read_log(frame), *arguments, **options)


def assert_same(one, other, rel=1e-6):
    assert one.coefficients == pytest.approx(other.coefficients, rel=rel)
    assert one.standard_errors == pytest.approx(other.standard_errors, rel=rel)
    assert one.log_likelihood == pytest.approx(other.log_likelihood)


@pytest.mark.parametrize(
    "name", ["swissmetro", "travelmode", "modecanada", "heating", "electricity", "yogurt", "camera", "hotel"]
)
def test_published_fits(name):
    expected = json.loads(outside_data("choice_logs/expected.json").read_text())[name]
    log = ao.read_log(outside_data(f"choice_logs/{name}.csv"))
    model = ao.fit(log, list(expected["coefficients"]), item_effects=False)
    assert (model.n_visits, model.has_outside) == (expected["visits"], expected["outside_option"])
    assert model.log_likelihood == pytest.approx(expected["log_likelihood"], abs=0.005)
    assert model.standard_errors == pytest.approx(expected["standard_errors"], rel=2e-3)
    for feature, value in expected["coefficients"].items():
        assert model.coefficients[feature] == pytest.approx(value, abs=0.01 * expected["standard_errors"][feature])
    if "robust_standard_errors" in expected:
        assert ao.fit(log, robust=True).standard_errors == pytest.approx(expected["robust_standard_errors"], rel=2e-3)
    if name == "heating":  # its published model has no constants, and misses each system's sales
        assert len(ao.fit(log).names) == 2 + 2 + 5
    else:
        assert_same(ao.fit(log), model)
        assert_same(ao.fit(log, model.names), model)


@pytest.mark.parametrize("frame", [OPEN, BUYERS], ids=["outside option", "purchases only"])
def test_effects_and_clustered_errors_match_dense_dummies_written_out(frame):
    frame = frame.assign(customer=frame["visit"] // 7)
    model = fit(frame, item_effects=True, cluster="customer")
    dummies = pd.get_dummies(frame[["price", "item", "colour"]], prefix_sep="[", dtype=float)
    x = dummies[[name.rstrip("]") for name in model.names]]
    weights = np.exp(x @ model.theta)
    chances = weights / (weights.groupby(frame["visit"]).transform("sum") + model.has_outside)
    scores = x.mul(frame["chosen"] - chances, axis=0).groupby(frame["customer"]).sum().to_numpy()
    means = x.mul(chances, axis=0).groupby(frame["visit"]).sum().to_numpy()
    bread = np.linalg.inv(x.mul(chances, axis=0).T.to_numpy() @ x.to_numpy() - means.T @ means)
    assert len(model.names) == 7 + model.has_outside
    assert scores.sum(axis=0) == pytest.approx(0, abs=1e-8)
    assert model.covariance == pytest.approx(bread @ scores.T @ scores @ bread, abs=1e-7)


def test_row_order_and_file_style_never_matter(tmp_path):
    messy = OPEN.sample(frac=1, random_state=0).rename(columns=str.upper)
    messy["CHOSEN"] = messy["CHOSEN"].map({1: "Yes", 0: ""})
    (tmp_path / "log.csv").write_text("Sales\n\n" + messy.to_csv(sep=";", decimal=",", index=False))
    model, clean = fit(tmp_path / "log.csv", item_effects=True), fit(OPEN, item_effects=True)
    assert [model.coefficients[name] for name in clean.names] == pytest.approx(clean.theta)


@pytest.mark.parametrize("robust", [False, True])
def test_a_weight_is_the_visit_listed_that_often(robust):
    weights = OPEN["visit"] % 3
    listed = pd.concat([OPEN[weights > 0], OPEN[weights == 2].assign(visit=lambda rows: rows["visit"] + 1000)])
    assert_same(fit(OPEN.assign(n=weights), weights="n", robust=robust), fit(listed, robust=robust))


def test_rows_for_no_purchase_are_the_outside_option():
    bought = OPEN.groupby("visit", as_index=False)["chosen"].sum()
    explicit = pd.concat([OPEN, bought.assign(item="none", chosen=1 - bought["chosen"])])
    assert_same(ao.fit(ao.read_log(explicit, no_purchase="none")), fit(OPEN))


@pytest.mark.parametrize("item_effects", [None, False])
@pytest.mark.parametrize("ridge", [0, 3])
def test_the_fit_is_the_same_in_any_units(ridge, item_effects):
    frames = BUYERS, BUYERS.assign(price=1e9 + BUYERS["price"] * 1e5)
    plain, large = (fit(frame, ridge=ridge, item_effects=item_effects) for frame in frames)
    assert [large.theta[0] * 1e5, *large.theta[1:]] == pytest.approx(plain.theta, rel=1e-6)


def test_a_constant_is_a_column_of_ones_that_offers_need_not_have():
    model, ones = fit(OPEN, ["price"], constant=True), fit(OPEN.assign(one=1), ["price", "one"])
    offer = pd.DataFrame({"item": ["A"], "price": [2.0]})
    assert model.predict(offer).item() == pytest.approx(ones.predict(offer.assign(one=1)).item())


def test_codes_and_flags_mean_the_same_in_a_log_and_in_a_catalog(tmp_path):
    frame = OPEN.assign(brand=OPEN["colour"].map({"red": "01", "blue": "02", "green": "03"}), promo=OPEN["price"] < 1.5)
    frame.assign(colour=frame["colour"].where(frame["visit"] % 2 == 0, frame["colour"].str.upper())).to_csv(
        tmp_path / "log.csv", index=False
    )
    frame.head(2).to_csv(tmp_path / "offer.csv", index=False)
    by_code = fit(tmp_path / "log.csv", ["promo"], categorical=["brand"])
    by_name = fit(tmp_path / "log.csv", ["promo", "colour"])
    expected = fit(frame, ["promo", "colour"]).predict(frame.head(2)).tolist()
    for model in (by_code, by_name):
        assert model.predict(tmp_path / "offer.csv").tolist() == pytest.approx(expected)


def test_a_code_that_was_fitted_as_a_number_matches_its_text():
    model = fit(
        OPEN.assign(version=OPEN["colour"].map({"red": 1.1, "blue": 2, "green": 3})), [], categorical=["version"]
    )
    offer = pd.DataFrame({"item": ["A"], "version": [1.1]})
    assert model.predict(offer.assign(version="1.10")).item() == model.predict(offer).item()
    with pytest.raises(ao.InputError, match=r"1\.10 is not in the fitted log"):
        model.predict(pd.DataFrame({"item": ["A", "B"], "version": ["1.1", "1.10"]}))


def test_prediction_is_by_label():
    model = fit(OPEN, ["price"], item_effects=False)
    offer = pd.DataFrame({"item": ["A", "never seen"], "price": [1.0, 2.0]})
    weights = np.exp(model.coefficients["price"] * np.array([1, 2]))
    assert model.predict(offer[::-1])[["A", "never seen"]].tolist() == pytest.approx(weights / (1 + weights.sum()))
    effects = fit(BUYERS, [], item_effects=True)
    assert effects.predict(["B", "A"])["A"] == pytest.approx(1 / (1 + np.exp(effects.coefficients["item[B]"])))
    with pytest.raises(ao.InputError, match="Z is not in the fitted log"):
        effects.predict(["A", "Z"])


def test_scoring():
    model = fit(OPEN, item_effects=True)
    assert model.score(ao.read_log(OPEN)).log_likelihood * 400 == pytest.approx(model.log_likelihood)
    held_out = model.score(ao.read_log(simulate_log(seed=1)))
    assert held_out.uniform < held_out.log_likelihood


NEVER = pd.concat([BUYERS, BUYERS.query("visit < 50").drop_duplicates("visit").assign(item="0dud", chosen=0)])


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (BUYERS.assign(promo=BUYERS["chosen"] * (BUYERS["visit"] < 9)), {}, "separation: 'promo'"),
        (OPEN.assign(promo=OPEN["chosen"] * 1e6), {}, "separation: .*'promo'"),
        (NEVER, {"features": ["item"], "item_effects": False}, "separation: item '0dud' is never chosen"),
        (BUYERS.assign(rebate=-BUYERS["price"]), {}, "'price', 'rebate' are collinear"),
    ],
)
def test_a_log_that_needs_a_penalty_says_so_and_then_fits(frame, options, message):
    with pytest.raises(ao.InputError, match=f"{message}.*ridge=1"):
        fit(frame, **options)
    assert np.abs(fit(frame, ridge=1, **options).theta).max() < 50


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (
            BUYERS.assign(income=1e4 + BUYERS["visit"] / 7),
            {"features": ["income"]},
            "'income' is constant within each visit.*interaction",
        ),
        (
            BUYERS.assign(town=np.where(BUYERS["visit"] % 2, "a", "b")),
            {"features": ["price", "town"]},
            r"'town\[b\]' is constant",
        ),
        (OPEN.assign(price=OPEN["price"].mask(OPEN.index == 5)), {}, "row 5, column 'price': the value is missing"),
        (OPEN.assign(price=OPEN["price"].astype(str).mask(OPEN.index == 5, "?")), {}, r"row 5.*'\?' is not a finite"),
        (OPEN.assign(item=OPEN["item"].mask(OPEN.index == 2)), {}, "row 2, column 'item': the value is missing"),
        (OPEN.assign(chosen=0), {}, "no visit"),
        (pd.concat([OPEN, OPEN.tail(1).assign(chosen=0)]), {}, "visit 399 shows .* twice"),
        (OPEN, {"weights": "price"}, "differs from the visit's first row"),
        (OPEN.assign(off=np.where(OPEN.index % 2, "5%", "10%")), {}, "'10%' is not a finite number.*--features"),
        (OPEN, {"features": ["cost"]}, "no column 'cost'"),
        (OPEN, {"features": [], "item_effects": False}, "item_effects"),
    ],
)
def test_faults_are_named(frame, options, message):
    with pytest.raises(ao.InputError, match=message):
        fit(frame, **options)


def test_a_large_log_gives_the_same_fit_from_its_sampled_start_and_its_threads():
    frame = simulate_log(300).drop(columns="colour")
    copies = pd.concat([frame.assign(visit=frame["visit"] + 300 * copy) for copy in range(2500)])
    assert_same(fit(copies), fit(frame.assign(n=2500), weights="n"))


def test_memory_is_linear_in_rows_with_one_huge_visit_and_many_items():
    rng, sizes = np.random.default_rng(0), np.append(4000, np.full(20_000, 4))
    visits, slots = np.repeat(np.arange(len(sizes)), sizes), np.concatenate([np.arange(size) for size in sizes])
    frame = pd.DataFrame(
        {"visit": visits, "item": slots, "chosen": slots == visits % 4, "x": rng.normal(size=len(slots))}
    )
    frame["shelf"] = rng.integers(0, 300, len(frame))
    fit(OPEN, item_effects=True)
    tracemalloc.start()
    model = fit(frame, ["x"], categorical=["shelf"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(model.names) == 300
    assert peak < 20e6  # padding would take 640 MB, and dense dummies 200 MB


@pytest.mark.parametrize("frame", [OPEN, BUYERS])
def test_a_warm_learner_starts_at_the_fit_and_is_as_sure(frame):
    model, extra = fit(frame, item_effects=True), int(frame is BUYERS)
    learner = ao.warm_start(ao.FisherUCB(len(model.names) + extra, 2), model)
    features = model.features(frame.drop_duplicates("item"))
    learner.select(features.assign(constant=1.0) if extra else features, np.ones(5))
    assert learner.theta[: len(model.names)] == pytest.approx(model.theta)
    assert learner.estimate.covariance.diagonal()[: len(model.names)] == pytest.approx(
        model.covariance.diagonal(), rel=0.25
    )
    with pytest.raises(ao.InputError, match="n_features="):
        ao.warm_start(ao.FisherUCB(99, 2), ao.read_log(frame))
