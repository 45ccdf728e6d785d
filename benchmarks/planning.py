"""Plans: how often the 95% interval holds the true uplift, and how long reports take."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from assortopt.fitting.fit import fit
from assortopt.io.log import read_log
from assortopt.planning.plan import plan
from benchmarks.race import Row
from oracles.problem import Problem

N_LOGS = 200
_PRICE_EFFECT = -0.5


class World(NamedTuple):
    """A shop whose items' qualities and margins differ by these spreads. Its current range is its first items."""

    n_items: int
    max_items: int
    quality_spread: float
    margin_spread: float
    n_visits: int


ORDINARY = World(n_items=20, max_items=8, quality_spread=0.7, margin_spread=0.3, n_visits=8000)
SIMILAR = World(n_items=60, max_items=12, quality_spread=0.1, margin_spread=0.03, n_visits=4000)


def rows() -> Iterator[Row]:
    worlds = {"20 varied items": ORDINARY, "60 similar items": SIMILAR}
    fits = {"default fit": None, "free item effects": True}
    for name, kind, is_one_shop in product(worlds, fits, (True, False)):
        held, held_uncorrected = coverage(worlds[name], N_LOGS, is_one_shop, item_effects=fits[kind])
        yield {
            "case": f"coverage over {N_LOGS} logs of {'one shop' if is_one_shop else 'as many shops'}: {name}, {kind}",
            "result": f"{held:.1%} ({held_uncorrected:.1%} with no allowance for optimism)",
        }
    with TemporaryDirectory() as folder:
        for case, commands in _jobs(Path(folder)):
            yield {"case": case, "result": _time(commands, folder) if commands else "skipped: set ASSORTOPT_DATA"}


def coverage(world: World, n_logs: int, is_one_shop: bool = True, **options: Any) -> tuple[float, float]:
    """The share of logs whose interval holds the plan's true uplift: as it is, and without the optimism."""
    rng, items, held = np.random.default_rng(2027), np.arange(world.n_items), []
    for done in range(n_logs):
        if not (done and is_one_shop):
            qualities = rng.normal(-0.5, world.quality_spread, world.n_items)
            margins, current = rng.lognormal(0, world.margin_spread, world.n_items), items < world.max_items
            catalog = pd.DataFrame({"item": items, "price": 4.0, "revenue": margins, "current": current})
            truth = Problem(margins, utilities=qualities + _PRICE_EFFECT * 4.0)
        model = fit(read_log(simulate_visits(world, qualities, rng)), ["price"], **options)
        planned = plan(catalog, model, max_items=world.max_items)
        uplift = truth.profit(planned.solution.items) - truth.profit(items[current])
        low, high = planned.uplift_interval
        held.append([low <= uplift <= high, low <= uplift - planned.optimism <= high])
    corrected, uncorrected = np.mean(held, axis=0)
    return corrected, uncorrected


def simulate_visits(world: World, qualities: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Each visit sees as many items as a plan holds, picked at random, at prices around 4."""
    shown = rng.random((world.n_visits, world.n_items)).argsort(axis=1)[:, : world.max_items]
    prices = rng.uniform(3, 5, shown.shape)
    tastes = qualities[shown] + _PRICE_EFFECT * prices + rng.gumbel(size=shown.shape)
    best = np.maximum(tastes.max(axis=1), rng.gumbel(size=world.n_visits))
    visits = np.arange(world.n_visits).repeat(world.max_items)
    chosen = tastes == best[:, None]
    return pd.DataFrame({"visit": visits, "item": shown.ravel(), "price": prices.ravel(), "chosen": chosen.ravel()})


def _jobs(folder: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Each timed case and its commands, whose inputs are written to `folder`."""
    soda, commands = Path(os.environ.get("ASSORTOPT_DATA", ""), "soda_weekly.csv.gz").resolve(), []
    if soda.exists():
        sold = pd.read_csv(soda).groupby(["store", "item"], as_index=False)
        catalog = sold.agg(price=("price", "median"), current=("units", "any"))
        catalog.assign(revenue=0.3 * catalog["price"]).to_csv(folder / "soda.csv", index=False)
        options = "--visit store,week --chosen units --traffic traffic --features price --out soda.ao"
        commands = [["fit", str(soda), *options.split()], _solve("soda.csv --model soda.ao --by store -k 12")]
    yield "two commands: weekly soda sales to a report for 40 stores", commands

    rng = np.random.default_rng(2027)
    for size in (200_000, 2_000):
        columns = {"revenue": rng.lognormal(2, 0.5, size), "weight": rng.lognormal(0, 1, size) / size}
        frame = pd.DataFrame(columns | {"width": rng.integers(5, 40, size)})
        frame.to_csv(folder / f"{size}.csv", index_label="item")
    (folder / "rules.toml").write_text('[[capacity]]\ncolumn = "width"\nlimit = 8000\n', encoding="utf-8")
    yield "a report on 200,000 items", [_solve("200000.csv")]
    yield "a report on 2,000 items with a capacity", [_solve("2000.csv --rules rules.toml")]


def _solve(arguments: str) -> list[str]:
    return ["solve", *arguments.split(), "--report", "plan.html"]


def _time(commands: list[list[str]], folder: str) -> str:
    """The second of two runs, since the first may compile kernels."""
    for _ in range(2):
        start = time.perf_counter()
        for command in commands:
            subprocess.run([sys.executable, "-m", "assortopt", *command], cwd=folder, check=True, capture_output=True)
    return f"{time.perf_counter() - start:.1f} s"
