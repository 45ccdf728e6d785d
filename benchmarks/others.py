"""The remaining features, small and large, each beside the nearest thing that a user would write."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from assortopt.benchmarking.baselines import PlainHighs, mip_fixed_point, numpy_fixed_point, textbook_lp
from assortopt.io.log import read_log
from assortopt.learners.fisher_ucb import FisherUCB
from assortopt.storage.files import load, save
from benchmarks.assortment import draw
from benchmarks.fit import random_log
from benchmarks.race import Row, alone, race
from oracles.named import LP, MIP
from oracles.problem import Problem
from oracles.reductions.price_menus import PricingProblem
from oracles.solve import solve
from oracles.what_if import frontier


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(2027)
    for size, limit in [(100, 5), (3_000, 30)]:
        problems = [Problem(r, weights=v, max_items=limit) for r, v, _ in draw(size, limit)[:3]]
        yield race(f"frontier, N = {size:,}", lambda p: frontier(p)[1:], "NumPy loop", _numpy_frontier, problems)
        yield race(f"LP(), N = {size:,}", _revenue(LP()), "highspy LP, unchecked", _baseline(textbook_lp), problems)
        yield race(
            f"MIP(), N = {size:,}",
            _revenue(MIP()),
            "fixed point on a HiGHS MIP",
            _baseline(mip_fixed_point),
            problems[:1],
        )
        prices = rng.uniform(1, 10, (size, 1)) * np.linspace(0.8, 1.2, 5)
        menu = PricingProblem(prices, utilities=rng.normal(size=(size, 1)) - prices / 3, max_items=limit)
        yield race(f"5 prices each, N = {size:,}", _revenue(None), "highspy LP", _baseline(textbook_lp), [menu])

    learner, features = FisherUCB(50, 20), rng.normal(size=(10_000, 50)) / 7
    matrix = rng.normal(size=(50, 50))
    yield race(
        "FisherUCB round, N = 10,000, d = 50",
        lambda r: learner.update(learner.select(features, r), None),
        "its matrix product",
        lambda _: (features @ matrix).shape,
        list(rng.random((5, 10_000))),
        None,
    )
    with tempfile.TemporaryDirectory() as folder:
        yield alone("save and load that learner", partial(_save_and_load, learner), Path(folder, "state"))
        random_log(100_000).to_csv(path := Path(folder, "log.csv"), index=False)
        for name, engine in (("pandas.read_csv", "c"), ("the same on pyarrow", "pyarrow")):
            read_csv = partial(pd.read_csv, engine=engine)
            yield race("read_log, CSV of 1,000,000 rows", read_log, name, read_csv, [path], None)


def _save_and_load(learner: Any, path: Path) -> None:
    save(learner, path)
    load(path)


def _revenue(oracle: Any) -> Callable[[Problem], float]:
    return lambda problem: solve(problem, oracle).revenue


def _baseline(method: Any) -> Callable[[Problem], float]:
    return lambda problem: problem.revenue(method(problem, PlainHighs()))


def _numpy_frontier(problem: Problem) -> list[float]:
    """Each size starts from the revenue of the one before."""
    revenues, weights, best = problem.revenues, problem.weights, [0.0]
    for size in range(1, problem.max_items + 1):
        best.append(numpy_fixed_point(revenues, weights, size, start=best[-1])[1])
    return best[1:]
