"""Contextual learners under silence, batches, drift, offset columns and slots."""

import pickle
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pytest
from scipy.optimize import minimize

import assortopt as ao
from assortopt.estimation import online
from assortopt.learners import journal

THETA = np.array([-2.0, 0.6, -0.4])
LEARNERS = {
    "fisher": ao.FisherUCB,
    "thompson": ao.ThompsonMNL,
    "ucb": ao.UCBMNL,
    "mle": ao.MLEUCB,
    "ofu": ao.OFUMNLPlus,
    "cb": partial(ao.CBMNL, horizon=10**4, pilot=10**4),
    "commit": partial(ao.ExploreThenCommit, horizon=10**4, pilot=10**4),
}
each_learner = pytest.mark.parametrize("kind", LEARNERS.values(), ids=LEARNERS)


def visitor(rng):
    return np.column_stack([np.ones(6), rng.normal(size=(6, 2))]), rng.uniform(1, 2, 6)


def buy(rng, features, decision, theta=THETA, slots=(1, 1)):
    weights = np.exp(features[decision.ranking] @ theta) * slots[: len(decision.items)]
    slot = np.searchsorted(weights.cumsum(), rng.random() * (1 + weights.sum()))
    return int(decision.ranking[slot]) if slot < len(weights) else None


def play(learner, n_rounds, delay=lambda rng, t, bought: 0, theta=THETA, seed=0):
    """`delay` is the number of rounds until an outcome is reported, or None for never."""
    rng, due = np.random.default_rng(seed), {}
    for t in range(n_rounds):
        features, revenues = visitor(rng)
        decision = learner.select(features, revenues)
        chosen = buy(rng, features, decision, theta)
        if (wait := delay(rng, t, chosen is not None)) is not None:
            due.setdefault(t + int(wait), []).append((decision, chosen))
        for report in due.pop(t, []):
            learner.update(*report)
    return learner


def theta_of(learner):
    return learner.levels[0].theta if isinstance(learner, ao.CBMNL) else learner.theta


def only_buyers(rng, t, bought):
    return rng.exponential(100) if bought else None


@pytest.mark.parametrize(
    "delay",
    [
        only_buyers,
        lambda rng, t, bought: 0 if bought else None,
        lambda rng, t, bought: 0 if bought else 700,
        lambda rng, t, bought: rng.exponential(700),
        lambda rng, t, bought: 699 - t % 700,
        lambda rng, t, bought: 499 - t % 500 if bought else None,
    ],
    ids=["late buyers", "prompt buyers", "late refusals", "all late", "batches", "batches of buyers"],
)
def test_theta_is_right_however_outcomes_are_reported(delay):
    learner = play(ao.FisherUCB(3, 2, seed=0), 4000, delay)
    assert learner.theta == pytest.approx(THETA, abs=0.2)
    assert learner.changes == []


@each_learner
def test_every_learner_reads_silence_as_it_would_refusals(kind):
    silent, told = play(kind(3, 2, seed=0), 1500, only_buyers), play(kind(3, 2, seed=0), 1500)
    assert theta_of(silent) == pytest.approx(theta_of(told), abs=0.3)


@pytest.mark.parametrize("name", ["fisher", "ofu"])
def test_reading_theta_halfway_through_a_batch_of_reports_changes_nothing(name):
    read, unread, rng = LEARNERS[name](3, 2, seed=0), LEARNERS[name](3, 2, seed=0), np.random.default_rng(0)
    for _ in range(3):
        features, revenues = map(list, zip(*(visitor(rng) for _ in range(300)), strict=True))
        decisions = read.select_many(features, revenues)
        assert unread.select_many(features, revenues) == decisions
        outcomes = [(each.id, buy(rng, shown, each)) for shown, each in zip(features, decisions, strict=True)]
        for number, purchase in enumerate(outcome for outcome in outcomes[::-1] if outcome[1] is not None):
            read.update(*purchase)
            unread.update(*purchase)
            if number == 3:
                assert read.theta[0] < 0  # the silence shows
    assert read.theta.tolist() == unread.theta.tolist()


def test_a_cancelled_offer_narrows_no_width():
    learner, features = ao.UCBMNL(2, 1, window=0, pilot=0, refit_growth=0), np.eye(2)
    for decision in learner.select_many([features] * 20, [1, 1], available=[True, False]):
        learner.cancel(decision)
    learner.select(features, [1, 1])
    shown, not_shown = learner.estimate.gram_inverse.diagonal()
    assert shown >= not_shown / 2


@pytest.mark.parametrize("options", [{"max_pending": 6}, {"window": timedelta(hours=9), "slots": [0.5, 1]}])
@each_learner
def test_a_reloaded_learner_goes_on_identically_through_any_traffic(kind, options, tmp_path):
    kept, reloaded, rng = kind(3, 2, seed=0, **options), kind(3, 2, seed=0, **options), np.random.default_rng(0)
    silent = []
    for t in range(250):
        (features, revenues), at = visitor(rng), datetime(2026, 1, 1) + timedelta(hours=t)
        silent.append(kept.select(features, revenues, at=at))
        assert reloaded.select(features, revenues, at=at).ranking.tolist() == silent[-1].ranking.tolist()
        if rng.random() < 0.5:
            decision = silent.pop(rng.integers(len(silent)))
            for learner in (kept, reloaded):
                if t % 5 == 0:
                    learner.cancel(decision)
                else:
                    learner.update(decision, decision.items[0])
                if t % 5 == 1:
                    learner.correct(decision, None)
        if t % 70 == 69:
            ao.save(reloaded, tmp_path / "learner.ao")
            reloaded = ao.load(tmp_path / "learner.ao")
    assert theta_of(reloaded).tolist() == theta_of(kept).tolist()


def test_an_outage_of_reports_teaches_nothing():
    theta = (learner := play(ao.FisherUCB(3, 2, seed=0), 300)).theta
    assert play(learner, 2500, lambda *_: None).theta == pytest.approx(theta, abs=1e-12)


def test_offers_that_never_sell_are_given_up_without_any_report():
    assert play(ao.FisherUCB(3, 2, seed=0), 2100, lambda *_: None).theta[0] < -4


@pytest.mark.parametrize("limit", [{"window": 3}, {"max_pending": 3}, {"window": timedelta(minutes=3)}])
@pytest.mark.parametrize("most_stored", [online.MOST_STORED, 200])
def test_late_corrected_and_cancelled_outcomes_give_the_estimate_of_the_final_ones(limit, most_stored, monkeypatch):
    monkeypatch.setattr(online, "MOST_STORED", most_stored)
    late, prompt = (ao.UCBMNL(3, 2, seed=0, pilot=200, refit_growth=0, **options) for options in (limit, {}))
    rng, reports = np.random.default_rng(0), []
    for t in range(200):
        features, revenues = visitor(rng)
        decision = late.select(features, revenues, at=datetime(2026, 1, 1) + timedelta(minutes=t))
        reports.append((t, chosen := buy(rng, features, decision, THETA / 4), int(decision.items[0])))
        prompt.select(features, revenues)
        prompt.update(t, chosen) if t % 10 else prompt.cancel(t)
    assert late.theta[0] < -2  # all but the last few have lapsed
    for t, chosen, wrong in reports:
        if t % 10:
            late.update(t, wrong)
            late.correct(t, chosen)
        else:
            late.cancel(t)
    if most_stored > 200:
        assert late.theta == pytest.approx(prompt.theta, abs=1e-6)
    else:  # visits that are folded into a quadratic move the right way
        assert late.theta[0] > -2


NOON, FAR_OFF = datetime(2020, 1, 1, 12), datetime(2220, 1, 1, 12)


def n_lapsed_after(learner, at, size=1):
    learner.select_many([np.eye(3)] * size, np.ones(3), at=at)
    return sum(map(learner.ledger.has_lapsed, range(learner.ledger.n_decisions)))


@pytest.mark.parametrize("n_before", [0, 3])
@pytest.mark.parametrize("size", [1, 4])
def test_offers_with_a_time_far_in_the_future_lapse_with_their_neighbours(n_before, size):
    learner = ao.FisherUCB(3, 2, window=timedelta(hours=1))
    assert n_lapsed_after(learner, NOON, n_before) == n_lapsed_after(learner, FAR_OFF, size) == 0
    assert n_lapsed_after(learner, NOON + timedelta(minutes=1), 2) == 0
    assert n_lapsed_after(learner, NOON + timedelta(minutes=59)) == 0
    assert n_lapsed_after(learner, NOON + timedelta(minutes=62)) == n_before + size + 2


@pytest.mark.parametrize("error", [timedelta(hours=3), timedelta(days=365)], ids=["another zone", "another year"])
def test_a_report_with_a_time_in_the_future_makes_nothing_lapse(error):
    learner = ao.FisherUCB(3, 2, window=timedelta(hours=1))
    n_lapsed_after(learner, None, 3)
    learner.update(0, None, at=datetime.now() + error)
    assert n_lapsed_after(learner, None) == 0


def test_a_real_pause_is_believed_at_the_second_offer_or_at_once_if_it_ends_in_the_present():
    learner = ao.FisherUCB(3, 2, window=timedelta(hours=1))
    n_lapsed_after(learner, NOON, 3)
    assert [n_lapsed_after(learner, NOON + timedelta(days=7)) for _ in range(2)] == [0, 3]
    assert n_lapsed_after(learner, datetime.now()) == 5


@pytest.mark.parametrize("start", [NOON, FAR_OFF], ids=["past", "future"])
def test_weekly_batches_lapse_alike_whatever_the_machines_date(start):
    learner = ao.FisherUCB(3, 2, window=timedelta(hours=1))
    assert [n_lapsed_after(learner, start + timedelta(weeks=week), 5) for week in range(4)] == [0, 5, 10, 15]


def test_times_that_are_slightly_out_of_order_move_a_lapse_only_as_slightly():
    learner, rng = ao.FisherUCB(3, 2, window=timedelta(minutes=30)), np.random.default_rng(0)
    for minute in range(100):
        n_lapsed = n_lapsed_after(learner, NOON + timedelta(minutes=minute + rng.uniform(-2, 2)))
        assert abs(n_lapsed - max(minute - 30, 0)) <= 4


def test_an_offer_that_is_no_longer_kept_is_named(monkeypatch):
    monkeypatch.setattr(journal, "MOST_KEPT", 500)
    learner = play(ao.FisherUCB(3, 2, max_pending=10), 600, lambda rng, t, bought: 0 if t else None)
    for report in (learner.update, learner.correct):
        with pytest.raises(ao.InputError, match=r"decision 0 .* no longer kept"):
            report(0, None)
    learner.correct(590, None)
    with pytest.raises(ao.InputError, match="600 has no outcome to correct"):
        learner.correct(learner.select(np.eye(3), np.ones(3)), None)


def test_a_waiting_offer_takes_space_for_its_own_items():
    learner, features, sizes = ao.ThompsonMNL(100, 10, seed=0), np.eye(100), []
    for _ in range(2):
        decisions = learner.select_many([features] * 300, np.ones(100))
        sizes.append(len(pickle.dumps(learner)))
    assert (sizes[1] - sizes[0]) / 300 < 1000  # dense rows would take 8,000 bytes
    learner.update(decisions[0], item := decisions[0].items[3])
    assert learner.theta.argmax() == item


@pytest.mark.parametrize("name", ["fisher", "thompson", "ucb", "ofu"])
def test_a_batch_tries_every_item_as_single_calls_do(name):
    many, single = (LEARNERS[name](12, 2, seed=0) for _ in range(2))
    features, revenues = np.eye(12), np.ones(12)
    decisions = many.select_many(np.tile(features, (300, 1, 1)), revenues)
    assert decisions == [single.select(features, revenues) for _ in range(300)]
    assert len({tuple(decision.items) for decision in decisions}) > 10


def test_a_bad_visitor_is_named_and_leaves_nothing_waiting():
    learner, features = ao.FisherUCB(3, 2, rules=[ao.Include([0])]), np.ones((3, 2, 3))
    with pytest.raises(ao.InfeasibleError):
        learner.select_many(features, [1, 2], available=[[True, True], [True, True], [False, True]])
    features[2, 1, 0] = np.nan
    with pytest.raises(ao.InputError, match=r"visitor 2: features\[1, 0\]"):
        learner.select_many(features, [1, 2])
    assert not learner.ledger.pending


@pytest.mark.parametrize("limit", [{"window": 20}, {"max_pending": 20}, {}], ids=str)
@pytest.mark.parametrize(
    "delay",
    [
        lambda rng, t, bought: rng.exponential(700) if bought else None,
        lambda rng, t, bought: 1000 if bought else None,
        lambda rng, t, bought: 1000 if bought else 0,
    ],
    ids=["late buyers", "equally late buyers", "prompt refusals"],
)
def test_purchases_that_come_very_late_are_no_change_of_taste(limit, delay):
    assert play(ao.FisherUCB(3, 2, seed=0, **limit), 4000, delay).changes == []


@pytest.mark.parametrize("moved", [THETA * [1, -1, 1], THETA - [1, 0, 0]], ids=["tastes", "demand"])
@pytest.mark.parametrize(("delay", "window"), [(lambda *_: 0, None), (only_buyers, None), (only_buyers, 20)])
def test_a_change_is_noticed_dated_and_learnt(delay, window, moved):
    learner = play(ao.FisherUCB(3, 2, seed=0, window=window), 3000, delay)
    assert learner.changes == []
    assert play(learner, 3000, delay, moved, seed=1).theta == pytest.approx(moved, abs=0.2)
    assert 2800 <= learner.changes[-1] <= 4000


@pytest.mark.parametrize("watch_drift", [True, False])
def test_a_stale_warm_start_is_outgrown_if_drift_is_watched(watch_drift):
    learner = ao.FisherUCB(3, 2, watch_drift=watch_drift)
    learner.prime(THETA * [1, -1, 1], 1e5 * np.eye(3), 10**6)
    assert (play(learner, 2000).theta == pytest.approx(THETA, abs=0.25)) == watch_drift


def test_a_sound_warm_start_is_kept_while_the_first_purchases_are_on_their_way():
    learner = ao.FisherUCB(3, 2, seed=0)
    learner.prime(THETA, 1e3 * np.eye(3), 10**4)
    assert play(learner, 4000, lambda rng, t, bought: rng.exponential(700) if bought else None, seed=3).changes == []


@pytest.mark.parametrize("offset", [2020, 1.7e9])
@pytest.mark.parametrize("kind", [ao.FisherUCB, ao.OFUMNLPlus])
def test_an_offset_changes_no_decision(kind, offset):
    plain, shifted, rng = kind(3, 2), kind(3, 2), np.random.default_rng(0)
    for t in range(300):
        features, revenues = visitor(rng)
        features[:, 2] -= features[:, 2].mean() * (t == 0)
        decision = plain.select(features, revenues)
        assert shifted.select(np.add(features, [0, 0, offset]), revenues) == decision
        for learner in (plain, shifted):
            learner.update(t, buy(np.random.default_rng(t), features, decision))
    assert shifted.theta == pytest.approx(plain.theta - [offset * plain.theta[2], 0, 0], rel=1e-4)


def test_ofu_learns_beside_a_visitors_own_feature_that_is_centred():
    learner, rng = ao.OFUMNLPlus(4, 2, seed=0), np.random.default_rng(0)
    for age in [37.3, *rng.uniform(20, 60, 1000)]:  # the mean of six of the first has a rounding error
        features, revenues = visitor(rng)
        decision = learner.select(np.column_stack([features, np.full(6, age)]), revenues)
        learner.update(decision, buy(rng, features, decision))
    assert learner.theta[1:] == pytest.approx([*THETA[1:], 0], abs=0.3)


def test_the_likelihood_allows_for_slots():
    slots, rng, visits = np.array([1, 0.2]), np.random.default_rng(0), []
    learner = ao.UCBMNL(3, 2, seed=0, slots=slots, ridge=1e-9, pilot=300, refit_growth=0)
    for _ in range(300):
        features, revenues = visitor(rng)
        decision = learner.select(features, revenues)
        learner.update(decision, chosen := buy(rng, features, decision, THETA / 2, slots))
        visits.append((features[decision.ranking], decision.ranking == chosen))
    offered, bought = map(np.array, zip(*visits, strict=True))

    def loss(theta):
        weights = np.exp(offered @ theta) * slots
        return np.log1p(weights.sum(axis=1)).sum() - np.log(weights[bought]).sum()

    assert learner.theta == pytest.approx(minimize(loss, np.zeros(3)).x, abs=1e-3)


@each_learner
@pytest.mark.parametrize("slots", [None, [1, 0.6, 0.4]])
def test_the_best_item_comes_first(kind, slots):
    learner = kind(1, 3, seed=0, slots=slots)
    decision = learner.select(np.zeros((4, 1)), [10, 99, 12, 11], available=[True, False, True, True])
    assert (decision.items.tolist(), decision.ranking.tolist()) == ([0, 2, 3], [2, 3, 0])


@pytest.mark.parametrize(("window", "announces"), [(None, True), (None, False), (timedelta(hours=2), False)])
def test_one_busy_day_is_no_change_of_taste(window, announces):
    rng, learner = np.random.default_rng(1), ao.FisherUCB(3, 3, seed=0, window=window)
    features, revenues = np.column_stack([np.ones(20), rng.normal(size=(20, 2))]), rng.uniform(1, 2, 20)
    weights = np.exp(features @ THETA)
    for day, size in enumerate([500, 500, 500, 2500, 500]):
        at = datetime(2027, 1, 1 + day)
        if announces:
            decisions = learner.select_many([features] * size, revenues, at=at)
        else:
            decisions = [learner.select(features, revenues, at=at) for _ in range(size)]
        for decision in decisions:
            odds = np.append(weights[decision.items], 1)
            if (slot := rng.choice(len(odds), p=odds / odds.sum())) < len(decision.items):
                learner.update(decision, decision.items[slot])
    learner.select(features, revenues, at=datetime(2027, 1, 9))
    assert learner.changes == []
    assert learner.theta == pytest.approx(THETA, abs=0.35)


@pytest.mark.parametrize("delay", [lambda rng: 2000, lambda rng: rng.exponential(1000)], ids=["fixed", "random"])
def test_prompt_refusals_wait_for_slow_purchases(delay):
    learner = play(ao.FisherUCB(3, 2, seed=0), 4500, lambda rng, t, bought: bought * delay(rng))
    assert learner.theta == pytest.approx(THETA, abs=0.2)
    assert learner.changes == []


@pytest.mark.parametrize("limit", [{}, {"window": 100}, {"max_pending": 20}])
def test_a_held_refusal_is_a_report_and_counts_once_in_the_end(limit, tmp_path):
    learner = play(ao.FisherUCB(3, 2, seed=0, watch_drift=False, **limit), 1000, lambda rng, t, bought: 200 * bought)
    refused = learner.select(*visitor(np.random.default_rng(0)))
    learner.update(refused, None)
    assert learner._journal.outcome(refused.id) == journal.HELD
    ao.save(learner, tmp_path / "learner.ao")
    learner = ao.load(tmp_path / "learner.ao")
    with pytest.raises(ao.InputError, match="already updated"):
        learner.update(refused, None)
    learner.correct(refused, refused.items[0])
    outcomes = play(learner, 1500)._journal.rows_from(0)[:, journal.OUTCOME]
    assert journal.HELD not in outcomes[:1001]
    assert learner.estimate.n_visits == np.isin(outcomes, [journal.WAITING, journal.HELD], invert=True).sum()


@pytest.mark.parametrize(("end", "n_days_complete"), [("purchases", 6), ("cancellations", 6), ("older purchases", 5)])
def test_held_refusals_count_once_no_offer_as_old_is_silent(end, n_days_complete):
    learner, rng, purchases = ao.FisherUCB(3, 2, seed=0), np.random.default_rng(0), []
    for day in range(6):
        features, revenues = map(list, zip(*(visitor(rng) for _ in range(200)), strict=True))
        decisions = learner.select_many(features, revenues)
        outcomes = [(each, buy(rng, shown, each)) for shown, each in zip(features, decisions, strict=True)]
        purchases.append([outcome for outcome in outcomes if outcome[1] is not None])
        refusals = [outcome for outcome in outcomes if outcome[1] is None]
        for outcome in refusals + (purchases[day - 3] if day >= 3 else []):
            learner.update(*outcome)
    assert journal.HELD in learner._journal.rows_from(0)[:1000, journal.OUTCOME]
    for day in range(3, n_days_complete):
        for decision, chosen in purchases[day]:
            learner.cancel(decision) if end == "cancellations" else learner.update(decision, chosen)
    theta = learner.theta
    learner.select(*visitor(rng))
    assert journal.HELD not in learner._journal.rows_from(0)[: 200 * n_days_complete, journal.OUTCOME]
    assert theta == pytest.approx(learner.estimate.theta)


def test_held_refusals_count_at_the_last_report_however_soon_it_follows_a_review():
    learner = play(ao.FisherUCB(3, 2, seed=0, watch_drift=False), 1000, lambda rng, t, bought: 200 * bought)
    learner.expect_batch(0)  # reviews
    for key in list(learner.ledger.pending):
        learner.update(key, None)
    learner.select(*visitor(np.random.default_rng(0)))
    assert learner.estimate.n_visits == 1000
