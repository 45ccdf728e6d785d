"""The choice-based LP by column generation, for any problem that an oracle solves."""

import numpy as np

from oracles.checks import LARGEST_AMOUNT
from oracles.clock import now
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import UnsupportedError
from oracles.policy.master import advance, new_master
from oracles.policy.stock_run import StockRun
from oracles.solution import TOLERANCE, Solution

MOST_RESOURCES = 1000
_SECONDS_BETWEEN_PLANS = 0.25


def solve(run: StockRun) -> None:
    # Few stocks bind in a large catalog, so each joins the master only once a plan overdraws it.
    watched = np.zeros(len(run.stock), dtype=bool)
    while (overdrawn := (_generate(run, watched) > run.stock) & ~watched).any() and not run.is_late:
        watched |= overdrawn
        if watched.sum() > MOST_RESOURCES:
            raise UnsupportedError(f"over {MOST_RESOURCES:,} stocks bind: pool some with uses=, or use StockAware")


def _generate(run: StockRun, watched: Bools) -> Floats:
    """Find the best mix within the watched stocks, and return what it uses of every stock."""
    problem, budgets = run.problem, run.stock[watched] / run.horizon
    uses = run.uses[:, np.flatnonzero(watched)].toarray()
    largest = uses.max(axis=0, initial=0.0)
    master = new_master(budgets, np.where(budgets > 0, budgets, np.where(largest > 0, largest, 1.0)))
    master.trial[:], next_plan = run.bound_prices[watched], now() + _SECONDS_BETWEEN_PLANS
    columns: dict[int, tuple[Ints, Floats]] = {}  # each slot's set and purchase probabilities
    mix = np.empty(0, np.intp), np.empty(0)  # slots and shares, copied so that Ctrl-C cannot catch them half updated

    def for_every_stock(prices: Floats) -> Floats:
        spread = np.zeros(len(watched))
        spread[watched] = prices
        return spread

    def offer() -> Floats:
        slots, shares = mix[0].tolist(), mix[1]
        sets, chances = [columns[slot][0] for slot in slots], [columns[slot][1] for slot in slots]
        set_of = np.arange(len(sets)).repeat([len(items) for items in sets])
        return run.offer(np.concatenate([np.empty(0, np.intp), *sets]), set_of, np.concatenate([[], *chances]), shares)

    try:
        for _ in range(200 * (len(budgets) + 1)):
            if (best := run.best_set(for_every_stock(master.trial))) is None:
                break
            items, sold = _set_to_show(run, best)
            costs = 0.0 if problem.fixed_costs is None else problem.fixed_costs[items].sum()
            column = np.append(sold @ problem.revenues[items] - costs, sold @ uses[items])
            slack = max(best.bound, 0.0) - (column[0] - master.trial @ column[1:])
            slot, is_done = advance(master, column, max(slack, 0.0))
            if not (np.abs(master.duals) <= LARGEST_AMOUNT * np.append(master.units, 1.0)).all():
                break  # extreme numbers have made the basis singular: keep the mix from before
            columns[slot] = items, sold
            mix = master.basis[master.mix > 0], master.mix[master.mix > 0]
            run.lp_prices = for_every_stock(master.duals[:-1].clip(min=0) / master.units)
            run.tighten(run.horizon * master.bound[0], for_every_stock(master.prices))
            if is_done or run.is_late:
                break
            if now() >= next_plan:  # for the status line
                offer()
                next_plan = now() + _SECONDS_BETWEEN_PLANS
    finally:
        used = offer()
    return used


def _set_to_show(run: StockRun, best: Solution) -> tuple[Ints, Floats]:
    """The oracle's set, in slot order if that counts, and its purchase probabilities."""
    problem = run.problem
    items = best.items if problem.slots is None else best.ranking
    items = items if best.profit > 0 else items[:0]  # closing the shop is always allowed
    sold = problem.probabilities(items)[0]
    # The master cannot see so faint a sale, but with no stock it would bar the whole set.
    is_faint = run.is_sold_out[items] & (sold > 0) & (sold < TOLERANCE)
    if is_faint.any() and problem.is_feasible(rest := items[~is_faint]):
        return rest, problem.probabilities(rest)[0]
    return items, sold
