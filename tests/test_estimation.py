"""The estimates' kernels, against plain NumPy and SciPy."""

import numpy as np
import pytest
from scipy.special import log_softmax
from scipy.stats import multivariate_normal

from assortopt.estimation.confidence import bounds, cholesky
from assortopt.estimation.drift import _add_evidence
from assortopt.estimation.history import History
from assortopt.estimation.likelihood import Visits


def positive_definite(rng, size):
    root = rng.normal(size=(size + 3, size)) * 10.0 ** rng.uniform(-3, 3, size)
    return root.T @ root


@pytest.mark.parametrize("has_outside", [True, False])
@pytest.mark.parametrize(("n_features", "n_visits"), [(1, 1), (3, 40), (15, 2500), (16, 40), (30, 1500)])
def test_the_likelihood_of_ragged_visits_matches_its_definition(n_features, n_visits, has_outside):
    rng = np.random.default_rng(0)
    starts = np.append(0, rng.integers(2, 7, n_visits).cumsum())
    features, theta = rng.normal(size=(starts[-1], n_features)), rng.normal(size=n_features)
    purchases, leavers = rng.random(starts[-1]), rng.random(n_visits) * has_outside
    loss, gradient, hessian = 0.0, np.zeros(n_features), np.zeros((n_features, n_features))
    for visit in range(n_visits):
        rows = slice(starts[visit], starts[visit + 1])
        x, counts = features[rows], purchases[rows]
        if has_outside:
            x, counts = np.vstack([x, np.zeros(n_features)]), np.append(counts, leavers[visit])
        logs = log_softmax(x @ theta)
        chances = np.exp(logs)
        loss -= counts @ logs
        gradient += (counts.sum() * chances - counts) @ x
        hessian += counts.sum() * x.T @ (np.diag(chances) - np.outer(chances, chances)) @ x
    trials = np.add.reduceat(purchases, starts[:-1]) + leavers
    found = Visits(features, starts, purchases, trials, has_outside=has_outside).expand(theta)
    for part, expected in zip(found, (loss, gradient, hessian), strict=True):
        np.testing.assert_allclose(part, expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("n_features", [1, 5, 11, 12, 40])
@pytest.mark.parametrize("n_items", [0, 1, 257, 2100])
def test_confidence_bounds_match_their_definition(n_features, n_items):
    rng = np.random.default_rng(0)
    features, theta = rng.normal(size=(n_items, n_features)), rng.normal(size=n_features)
    matrix = positive_definite(rng, n_features)
    widths = 1.5 * np.sqrt(np.einsum("ij,jk,ik->i", features, matrix, features))
    np.testing.assert_allclose(bounds(features, theta, matrix, 1.5), [features @ theta + widths, widths], rtol=1e-8)


def test_cholesky_matches_lapack_and_survives_a_singular_matrix():
    matrix = positive_definite(np.random.default_rng(0), 7)
    np.testing.assert_allclose(cholesky(matrix), np.linalg.cholesky(matrix), rtol=1e-9)
    root = cholesky(np.ones((4, 4)))
    np.testing.assert_allclose(root @ root.T, 1, rtol=1e-9)


def test_the_evidence_for_a_change_is_the_bayes_factor_of_two_normal_laws():
    rng = np.random.default_rng(0)
    root, gradient, units = rng.normal(size=(9, 4)), rng.normal(size=4), rng.uniform(0.5, 2, 4)
    hessian = root.T @ root
    laws = hessian + hessian @ np.diag(units**2) @ hessian, hessian  # of the gradient, with a shift and without
    shifted, steady = (multivariate_normal(cov=law).logpdf(gradient) for law in laws)
    assert _add_evidence(gradient, hessian, units, np.zeros(4), np.eye(4)) == pytest.approx(shifted - steady)


def test_a_stretch_of_the_history_counts_only_the_visits_whose_keys_are_in_range():
    rng, history, wanted = np.random.default_rng(0), History(2), History(2)
    for key in rng.permutation(300).tolist():
        offered, slot = rng.normal(size=(rng.integers(1, 4), 2)), int(rng.integers(-1, 1))
        history.append(offered, slot, key)
        if key % 7 == 0:
            history.revise(key, None)
        elif 100 <= key < 180:
            wanted.append(offered, slot, key)
    theta = np.array([0.3, -0.5])
    for part, expected in zip(history.between(100, 180).expand(theta), wanted.visits().expand(theta), strict=True):
        np.testing.assert_allclose(part, expected)
    assert history.between(400, 500).expand(theta).loss == 0
