"""The learners under a live shop's conditions, each beside a baseline on the same customers."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from assortopt.learners.budgeted.conversion import ConversionCBwK
from assortopt.learners.fisher_ucb import FisherUCB
from assortopt.learners.thompson import ThompsonMNL
from assortopt.simulation.conversion import SeveralBudgets
from assortopt.simulation.feedback import ExponentialDelay
from assortopt.simulation.mnl import UserItemFeatures
from assortopt.simulation.runner import simulate
from assortopt.simulation.shop import OneHotShop, ShopWorld, StockedShop
from assortopt.simulation.stock import stock_aware_fisher_ucb
from benchmarks.race import Row, mean_and_error

SEEDS = range(2027, 2037)
_simulate = partial(simulate, seeds=SEEDS, n_jobs=-1)


def rows() -> Iterator[Row]:
    silent: dict[str, Any] = {"only_buyers": True, "delay": ExponentialDelay(200)}
    plain = _lost(ShopWorld(), 10_000)
    yield _row("only buyers report, after a mean of 200", _lost(ShopWorld(), 10_000, **silent), "all at once", plain)

    batches = partial(_lost, OneHotShop(), 20_000, batch=1_000)
    yield _row("20 batches of 1,000", batches(), "ThompsonMNL", batches(ThompsonMNL))

    drifts = [_lost(ShopWorld(drift=drift), 20_000) for drift in ("abrupt", "slow")]
    yield _row("abrupt change / slow change", " / ".join(drifts))

    yield _row("a year column", _lost(ShopWorld(year=True), 10_000), "centred", plain)

    slots = partial(_lost, ShopWorld(slots=[1, 0.6, 0.4, 0.3, 0.2]), 4_000)
    yield _row("slots, with `slots=`", slots(), "without", slots(partial(FisherUCB, slots=None)))

    converters = partial(_lost, SeveralBudgets(), 10_000, **silent)
    lost = converters(partial(ConversionCBwK, window=600, risk=1e-3))
    baseline = converters(partial(ConversionCBwK, window=600))
    yield _row("only converters report, with `window=600, risk=1e-3`", lost, "`window=600` alone", baseline)

    stock = partial(_lost, StockedShop(), 5_000, delay=50)
    lost, baseline = stock(partial(stock_aware_fisher_ucb, risk=1e-3)), stock(stock_aware_fisher_ucb)
    yield _row("stock, outcomes 50 rounds late, with `risk=1e-3`", lost, "the hard guarantee", baseline)

    learners = {"default": FisherUCB, "greedy": partial(FisherUCB, exploration=0)}
    regrets = mean_and_error(_simulate(UserItemFeatures(), learners, horizon=3_000))
    yield _row("user × item (regret)", regrets["default"], "greedy", regrets["greedy"])


def _lost(world: Any, horizon: int, learner: Any = FisherUCB, /, **conditions: Any) -> str:
    """The mean share of the best revenue that is lost, its standard error, and how many runs passed a limit."""
    traces = _simulate(world, {"": learner}, horizon=horizon, **conditions)
    percents = 100 * traces.share_lost()[""]
    passed = [run.amounts["overspent"].any() for run in traces.runs if "overspent" in run.amounts]
    return f"{percents.mean():.1f}% ± {percents.sem():.1f}" + (f"; {sum(passed)} overspent" if passed else "")


def _row(condition: str, lost: str, baseline: str = "", its_loss: str = "") -> Row:
    return {"condition": condition, "lost": lost, "baseline": baseline, "its loss": its_loss}
