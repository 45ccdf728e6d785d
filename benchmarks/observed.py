"""The budgeted learners that observe their rewards and costs: regret, its growth, and the cost of a round."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from assortopt.benchmarking.timing import format_seconds, timed
from assortopt.learners.budgeted.linear import LinearCBwK
from assortopt.learners.budgeted.policies import PolicyCBwK
from assortopt.simulation.observed import LinearWorld, PolicyWorld
from assortopt.simulation.runner import simulate
from benchmarks.race import Row

TIMED_ROUNDS = 1_000


def rows() -> Iterator[Row]:
    yield from regret_rows()
    sizes = [1_000, 10_000, 100_000]
    _round_seconds(10)  # warms up
    seconds = [_round_seconds(size) for size in sizes]
    case = f"a round at T = {TIMED_ROUNDS:,}, with {_listed(sizes)} policies"
    yield _row("PolicyCBwK", case, list(map(format_seconds, seconds)), _exponent(sizes, seconds))


def regret_rows() -> Iterator[Row]:
    horizons = [5_000, 20_000, 80_000]
    regrets, shares = zip(*(_regret(PolicyWorld(), PolicyCBwK, horizon) for horizon in horizons), strict=True)
    yield _row("PolicyCBwK", f"regret in PolicyWorld, T = {_listed(horizons)}", shares, _exponent(horizons, regrets))
    worlds = [LinearWorld(budget_per_round=budget) for budget in (0.25, 0.05)]
    learners = {"LinearCBwK": LinearCBwK, "its dual update, untuned": partial(LinearCBwK, dual_update=True)}
    for name, learner in learners.items():
        results = [_regret(world, learner, 10_000)[1] for world in worlds]
        yield _row(name, "regret in LinearWorld, T = 10,000, B = 0.25 T / 0.05 T", results)


def _regret(world: Any, learner: Any, horizon: int) -> tuple[float, str]:
    """The mean regret, and its share of OPT."""
    summary = simulate(world, [learner], horizon=horizon, seeds=range(2027, 2037), n_jobs=-1).summary().iloc[0]
    return summary["regret"], f"{summary['regret'] / (summary['regret'] + summary['reward']):.2%}"


def _round_seconds(n_policies: int) -> float:
    """With budgets that bind, but under which most rounds act."""
    rng = np.random.default_rng(0)
    advice, amounts = rng.integers(5, size=(50, n_policies)), rng.random((TIMED_ROUNDS, 3))
    budgets = [0.45 * TIMED_ROUNDS] * 2
    learner = PolicyCBwK(n_policies, 5, budgets=budgets, horizon=TIMED_ROUNDS, max_costs=[1, 1], seed=0)

    def play() -> None:
        for t, (reward, *costs) in enumerate(amounts):
            if (decision := learner.select(advice[t % 50])).action is not None:
                learner.update(decision, reward=reward, costs=costs)

    return timed(play)[0] / TIMED_ROUNDS


def _row(learner: str, case: str, results: Sequence[str], exponent: str = "") -> Row:
    return {"learner": learner, "case": case, "result": " / ".join(results), "fitted exponent": exponent}


def _exponent(sizes: Sequence[int], values: Sequence[float]) -> str:
    return f"{np.polyfit(np.log(sizes), np.log(values), 1)[0]:.2f}"


def _listed(sizes: Sequence[int]) -> str:
    return " / ".join(f"{size:,}" for size in sizes)
