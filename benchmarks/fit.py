"""Fitting a log, from a data frame to standard errors."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd

from assortopt.fitting.fit import fit
from assortopt.io.log import read_log
from benchmarks.race import Row, alone, race
from oracles.compiled import Floats

_FEATURES = [f"x{column}" for column in range(10)]


def rows() -> Iterator[Row]:
    for n_visits in (1_000, 80_000) if find_spec("xlogit") else ():
        logs = [random_log(n_visits)]
        yield race(f"{n_visits:,} visits, plain MLE", partial(_ours, item_effects=False), "xlogit", _xlogit, logs, 0.02)
        yield race(f"{n_visits:,} visits, defaults", _ours, "xlogit", _xlogit, logs, None)
    for n_visits in (100_000, 1_000_000):
        frame = random_log(n_visits)
        tracemalloc.start()
        _ours(frame)
        memory = tracemalloc.get_traced_memory()[1] / (8 * len(frame) * len(_FEATURES))
        tracemalloc.stop()
        yield alone(f"{n_visits:,} visits (memory {memory:.2f}×)", _ours, frame)
    frame = random_log(100_000)
    frame["item"] = frame["item"] * 100 + np.random.default_rng(2027).integers(0, 100, len(frame))
    yield alone("100,000 visits, 1,000 item effects", lambda frame: fit(read_log(frame), item_effects=True), frame)


def random_log(n_visits: int) -> pd.DataFrame:
    rng = np.random.default_rng(2027)
    features, items = rng.standard_normal((10 * n_visits, 10)), np.tile(np.arange(10), n_visits)
    tastes = (features @ np.linspace(-0.9, 0.9, 10) + rng.gumbel(size=len(items))).reshape(n_visits, 10)
    keys = {
        "visit": np.repeat(np.arange(n_visits), 10),
        "item": items,
        "chosen": items == tastes.argmax(axis=1).repeat(10),
    }
    return pd.DataFrame(keys | dict(zip(_FEATURES, features.T, strict=True)))


def _ours(frame: pd.DataFrame, item_effects: bool | None = None) -> Floats:
    model = fit(read_log(frame), item_effects=item_effects)
    return np.append(model.theta, list(model.standard_errors.values()))


def _xlogit(frame: pd.DataFrame) -> Floats:
    from xlogit import MultinomialLogit

    model = MultinomialLogit()
    model.fit(frame[_FEATURES], frame["chosen"].astype(int), _FEATURES, frame["item"], frame["visit"], verbose=0)
    return np.append(model.coeff_, model.stderr)
