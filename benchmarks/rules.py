"""Assortments under rules: the whole call, from arrays and rules to solution."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from assortopt.benchmarking.baselines import PlainHighs, mip_fixed_point, textbook_lp
from assortopt.benchmarking.timing import format_seconds, side_by_side
from benchmarks.race import Row, race
from oracles.problem import Problem
from oracles.rules.kinds import AtMost, Capacity
from oracles.solve import solve


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(2027)

    def draw(size: int, rules: Any, max_items: int | None = None, weight: float = 1.0) -> list[dict[str, Any]]:
        return [
            {
                "revenues": rng.uniform(1, 10, size),
                "weights": weight * rng.random(size),
                "max_items": max_items,
                "rules": rules(),
            }
            for _ in range(4)
        ]

    def lp(case: dict[str, Any]) -> float:
        return (problem := Problem(**case)).revenue(textbook_lp(problem, PlainHighs()))

    def mip(case: dict[str, Any]) -> float:
        return (problem := Problem(**case)).revenue(mip_fixed_point(problem, PlainHighs()))

    groups = {
        "2 per each of 20 groups": lambda: [AtMost(2, per=rng.integers(0, 20, 10_000))],
        "a rule for each of 100 groups": lambda: [
            AtMost(1, group) for group in rng.permutation(10_000).reshape(100, -1)
        ],
    }
    for name, rules in groups.items():
        yield race(f"{name}, N = 10,000, K = 50", _ours, "highspy LP", lp, draw(10_000, rules, 50))
    for name, weight in (("", 1.0), (", rare purchases", 0.01)):
        shelves = draw(1_000, lambda: [Capacity(rng.uniform(1, 10, 1_000), 50)], weight=weight)
        yield race(f"one capacity{name}, N = 1,000", _ours, "fixed point on a HiGHS MIP", mip, shelves)
    brands = draw(
        2_000, lambda: [AtMost(1, per=rng.integers(0, 100, 2_000)), Capacity(rng.uniform(1, 10, 2_000), 99)], 30, 0.02
    )
    yield race("1 per each of 100 groups and a capacity, N = 2,000", _ours, "fixed point on a HiGHS MIP", mip, brands)
    large = {
        f"one capacity, N = {size:,}": draw(
            size, lambda size=size: [Capacity(rng.uniform(1, 10, size), size / 50)], weight=100 / size
        )
        for size in (10_000, 100_000)
    }
    large["1 per each of 2,000 groups and a capacity, N = 100,000, K = 500"] = draw(
        100_000,
        lambda: [AtMost(1, per=rng.integers(0, 2_000, 100_000)), Capacity(rng.uniform(1, 10, 100_000), 1_500)],
        500,
        0.002,
    )[:2]
    for name, shelves in large.items():
        (seconds,), (statuses,) = side_by_side([lambda case: solve(Problem(**case)).status], shelves, repeats=3)
        yield {"case": f"{name} ({', '.join(set(statuses))})", "assortopt": format_seconds(seconds)}


def _ours(case: dict[str, Any]) -> float:
    return solve(Problem(**case)).revenue
