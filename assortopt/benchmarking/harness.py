"""Measuring oracles on problems, fairly."""

import os
import statistics
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd
from joblib import delayed

from assortopt.benchmarking.machine import describe_machine
from assortopt.benchmarking.recheck import AnyProblem, Verdict, judge
from assortopt.benchmarking.report import Report
from assortopt.benchmarking.worker import Worker
from assortopt.io.atomic import check_output
from assortopt.io.export import to_csv
from assortopt.parallel import in_parallel
from oracles.checks import as_count, as_oracle, as_positive
from oracles.errors import InputError
from oracles.policy.problem import PolicyProblem
from oracles.solution import TOLERANCE

Oracles = Mapping[str, Callable[[Any], Any]]

#: What a warm-up may take beyond the limit, to import its solver.
_IMPORT_SECONDS = 5
_local = threading.local()


def benchmark(
    problems: Mapping[str, AnyProblem] | Iterable[AnyProblem], oracles: Oracles | Callable[[AnyProblem], Oracles], *,
    repeats: int = 3, time_limit: float = 60.0, out: str | os.PathLike[str] | None = None, n_jobs: int | None = None,
    progress: bool | None = None,
) -> Report:  # fmt: skip
    """Run every oracle on every problem, in a separate process, and recheck each answer.

    Each oracle gets an untimed warm-up on each problem, then `repeats` timings that alternate between the oracles.
    Whatever goes wrong is a row with its reason.

    Parameters
    ----------
    problems
        A list, or a mapping from names. Names of the form "family/instance" are summarised by family.
    oracles
        A mapping from names, or a function that picks one for each problem.
    time_limit
        Seconds per call. An oracle that passes it is stopped.
    out
        A CSV file that gets each problem's rows as soon as they are measured.
    n_jobs, progress
        As in `simulate`. Workers that share a machine disturb each other's timings.

    Examples
    --------
    >>> report = ao.benchmark(ao.instances("easy", sizes=10, count=1), {"auto": ao.Auto()})
    >>> report.to_frame()["status"].tolist()
    ['optimal']
    """
    listed = [problems] if isinstance(problems, AnyProblem | str) else problems
    named = dict(listed) if isinstance(listed, Mapping) else dict(enumerate(listed))
    repeats, time_limit, tasks = as_count(repeats, "repeats", least=1), as_positive(time_limit, "time_limit"), []
    for name, problem in named.items():
        if not isinstance(problem, AnyProblem):
            raise InputError(f"problem {name!r} is {problem!r}: give problems, such as those from instances(...)")
        chosen = oracles(problem) if callable(oracles) else oracles
        if (
            not isinstance(chosen, Mapping)
            or not chosen
            or any(as_oracle(oracle) is None for oracle in chosen.values())
        ):
            raise InputError('oracles must map names to oracles, as in {"auto": Auto()}')
        tasks.append(delayed(_measure)(name, problem, dict(chosen), repeats, time_limit))
    if not tasks:
        raise InputError("benchmark needs at least one problem")
    if out is not None:
        check_output(out)
    frames: list[pd.DataFrame] = []
    try:
        with nullcontext() if out is None else open(out, "w", encoding="utf-8") as file:
            for frame in in_parallel(tasks, n_jobs, progress, unit="problem"):
                if file is not None:
                    print(to_csv(frame, header=not frames), end="", file=file, flush=True)
                frames.append(frame)
    finally:
        _worker().close()
    return Report(pd.concat(frames, ignore_index=True), time_limit)


def _worker() -> Worker:
    """This thread's child process, which lasts from one problem to the next."""
    return vars(_local).setdefault("worker", Worker())


def _worse(old: Verdict, new: Verdict) -> Verdict:
    """The worst that an oracle's answers to one problem have shown, with the boldest bound that they claimed."""
    worse = new if not new.revenue >= old.revenue or new.status == "repaired" else old
    return worse._replace(bound=min(old.bound, new.bound)) if not np.isnan(worse.revenue) else worse


def _measure(name: Any, problem: AnyProblem, oracles: Oracles, repeats: int, time_limit: float) -> pd.DataFrame:
    verdicts, times = dict[str, Verdict](), {label: list[float]() for label in oracles}
    for repeat in range(repeats + 1):
        for label, oracle in oracles.items():
            if repeat and np.isnan(verdicts[label].revenue):
                continue
            outcome = _worker().call(oracle, problem, time_limit + _IMPORT_SECONDS * (repeat == 0))
            if repeat and outcome.seconds > time_limit:
                outcome = outcome._replace(failure="timeout")
            verdict = judge(problem, outcome, time_limit)
            verdicts[label] = _worse(verdicts.get(label, verdict), verdict)
            times[label] += [outcome.seconds] * (repeat > 0)

    best, rows = max((v.revenue for v in verdicts.values() if not np.isnan(v.revenue)), default=np.nan), []
    for label, verdict in verdicts.items():
        if verdict.bound < best - TOLERANCE * abs(best):
            verdict = Verdict("wrong", f"it claims that no answer earns over {verdict.bound}, but one earns {best}")
        sound = not np.isnan(verdict.revenue)
        rows.append({
            "problem": name,
            "oracle": label,
            "status": verdict.status,
            "seconds": statistics.median(times[label]) if sound else np.nan,
            "revenue": verdict.revenue,
            "gap": (best - verdict.revenue) / (abs(best) or 1.0),
            "reason": verdict.reason,
            "family": str(name).rpartition("/")[0] or "all",
            "size": len(problem.rewards) if isinstance(problem, PolicyProblem) else problem.n_items,
            "machine": describe_machine(),
        })  # fmt: skip
    return pd.DataFrame(rows)
