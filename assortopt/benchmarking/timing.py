"""Fair timing: an untimed warm-up, then repeats that alternate between the contenders."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    """The seconds that a call takes, and its result."""
    start = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - start, result


def side_by_side(
    calls: Sequence[Callable[[Any], Any]], instances: Sequence[Any], repeats: int = 7
) -> tuple[list[float], list[list[Any]]]:
    """Each call's median seconds per instance, and its answers.

    Use many instances of a small problem: on one alone, the processor learns its branches.
    """

    def sweep(call: Callable[[Any], Any]) -> list[Any]:
        return [call(instance) for instance in instances]

    warm_up = [timed(sweep, call) for call in calls]
    samples: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats):
        for call, sample in zip(calls, samples, strict=True):
            if sum(sample) < 5:  # a slow contender's noise is small beside its time
                sample.append(timed(sweep, call)[0])
    return [statistics.median(sample) / len(instances) for sample in samples], [result for _, result in warm_up]


def format_seconds(seconds: float) -> str:
    unit, scale = ("s", 1.0) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{three_digits(seconds * scale)} {unit}"


def three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.12g}"
