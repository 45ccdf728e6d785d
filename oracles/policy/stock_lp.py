"""The choice-based LP for one MNL, in its compact form.

A mix of sets sells v_i y_i of item i a visit, where y_i sums share / denominator over the sets that hold i, and y_0
does so over all sets. So the LP of one solve, with a row for each stock, is a relaxation. It is exact when y / y_0 is a
mix of feasible sets, as it is under a size limit and limits on groups that are disjoint or nested.
"""

from dataclasses import replace

import numpy as np

from oracles.backends import HighsBackend, Program, ask
from oracles.binary.greedy import greedy_search
from oracles.binary.program import Family
from oracles.binary.through_backend import COST_SCALE
from oracles.compiled import Floats, Ints
from oracles.errors import SolverError
from oracles.models.mnl.formulations import choice_lp
from oracles.policy import stock_knapsack, stock_split
from oracles.policy.stock_run import StockRun
from oracles.solution import Solution

#: The first LP has this many of the most promising items. Each later one has four times as many.
_FIRST_ITEMS = 1000
#: With up to this many stocks, column generation is quicker on a catalog too large for the first LP.
_FEW_STOCKS = 10
#: With more binding stocks than this, column generation is too slow to win back the LP's last digits.
_MANY_STOCKS = 100


def suits(run: StockRun) -> bool:
    problem = run.problem
    if problem.table is None or problem.features - {"rules"}:
        return False
    if stock_knapsack.suits(run):
        return True
    if problem.n_items > _FIRST_ITEMS and np.isfinite(run.stock).sum() <= _FEW_STOCKS:
        return False
    return greedy_search(problem.family) is not None


def solve(run: StockRun) -> bool:
    """Return False if column generation should go on, because extreme numbers kept the LP from a proof."""
    problem, family = run.problem, run.problem.family
    if (best := _tighten(run, run.lp_prices)) is None:
        return True
    run.offer(best.items, np.zeros_like(best.items), best.probabilities, np.ones(1))
    if stock_knapsack.suits(run) and not (run.is_proved or run.is_late):
        y, run.lp_prices = stock_knapsack.solve(run)
        stock_split.offer(run, y, family)
        best = _tighten(run, run.lp_prices)
    considered, size = family.forced.copy(), _FIRST_ITEMS
    while best is not None and not (run.is_proved or run.is_late):
        if considered.all() and size > _FIRST_ITEMS:
            return int(np.count_nonzero(run.lp_prices)) > _MANY_STOCKS
        scores = run.weights * (best.problem.revenues - max(best.revenue, 0.0))
        considered[np.argsort(-scores)[:size]] = considered[best.items] = True
        try:
            _solve_within(run, replace(family, allowed=family.allowed & considered, limits=np.floor(family.limits)))
        except SolverError:
            return False
        best, size = _tighten(run, run.lp_prices), min(4 * size, _FIRST_ITEMS + problem.n_items)
    return True


def _tighten(run: StockRun, prices: Floats) -> Solution | None:
    """Prove a bound: no plan earns more than the stock at these prices, plus the best set's surplus at every visit."""
    if (best := run.best_set(prices)) is not None:
        worth = float(prices[prices > 0] @ run.stock[prices > 0])
        run.tighten(worth + run.horizon * max(best.bound, 0.0), prices)
    return best


def _solve_within(run: StockRun, family: Family) -> None:
    """Solve the LP over the items that `family` allows, and offer its plan."""
    limited = np.flatnonzero(np.isfinite(run.stock))
    program, price_units = _program(run, family, limited)
    result = ask(HighsBackend(), program, deadline=run.deadline)
    if result.values is None or result.duals is None:
        return
    run.lp_prices = np.zeros(len(run.stock))
    run.lp_prices[limited] = result.duals[len(result.duals) - len(limited) :].clip(min=0) * price_units
    stock_split.offer(run, result.values, family)


def _program(run: StockRun, family: Family, limited: Ints) -> tuple[Program, Floats]:
    """The LP, with the `limited` stocks as its last rows, and the bid price that a dual of 1 stands for in each."""
    from scipy import sparse

    revenues, weights = run.problem.revenues * family.allowed, run.weights
    program = choice_lp(np.array([revenues, weights]), family)
    usage = run.uses[:, limited].tocoo()
    entries, largest = usage.data * weights[usage.row], np.zeros(len(limited))
    np.maximum.at(largest, usage.col, entries)
    largest[largest == 0] = 1.0
    shape = len(limited), len(weights) + 1
    rows = sparse.csr_array((entries / largest[usage.col], (usage.col, usage.row)), shape=shape)
    with np.errstate(over="ignore"):  # a stock too large to state is no limit
        limits = run.stock[limited] / run.horizon / largest
        price_units = np.abs(revenues * weights).max() / COST_SCALE / largest
    program = replace(
        program,
        matrix=sparse.vstack([program.matrix, rows], format="csr"),
        # The first row becomes y_0 + Σ v y ≤ 1, since some visits may see nothing.
        row_lower=np.concatenate([[-np.inf], program.row_lower[1:], np.full(len(limited), -np.inf)]),
        row_upper=np.append(program.row_upper, limits),
    )
    return program, price_units.clip(max=1e300)
