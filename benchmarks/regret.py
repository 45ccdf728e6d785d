"""The regret of each MNL learner, with its defaults, in each environment."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from assortopt.learners.cb_mnl import CBMNL
from assortopt.learners.epochs import EpochThompson, EpochUCB
from assortopt.learners.fisher_ucb import FisherUCB
from assortopt.learners.ofu_mnl_plus import OFUMNLPlus
from assortopt.learners.thompson import ThompsonMNL
from assortopt.learners.ucb_mnl import UCBMNL
from assortopt.simulation.mnl import FixedCatalog, FreshFeatures, OneHotItems, RarePurchases, UserItemFeatures
from assortopt.simulation.runner import simulate
from benchmarks.race import Row, mean_and_error

_RIVALS: dict[str, Any] = {kind.__name__: kind for kind in (UCBMNL, ThompsonMNL, OFUMNLPlus)}
_RIVALS["greedy"] = partial(FisherUCB, exploration=0)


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
    run = partial(simulate, environment, horizon=horizon, n_jobs=-1)
    cells = mean_and_error(run([FisherUCB], seeds=range(2027, 2027 + n_seeds)))
    cells |= mean_and_error(run(_RIVALS | others, seeds=range(2027, 2027 + min(n_seeds, 20))))
    cells |= mean_and_error(run([CBMNL], seeds=range(2027, 2031 if horizon < 10_000 else 2029)))
    return {"environment": name, "T": f"{horizon:,}", "seeds": str(n_seeds)} | {
        learner: cells[learner] for learner in ["FisherUCB", *_RIVALS, "CBMNL", *others]
    }
