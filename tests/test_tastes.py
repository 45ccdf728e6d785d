"""Each store's own tastes, and what a plan for stores says of itself."""

import numpy as np
import pandas as pd
import pytest

import assortopt as ao

ITEMS = list("abcdefgh")
CATALOG = pd.DataFrame({"item": ITEMS, "price": 2.0, "revenue": 1.0})


def world(spread, pack=1, n_stores=10, n_weeks=20):
    """A log whose buyers take `pack` units each, and the true units per visitor of each store and item at price 2."""
    rng = np.random.default_rng(0)
    appeal = np.linspace(-4, -3, 8) + spread * rng.standard_normal((n_stores, 1, 8))
    prices = rng.uniform(1.5, 2.5, (n_stores, n_weeks, 8))

    def chances(prices):
        weights = np.exp(appeal + 2 - prices)
        return weights / (1 + weights.sum(axis=2, keepdims=True))

    rows = pd.MultiIndex.from_product([range(n_stores), range(n_weeks), ITEMS], names=["store", "week", "item"])
    units = pack * rng.poisson(500 / pack * chances(prices))
    frame = rows.to_frame(index=False).assign(price=prices.ravel(), units=units.ravel(), traffic=500)
    return ao.read_log(frame, visit=["store", "week"], chosen="units", traffic="traffic"), chances(2.0)[:, 0]


@pytest.fixture(scope="module")
def model():
    return ao.fit(world(0.6)[0])


@pytest.mark.parametrize(
    "fit",
    [
        ao.fit,
        lambda log: ao.fit_nested(log, {"first": ITEMS[:4]}),
        lambda log: ao.fit_classes(log, 2, person="store", starts=1),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_fit_finds_each_stores_tastes_and_keeps_them(fit, tmp_path):
    log, truth = world(0.6)
    ao.save(fit(log), tmp_path / "model.ao")
    model = ao.load(tmp_path / "model.ao")
    forecasts = np.array([model.predict(CATALOG.assign(store=store)) for store in range(10)])
    assert np.abs(np.log(forecasts / truth)).mean() < 0.1  # with no tastes it is about 0.45
    assert model.stores["fitted"].to_numpy() == pytest.approx(model.stores["actual"], rel=0.02)
    plan = ao.plan(CATALOG.assign(store=3), model, max_items=2)
    assert set(plan.solution.items) == set(truth[3].argsort()[-2:])


@pytest.mark.parametrize("pack", [1, 5])
def test_stores_that_are_alike_get_no_tastes(pack):
    assert ao.fit(world(0, pack)[0]).totals.tastes is None


def test_intervals_hold_each_stores_true_uplift(model):
    truth, held = world(0.6)[1], 0
    for store, plan in ao.plan(CATALOG, model, max_items=4, by="store", n_jobs=1).items():
        chances = truth[int(store)]
        kept = chances[plan.solution.items].sum() / (1 - chances.sum())
        held += plan.uplift_interval[0] < kept / (1 + kept) - chances.sum() < plan.uplift_interval[1]
    assert held >= 8


def test_an_unknown_store_is_named_and_is_less_sure(model):
    known, unknown = (ao.plan(CATALOG.assign(store=store), model, max_items=4) for store in (3, 33))
    assert (known.notes, unknown.notes) == ([], ["Not in the model's log, so taken to be a typical store: '33'."])
    assert np.ptp(unknown.uplift_interval) > 2 * np.ptp(known.uplift_interval)
    with pytest.warns(UserWarning, match="typical store"):
        model.predict(CATALOG.assign(store=33))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_predict_reads_like_and_a_chain_doubts_its_stores(model):
    offer = pd.DataFrame({"item": ["a", "h", "new"], "like": ["", "", "h"], "price": 2.0, "store": 3})
    chain = ao.fit_markov(world(0.6)[0])
    for fit in (model, chain):
        chances = fit.predict(offer)
        assert chances["new"] == pytest.approx(chances["h"])
    assert "cannot tell one store from another" in ao.plan(CATALOG, chain, max_items=4).notes[0]
    with pytest.raises(ao.InputError, match="but 'h' is"):
        model.predict(offer.assign(like=["", "", "H"]))
    with pytest.raises(ao.InputError, match=r"columns are \['item', 'like', 'store'\]"):
        model.predict(offer.drop(columns="price"))


def test_the_report_of_stores_states_its_limits_and_shared_notes_once(model, tmp_path):
    new = pd.DataFrame({"item": ["i"], "like": "h", "price": 2.0, "revenue": 1.0})
    catalog = pd.concat([CATALOG, new]).assign(name=lambda rows: "Soda " + rows["item"])
    catalog = pd.concat([catalog.assign(store=store) for store in (0, 1)])
    ao.plan(catalog, model, max_items=4, by="store").write_report(tmp_path / "stores.html")
    page = (tmp_path / "stores.html").read_text()
    for words in ("at most 4 items", "Soda i like Soda h", "A cautious 95% interval", "tastes come from its own sales"):
        assert page.count(words) == 1
