"""Each feature at a usual size and at ten times that: neither time nor memory should grow much more than tenfold."""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from assortopt.benchmarking.timing import format_seconds, timed
from benchmarks.jobs import JOBS, Job
from benchmarks.race import Row


def rows() -> Iterator[Row]:
    return (row(*job) for job in JOBS)


def row(name: str, size: int, job: Job) -> Row:
    (seconds, memory), (more_seconds, more_memory) = _measure(job, size), _measure(job, 10 * size)
    return {
        "job": name.format(f"{size:,}"),
        "time": format_seconds(seconds),
        "at ten times": format_seconds(more_seconds),
        "time grows": f"{more_seconds / seconds:.1f}×",
        "memory grows": f"{more_memory / memory:.1f}×",
    }


def _measure(job: Job, size: int) -> tuple[float, int]:
    """The median seconds of up to five runs, and the peak of the memory that Python and NumPy allocate in one."""
    with TemporaryDirectory() as folder:
        run = job(np.random.default_rng([2027, size]), size, Path(folder))
        tracemalloc.start()
        run()  # also the warm-up
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        run()
        memory = tracemalloc.get_traced_memory()[1] - before
        tracemalloc.stop()
        times: list[float] = []
        while len(times) < 5 and sum(times) < 1:
            times.append(timed(run)[0])
    return float(np.median(times)), memory
