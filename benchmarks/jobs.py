"""A job for each feature and interface, on made-up shops of any size. No default was tuned on them."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from click.testing import CliRunner
from numpy.random import Generator
from scipy import sparse

import assortopt as ao
from assortopt.benchmarking.families import policy_arguments
from assortopt.cli import main
from assortopt.io.log import Log

#: From a size and a folder for its files, a job prepares the call that is timed.
Job = Callable[[Generator, int, Path], Callable[[], Any]]
_OFFER = 30


def _catalog(rng: Generator, size: int) -> pd.DataFrame:
    """Dearer items sell less."""
    prices = rng.lognormal(2, 0.5, size).round(2)
    columns = {
        "item": [f"sku-{code}" for code in rng.permutation(size)],
        "revenue": (0.3 * prices).round(2),
        "utility": rng.normal(-1, 0.7, size) - 1.2 * np.log(prices),
        "price": prices,
        "brand": rng.integers(0, max(size // 50, 2), size),
        "width": rng.integers(5, 40, size),
    }
    return pd.DataFrame(columns)


def _weekly(rng: Generator, n_stores: int, n_items: int = 20) -> pd.DataFrame:
    """A year of each store's sales. In each week, a tenth of the items are not on offer."""
    shape = 52 * n_stores, n_items
    prices, listed = rng.uniform(2, 4, n_items) * rng.uniform(0.8, 1, shape), rng.random(shape) > 0.1
    weights = np.exp(rng.normal(-1, 0.6, n_items) - prices) * listed
    units = rng.multinomial(2000, np.pad(weights / (1 + weights.sum(axis=1, keepdims=True)), ((0, 0), (0, 1))))
    periods, items = listed.nonzero()
    columns = {"store": periods // 52, "week": periods % 52, "item": items, "price": prices[listed].round(2)}
    return pd.DataFrame(columns | {"units": units[:, :-1][listed], "visitors": 2000})


def _read_weekly(source: Any) -> Log:
    return ao.read_log(source, visit=["store", "week"], chosen="units", traffic="visitors")


def _solving(options: Callable[[Generator, pd.DataFrame], dict[str, Any]], solve: Any = ao.solve) -> Job:
    """A job that builds a problem from a catalog's arrays and these further arguments, and solves it."""

    def job(rng: Generator, size: int, _: Path) -> Callable[[], Any]:
        catalog = _catalog(rng, size)
        arguments: dict[str, Any] = {"max_items": _OFFER} | options(rng, catalog)
        if not {"model", "utilities"} & set(arguments):
            arguments["utilities"] = catalog["utility"].to_numpy()
        return lambda: solve(ao.Problem(catalog["revenue"].to_numpy(), **arguments))

    return job


def _segments(rng: Generator, catalog: pd.DataFrame) -> dict[str, Any]:
    return {"utilities": catalog["utility"].to_numpy() + rng.normal(size=(3, len(catalog))), "shares": [0.2, 0.3, 0.5]}


def _nests(rng: Generator, catalog: pd.DataFrame) -> dict[str, Any]:
    nests, utilities = catalog["brand"].to_numpy() % 10, catalog["utility"].to_numpy()
    return {"model": ao.NestedLogit(utilities=utilities, nests=nests, dissimilarities=rng.uniform(0.4, 1, 10))}


def _chain(rng: Generator, catalog: pd.DataFrame) -> dict[str, Any]:
    size = len(catalog)
    moves = np.full(5 * size, 0.15), (np.arange(size).repeat(5), rng.integers(0, size, 5 * size))
    return {"model": ao.MarkovChain(rng.dirichlet(np.ones(size)) / 2, sparse.csr_array(moves)), "max_items": None}


def _shelf(rng: Generator, catalog: pd.DataFrame) -> dict[str, Any]:
    return {"rules": [ao.AtMost(2, per=catalog["brand"].to_numpy()), ao.Capacity(catalog["width"].to_numpy(), 400)]}


def _stock(problem: ao.Problem) -> Any:
    return ao.solve_stock(problem, np.full(problem.n_items, 20), horizon=50 * problem.n_items)


def _menus(rng: Generator, size: int, _: Path) -> Callable[[], Any]:
    prices = rng.lognormal(2, 0.5, (size, 1)) * np.linspace(0.8, 1.2, 5)
    utilities = rng.normal(-1, 0.7, (size, 1)) - prices / 4
    return lambda: ao.solve(ao.PricingProblem(prices, utilities=utilities, max_items=_OFFER))


def _prices(rng: Generator, size: int, _: Path) -> Callable[[], Any]:
    rules = [ao.AtMost(2, per=rng.integers(0, 20, size))]
    return partial(ao.solve_prices, rng.normal(size=size), rng.uniform(0.2, 1, size), max_items=_OFFER, rules=rules)


def _batch(rng: Generator, size: int, _: Path) -> Callable[[], Any]:
    return partial(ao.solve_batch, rng.lognormal(2, 0.5, 200), utilities=rng.normal(-3, 1, (size, 200)), max_items=10)


def _policy(rng: Generator, size: int, _: Path) -> Callable[[], Any]:
    arguments = policy_arguments(rng, size, n_budgets=3)
    return lambda: ao.solve_policy(ao.PolicyProblem(**arguments))


def _reading(name: str, write: Callable[[pd.DataFrame, Path], Any]) -> Job:
    def job(rng: Generator, size: int, folder: Path) -> Callable[[], Any]:
        write(_catalog(rng, size), folder / name)
        return partial(ao.read_catalog, folder / name)

    return job


def _as_typed(catalog: pd.DataFrame, path: Path) -> None:
    """With a title, an empty row, semicolons and decimal commas."""
    rows = catalog.to_csv(sep=";", decimal=",", index=False).splitlines()
    path.write_text("\n".join(["Catalog", *rows[:5], "", *rows[5:], ""]), encoding="utf-8")


def _fitting(fit: Callable[[Log], Any]) -> Job:
    def job(rng: Generator, size: int, _: Path) -> Callable[[], Any]:
        sales = _weekly(rng, size)
        return lambda: fit(_read_weekly(sales))

    return job


def _store_plans(rng: Generator, size: int, folder: Path) -> Callable[[], Any]:
    model = ao.fit(_read_weekly(_weekly(rng, size)))
    catalog = pd.DataFrame({"item": range(20), "price": 2.8, "revenue": rng.uniform(0.5, 1.5, 20)})
    return lambda: ao.plan(catalog, model, max_items=10, by="store", n_jobs=1).write_report(folder / "plans.html")


def _serving(rng: Generator, size: int, folder: Path) -> Callable[[], Any]:
    """A batch of offers, the purchases among them, and a restart."""
    features, revenues = rng.normal(size=(size, 50, 6)), rng.uniform(1, 2, 50)

    def run() -> None:
        learner = ao.FisherUCB(6, 4, seed=0)
        for decision in learner.select_many(features, revenues)[::10]:
            learner.update(decision, decision.items[0])
        ao.save(learner, folder / "learner.ao")
        ao.load(folder / "learner.ao").select(features[0], revenues)

    return run


def _simulating(environment: Callable[[], Any], learner: Any, **options: Any) -> Job:
    return lambda _, size, __: partial(ao.simulate, environment(), [learner], horizon=size, seeds=[2027], **options)


def _commands(write: Callable[[Generator, int], pd.DataFrame], *lines: str) -> Job:
    """Commands on the file TABLE, run in this process: the table `start_up` has what a new one adds."""

    def job(rng: Generator, size: int, folder: Path) -> Callable[[], Any]:
        write(rng, size).to_csv(folder / "table.csv", index=False)
        paths = {"TABLE": folder / "table.csv", "OUT": folder / "out"}

        def run() -> None:
            paths["OUT"].unlink(missing_ok=True)
            for line in lines:
                result = CliRunner().invoke(main, [str(paths.get(word, word)) for word in line.split()])
                if result.exit_code:
                    raise RuntimeError(f"{line}: {result.output}")

        return run

    return job


def _visitors(rng: Generator, size: int) -> pd.DataFrame:
    prices = rng.uniform(2, 9, 20 * size).round(2)
    return pd.DataFrame(
        {"visitor": np.arange(size).repeat(20), "item": np.tile(range(20), size), "price": prices}
    ).assign(revenue=prices)


_FIT = "fit TABLE --visit store,week --chosen units --traffic visitors --out OUT"
_LEARN = "learn start OUT --features price --max-items 4", "learn offer OUT --visitors TABLE"

JOBS: list[tuple[str, int, Job]] = [
    ("solve, {} labelled items", 10_000, _solving(lambda _, catalog: {"labels": catalog["item"]})),
    ("solve, {} items with groups and a capacity", 2_000, _solving(_shelf)),
    ("solve, {} items with fixed costs", 2_000, _solving(lambda rng, c: {"fixed_costs": rng.random(len(c)) / 99})),
    ("solve, {} items in slots", 10_000, _solving(lambda *_: {"slots": np.linspace(1, 0.2, _OFFER)})),
    ("solve, {} items and 3 segments", 500, _solving(_segments)),
    ("solve, {} items in 10 nests", 500, _solving(_nests)),
    ("solve, a chain of {} items", 5_000, _solving(_chain)),
    ("solve, {} items with 5 prices each", 2_000, _menus),
    ("solve_prices, {} items in groups", 2_000, _prices),
    ("solve_stock, {} items", 2_000, _solving(lambda *_: {}, _stock)),
    ("solve_batch, {} customers", 10_000, _batch),
    ("solve_policy, {} contexts", 10_000, _policy),
    ("frontier, {} items", 10_000, _solving(lambda *_: {}, ao.frontier)),
    ("rule_costs, {} items", 2_000, _solving(_shelf, ao.rule_costs)),
    ("read_catalog, {} rows of CSV", 20_000, _reading("a.csv", partial(pd.DataFrame.to_csv, index=False))),
    ("read_catalog, {} rows as people type them", 20_000, _reading("a.csv", _as_typed)),
    ("read_catalog, {} rows of Parquet", 20_000, _reading("a.parquet", pd.DataFrame.to_parquet)),
    ("read_catalog, {} rows of a workbook", 1_000, _reading("a.xlsx", partial(pd.DataFrame.to_excel, index=False))),
    ("fit, a year of {} stores", 20, _fitting(ao.fit)),
    ("fit_nested, a year of {} stores", 10, _fitting(partial(ao.fit_nested, nests={"a": [0, 1, 2], "b": [3, 4]}))),
    ("fit_classes, a year of {} stores", 2, _fitting(partial(ao.fit_classes, n_classes=2, seed=0))),
    ("fit_markov, a year of {} stores", 5, _fitting(ao.fit_markov)),
    ("plan and report, {} stores", 10, _store_plans),
    ("a learner's batch of {} offers, saved and loaded", 2_000, _serving),
    (
        "FisherUCB, {} rounds with late buyers",
        3_000,
        _simulating(ao.ShopWorld, ao.FisherUCB, delay=200, only_buyers=True),
    ),
    ("CBMNL, {} rounds", 500, _simulating(ao.FreshFeatures, ao.CBMNL)),
    ("ConversionCBwK, {} rounds", 5_000, _simulating(ao.SeveralBudgets, ao.ConversionCBwK)),
    ("PolicyCBwK, {} rounds", 2_000, _simulating(ao.PolicyWorld, ao.PolicyCBwK)),
    ("LinearCBwK, {} rounds", 2_000, _simulating(ao.LinearWorld, ao.LinearCBwK)),
    ("assortopt solve --report, {} rows", 10_000, _commands(_catalog, "solve TABLE -k 30 --report OUT")),
    ("assortopt fit, a year of {} stores", 20, _commands(_weekly, _FIT)),
    ("assortopt learn offer, {} visitors", 2_000, _commands(_visitors, *_LEARN)),
]
