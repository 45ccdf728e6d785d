"""Nested logit: the time to a proof, against the field's LP where that is exact, and otherwise a local search."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

import numpy as np

from assortopt.benchmarking.nested import nested_problem, published_nested
from assortopt.benchmarking.timing import format_seconds, timed
from benchmarks.race import Row, outside_data
from oracles.backends import HighsBackend, Program, Result
from oracles.named import LP, Auto, LocalSearch, within
from oracles.problem import Problem
from oracles.rules.kinds import AtMost

_LIMIT = 2


class _TimedHighs:
    """The LP is charged only for the solver's time, and not for listing its candidates."""

    seconds = 0.0

    def solve(self, program: Program, **options: Any) -> Result:
        self.seconds, result = timed(lambda: HighsBackend().solve(program, **options))
        return result


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(2027)
    small = nested_problem(rng, 20, (0.25, 1), 0)
    LP()(small)
    Auto()(small.with_limits(max_items=2))

    cases = list(published_nested(outside_data("nested_published.csv"), outside_data("nested_published.npz")))
    runs = [timed(Auto(), problem) for problem, _, _ in cases]
    n_proved = sum(
        solution.status == "optimal" and abs(solution.revenue - optimum) < 1e-6
        for (_, solution), (_, optimum, _) in zip(runs, cases, strict=True)
    )
    total = format_seconds(sum(seconds for seconds, _ in runs))
    yield {"case": f"published, all {len(cases)} together", "proved": f"{n_proved} of {len(cases)}", "assortopt": total}
    yield _row("published, every 40th", [problem for problem, _, _ in cases[::40]])

    problems = [nested_problem(rng, 5000, (0.25, 1), 0) for _ in range(3)]
    yield _row("γ ≤ 1, 5,000 items", problems, has_lp=True)
    problems = [problem.with_limits(rules=[AtMost(10, per=problem.model.nests)]) for problem in problems]
    yield _row("the same, 10 for each nest", problems, has_lp=True)
    problems = [nested_problem(rng, 1000) for _ in range(3)]
    yield _row("γ up to 2, outside weights in nests, 1,000 items", problems)
    yield _row("the same, K = 30", [problem.with_limits(max_items=30) for problem in problems])


def _row(case: str, problems: Sequence[Problem], has_lp: bool = False) -> Row:
    ours, theirs, shortfalls, n_proved = [], [], [], 0
    for problem in problems:
        seconds, solution = timed(Auto(time_limit=_LIMIT), problem)
        ours.append(seconds)
        n_proved += solution.status == "optimal"
        highs = _TimedHighs()
        seconds, rival = timed(LP(highs) if has_lp else within(LocalSearch(), _LIMIT), problem)
        theirs.append(highs.seconds if has_lp else seconds)
        shortfalls.append(max(1 - rival.revenue / solution.revenue, 0.0))
    return {
        "case": case,
        "proved": f"{n_proved} of {len(problems)}",
        "assortopt": format_seconds(median(ours)),
        "baseline": "LP on HiGHS" if has_lp else "local search",
        "its time": format_seconds(median(theirs)),
        "its worst shortfall": f"{max(shortfalls):.3%}",
    }
