"""UCB-MNL against a direct reading of Algorithm 1."""

import numpy as np
import pytest
from reference import exact_optimum, exact_revenue
from scipy.optimize import minimize
from scipy.special import logsumexp

import assortopt as ao
from assortopt.estimation import online

THETA = np.array([0.8, -0.5, 0.3])


def play(learner, rounds):
    """Rounds on features of ±1, so that the prior's precision is ridge × d. Yields each offer and its slot."""
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        features, revenues = rng.choice([-1.0, 1.0], (6, 3)), rng.uniform(1, 2, 6)
        decision = learner.select(features, revenues)
        offered = features[decision.items]
        slot = np.argmax(np.append(offered @ THETA, 0) + rng.gumbel(size=len(offered) + 1))
        learner.update(decision, [*decision.items, None][slot])
        yield features, revenues, decision.items, slot


def penalised_mle(rounds):
    def loss(theta):
        utilities = [(np.append(features[items] @ theta, 0), slot) for features, _, items, slot in rounds]
        return sum(logsumexp(row) - row[slot] for row, slot in utilities) + 3 * theta @ theta / 2

    return minimize(loss, np.zeros(3)).x


def test_each_offer_is_optimal_for_the_upper_bounds_of_the_mle():
    rounds = list(play(ao.UCBMNL(3, 2, radius=1.5, pilot=4, refit_growth=0, seed=0), 25))
    assert [len(items) for _, _, items, _ in rounds[:4]] == [2] * 4
    for t in range(4, 25, 3):
        gram = 3 * np.eye(3) + sum(features[items].T @ features[items] for features, _, items, _ in rounds[:t])
        features, revenues, items, _ = rounds[t]
        widths = np.sqrt(np.diag(features @ np.linalg.solve(gram, features.T)))
        case = {
            "revenues": revenues,
            "utilities": features @ penalised_mle(rounds[:t]) + 1.5 * widths,
            "max_items": 2,
        }
        assert exact_revenue(case, items) == pytest.approx(exact_optimum(case), rel=1e-6)


@pytest.mark.parametrize("stored", [online.MOST_STORED, 300])
def test_amortised_refits_and_folded_history_stay_near_the_mle(stored, monkeypatch):
    monkeypatch.setattr(online, "MOST_STORED", stored)
    learner = ao.UCBMNL(3, 2, seed=0)
    rounds = list(play(learner, 400))
    assert learner.theta == pytest.approx(penalised_mle(rounds), abs=0.03)


def test_the_given_oracle_is_called_every_round():
    seen = []

    def first_item(problem):
        seen.append(problem.max_items)
        return problem.solution([0])

    assert [items.tolist() for _, _, items, _ in play(ao.UCBMNL(3, 2, first_item, pilot=0), 5)] == [[0]] * 5
    assert seen == [2] * 5


def test_the_theory_radius_has_its_published_size_and_never_overflows():
    assert ao.UCBMNL(5, 5, radius="theory").radius_at(3000) == pytest.approx(2455, abs=1)
    for _, revenues, items, _ in play(ao.UCBMNL(3, 2, radius="theory", utility_bound=1e4, pilot=0), 20):
        assert items.tolist() == [revenues.argmax()]  # every item looks certain to sell
