"""Whole processes: the command line, and the first call after an install."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from assortopt.benchmarking.timing import format_seconds, timed
from benchmarks.race import Row, alone, race

# What a user would write for the same file, with no checks.
_SCRIPT = """
import sys, numpy as np, pandas as pd
table = pd.read_csv(sys.argv[1], dtype={"item": str})
r, v, best = table["revenue"].to_numpy(), table["weight"].to_numpy(), 0
while True:
    scores = v * (r - best)
    top = scores.argpartition(-10)[-10:]
    top = top[scores[top] > 0]
    if (revenue := v[top] @ r[top] / (1 + v[top].sum())) <= best:
        break
    best, items = revenue, top
print(table["item"][items], best)
"""


def rows() -> Iterator[Row]:
    command = partial(_python, "-m", "assortopt")
    yield race(
        "assortopt --help",
        lambda _: command("--help"),
        "import numpy",
        lambda _: _python("-c", "import numpy"),
        [0],
        None,
    )
    rng = np.random.default_rng(2027)
    with tempfile.TemporaryDirectory() as folder:
        for size in (100, 1_000_000):
            catalog = pd.DataFrame(
                {"item": np.arange(size), "revenue": rng.uniform(1, 10, size), "weight": rng.random(size)}
            )
            catalog.to_csv(path := str(Path(folder, "catalog.csv")), index=False)
            yield race(
                f"assortopt solve, {size:,} rows", partial(command, "solve", "-k", "10"), "a pandas and NumPy script",
                partial(_python, "-c", _SCRIPT), [path], None,
            )  # fmt: skip
        yield _busy_shop(Path(folder))
        first_call = "import assortopt as ao; ao.solve(ao.Problem([1], weights=[1]))"
        for case in ("a process with one solve, compiling", "the same, from the cache"):
            seconds, _ = timed(partial(_python, "-c", first_call, NUMBA_CACHE_DIR=folder))
            yield {"case": case, "assortopt": format_seconds(seconds)}


def _busy_shop(folder: Path) -> Row:
    """Where only buyers report, most offers stay in the state file."""
    catalog = pd.DataFrame({"item": range(20), "price": np.linspace(1, 3, 20), "revenue": np.linspace(1, 3, 20)})
    catalog.to_csv(folder / "shop.csv", index=False)
    learn, state = partial(_python, "-m", "assortopt", "learn"), str(folder / "shop.ao")
    learn("start", state, "--features", "price", "--max-items", "5", "--seed", "0")
    learn("offer", state, str(folder / "shop.csv"), "--count", "90000")
    return alone(
        "assortopt learn offer, while 90,000 offers wait", partial(learn, "offer", state), str(folder / "shop.csv")
    )


def _python(*arguments: str, **environment: str) -> None:
    subprocess.run([sys.executable, *arguments], env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)
