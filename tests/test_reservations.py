"""Budgets and stock when outcomes are late, or only conversions are reported."""

from datetime import datetime, timedelta

import numpy as np
import pytest

import assortopt as ao
from assortopt.learners import journal

ONE = np.ones((1, 1))
KINDS = ["conversion", "dual", "linear", "linear-conversion", "policy", "stock"]


class Shop:
    """Any of the learners, with one offer that earns 2 and uses 1 if it converts."""

    def __init__(self, kind, limit, horizon, **options):
        self.kind, limits = kind, {"budgets": [limit], "horizon": horizon, **options}
        tables = {"features": [ONE], "rewards": 2 * ONE, "costs": [ONE]}
        self.learner, self.context = {
            "conversion": lambda: (ao.ConversionCBwK(**tables, **limits, seed=0), [0]),
            "dual": lambda: (ao.DualPacing(1, **limits), [ONE, [2], ONE]),
            "linear": lambda: (ao.LinearCBwK(1, max_costs=[1], **limits, seed=0), [ONE]),
            "linear-conversion": lambda: (ao.LinearConversion(**tables, **limits), [0]),
            "policy": lambda: (ao.PolicyCBwK(1, 1, max_costs=[1], **limits, seed=0), [[0]]),
            "stock": lambda: (ao.StockAware(ao.FisherUCB(1, 1), stock=limits.pop("budgets"), **limits), [ONE, [2]]),
        }[kind]()

    def offer(self, **time):
        """The id of the next decision, or None if it offers nothing."""
        decision = self.learner.select(*self.context, **time)
        return decision.id if (len(decision.items) if self.kind == "stock" else decision.action == 0) else None

    def first_offer(self, **time):
        return next(key for key in (self.offer(**time) for _ in range(100)) if key is not None)

    def report(self, key, converted):
        if self.kind in ("linear", "policy"):
            self.learner.update(key, reward=2.0 * converted, costs=[float(converted)])
        else:
            self.learner.update(key, (0 if converted else None) if self.kind == "stock" else converted)

    def run(self, rounds, chance, mean_delay, only_converters, seed=0):
        """Whether each decision converted."""
        rng, due, sales = np.random.default_rng(seed), {}, []
        for t in range(rounds):
            key, converts, delay = self.offer(), bool(rng.random() < chance), int(rng.exponential(mean_delay))
            sales.append(key is not None and converts)
            if key is not None and (converts or not only_converters):
                due.setdefault(t + delay, []).append((key, converts))
            for outcome in due.pop(t, []):
                self.report(*outcome)
        return sales


@pytest.mark.parametrize("kind", KINDS)
def test_a_reservation_is_freed_by_cancel_or_by_the_window_and_a_late_conversion_is_charged(kind):
    shop, noon = Shop(kind, 10, 10, window=timedelta(hours=1)), datetime(2027, 1, 1, 12)
    cancelled, late = shop.first_offer(at=noon), shop.first_offer(at=noon)
    assert shop.learner.remaining == [8]
    shop.learner.cancel(cancelled)
    assert shop.learner.remaining == [9]
    with pytest.raises(ao.InputError, match=f"decision {cancelled} was already"):
        shop.report(cancelled, True)
    shop.first_offer(at=noon + timedelta(hours=2))
    assert shop.learner.remaining == [9]
    shop.report(late, True)
    assert shop.learner.remaining == [8]


@pytest.mark.parametrize("days_off", [2, 365, 40_000, -2, -9000])
@pytest.mark.parametrize("kind", ["dual", "stock"])
def test_a_mistyped_time_neither_frees_reservations_nor_holds_them(kind, days_off):
    shop, noon = Shop(kind, 1000, 100, window=timedelta(minutes=10)), datetime(2020, 1, 1, 12)
    for minute in range(60):
        assert shop.offer(at=noon + timedelta(minutes=minute, days=days_off * (minute == 20))) is not None
        assert abs(1000 - shop.learner.remaining[0] - min(minute + 1, 11)) <= 2 * (20 <= minute <= 31)


def test_a_late_conversion_replaces_the_presumed_refusal_and_cancel_takes_it_back():
    shop = Shop("conversion", 10, 10, window=1)
    first, second, *_ = (shop.first_offer() for _ in range(4))
    model = shop.learner.model
    assert (model.trials, model.successes) == (2, 0)
    shop.report(first, True)
    assert (model.trials, model.successes) == (2, 1)
    shop.learner.cancel(second)
    assert (model.trials, model.successes) == (1, 1)


@pytest.mark.parametrize("options", [{}, {"window": 10}])
@pytest.mark.parametrize("kind", ["conversion", "dual", "linear", "policy"])
def test_the_conversion_rate_is_learnt_from_converters_alone(kind, options):
    shop = Shop(kind, 5000, 1000, **options)
    sales, learner = shop.run(1000, 0.3, 20, only_converters=True), shop.learner
    if kind in ("linear", "policy"):
        learnt = learner.outcomes.mean[1]
    else:
        learnt = 1 / (1 + np.exp(-(learner.estimate if kind == "dual" else learner).theta[0]))
    assert learnt == pytest.approx(np.mean(sales), abs=0.025)


@pytest.mark.parametrize("kind", KINDS)
def test_unreported_refusals_raise_an_error_that_reporting_them_clears(kind):
    shop = Shop(kind, 100, 1000)
    with pytest.raises(ao.InputError, match="window="):
        shop.run(1000, 0.2, 3, only_converters=True)
    for key in list(shop.learner.ledger.pending):
        shop.report(key, False)
    assert shop.first_offer() is not None


@pytest.mark.parametrize("chance", [0.2, 1.0])
@pytest.mark.parametrize("kind", ["conversion", "stock"])
def test_outcomes_that_are_merely_late_block_without_an_error(kind, chance):
    for seed in range(4):
        assert 0 < sum(Shop(kind, 10, 300).run(300, chance, 100, only_converters=False, seed=seed)) <= 10


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "linear-conversion"])
def test_risk_spends_most_of_a_limit_that_only_converters_report_on(kind):
    assert 120 < sum(Shop(kind, 150, 1500, window=5, risk=1e-3).run(1500, 0.3, 30, only_converters=True)) <= 150


class Always:
    """Offers whatever it may, at any price."""

    def select(self, features, revenues, available):
        return ao.Decision(np.flatnonzero(available))

    def update(self, decision, chosen):
        pass


def test_risk_allows_for_lapsed_offers_where_a_short_window_alone_oversells():
    sold = []
    for risk in (0, 1e-3):
        shop = Shop("stock", 100, 700, window=5, risk=risk)
        shop.learner.learner = Always()
        sold.append(sum(shop.run(700, 0.3, 30, only_converters=True)))
    assert sold[0] > 100 >= sold[1] > 85


def test_risk_is_not_exceeded_by_a_learner_that_never_paces_itself():
    def n_sold(seed, risk):
        shop = Shop("stock", 20, 250, risk=risk)
        shop.learner.learner = Always()
        return sum(shop.run(250, 0.2, 30, only_converters=False, seed=seed))

    careful, hard = (np.array([n_sold(seed, risk) for seed in range(20)]) for risk in (0.1, 0))
    assert (careful > 20).mean() <= 0.1
    assert careful.mean() > hard.mean() + 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_saved_learner_goes_on_as_the_original_does(kind, tmp_path):
    shop, twin = (Shop(kind, 60, 400, window=30, risk=0.01) for _ in range(2))
    shop.run(200, 0.3, 10, only_converters=True)
    ao.save(shop.learner, tmp_path / "learner.ao")
    twin.learner = ao.load(tmp_path / "learner.ao")
    assert twin.run(200, 0.3, 10, only_converters=True) == shop.run(200, 0.3, 10, only_converters=True)
    assert twin.learner.remaining == shop.learner.remaining


def test_a_batch_of_offers_shares_the_stock_and_a_bad_one_reserves_nothing():
    learner, features = ao.StockAware(ao.FisherUCB(1, 1), stock=[3], horizon=5), np.ones((5, 1, 1))
    with pytest.raises(ao.InputError, match="visitor 2: revenues"):
        learner.select_many(features, [[2], [2], [np.nan], [2], [2]])
    assert learner.ledger.n_decisions == 0  # so no round of the horizon is lost
    assert [len(decision.items) for decision in learner.select_many(features, [2])] == [1, 1, 1, 0, 0]


def test_a_batch_that_fails_halfway_frees_its_stock():
    learner = ao.StockAware(ao.FisherUCB(1, 1, rules=[ao.Include([0])]), stock=[9], horizon=5)
    with pytest.raises(ao.InfeasibleError):
        learner.select_many(np.ones((3, 1, 1)), [2], available=[[True], [True], [False]])
    assert learner.remaining == [9]


def test_stock_is_settled_for_an_offer_that_the_learner_inside_has_forgotten(monkeypatch):
    monkeypatch.setattr(journal, "MOST_KEPT", 200)
    learner = ao.StockAware(ao.FisherUCB(1, 1, max_pending=5), stock=[300], horizon=300, window=100)
    sold, never_shown = learner.select_many([ONE, ONE], [2])
    for _ in range(200):
        learner.update(learner.select(ONE, [2]), None)
    assert not learner.learner.remembers(sold.id)
    learner.update(sold, 0)
    learner.cancel(never_shown)
    assert learner.remaining == [299]


def test_a_waiting_action_keeps_its_own_features_only():
    learner = ao.DualPacing(3, budgets=[100], horizon=100)
    decision = learner.select(np.ones((500, 3)), np.ones(500), np.ones((500, 1)))
    _, _, (_, features) = learner.ledger.find(decision)
    assert features.shape == (3,)
    assert features.base is None


@pytest.mark.parametrize("bad", [{"risk": 1}, {"risk": -0.1}, {"window": -1}])
def test_bad_settings_are_named(bad):
    with pytest.raises(ao.InputError, match=next(iter(bad))):
        Shop("dual", 1, 1, **bad)
