"""Mixtures and fixed costs: the median time to a proof, against the big-M MIP on HiGHS under a limit."""

import json
import statistics
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

from assortopt.benchmarking import families
from assortopt.benchmarking.big_m import big_m
from assortopt.benchmarking.timing import format_seconds, three_digits, timed
from benchmarks.race import Row, outside_data
from oracles.errors import SolverError
from oracles.named import Auto
from oracles.problem import Problem
from oracles.solve import solve

_OUR_LIMIT = 20


def rows() -> Iterator[Row]:
    cases = [json.loads(line) for line in outside_data("mixtures_published.jsonl").read_text().splitlines()]
    runs = [timed(solve, families.published_mixture(case), Auto(time_limit=1)) for case in [cases[0], *cases]][1:]
    proved = sum(
        solution.status == "optimal" and abs(solution.revenue - case["published"]) < 1e-6
        for (_, solution), case in zip(runs, cases, strict=True)
    )
    times = [seconds for seconds, _ in runs]
    name = f"published, {proved} of {len(cases)} proved at their values"
    yield {
        "case": name,
        "gap": "1e-09",
        "assortopt": format_seconds(statistics.median(times)),
        "slowest": format_seconds(max(times)),
    }
    for size, n_segments, max_items, outside in [
        (200, 20, 10, 5),
        (200, 20, 20, 10),
        (200, 20, 50, 5),
        (200, 20, 200, 10),
    ]:
        name = f"Şen, {size} × {n_segments}, K = {max_items}, outside weight {outside}"
        yield _row(name, partial(_draw, families.sen_mixture, size, n_segments, max_items, outside))
    yield _row(
        "Şen, 500 × 50, K = 50, outside weight 5", partial(_draw, families.sen_mixture, 500, 50, 50, 5), 1e-4, 1, 15
    )
    yield _row("favourites, 150 × 60, K = 12", partial(_draw, families.wide_mixture, 150, 60, 12))
    yield _row("random tastes, 200 × 200, K = 10", partial(_draw, families.random_tastes, 200, 200, 10))
    yield _row("few classes, 2,000 × 3, K = 50", partial(_draw, families.few_classes, 2000, 3, 50))
    yield _row("few classes, 2,000 × 5, K = 50", partial(_draw, families.few_classes, 2000, 5, 50), 1e-3)
    yield _row("the same, with groups and a capacity", partial(_draw, families.few_classes, 2000, 5, 50, True), 1e-3)
    for size in (100, 1_000, 10_000):
        yield _row(
            f"fixed costs, {size:,} items", partial(_draw, families.listing_costs, size), 1e-9, 15, 3 * (size < 10**4)
        )


def _draw(family: Callable[..., Problem], *arguments: int, rng: Generator) -> Problem:
    return family(rng, *arguments)


def _row(case: str, draw: Callable[..., Problem], gap: float = 1e-4, count: int = 5, their_limit: float = 3) -> Row:
    """Big-M gets the instance on which our time is the median."""
    problems, oracle = (
        [draw(rng=np.random.default_rng(2027 + at)) for at in range(count)],
        Auto(gap=gap, time_limit=_OUR_LIMIT),
    )
    solve(problems[0], Auto(time_limit=0.05))
    runs = sorted((timed(solve, problem, oracle) for problem in problems), key=lambda run: run[0])
    (ours, solution), n_open = runs[count // 2], sum(solution.status != "optimal" for _, solution in runs)
    row = {"case": case, "gap": f"{gap:.0e}", "assortopt": format_seconds(ours)}
    row["slowest"] = f"{n_open} still open" if n_open else format_seconds(runs[-1][0])
    if not their_limit:
        return row
    theirs, result = timed(big_m, solution.problem, max(gap, 1e-4), their_limit)
    if result.values is not None and solution.problem.profit(np.flatnonzero(result.values > 0.5)) > solution.bound:
        raise SolverError(f"{case}: big-M beats our bound")
    if result.status == "optimal":
        return row | {"big-M": format_seconds(theirs), "ratio": f"{three_digits(theirs / ours)}×"}
    opening = f"open by {result.bound / solution.profit - 1:.1%}" if result.bound < np.inf else "no bound"
    return row | {"big-M": f"{opening} at {their_limit} s", "ratio": f"≥ {three_digits(their_limit / ours)}×"}
