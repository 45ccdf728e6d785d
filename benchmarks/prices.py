"""Prices, slots and stock for one MNL. Prices and slots are also set beside the plain solve of the same size."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.race import Row, race
from oracles.compiled import Floats
from oracles.named import FixedPoint
from oracles.policy.stock import solve_stock
from oracles.pricing.demand import Demand
from oracles.pricing.solve import solve_prices
from oracles.problem import Oracle, Problem
from oracles.solve import solve

N_ITEMS, MAX_ITEMS = 10_000, 20
_VISITS_PER_ITEM = 50

Shop = tuple[Problem, Floats, Floats | None]  # with its stock and its uses


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(2027)
    demands = [_demand(rng) for _ in range(10)]
    at_top_prices = {id(d): (d.upper - d.costs, d.intercepts - d.sensitivities * d.upper) for d in demands}

    def plain_twin(max_items: int, demand: Demand) -> float:
        return _plain(max_items, at_top_prices[id(demand)])

    for limit, name in [(MAX_ITEMS, f"K = {MAX_ITEMS}"), (N_ITEMS, "no limit")]:
        case, ours = f"prices, N = {N_ITEMS:,}, {name}", partial(_priced, limit)
        yield race(case, ours, "NumPy fixed point", partial(_numpy_priced, limit), demands)
        yield race(case, ours, "plain solve", partial(plain_twin, limit), demands, None)

    catalogs, slots = [_catalog(rng, N_ITEMS) for _ in range(10)], np.linspace(1, 0.2, MAX_ITEMS)
    case = f"slots, N = {N_ITEMS:,}, K = {MAX_ITEMS}"
    yield race(case, partial(_plain, None, slots=slots), "plain solve", partial(_plain, MAX_ITEMS), catalogs, None)

    case, by_columns = "a stock per item, N = 100", partial(_planned, oracle=FixedPoint())
    yield race(case, _planned, "column generation", by_columns, [_shop(rng, 100)])
    for n_items, n_resources in [(500, None), (5_000, None), (3_000, 10)]:
        case = f"{'a stock per item' if n_resources is None else f'{n_resources} shared stocks'}, N = {n_items:,}"
        yield race(case, _planned, "scipy LP, value only", _scipy_value, [_shop(rng, n_items, n_resources)])


def _demand(rng: np.random.Generator) -> Demand:
    costs = rng.uniform(1, 5, N_ITEMS)
    return Demand(rng.normal(size=N_ITEMS), rng.uniform(0.2, 1, N_ITEMS), costs, 1.1 * costs, 4 * costs)


def _priced(max_items: int, demand: Demand) -> float:
    intercepts, sensitivities, costs, lower, upper = demand
    return solve_prices(intercepts, sensitivities, costs=costs, lower=lower, upper=upper, max_items=max_items).profit


def _numpy_priced(max_items: int, demand: Demand) -> float:
    intercepts, sensitivities, costs, lower, upper = demand
    best, base_prices = 0.0, costs + 1 / sensitivities
    while True:
        prices = (base_prices + best).clip(lower, upper)
        weights, margins = np.exp(intercepts - sensitivities * prices), prices - costs
        scores = weights * (margins - best)
        items = np.flatnonzero(scores > 0)
        if len(items) > max_items:
            items = items[np.argpartition(-scores[items], max_items)[:max_items]]
        profit = weights[items] @ margins[items] / (1 + weights[items].sum())
        if profit <= best * (1 + 1e-11):
            return best
        best = profit


def _catalog(rng: np.random.Generator, n_items: int) -> tuple[Floats, Floats]:
    """Revenues and utilities."""
    return rng.lognormal(2, 0.5, n_items), rng.normal(-3, 1, n_items)


def _plain(max_items: int | None, catalog: tuple[Floats, Floats], slots: Floats | None = None) -> float:
    return solve(Problem(catalog[0], utilities=catalog[1], max_items=max_items, slots=slots)).revenue


def _shop(rng: np.random.Generator, n_items: int, n_resources: int | None = None) -> Shop:
    revenues, utilities = _catalog(rng, n_items)
    problem, stock = Problem(revenues, utilities=utilities, max_items=MAX_ITEMS), rng.uniform(10, 100, n_items)
    if n_resources is None:
        return problem, stock, None
    uses = np.eye(n_resources)[np.arange(n_items) % n_resources]
    return problem, stock @ uses / 2, uses


def _planned(shop: Shop, oracle: Oracle | None = None) -> float:
    problem, stock, uses = shop
    return solve_stock(problem, stock, _VISITS_PER_ITEM * problem.n_items, uses=uses, oracle=oracle).value


def _scipy_value(shop: Shop) -> float:
    """The compact LP in y and y_0, with no split into sets and no proof."""
    from scipy import sparse
    from scipy.optimize import linprog

    problem, stock, uses = shop
    weights, n_items, horizon = problem.weights, problem.n_items, _VISITS_PER_ITEM * problem.n_items
    blocks = [
        [weights[None], [[1.0]]],
        [np.ones((1, n_items)), [[-problem.max_items]]],
        [sparse.identity(n_items), -np.ones((n_items, 1))],
        [sparse.diags(weights) if uses is None else uses.T * weights, None],
    ]
    limits = np.concatenate([[1.0], np.zeros(n_items + 1), stock / horizon])
    return -horizon * linprog(np.append(-problem.revenues * weights, 0.0), sparse.bmat(blocks), limits).fun
