"""Fitting the models of substitution, from a data frame to standard errors.

The variables ASSORTOPT_LARCH_PYTHON and ASSORTOPT_BIOGEME_PYTHON name the interpreters that have the baselines. By
default it is this one.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from assortopt.benchmarking.timing import format_seconds, side_by_side
from assortopt.fitting.classes import fit_classes
from assortopt.fitting.markov import fit_markov
from assortopt.fitting.nested import fit_nested
from assortopt.io.log import read_log
from benchmarks.race import Row, alone, outside_data, speed_row
from oracles.errors import SolverError

_CASE = "swissmetro, nested"


def rows() -> Iterator[Row]:
    path = outside_data("choice_logs/swissmetro.csv")
    (seconds,), ((log_likelihood,),) = side_by_side([_fit_swissmetro], [pd.read_csv(path)])
    for library in ("Larch", "Biogeme"):
        theirs = _rival(library, path)
        if "skipped" in theirs:
            skip = f"{library} skipped: {theirs['skipped']}"
            yield {"case": _CASE, "assortopt": format_seconds(seconds), "baseline": skip}
        elif abs(theirs["log_likelihood"] - log_likelihood) > 0.01:
            raise SolverError(f"{_CASE}: assortopt and {library} disagree")
        else:
            yield speed_row(_CASE, seconds, f"{library} {theirs['version']}", theirs["seconds"])
    panel = _read("electricity").merge(_read("electricity_person"))
    yield alone(
        "electricity, 3 classes by person",
        lambda frame: fit_classes(read_log(frame), 3, person="person", item_effects=False),
        panel,
    )
    yield alone("hotel, Markov chain", lambda frame: fit_markov(read_log(frame)), _read("hotel"))


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(outside_data(f"choice_logs/{name}.csv"))


def _fit_swissmetro(frame: pd.DataFrame) -> float:
    return fit_nested(read_log(frame), {"existing": ["train", "car"]}, item_effects=False).log_likelihood


def _rival(library: str, path: Path) -> dict[str, Any]:
    python = os.environ.get(f"ASSORTOPT_{library.upper()}_PYTHON", sys.executable)
    # -I keeps this folder's modules from hiding the library's own.
    command = [python, "-I", str(Path(__file__).with_name("nested_rivals.py")), library.lower(), str(path.resolve())]
    with tempfile.TemporaryDirectory() as folder:  # Biogeme writes files where it runs
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SolverError(f"{library} failed: {done.stderr[-1000:]}")
    return json.loads(done.stdout.splitlines()[-1])
