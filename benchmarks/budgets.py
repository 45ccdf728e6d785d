"""The budgeted learners on synthetic problems, with their defaults."""

from collections.abc import Iterator
from functools import partial

from assortopt.learners.budgeted.conversion import ConversionCBwK
from assortopt.learners.budgeted.dual_pacing import DualPacing
from assortopt.learners.budgeted.linear import LinearConversion
from assortopt.simulation.conversion import HiddenGems, ScarceBudget, SeveralBudgets
from assortopt.simulation.runner import simulate
from benchmarks.loans import PAPER
from benchmarks.race import Row


def rows() -> Iterator[Row]:
    learners = {
        "default": ConversionCBwK,
        "greedy": partial(ConversionCBwK, exploration=0),
        "the paper's policy": PAPER,
        "DualPacing": DualPacing,
        "LinearConversion": LinearConversion,
    }
    for environment in (SeveralBudgets(), ScarceBudget(), HiddenGems()):
        summary = simulate(environment, learners, horizon=20_000, seeds=range(2027, 2037), n_jobs=-1).summary()
        shares = summary["regret"] / (summary["regret"] + summary["reward"])
        yield {"environment": type(environment).__name__} | {name: f"{share:.2%}" for name, share in shares.items()}
