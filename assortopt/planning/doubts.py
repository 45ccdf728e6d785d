"""How far a plan's uplift can be trusted: its sampling error, the winner's curse, and an assumed market share."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from assortopt.planning.demand import Demand
from oracles.clock import now
from oracles.compiled import Bools, Ints
from oracles.models.base import BuiltInModel
from oracles.problem import Oracle, Problem
from oracles.solution import TOLERANCE, Solution
from oracles.what_if import solve_in_share

_MOST_DRAWS, _FEWEST_DRAWS = 1000, 100
_ENTRIES_DRAWN = 5_000_000  # over all draws, unless that leaves too few of them
_MOST_ERRORS, _FEWEST_ERRORS = 32, 2
_ENOUGH_SECONDS = 1.0  # for the errors past the fewest: large problems are slow, but their optimism varies little
_ODDS_RATIOS = (1 / 4, 1 / 2, 1, 2, 4)


def uplift_range(solution: Solution, demand: Demand) -> tuple[float, float]:
    """The middle 95% of the set's uplift over draws of the fit, as if the set had been named in advance.

    It is widened to hold as well if the items that may not sell do not: all of them, or just those of the set.
    """
    assert demand.current is not None
    problem, offers = solution.problem, (solution.ranking, demand.current)
    used = np.flatnonzero(np.bincount(np.concatenate(offers)))
    n_draws = int(np.clip(_ENTRIES_DRAWN // max(len(used), 1), _FEWEST_DRAWS, _MOST_DRAWS))
    if not len(used):
        return 0.0, 0.0
    draws = demand.only(used).draws(n_draws, np.random.default_rng(0))
    costs = None if problem.fixed_costs is None else problem.fixed_costs[used]
    small = Problem(problem.revenues[used], model=next(draws), fixed_costs=costs, slots=problem.slots)
    planned, current = (used.searchsorted(offer) for offer in offers)
    doubtful = demand.may_not_sell[used]
    readings = [np.zeros_like(doubtful)]
    if doubtful.any():
        readings += [doubtful, doubtful & np.isin(used, solution.ranking)]
    profits = [(_profit(small, planned, is_dud), _profit(small, current, is_dud)) for is_dud in readings]
    drawn = (small.with_demand(model=model) for model in draws)
    uplifts = [[after(other) - before(other) for after, before in profits] for other in drawn]
    lows, highs = np.quantile(uplifts, [0.025, 0.975], axis=0, method="weibull")  # not too narrow on few draws
    return float(lows.min()), float(highs.max())


def _profit(problem: Problem, offer: Ints, is_dud: Bools) -> Callable[[Problem], float]:
    """An offer's profit under any variant of the problem, if its duds take their slots and costs but never sell."""
    sells = ~is_dud[offer]
    live, wasted = offer[sells], float(problem.costs[offer[~sells]].sum())
    if problem.slots is None or sells.all() or not sells.any():
        return lambda other: other.value(live) - wasted
    slots = problem.slots[: len(offer)][sells]
    shorter = Problem(problem.revenues, model=problem.model, fixed_costs=problem.fixed_costs, slots=slots)
    return lambda other: shorter.with_demand(model=other.model).value(live) - wasted


def optimism(solution: Solution, demand: Demand, oracle: Oracle | None, deadline: float) -> float | None:
    """By how much the fit is expected to overrate the set that it picked. None if there was no time to tell.

    The fit f favours sets whose errors are positive. Add α times a fresh error to it, and let g be the result, S the
    best set under f, and T that under g. Then g − f favours T over S by g(T) − g(S) + f(S) − f(T). Let w(α) be the mean
    of that over α². By Stein's lemma w(0) is the optimism, but it is too noisy to measure. The usual bootstrap takes
    w(1), which is too low, because f already spreads the sets more than the truth does. If errors make up the share ρ
    of f's variance between sets, w(α) = w(0) / √(1 + ρα²). So w(1) and w(2) give ρ, and then w(0).
    """
    problem, planned, start = solution.problem, solution.ranking, now()
    gains: list[list[float]] = []

    def gain(model: BuiltInModel) -> float | None:
        perturbed = problem.with_demand(model=model)
        rival = solve_in_share(perturbed, oracle, deadline, 2 * max(_FEWEST_ERRORS - len(gains), 1))
        if rival is None:
            return None
        lead = rival.profit - perturbed.value(planned)
        return (
            max(lead + solution.profit - problem.value(rival.ranking), 0.0)
            if lead > TOLERANCE * abs(rival.profit)
            else 0.0
        )

    same_errors = (demand.perturbations(_MOST_ERRORS, np.random.default_rng(1), scale) for scale in (1, 2))
    for first, second in zip(*same_errors, strict=True):
        if (once := gain(first)) is None or (twice := gain(second)) is None:
            break
        gains.append([once, twice / 4])
        if len(gains) >= _FEWEST_ERRORS and now() - start > _ENOUGH_SECONDS:
            break
    if not gains:
        return None
    once, twice = np.mean(gains, axis=0)
    ratio = np.clip(once / twice, 1, np.sqrt(5 / 2)) ** 2 if twice else 1.0  # (1 + 4ρ) / (1 + ρ), for ρ from 0 to 1
    return float(once * np.sqrt(3 / (4 - ratio)))


class ShareCase(NamedTuple):
    """What holds at one market share. Amounts are per visit.

    `uplift` is that of the plan, over the `current_profit`. `best_uplift` is that of the best set at this share, which
    `adds` to the plan and `drops` from it, and which is the best found in time unless it `is_proved`.
    """

    market_share: float
    current_profit: float
    uplift: float
    best_uplift: float
    adds: list[Hashable]
    drops: list[Hashable]
    is_proved: bool


def share_cases(solution: Solution, demand: Demand, oracle: Oracle | None, deadline: float) -> Iterator[ShareCase]:
    """The plan at the assumed market share, and where the odds of buying are up to four times lower or higher."""
    assert demand.market_share is not None
    assert demand.current is not None
    odds, planned = demand.market_share / (1 - demand.market_share), solution.ranking

    def labels(entries: Ints) -> list[Hashable]:
        return [solution.problem.labels[entry] for entry in entries]

    for done, ratio in enumerate(_ODDS_RATIOS):
        share, problem, best = demand.market_share, solution.problem, solution
        if ratio != 1:
            share = ratio * odds / (1 + ratio * odds)
            problem = problem.with_demand(model=replace(demand, market_share=share).model())
            best = solve_in_share(problem, oracle, deadline, len(_ODDS_RATIOS) - done) or problem.solution(planned)
        before, after = problem.value(demand.current), problem.value(planned)
        if abs(after - before) <= TOLERANCE * abs(before):  # rounding must not show as a change
            after = before
        is_beaten = best.profit > after + TOLERANCE * abs(after)
        items = best.items if is_beaten else solution.items
        adds, drops = labels(np.setdiff1d(items, planned)), labels(np.setdiff1d(planned, items))
        best_uplift = (best.profit if is_beaten else after) - before
        yield ShareCase(share, before, after - before, best_uplift, adds, drops, bool(best.gap <= TOLERANCE))
