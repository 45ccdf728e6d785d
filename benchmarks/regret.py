"""The regret of each MNL learner, with its defaults, in each environment."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from assortopt.learners.cb_mnl import CBMNL
from assortopt.learners.epochs import EpochThompson, EpochUCB
from assortopt.learners.explore_then_commit import ExploreThenCommit
from assortopt.learners.fisher_ucb import FisherUCB
from assortopt.learners.mle_ucb import MLEUCB
from assortopt.learners.ofu_mnl_plus import OFUMNLPlus
from assortopt.learners.thompson import ThompsonMNL
from assortopt.learners.ucb_mnl import UCBMNL
from assortopt.simulation.mnl import FixedCatalog, FreshFeatures, OneHotItems, RarePurchases, UserItemFeatures
from assortopt.simulation.runner import simulate
from benchmarks.race import Row, mean_and_error

_RIVALS: dict[str, Any] = {
    "UCBMNL": UCBMNL,
    "ThompsonMNL": ThompsonMNL,
    "OFUMNLPlus": OFUMNLPlus,
    "greedy": partial(FisherUCB, exploration=0),
}
_FIRST_SEED = 2027


def rows() -> Iterator[Row]:
    for n_features in (5, 20):
        for equal in (True, False):
            name = f"benchmark, d = {n_features}, {'equal' if equal else 'unequal'}"
            yield _row(name, FreshFeatures(n_features=n_features, equal_revenues=equal), 3_000, 200)
    yield _row("rare purchases", RarePurchases(), 3_000, 20)
    yield _row("user × item", UserItemFeatures(), 3_000, 20)
    yield _row("fixed catalog", FixedCatalog(), 30_000, 12)
    yield _row("one-hot items", OneHotItems(), 30_000, 12, EpochUCB=EpochUCB, EpochThompson=EpochThompson)


def _row(name: str, environment: Any, horizon: int, n_seeds: int, **others: Any) -> Row:
    def regrets(learners: Any, count: int) -> Row:
        seeds = range(_FIRST_SEED, _FIRST_SEED + count)
        return mean_and_error(simulate(environment, learners, horizon=horizon, seeds=seeds, n_jobs=-1))

    n_for_rivals, n_for_slow = (10, 4) if horizon < 10_000 else (4, 2)
    cells = regrets([FisherUCB], n_seeds) | regrets(_RIVALS, n_for_rivals)
    cells |= regrets([CBMNL, MLEUCB, ExploreThenCommit], n_for_slow) | (regrets(others, n_for_rivals) if others else {})
    return {"environment": name, "T": f"{horizon:,}", "seeds": f"{n_seeds} / {n_for_rivals} / {n_for_slow}"} | cells
