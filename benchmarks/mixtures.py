"""Mixtures: the time to a proof, against the big-M MIP on HiGHS under the same limit."""

import json
from collections.abc import Iterator

import numpy as np

from assortopt.benchmarking.big_m import big_m
from assortopt.benchmarking.families import published_mixture, sen_mixture, wide_mixture
from assortopt.benchmarking.timing import format_seconds, three_digits, timed
from benchmarks.race import Row, outside_data
from oracles.named import Auto
from oracles.problem import Problem
from oracles.solve import solve


def rows() -> Iterator[Row]:
    cases = [json.loads(line) for line in outside_data("mixtures_published.jsonl").read_text().splitlines()]
    solve(published_mixture(cases[0]), Auto(time_limit=1))
    runs = [timed(solve, published_mixture(case), Auto(time_limit=1)) for case in cases]
    proved = sum(
        solution.status == "optimal" and abs(solution.revenue - case["published"]) < 1e-6
        for (_, solution), case in zip(runs, cases, strict=True)
    )
    slowest = format_seconds(max(seconds for seconds, _ in runs))
    yield {
        "case": f"published, {proved} of {len(cases)} proved at their values",
        "limit": "1 s",
        "assortopt": f"≤ {slowest}",
    }
    rng = np.random.default_rng(2027)
    for size, n_segments, limit, settings in [
        (200, 20, 5, [(10, 5), (20, 10), (50, 5), (200, 10)]),
        (500, 50, 60, [(20, 10), (50, 5), (500, 10)]),
    ]:
        for max_items, outside in settings:
            name = f"Şen, {size} × {n_segments}, K = {max_items}, outside weight {outside}"
            yield _row(name, sen_mixture(rng, size, n_segments, max_items, outside), limit)
    yield _row("utilities N(−6, 3²), 150 × 60, K = 12", wide_mixture(rng, 150, 60, 12), 10)


def _row(case: str, problem: Problem, limit: float) -> Row:
    ours, solution = timed(solve, problem, Auto(gap=1e-4, time_limit=limit))
    theirs, result = timed(big_m, problem, 1e-4, limit)

    def cell(seconds: float, proved: bool, bound: float) -> str:
        return format_seconds(seconds) if proved else f"open by {bound / solution.revenue - 1:.1%}"

    ratio = f"{'' if result.status == 'optimal' else '≥ '}{three_digits(min(theirs, limit) / ours)}×"
    return {
        "case": case,
        "limit": f"{limit} s",
        "assortopt": cell(ours, solution.status == "optimal", solution.bound),
        "big-M": cell(theirs, result.status == "optimal", result.bound),
        "ratio": ratio if solution.status == "optimal" else "",
    }
