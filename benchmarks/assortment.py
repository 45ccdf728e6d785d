"""Size-limited assortments: the whole call, from arrays to solution."""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from assortopt.benchmarking.baselines import PlainHighs, numpy_batch, numpy_fixed_point, textbook_lp
from assortopt.benchmarking.contenders import contenders
from assortopt.benchmarking.families import instances
from assortopt.benchmarking.harness import benchmark
from benchmarks.race import Row, race
from oracles.compiled import Floats
from oracles.models.mnl.batch import solve_batch
from oracles.named import Staircase
from oracles.problem import Problem
from oracles.solve import solve

Instance = tuple[Floats, Floats, int]
SIZES = [(100, 5), (1_000, 10), (10_000, 50), (100_000, 100), (1_000_000, 100)]


def rows() -> Iterator[Row]:
    for size, limit in [*SIZES, (10_000_000, 100)]:
        yield race(f"N = {size:,}, K = {limit}", _ours, "NumPy", _numpy, draw(size, limit))
    yield race(
        "N = 10,000,000, K = 100",
        _ours,
        "one pass, r @ v",
        lambda case: np.einsum("i,i", *case[:2]),
        draw(10**7, 100),
        None,
    )
    for size, limit in SIZES[:3]:
        yield race(f"N = {size:,}, K = {limit}", _ours, "highspy LP", _highspy, draw(size, limit)[: 10**5 // size])
    for size, limit in SIZES[::2]:
        yield race(
            f"utilities, N = {size:,}",
            lambda case: solve(Problem(case[0], utilities=case[1], max_items=case[2])).revenue,
            "NumPy",
            lambda case: numpy_fixed_point(case[0], np.exp(case[1]), case[2])[1],
            [(revenues, np.log(weights), limit) for revenues, weights, _ in draw(size, limit)],
        )
        ordered = [(np.sort(revenues), np.sort(weights), limit) for revenues, weights, _ in draw(size, limit)]
        yield race(f"sorted, N = {size:,}", _ours, "NumPy", _numpy, ordered)
        yield race(f"K = N/2, N = {size:,}", _ours, "NumPy", _numpy, draw(size, size // 2))
        light = [(revenues, weights / size, size // 2) for revenues, weights, _ in draw(size, limit)]
        yield race(f"K = N/2 and binding, N = {size:,}", _ours, "NumPy", _numpy, light)
    rng = np.random.default_rng(2027)
    revenues = rng.uniform(1, 10, 100)
    yield race(
        "solve_batch, 10,000 × 100, K = 5",
        lambda utilities: solve_batch(revenues, utilities=utilities, max_items=5).revenue,
        "NumPy, all rows at once",
        lambda utilities: numpy_batch(revenues, np.exp(utilities), 5),
        [rng.normal(size=(10_000, 100))],
    )
    yield race(
        "Staircase, N = 1,000, K = 10",
        lambda case: solve(Problem(case[0], weights=case[1], max_items=case[2]), Staircase()).revenue,
        "highspy LP",
        _highspy,
        draw(1_000, 10)[:20],
    )


def picture() -> Figure:
    problems = instances("easy", [10, 100, 1_000, 10_000], count=2, seed=2027)
    return benchmark(problems, contenders, repeats=1).plot()


def draw(size: int, limit: int) -> list[Instance]:
    """Revenues U(1, 10) and weights U(0, 1)."""
    rng = np.random.default_rng([2027, size])
    return [(rng.uniform(1, 10, size), rng.random(size), limit) for _ in range(np.clip(10**6 // size, 1, 300))]


def _ours(case: Instance) -> float:
    return solve(Problem(case[0], weights=case[1], max_items=case[2])).revenue


def _numpy(case: Instance) -> float:
    return numpy_fixed_point(*case)[1]


def _highspy(case: Instance) -> float:
    problem = Problem(case[0], weights=case[1], max_items=case[2])
    return problem.revenue(textbook_lp(problem, PlainHighs()))
