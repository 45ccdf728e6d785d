"""One row of a speed table."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from assortopt.benchmarking.timing import format_seconds, side_by_side, three_digits
from assortopt.simulation.traces import Traces
from oracles.errors import InputError, SolverError

Row = dict[str, str]
Call = Callable[[Any], Any]


def race(
    case: str, ours: Call, baseline: str, theirs: Call, instances: Sequence[Any], rtol: float | None = 1e-6
) -> Row:
    """Time two calls side by side. Their answers must agree to `rtol`, if they answer the same question."""
    (our_time, their_time), (our_answers, their_answers) = side_by_side([ours, theirs], instances)
    if rtol is not None and not np.allclose(our_answers, their_answers, rtol=rtol, atol=0):
        raise SolverError(f"{case}: assortopt and {baseline} disagree")
    return speed_row(case, our_time, baseline, their_time)


def alone(case: str, call: Call, instance: Any) -> Row:
    """The time of a call that has no baseline."""
    (seconds,), _ = side_by_side([call], [instance], repeats=3)
    return {"case": case, "assortopt": format_seconds(seconds)}


def speed_row(case: str, our_time: float, baseline: str, their_time: float) -> Row:
    return {
        "case": case,
        "assortopt": format_seconds(our_time),
        "baseline": baseline,
        "its time": format_seconds(their_time),
        "ratio": f"{three_digits(their_time / our_time)}×",
    }


def mean_and_error(traces: Traces) -> Row:
    """Each learner's final regret, with its standard error."""
    summary = traces.summary()[["regret", "standard error"]]
    return {name: f"{three_digits(mean)} ± {float(f'{error:.2g}'):g}" for name, mean, error in summary.itertuples()}


def outside_data(name: str) -> Path:
    """A file that the project may not ship, from the folder that ASSORTOPT_DATA names."""
    path = Path(os.environ.get("ASSORTOPT_DATA", ""), name)
    if not path.is_file():
        raise InputError(f"this table needs {name}: set ASSORTOPT_DATA to the folder that holds it")
    return path
