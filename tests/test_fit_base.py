"""What planning uses of a fit: its choice model for a catalog, and draws of it."""

import numpy as np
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
