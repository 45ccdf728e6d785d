"""The loan experiment on the UCI data, at T = 50,000."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from assortopt.benchmarking.baselines import WarmHighs
from assortopt.benchmarking.timing import format_seconds
from assortopt.learners.budgeted.conversion import ConversionCBwK
from assortopt.learners.budgeted.dual_pacing import DualPacing
from assortopt.learners.budgeted.linear import LinearConversion
from assortopt.simulation.loans import Loans
from assortopt.simulation.runner import simulate
from benchmarks.race import Row, mean_and_error, outside_data
from oracles.policy.lp import PolicyLP

HORIZON = 50_000
PAPER = partial(ConversionCBwK, bonus=0.025, fixed_budget=True, refresh_every=50)


def rows() -> Iterator[Row]:
    path = outside_data("credit_card_default.csv.gz")
    banks = {f"B = {budget:,}": Loans(path=path, budget=budget) for budget in (1_600, 2_200)}
    rng, first = np.random.default_rng(0), next(iter(banks.values()))
    yield {"learner": "OPT (a reward)"} | {
        name: f"{bank.market(rng, HORIZON).best_policy(HORIZON).value:,.0f}" for name, bank in banks.items()
    }
    linear = _tuned_linear(first)
    learners = {"default": ConversionCBwK, "the paper's policy": PAPER, "DualPacing": DualPacing}
    settings = ", ".join(f"{key}={value}" for key, value in linear.keywords.items())
    learners[f"LinearConversion, tuned: {settings}"] = linear
    regrets = {
        name: mean_and_error(simulate(bank, learners, horizon=HORIZON, seeds=range(2027, 2037), n_jobs=-1))
        for name, bank in banks.items()
    }
    for name, learner in learners.items():
        yield {"learner": name} | {bank: cells[name] for bank, cells in regrets.items()} | _one_run(first, learner)
    yield {"learner": "default, on highspy with a kept basis"} | _one_run(
        first, partial(ConversionCBwK, oracle=PolicyLP(WarmHighs()))
    )
    yield {"learner": "default, with a refit and a solve on every round"} | _one_run(
        first, partial(ConversionCBwK, refresh_every=1)
    )


def _tuned_linear(bank: Loans) -> partial[LinearConversion]:
    grid = itertools.product([0.3, 1, 3], [0.005, 0.025], [0.005, 0.03, 0.2])
    options = [partial(LinearConversion, tradeoff=z, radius=radius, step_size=step) for z, radius, step in grid]
    traces = simulate(bank, {str(at): option for at, option in enumerate(options)}, horizon=HORIZON, seeds=1, n_jobs=-1)
    return options[traces.summary()["regret"].argmin()]


def _one_run(bank: Loans, learner: Any) -> Row:
    simulate(bank, [learner], horizon=100, seeds=1)
    return {"one run": format_seconds(simulate(bank, [learner], horizon=HORIZON, seeds=[2027]).runs[0].seconds)}
