"""Units by period, baskets, stores and interactions."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from reference import outside_data

import assortopt as ao
from assortopt.cli import main
from assortopt.estimation.likelihood import Visits
from assortopt.storage.packed import Packed, pack, pack_inverse, unpack, unpack_inverse


def weekly(seed=0, n_stores=3, n_weeks=40, n_items=8, spread=0.5, lump=1, slopes=(-1.0, -1.0), traffic=300):
    """Weekly sales. Shoppers come in groups of `lump` who all choose alike, which is then the dispersion."""
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([range(n_stores), range(n_weeks), range(n_items)])
    frame = index.to_frame(index=False, name=["store", "week", "item"]).assign(visitors=traffic)
    frame["price"] = rng.uniform(1, 3, len(frame)).round(2)
    effects = rng.normal(0, spread, n_items)[frame["item"]] + np.linspace(-2.5, -1, n_stores)[frame["store"]]
    weights = np.exp(effects + np.take(slopes, frame["item"] % 2) * frame["price"]).to_numpy().reshape(-1, n_items)
    chances = np.column_stack([weights, np.ones(len(weights))]) / (1 + weights.sum(axis=1, keepdims=True))
    return frame.assign(units=lump * rng.multinomial(traffic // lump, chances)[:, :-1].ravel())


def read(frame, **options):
    return ao.read_log(frame, **{"visit": ["store", "week"], "chosen": "units", "traffic": "visitors"} | options)


def predicted_units(model, frame, keys=("store", "week")):
    return sum(model.predict(rows) * rows["visitors"].iloc[0] for _, rows in frame.groupby(list(keys)))


WEEKS = weekly()


@pytest.mark.parametrize("traffic", ["visitors", None])
def test_counts_fit_as_the_visits_that_they_sum(traffic):
    frame, visits = weekly(n_stores=1, n_weeks=6, n_items=3, traffic=200), []
    for _, rows in frame.groupby("week"):
        picks = [*rows["item"].repeat(rows["units"]), *[-1] * (200 - rows["units"].sum()) * bool(traffic)]
        visits += [(rows["item"].to_numpy(), rows["price"].to_numpy(), pick) for pick in picks]
    long = pd.DataFrame(
        [(at, *row, row[0] == pick) for at, (*offer, pick) in enumerate(visits) for row in zip(*offer, strict=True)],
        columns=["visit", "item", "price", "chosen"],
    )
    logs = read(frame, traffic=traffic), ao.read_log(long)
    summed, single = (ao.fit(log, ["price"], item_effects=True) for log in logs)
    assert summed.theta == pytest.approx(single.theta, abs=1e-6)
    assert (summed.log_likelihood, summed.n_visits) == pytest.approx((single.log_likelihood, single.n_visits))
    assert summed.has_outside == bool(traffic)
    assert summed.score(logs[0]).log_likelihood == pytest.approx(single.score(logs[1]).log_likelihood)


def test_stores_have_their_own_rates_and_a_table_without_one_gets_the_typical_rate():
    model = ao.fit(read(WEEKS))
    assert model.stores["actual"].tolist() == WEEKS.groupby("store")["units"].sum().tolist()
    assert model.stores["fitted"].to_numpy() == pytest.approx(model.stores["actual"], rel=0.01)
    assert (model.n_periods, model.n_visits, model.stores["periods"].tolist()) == (120, 36_000, [40] * 3)
    assert model.sales["fitted"].to_numpy() == pytest.approx(predicted_units(model, WEEKS), rel=1e-4)
    unnamed = predicted_units(model, WEEKS.rename(columns={"store": "place"}), ["place", "week"])
    assert unnamed.sum() == pytest.approx(WEEKS["units"].sum(), rel=0.02)


@pytest.mark.parametrize("n_weeks", [5, 40])
def test_errors_and_the_test_for_item_effects_allow_for_lumpy_sales(n_weeks):
    frames = (weekly(seed, n_weeks=n_weeks, spread=0, lump=6, traffic=1200) for seed in range(40))
    models = [ao.fit(read(frame)) for frame in frames]
    misses = [(model.coefficients["price"] + 1) / model.standard_errors["price"] for model in models]
    assert 0.7 < np.sqrt(np.mean(np.square(misses))) < 1.4  # a multinomial's errors would give √6
    assert sum("item[0]" in model.names for model in models) <= 4


def test_the_spread_of_item_effects_is_not_that_of_the_noise():
    model = ao.fit(read(weekly(n_stores=2, n_items=60, spread=0.3, lump=20, traffic=2000)))
    assert model.design.factors[-1].spread == pytest.approx(0.3, abs=0.07)


def test_periods_that_outsell_their_traffic_are_named_and_their_units_count():
    frame = WEEKS.assign(visitors=WEEKS["visitors"].mask((WEEKS["store"] == 2) & (WEEKS["week"] == 7), 3))
    model = ao.fit(read(frame))
    assert "in 1 of the periods, and all count as sold: store 2, week 7." in model.summary()
    assert predicted_units(model, frame).sum() == pytest.approx(frame["units"].sum(), rel=0.005)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (WEEKS.assign(visitors=2), r"units exceed 'visitors' in most periods \(store 0, week 0"),
        (WEEKS.assign(visitors=-1), "row 0, column 'visitors': -1 is negative"),
        (WEEKS.assign(visitors=WEEKS["price"]), "differs from another row of its period"),
        (WEEKS.assign(visitors=np.nan), "the column is empty"),
        (WEEKS.assign(units=WEEKS["units"].mask(WEEKS.index == 3)), "row 3, column 'units': the value is missing"),
        (WEEKS.assign(units=WEEKS["week"] % 8), "If it names the chosen item"),
        (WEEKS.assign(units=np.where(WEEKS["item"] == 0, 1, -1)), "looks like a code"),
        (WEEKS.assign(store=0), "give all the columns that identify a visit"),
    ],
)
def test_faults_are_named(frame, message):
    with pytest.raises(ao.InputError, match=message):
        read(frame)


def test_untidy_sales_fit_as_tidy_ones():
    unsold, stocked = WEEKS["units"] == 0, (WEEKS["store"] != 1) | (WEEKS["item"] != 4)
    kinds = WEEKS.assign(kind=np.take(["tea", "milk", "jam", "ham"], WEEKS["item"] % 4))
    pairs = {
        "returns": (WEEKS.assign(units=WEEKS["units"].mask(unsold, -2)), WEEKS),
        "traffic once": (WEEKS.assign(visitors=WEEKS["visitors"].where(WEEKS["item"] == 3)), WEEKS),
        "no traffic": (WEEKS.assign(visitors=WEEKS["visitors"].where(WEEKS["week"] > 0)), WEEKS[WEEKS["week"] > 0]),
        "takings and ids": (WEEKS.assign(takings=WEEKS["units"] * WEEKS["price"], maker_id=WEEKS["item"] // 2), WEEKS),
        "not stocked": (WEEKS.assign(units=WEEKS["units"] * stocked), WEEKS[stocked]),
        "no price": (WEEKS.assign(units=WEEKS["units"] * stocked, price=WEEKS["price"].where(stocked)), WEEKS[stocked]),
        "names": (WEEKS.assign(name=WEEKS["item"].map("Brew no. {}".format)), WEEKS),
        "categories": (kinds.assign(aisle=np.where(WEEKS["item"] % 4 < 2, "drinks", "food")), kinds),
        "shuffled": (WEEKS.sample(frac=1, random_state=0), WEEKS),
    }
    for name, (untidy, tidy) in pairs.items():
        assert ao.fit(read(untidy)).coefficients == pytest.approx(ao.fit(read(tidy)).coefficients, abs=1e-4), name


def test_an_item_that_is_unsold_by_chance_stays_on_offer():
    frame = weekly(n_stores=30, n_weeks=3, traffic=20)
    assert (frame.groupby(["store", "item"])["units"].sum() == 0).mean() > 0.2
    assert len(read(frame).table) > 0.98 * len(frame)


def test_sales_by_weight_fit_alike_in_any_unit():
    frames = (WEEKS.drop(columns="visitors").assign(units=WEEKS["units"] * unit) for unit in (0.0137, 453.6))
    small, large = (ao.fit(read(frame, traffic=None)) for frame in frames)
    assert small.theta == pytest.approx(large.theta, abs=1e-4)
    assert small.covariance == pytest.approx(large.covariance, abs=1e-5)


def test_rows_that_count_no_purchases_give_the_traffic():
    spare = (300 - WEEKS.groupby(["store", "week"])["units"].sum()).reset_index().assign(item="none")
    log = read(pd.concat([WEEKS.drop(columns="visitors"), spare]), traffic=None, no_purchase="none")
    assert ao.fit(log).theta == pytest.approx(ao.fit(read(WEEKS)).theta)


def baskets(rate):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"visit": np.arange(8000) // 4, "item": np.arange(8000) % 4, "price": rng.uniform(1, 3, 8000)})
    return frame.assign(chosen=rng.poisson(rate * (1 + frame["item"]) * np.exp(-frame["price"])))


@pytest.mark.parametrize("most", [1, 9])
def test_baskets_give_the_units_sold_per_visit(most):
    frame = baskets(0.3).assign(chosen=lambda frame: frame["chosen"].clip(0, most))
    model = ao.fit(ao.read_log(frame))
    assert (model.n_visits, model.errors) == (pytest.approx(2000), "clustered")
    chances = np.exp(model.utilities(ao.read_log(frame).table)).reshape(-1, 4)
    fitted = (chances / (1 + chances.sum(axis=1, keepdims=True))).sum(axis=0)
    assert fitted.sum() == pytest.approx(frame["chosen"].sum(), rel=0.02)


def test_large_baskets_count_as_several_choices():
    frame = baskets(1.0)
    model = ao.fit(ao.read_log(frame))
    assert model.n_visits == frame["chosen"].sum() + (frame.groupby("visit")["chosen"].sum() == 0).sum()
    assert "counted per choice" in model.summary()
    assert not ao.fit(ao.read_log(frame, traffic="")).has_outside


def test_visits_of_two_customers_do_not_pass_for_one_basket():
    frame = baskets(1.0).assign(customer=lambda frame: frame["item"] // 2)
    with pytest.raises(ao.InputError, match="'customer': it changes within visit 0"):
        ao.read_log(frame)


@pytest.mark.parametrize("term", ["price:brand", "brand:price", "price:odd", "price:item"])
def test_an_interaction_fits_as_its_products_and_is_saved_and_planned(term, tmp_path):
    frame = weekly(slopes=(-1.0, -0.4), n_items=2).assign(odd=lambda frame: frame["item"] % 2)
    frame["brand"], frame["product"] = np.where(frame["odd"], "own", "big"), frame["price"] * frame["odd"]
    model, by_hand = (ao.fit(read(frame), ["price", name], item_effects=True) for name in (term, "product"))
    assert model.theta == pytest.approx(by_hand.theta)
    assert model.theta[:2] == pytest.approx([-1, 0.6], abs=0.15)
    ao.save(model, tmp_path / "model")
    menu = frame[frame["week"] < 4].query("store == 0")[["item", "price", "odd", "brand", "product"]]
    plans = [
        ao.plan(menu.assign(revenue=menu["price"] - 0.5), model=fit) for fit in (ao.load(tmp_path / "model"), by_hand)
    ]
    assert plans[0].solution.revenue == pytest.approx(plans[1].solution.revenue)


def test_a_store_number_is_a_category():
    assert ao.fit(read(WEEKS), ["price:store"]).names[:3] == ["price", "price:store[1]", "price:store[2]"]


def test_an_interaction_of_categories_is_refused():
    with pytest.raises(ao.InputError, match="takes one at most"):
        ao.fit(read(WEEKS.assign(brand="own")), ["brand:item"])


@pytest.mark.parametrize("width", [5, 80])
def test_dummy_features_expand_as_dense_columns(width):
    rng, rows = np.random.default_rng(0), 6 * width
    levels = np.column_stack([rng.integers(1, 30, rows), rng.choice([-1, 30, 31], rows)])
    features, counts = rng.normal(size=(rows, 1)), (np.arange(7) * width, rng.poisson(1, rows) * 1.0, np.full(6, 200.0))
    dense = np.hstack([features, (levels[:, :, None] == np.arange(1, 32)).sum(axis=1)])
    theta = rng.normal(size=32)
    for ours, plain in zip(
        Visits(features, *counts, levels).expand(theta), Visits(dense, *counts).expand(theta), strict=True
    ):
        assert ours == pytest.approx(plain)


@pytest.mark.parametrize("n_clusters", [50, 5000])
def test_a_packed_covariance_keeps_the_variances_of_contrasts(n_clusters):
    rng = np.random.default_rng(0)
    roots = rng.normal(size=(720, n_clusters)) * rng.lognormal(size=(720, 1)) / np.sqrt(n_clusters)
    groups = np.arange(720) // 180
    covariance = roots @ roots.T + 1e4 * (groups == groups[:, None])  # the groups' levels are barely known
    assert isinstance(packed := pack(covariance), Packed)
    assert (unpack(packed).diagonal() == covariance.diagonal()).all()
    contrasts = np.vstack([np.diff(np.eye(720), axis=0), rng.normal(size=(50, 720))])
    exact = ((contrasts @ covariance) * contrasts).sum(axis=1)
    assert ((contrasts @ unpack(packed)) * contrasts).sum(axis=1) == pytest.approx(exact, rel=0.1)
    if n_clusters > 720:
        rounded = np.linalg.inv(unpack_inverse(pack_inverse(np.linalg.inv(covariance))))
        assert ((contrasts @ rounded) * contrasts).sum(axis=1) == pytest.approx(exact, rel=0.1)


def test_a_large_fit_is_saved_small_with_its_errors(tmp_path):
    model = ao.fit(read(weekly(n_stores=1, n_weeks=10, n_items=720, traffic=50_000)), item_effects=True)
    ao.save(model, tmp_path / "model")
    loaded = ao.load(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 1.4 * 720**2
    assert loaded.standard_errors == model.standard_errors
    assert loaded.sales.equals(model.sales)
    assert np.linalg.eigvals(loaded.information @ model.covariance).real == pytest.approx(
        np.linalg.eigvals(model.information @ model.covariance).real, rel=0.02
    )


def test_soda_sales_are_reproduced_from_the_command_line(tmp_path):
    options = ["--visit", "store,week", "--chosen", "units", "--traffic", "traffic", "-o", str(tmp_path / "model")]
    result = CliRunner().invoke(main, ["fit", str(outside_data("soda_weekly.csv.gz")), *options])
    assert "store 289, week 50" in result.output
    model = ao.load(tmp_path / "model")
    assert model.sales["fitted"].sum() == pytest.approx(11_644, rel=0.001)
    assert model.sales["fitted"].to_numpy() == pytest.approx(model.sales["actual"], rel=0.05)
    assert model.stores["fitted"].to_numpy() == pytest.approx(model.stores["actual"], rel=0.02)


@pytest.mark.parametrize("label", ["item {}", '"item, {}"'])
def test_a_file_of_many_blocks_reads_as_its_frame(label, tmp_path):
    frame = weekly(n_stores=20, n_weeks=52, n_items=60, traffic=3000)
    rows = (f"{s},{w},{label.format(i)},{v},{p},{u}\r\n" for s, w, i, v, p, u in frame.itertuples(index=False))
    path = tmp_path / "sales.csv"
    path.write_text(f"\ufeffSales\r\n{','.join(frame)}\r\n{''.join(rows)}", encoding="utf-8", newline="")
    log = read(path)
    assert path.stat().st_size > 2**20
    assert (log.units == frame["units"]).all()
    assert (log.table.numbers("price") == frame["price"]).all()
    assert log.table.cell(len(frame) - 1, "item") == label.format(59).strip('"')
    with path.open("a") as file:
        file.write("0,99,new,300,1.5,many\n")
    with pytest.raises(ao.InputError, match=f"row {len(frame) + 3}, column 'units'"):
        read(path)
