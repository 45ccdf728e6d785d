"""Learners and oracles that threads share."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest

import assortopt as ao

WORLD = np.random.default_rng(0).random((6, 3, 5))
LIMITS = {"budgets": [90, 120], "horizon": 2000}
MENU = {"features": WORLD[..., :2], "rewards": WORLD[..., 2], "costs": WORLD[..., 3:]}
LEARNERS = {
    "fisher": lambda: ao.FisherUCB(2, 2),
    "ucb": lambda: ao.UCBMNL(2, 2, seed=0),
    "cb": lambda: ao.CBMNL(2, 2, horizon=200, seed=0),
    "thompson": lambda: ao.ThompsonMNL(2, 2, seed=0),
    "ofu": lambda: ao.OFUMNLPlus(2, 2),
    "epoch-ucb": lambda: ao.EpochUCB(6, 2),
    "epoch-thompson": lambda: ao.EpochThompson(6, 2, seed=0),
    "stock": lambda: ao.StockAware(ao.FisherUCB(2, 2), stock=[40] * 6, horizon=2000),
    "conversion": lambda: ao.ConversionCBwK(**MENU, **LIMITS, seed=0),
    "linear": lambda: ao.LinearCBwK(**MENU, **LIMITS),
    "dual": lambda: ao.DualPacing(2, **LIMITS),
}


@pytest.fixture(params=LEARNERS)
def learner(request):
    return LEARNERS[request.param]()


def select(learner, t):
    if isinstance(learner, ao.DualPacing):
        return learner.select(*(table[t % 6] for table in MENU.values()))
    if hasattr(learner, "menu"):
        return learner.select(t % 6)
    return learner.select(WORLD[:, t % 3, :2], 1 + WORLD[:, t % 3, 2])


def update(learner, decision):
    buys = decision.id % 3 == 0
    if hasattr(decision, "action"):
        learner.update(decision, buys)
    else:
        learner.update(decision, decision.items[0] if buys and len(decision.items) else None)


def play(learner, rounds):
    made = []
    for t in range(rounds):
        made.append(select(learner, t))
        update(learner, made[-1])
    return made


def test_four_threads_lose_no_decision_and_no_outcome(learner):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            made = [decision for some in pool.map(play, [learner] * 4, [100] * 4) for decision in some]
    finally:
        sys.setswitchinterval(interval)
    assert sorted(decision.id for decision in made) == list(range(400))
    assert not learner.ledger.pending
    assert np.isfinite(getattr(learner, "theta", 0)).all()
    if hasattr(learner, "guard"):
        sold = [(t % 100 % 6, d.action) for t, d in enumerate(made) if d.id % 3 == 0 and d.action is not None]
        assert learner.remaining == pytest.approx(LIMITS["budgets"] - sum(MENU["costs"][cell] for cell in sold))


def test_every_call_waits_for_the_lock(learner, tmp_path):
    play(learner, 3)
    waiting = select(learner, 0)
    calls = [lambda: select(learner, 1), lambda: update(learner, waiting), lambda: ao.save(learner, tmp_path / "s")]
    calls += [
        lambda name=name: getattr(learner, name) for name in ("theta", "remaining") if hasattr(type(learner), name)
    ]
    with ThreadPoolExecutor(5) as pool, learner.lock:
        play(learner, 1)  # its holder may go on
        futures = [pool.submit(call) for call in calls]
        assert not wait(futures, timeout=0.05).done
    assert [future.exception() for future in futures] == [None] * len(calls)


def test_a_learner_saved_while_others_play_is_whole(learner, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        players = [pool.submit(play, learner, 100) for _ in range(2)]
        for _ in range(5):
            ao.save(learner, tmp_path / "state")
            loaded = ao.load(tmp_path / "state")
            for key, (decision, _record) in list(loaded.ledger.pending.items()):
                loaded.update(key, False if hasattr(decision, "action") else None)
            if isinstance(loaded, ao.FisherUCB):
                assert loaded.estimate.n_visits == loaded.ledger.n_decisions
    assert [player.exception() for player in players] == [None, None]


def test_the_stock_that_a_thread_has_read_stays_as_it_was():
    learner = LEARNERS["stock"]()
    before, decision, during = learner.remaining, select(learner, 0), learner.remaining
    learner.update(decision, None)
    assert (before.sum(), during.sum()) == (240, 240 - len(decision.items))


def test_each_kind_of_copy_has_its_own_lock_and_goes_on_identically(learner):
    play(learner, 5)
    vars(bare := type(learner).__new__(type(learner))).update(copy.deepcopy(vars(learner)))
    copies = [bare, copy.deepcopy(learner), *(pickle.loads(pickle.dumps(learner, protocol)) for protocol in (2, 5))]
    assert len({id(each.lock) for each in [learner, *copies]}) == 5
    assert [play(each, 5) for each in copies] == [play(learner, 5)] * 4


def test_column_generation_survives_another_threads_solve_at_any_moment():
    class Interrupted(ao.ColumnGeneration):
        """Each read of the prices is followed by another thread's solve, with another number of budgets."""

        def __getattribute__(self, name):
            value = super().__getattribute__(name)
            if name == "prices":
                self.prices = np.ones(5)
            return value

    problem = ao.PolicyProblem(rewards=MENU["rewards"], costs=MENU["costs"], context_probs=np.full(6, 1 / 6), **LIMITS)
    oracle, expected = Interrupted(), ao.PolicyLP()(problem)
    oracle.prices = np.zeros(2)
    assert oracle(problem).shadow_prices == pytest.approx(expected.shadow_prices, rel=1e-5)
