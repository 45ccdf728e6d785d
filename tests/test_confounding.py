"""Logs in which one cause can pass for another, against the truth that they were simulated from."""

import numpy as np
import pandas as pd
import pytest

import assortopt as ao
from assortopt.estimation.likelihood import Visits
from assortopt.estimation.store_rates import StoreChainLikelihood

ITEMS = list("abcdefgh")
CATALOG = pd.DataFrame({"item": ITEMS, "price": 2.0, "revenue": 1.0})


def weekly(seed, n_stores, tastes=0.0, store_prices=0.0, levels=0.0, is_shown=True):
    """Sales of (stores, 20 weeks, items) under an MNL whose price coefficient is −1."""
    rng = np.random.default_rng(seed)
    appeal = rng.normal(-3, 0.3, 8) + rng.normal(0, tastes, (n_stores, 1, 8)) + levels
    prices = rng.normal(2, store_prices, (n_stores, 1, 8)) + rng.normal(0, 0.1, (n_stores, 20, 8))
    weights = np.exp(appeal + 2 - prices) * is_shown
    chances = np.dstack([weights, np.ones((n_stores, 20))]) / (1 + weights.sum(axis=2, keepdims=True))
    rows = pd.MultiIndex.from_product([range(n_stores), range(20), ITEMS], names=["store", "week", "item"])
    units = rng.multinomial(1000, chances)[..., :8]
    frame = rows.to_frame(index=False).assign(price=prices.ravel(), units=units.ravel(), traffic=1000)
    return frame[weights.ravel() > 0]


def read(frame):
    return ao.read_log(frame, visit=["store", "week"], chosen="units", traffic="traffic")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("fit", "n_stores"),
    [
        (ao.fit, 4),
        (ao.fit, 30),
        (lambda log: ao.fit_nested(log, {"first": ITEMS[:4]}), 8),
        (lambda log: ao.fit_classes(log, 1), 8),
    ],
)
def test_the_error_of_price_allows_for_stores_tastes(fit, n_stores):
    models = [fit(read(weekly(seed, n_stores, tastes=0.5, store_prices=0.15))) for seed in range(25)]
    misses = np.array([(model.theta[0] + 1) / model.covariance[0, 0] ** 0.5 for model in models])
    assert 0.6 < np.sqrt(np.mean(misses**2)) < 1.4  # about 3 with errors by period alone


def test_a_stores_plan_does_not_count_its_tastes_twice():
    log = read(weekly(0, 4, tastes=0.5, store_prices=0.15))
    default, by_week = (
        np.ptp(ao.plan(CATALOG.assign(store=1), model, max_items=4).uplift_interval)
        for model in (ao.fit(log), ao.fit(log, cluster="week"))
    )
    assert default < 2 * by_week


def true_profit(frame, items, slots):
    """That of these items at the price 2, from the odds of a sale in the stores other than 0."""
    sales = frame[frame["store"] > 0]
    left = sales["traffic"] - sales.groupby(["store", "week"])["units"].transform("sum")
    weights = (sales["units"] / left * np.exp(sales["price"] - 2)).groupby(sales["item"]).mean()
    total = sum(weights[item] * slot for item, slot in zip(items, slots, strict=False) if item)
    return total / (1 + total)


@pytest.mark.parametrize("slots", [None, np.linspace(1, 0.8, 8)])
def test_a_plan_is_not_sure_of_an_item_that_its_store_never_sold(slots, tmp_path):
    frame = weekly(0, 6)
    is_unsold = (frame["store"] == 0) & (frame["item"] == "a")
    frame.loc[is_unsold, "units"] = 0
    ao.save(ao.fit(read(frame)), tmp_path / "model.ao")
    plans = ao.plan(CATALOG.assign(current=1), ao.load(tmp_path / "model.ao"), slots=slots, by="store", n_jobs=1)
    plan, seen = plans[0], np.ones(8) if slots is None else slots
    planned, (low, high) = [ITEMS[at] for at in plan.solution.ranking], plan.uplift_interval
    assert "a" in planned
    for items in (planned, [item.replace("a", "") for item in planned]):
        assert low - 1e-3 < true_profit(frame, items, seen) - true_profit(frame, ITEMS[1:], seen) < high
    assert [list(map(str, stores)) for note, stores in plans.notes.items() if "stocked: a." in note] == [["0"]]

    told = ao.plan(CATALOG.assign(store=0), ao.fit(read(frame.assign(available=~is_unsold))))
    assert told.uplift_interval[0] > 0.01
    assert told.notes == []


def test_an_item_that_a_logs_only_store_never_sold_is_no_sure_gain():
    frame = weekly(0, 1).drop(columns="store")
    frame.loc[frame["item"] == "a", ["units", "price"]] = 0, np.nan
    model = ao.fit(ao.read_log(frame, visit="week", chosen="units", traffic="traffic"))
    plan = ao.plan(CATALOG.assign(current=CATALOG["item"] != "a"), model)
    assert plan.uplift_interval[0] < 1e-12 < plan.uplift
    assert "'available'" in plan.notes[0]


@pytest.mark.filterwarnings("ignore::assortopt.FitWarning")
@pytest.mark.parametrize("fit", [ao.fit, lambda log: ao.fit_nested(log, {"first": ITEMS[:4]})])
def test_a_price_that_never_changed_is_not_planned_on(fit, tmp_path):
    prices = np.linspace(2, 4, 8)
    weights = np.exp(-4 + 1.5 * prices - prices)  # dear items are better liked
    chances = np.append(weights, 1) / (1 + weights.sum())
    units = np.random.default_rng(0).multinomial(1000, chances, 40)[:, :8]
    catalog = CATALOG.assign(price=prices)
    frame = pd.concat(catalog.assign(store=0, week=week, units=row, traffic=1000) for week, row in enumerate(units))
    ao.save(fit(read(frame.drop(columns="revenue"))), tmp_path / "model.ao")
    model, dearer = ao.load(tmp_path / "model.ao"), catalog.assign(price=1.09 * prices)
    assert "no item's 'price' ever changes" in model.summary()
    assert ao.plan(catalog, model).solution.revenue == pytest.approx(chances[:8].sum(), rel=0.02)
    with pytest.raises(ao.InputError, match=r"'a' has the price 2\.18, but 2 throughout.*extrapolate=True"):
        ao.plan(dearer, model)
    with pytest.warns(UserWarning, match="cannot tell what a change does"):
        model.predict(dearer)
    assert "only compares items" in " ".join(ao.plan(dearer, model, extrapolate=True).notes)
    new = pd.DataFrame({"item": ["new"], "like": "h", "price": 3.3, "revenue": 1.0})
    assert "new" in ao.plan(pd.concat([catalog, new]), model).solution.labels


def test_only_a_material_change_to_an_item_that_matters_is_refused():
    ratings = dict(zip(ITEMS, [4.33, 3.1, 4.8, 2.2, 3.9, 4.1, 3.3, 4.5], strict=True))
    frame = weekly(0, 1)
    model = ao.fit(read(frame.assign(rating=frame["item"].map(ratings))), ["price", "rating"])

    def plan(rating, **columns):
        return ao.plan(CATALOG.assign(rating=CATALOG["item"].map(ratings | {"a": rating}), **columns), model)

    is_other = CATALOG["item"] != "a"
    assert plan(4.34).solution.labels == plan(4.4).solution.labels == ITEMS
    assert plan(4.0, available=is_other).solution.labels == ITEMS[1:]
    assert plan(4.0, available=is_other, current=is_other).solution.labels == ITEMS[1:]
    for columns in ({}, {"available": is_other, "current": 1}, {"current": is_other}):
        with pytest.raises(ao.InputError, match=r"'a' has the rating 4, but 4\.33"):
            plan(4.0, **columns)


def test_a_dear_item_does_not_hide_a_change_in_a_cheap_ones_price():
    frame, prices = weekly(0, 1), dict(zip(ITEMS, [1, 2, 2, 2, 3, 3, 3, 90], strict=True))
    model = ao.fit(read(frame.assign(price=frame["item"].map(prices))))
    assert ao.plan(CATALOG.assign(price=CATALOG["item"].map(prices | {"a": 0.99})), model).solution.labels == ITEMS
    with pytest.raises(ao.InputError, match=r"'a' has the price 1\.09"):
        ao.plan(CATALOG.assign(price=CATALOG["item"].map(prices | {"a": 1.09})), model)


IS_SMALL = (np.arange(20) % 2 == 1)[:, None, None]
SMALL_RANGES = ~(IS_SMALL & (np.arange(8) < 3))


def share_that_stays(chain):
    before, after = chain.predict(ITEMS), chain.predict(ITEMS[3:])
    return (after.sum() - before.iloc[3:].sum()) / before.iloc[:3].sum()


@pytest.mark.filterwarnings("ignore::assortopt.FitWarning")
@pytest.mark.parametrize(("level", "tastes"), [(0.3, 0), (0, 0), (-0.3, 0), (0, 0.5)])
def test_a_chain_does_not_take_differences_between_stores_for_substitution(level, tastes):
    log = read(weekly(0, 20, tastes, levels=level * IS_SMALL, is_shown=SMALL_RANGES))
    chain = ao.fit_markov(log)
    # Under an MNL, a dropped item's buyers buy as often as any other visitor.
    assert share_that_stays(chain) == pytest.approx(chain.predict(ITEMS[3:]).sum(), abs=0.03)
    assert "no store has visits both with and without" in chain.doubts[1]
    assert chain.sales["fitted"].sum() == pytest.approx(chain.sales["actual"].sum(), rel=0.03)
    assert chain.log_likelihood == pytest.approx(chain.score_visits(log)[1].sum())


def chain_sales(is_shown):
    """Each item's chance if 4% of the visitors want it, and 80% of those who miss an item try another."""
    moves = (1 - np.eye(8)) * 0.8 / 7
    return np.linalg.solve(np.eye(8) - (moves * ~is_shown[:, None]).T, np.full(8, 0.04)) * is_shown


def stock_outs(small_stores_gain):
    rng, rows = np.random.default_rng(0), []
    for store, week in np.ndindex(20, 20):
        is_shown = SMALL_RANGES[store, 0] & (rng.random(8) > 0.2)
        chances = chain_sales(is_shown) * small_stores_gain ** (store % 2)
        units = rng.multinomial(1000, np.append(chances, 1 - chances.sum()))
        rows += [(store, week, ITEMS[item], units[item], 1000) for item in np.flatnonzero(is_shown)]
    return read(pd.DataFrame(rows, columns=["store", "week", "item", "units", "traffic"]))


@pytest.mark.filterwarnings("ignore::assortopt.FitWarning")
@pytest.mark.parametrize("small_stores_gain", [1, 1.3, 0.7])
def test_a_chain_learns_substitution_from_stock_outs_in_stores_of_different_ranges(small_stores_gain):
    chain = ao.fit_markov(stock_outs(small_stores_gain))
    assert share_that_stays(chain) == pytest.approx((chain_sales(np.arange(8) >= 3).sum() - 0.2) / 0.12, abs=0.05)
    assert len(chain.doubts) == 1


def test_the_likelihood_with_stores_rates_has_the_derivatives_of_its_loss():
    rng = np.random.default_rng(0)
    is_shown = (rng.random((30, 4)) < 0.6) | (np.arange(4) == 0)
    starts, items, stores = np.append(0, is_shown.sum(axis=1).cumsum()), is_shown.nonzero()[1], np.arange(30) % 3
    theta = rng.normal(size=21)

    def likelihood_of(units):
        visits = Visits(np.empty((len(items), 0)), starts, units, np.full(30, 1e4))
        return StoreChainLikelihood(visits, items, 4, stores)

    def derivatives(likelihood, part):
        ends = [[getattr(likelihood.expand(theta + step), part) for step in np.eye(21) * h] for h in (1e-4, -1e-4)]
        return np.subtract(*ends) / 2e-4

    noisy = likelihood_of(rng.uniform(0, 600, len(items)) * (1 + stores[is_shown.nonzero()[0]]))
    assert noisy.expand(theta).gradient == pytest.approx(derivatives(noisy, "loss"), abs=0.01)
    exact = noisy
    for _ in range(30):  # towards the sales that the model expects, at which the information is the Hessian
        exact = likelihood_of(1e4 * exact.chances(theta))
    assert exact.expand(theta).hessian == pytest.approx(derivatives(exact, "gradient"), abs=0.1)
    by_visit = np.vstack(list(noisy.gradients(theta, np.arange(30))))
    assert by_visit.sum(axis=0) == pytest.approx(noisy.expand(theta).gradient, abs=0.01)
