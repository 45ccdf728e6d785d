"""Learners on inputs that their papers rule out."""

import numpy as np
import pytest

import assortopt as ao

each_epoch_learner = pytest.mark.parametrize("kind", [ao.EpochUCB, ao.EpochThompson])


def share_lost(world, learner, horizon, **conditions):
    return ao.simulate(world, {"": learner}, horizon=horizon, seeds=2, **conditions).share_lost()[""].mean()


@each_epoch_learner
@pytest.mark.parametrize("delay", [0, ao.ExponentialDelay(20)])
def test_epoch_learners_learn_from_buyers_alone(kind, delay):
    problem = ao.Problem([10, 8], weights=[0.05, 0.9], max_items=1)  # the dearer item earns an eighth of the other
    assert share_lost(problem, kind, 3000, only_buyers=True, delay=delay) < 0.35


@each_epoch_learner
def test_epoch_learners_give_up_an_offer_that_never_sells(kind):
    learner = kind(2, 1, seed=0)
    assert {learner.select(None, [10, 8]).items[0] for _ in range(3000)} == {0, 1}


@each_epoch_learner
def test_a_late_report_replaces_the_refusal_that_an_epoch_learner_presumed(kind):
    learner = kind(1, 1, seed=0)
    first, second, third = (learner.select(None, [1]) for _ in range(3))
    learner.update(third, 0)
    assert (learner.n_epochs, learner.epochs[0], learner.purchases[0]) == (2, 2, 1)
    learner.update(first, 0)
    learner.update(second, None)
    assert (learner.n_epochs, learner.epochs[0], learner.purchases[0]) == (1, 1, 2)


@each_epoch_learner
def test_an_epoch_learner_counts_no_refusal_for_a_cancelled_offer(kind):
    learner = kind(1, 1, seed=0)
    presumed, waiting, bought = (learner.select(None, [1]) for _ in range(3))
    learner.cancel(waiting)
    learner.update(bought, 0)
    assert learner.n_epochs == 1
    learner.cancel(presumed.id)
    assert (learner.n_epochs, learner.epochs[0], learner.purchases[0]) == (0, 0, 1)
    with pytest.raises(ao.InputError, match="already updated or cancelled"):
        learner.cancel(presumed)


def test_epoch_ucb_lifts_its_cap_once_sales_refute_it():
    problem = ao.Problem([10, 9], weights=[2, 50], max_items=1)  # under the cap, the second is never tried
    assert share_lost(problem, ao.EpochUCB, 10_000) < 0.15


def test_epoch_ucb_keeps_its_cap_while_the_weights_do():
    problem = ao.Problem([10, 9], weights=[1, 1], max_items=1)
    assert share_lost(problem, ao.EpochUCB, 3000) == 0


@pytest.mark.parametrize("year", [False, True])
def test_ofu_learns_from_features_in_a_shops_units(year):
    assert share_lost(ao.ShopWorld(year=year), ao.OFUMNLPlus, 2000) < 0.1


def one_item_played(utility, n_rounds=4000, purchase_delay=0, only_buyers=False, **options):
    learner, rng = ao.OFUMNLPlus(1, 1, seed=0, **options), np.random.default_rng(0)
    buys = rng.random(n_rounds) < 1 / (1 + np.exp(-utility))
    for t in range(n_rounds):
        learner.select([[1.0]], [1.0])
        if not (buys[t] or only_buyers):
            learner.update(t, None)
        if t >= purchase_delay and buys[t - purchase_delay]:
            learner.update(t - purchase_delay, 0)
    return learner


def test_ofu_lifts_its_bound_on_theta_once_choices_refute_it(tmp_path):
    ao.save(one_item_played(-3), tmp_path / "learner")
    assert ao.load(tmp_path / "learner").theta == pytest.approx([-3], abs=0.5)


def test_ofu_keeps_a_warm_start_that_refutes_its_bound():
    learner = ao.OFUMNLPlus(1, 1)
    learner.prime(np.array([-3.0]), np.array([[400.0]]), 10_000)
    assert learner.theta == pytest.approx([-3])


def test_ofu_keeps_a_warm_start_in_the_users_units_when_it_centres_a_column():
    learner, years = ao.OFUMNLPlus(2, 1), np.array([[1.0, 2019.0], [1.0, 2021.0]])
    theta, information = np.array([-1012.0, 0.5]), 1e5 * years.T @ years
    learner.prime(theta, information, 10**6)
    learner.select(years, [1, 1])
    assert learner.theta == pytest.approx(theta)
    assert learner.information == pytest.approx(information, rel=1e-3)


def test_ofu_keeps_a_bound_that_theta_just_meets():
    assert one_item_played(-1).norm_bound == 1


@pytest.mark.parametrize("only_buyers", [False, True])
def test_ofu_keeps_a_bound_that_holds_while_purchases_are_on_their_way(only_buyers):
    learner = one_item_played(-0.5, 8000, purchase_delay=3000, only_buyers=only_buyers)
    assert learner.estimate.norm_bound == 1
    assert learner.theta == pytest.approx([-0.5], abs=0.25)


@pytest.mark.parametrize("utility", [-3, 3])
def test_ofu_lifts_a_wrong_bound_though_some_purchases_are_always_on_their_way(utility):
    assert one_item_played(utility, purchase_delay=50, only_buyers=True, window=5).norm_bound == np.inf


@pytest.mark.parametrize(("later_reward", "least", "most"), [(1, 1900, 2000), (-1, 1, 20)])
def test_the_dual_update_tries_again_after_a_loss(later_reward, least, most):
    learner, n_played = ao.LinearCBwK(1, budgets=[1000], horizon=2000, max_costs=[1], dual_update=True), 0
    for _ in range(2000):
        decision = learner.select([[1]])
        if decision.action is None:
            learner.update(decision)
        else:
            learner.update(decision, reward=later_reward if n_played else -1, costs=[0.1])
            n_played += 1
    assert least < n_played <= most
