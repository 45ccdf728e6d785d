"""Logs in which one cause can pass for another, against the truth that they were simulated from."""

import numpy as np
import pandas as pd
import pytest

import assortopt as ao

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
