"""How the regret of the paper's two algorithms grows with the horizon and the dimension."""

from collections.abc import Iterator

import numpy as np

from assortopt.benchmarking.timing import three_digits
from assortopt.learners.cb_mnl import CBMNL
from assortopt.learners.ucb_mnl import UCBMNL
from assortopt.simulation.mnl import FreshFeatures
from assortopt.simulation.runner import simulate
from benchmarks.race import Row


def rows() -> Iterator[Row]:
    horizons, dimensions = [1_000, 4_000, 16_000], [3, 9, 27]
    for kind, rate_in_d in ((UCBMNL, "1"), (CBMNL, "0.5")):
        yield _row(kind, "T", horizons, [_regret(kind, 5, horizon) for horizon in horizons], "0.5")
        yield _row(kind, "d", dimensions, [_regret(kind, size, 4_000) for size in dimensions], rate_in_d)


def _regret(kind: type, n_features: int, horizon: int) -> float:
    traces = simulate(FreshFeatures(n_features=n_features), [kind], horizon=horizon, seeds=range(2027, 2031), n_jobs=-1)
    return float(traces.summary()["regret"].iloc[0])


def _row(kind: type, symbol: str, sizes: list[int], regrets: list[float], rate: str) -> Row:
    return {
        "learner": kind.__name__,
        "against": f"{symbol} = {' / '.join(f'{size:,}' for size in sizes)}",
        "regret": " / ".join(map(three_digits, regrets)),
        "fitted exponent": f"{np.polyfit(np.log(sizes), np.log(regrets), 1)[0]:.2f}",
        "theorem's exponent": rate,
    }
