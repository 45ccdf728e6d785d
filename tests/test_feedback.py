"""Late, silent and batched outcomes in `simulate`, and the shop's worlds."""

import numpy as np
import pytest

import assortopt as ao


class Diary:
    """Offers the dearest items, and notes how many decisions it had made when each outcome came."""

    def __init__(self, reverse=False):
        self.n_made, self.heard, self.reverse = 0, [], reverse

    def select(self, features, revenues, available=True):
        self.n_made += 1
        items = np.argsort(-revenues * available)[:3]
        items = items[np.broadcast_to(available, revenues.shape)[items]]
        return ao.Decision(items[::-1] if self.reverse else items, id=self.n_made - 1)

    def update(self, decision, chosen):
        self.heard.append((decision.id, self.n_made, chosen))


def heard(world=None, **conditions):
    diary = Diary()
    ao.simulate(world or ao.FreshFeatures(n_items=6), {"": lambda: diary}, horizon=200, seeds=1, **conditions)
    return diary.heard


def test_conditions_change_what_is_heard_and_when_but_not_the_customers():
    at_once = heard()
    assert [(key, made) for key, made, _ in at_once] == [(t, t + 1) for t in range(200)]
    assert heard(delay=7) == heard(delay=lambda rng: 6.5) == [(t, made + 7, item) for t, made, item in at_once[:-7]]
    assert heard(only_buyers=True) == [row for row in at_once if row[2] is not None] != at_once
    assert heard(batch=50) == [(t, 50 * (t // 50 + 1), item) for t, _, item in at_once]
    assert np.mean([made - t for t, made, _ in heard(delay=ao.ExponentialDelay(5))]) == pytest.approx(6.5, abs=1.2)


def test_a_batch_is_one_call_of_select_many():
    shapes = []

    class Batched(Diary):
        def select_many(self, features, revenues):
            shapes.append(features.shape)
            return [self.select(*visit) for visit in zip(features, revenues, strict=True)]

    ao.simulate(ao.OneHotShop(n_items=6), [Batched], horizon=25, seeds=1, batch=10)
    assert shapes == [(10, 6, 6), (10, 6, 6), (5, 6, 6)]


@pytest.mark.parametrize("bad", [{"delay": -1}, {"delay": lambda rng: np.nan}, {"batch": 0}, {"only_buyers": "no"}])
def test_bad_conditions_are_named(bad):
    with pytest.raises(ao.InputError, match=next(iter(bad))):
        heard(**bad)


def test_slots_show_the_order_and_the_share_lost_is_of_the_best_revenue():
    problem = ao.Problem([3, 8, 6], weights=[0.5, 0.2, 0.8], slots=[1, 0.6, 0.1])
    lost = ao.simulate(problem, {"down": Diary(), "up": Diary(True)}, horizon=5, seeds=1).share_lost().loc[0]
    earned = np.array([(1.6 + 2.88 + 0.15) / (1.2 + 0.48 + 0.05), (1.5 + 2.88 + 0.16) / (1.5 + 0.48 + 0.02)])
    assert lost.tolist() == pytest.approx(1 - earned / ao.solve(problem).revenue)


def test_a_year_changes_no_customer_and_drift_only_the_traits():
    assert heard(ao.ShopWorld(year=True)) == heard(ao.ShopWorld())
    still, abrupt, slow = (
        np.array(list(ao.ShopWorld(drift=drift).thetas(np.random.default_rng(0), 10)))
        for drift in (None, "abrupt", "slow")
    )
    assert (still == still[0]).all()
    assert (abrupt != still).tolist() == [[False] * 6] * 5 + [[False] * 2 + [True] * 4] * 5
    assert slow[5] == pytest.approx((abrupt[0] + abrupt[-1]) / 2)


def test_late_news_of_stock_oversells_and_the_excess_earns_nothing():
    run = ao.simulate(ao.StockedShop(n_items=3, units=1), [Diary], horizon=2000, seeds=1, delay=2000).runs[0]
    assert run.amounts["overspent"].sum() == max(run.amounts[f"spent_{item}"].sum() for item in range(3)) - 1 > 0
    assert np.count_nonzero(run.amounts["reward"]) <= 3
