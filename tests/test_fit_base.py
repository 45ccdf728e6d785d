"""What planning uses of a fit: its choice model for a catalog, and draws of it."""

import numpy as np
import pandas as pd
import pytest

import assortopt as ao
from assortopt.io.formats import read_table


def test_draws_spread_as_the_covariance_says_and_keep_a_stated_market_share():
    model, table = ao.fit(ao.read_log("examples/visits.csv")), read_table("examples/catalog.csv", [])
    rows, current = np.array([5, 1, 3, 0]), np.array([0, 2])
    matrix = model.design.matrix(table, rows)
    assert model.choice_model(table, rows).utilities == pytest.approx(matrix @ model.theta)
    utilities = np.array([draw.utilities for draw in model.draws(table, rows, 4050, np.random.default_rng(0))])
    assert len(utilities) == 4050
    assert utilities.var(axis=0) == pytest.approx((matrix @ model.covariance @ matrix.T).diagonal(), rel=0.1)
    for draw in model.draws(table, rows, 3, np.random.default_rng(0), market_share=(0.3, current)):
        assert draw.probabilities(current).sum() == pytest.approx(0.3)


def test_a_score_has_the_yardstick_of_shares_and_unpacks_in_three():
    picks = np.repeat([0, 1, 2, 3], [500, 300, 100, 100])  # 3 is no purchase
    items = np.tile(np.arange(3), 1000)
    log = ao.read_log(pd.DataFrame({"visit": np.arange(3000) // 3, "item": items, "chosen": items == picks.repeat(3)}))
    score, shares = ao.fit(log, item_effects=True).score(log), np.array([0.5, 0.3, 0.1, 0.1])
    assert tuple(score) == pytest.approx((1000, shares @ np.log(shares), -np.log(4)))
    assert score.by_share == score._asdict()["by_share"] == pytest.approx(shares @ np.log(shares), abs=1e-5)


def test_an_unseen_category_does_not_abort_a_score():
    frame = pd.read_csv("examples/visits.csv").merge(pd.read_csv("examples/catalog.csv")[["item", "brand"]])
    model = ao.fit(ao.read_log(frame), ["price", "brand", "price:brand"], item_effects=False)
    score = model.score(ao.read_log(frame.replace({"brand": {"Birch": "Elm"}})))
    assert score.uniform < score.log_likelihood < model.score(ao.read_log(frame)).log_likelihood


def test_an_unseen_item_is_scored_as_the_median_one():
    frame = pd.read_csv("examples/visits.csv")
    model = ao.fit(ao.read_log(frame), ["price"], item_effects=True)
    effects = pd.Series(model.theta[1:], model.design.factors[0].levels).sort_values()
    renamed = frame.replace({"item": {effects.index[len(effects) // 2]: "novel"}})
    assert model.score(ao.read_log(renamed)) == pytest.approx(model.score(ao.read_log(frame)))
