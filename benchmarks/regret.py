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
    "ThompsonMNL": ThompsonMNL,
    "OFUMNLPlus": OFUMNLPlus,
    "greedy": partial(FisherUCB, exploration=0),
}
_FIRST_SEED, _RIVAL_SEEDS = 2027, 3


def rows() -> Iterator[Row]:
    for n_features in (5, 20):
        for equal in (True, False):
            name = f"benchmark, d = {n_features}, {'equal' if equal else 'unequal'}"
            yield _row(name, FreshFeatures(n_features=n_features, equal_revenues=equal), 3_000, 10)
    yield _row("rare purchases", RarePurchases(), 3_000, 5)
    yield _row("user × item", UserItemFeatures(), 3_000, 5)
    yield _row("fixed catalog", FixedCatalog(), 30_000, 10)
    yield _row("one-hot items", OneHotItems(), 30_000, 3, EpochUCB=EpochUCB, EpochThompson=EpochThompson)


def _row(name: str, environment: Any, horizon: int, n_seeds: int, **others: Any) -> Row:
    def regrets(learners: Any, count: int) -> Row:
        seeds = range(_FIRST_SEED, _FIRST_SEED + count)
        return mean_and_error(simulate(environment, learners, horizon=horizon, seeds=seeds, n_jobs=-1))

    main = regrets([FisherUCB, UCBMNL, CBMNL, MLEUCB, ExploreThenCommit], n_seeds)
    rivals = regrets(_RIVALS | others, _RIVAL_SEEDS)
    return {"environment": name, "T": f"{horizon:,}", "seeds": str(n_seeds)} | main | rivals
