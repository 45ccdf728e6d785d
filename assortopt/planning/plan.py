"""From a catalog, a model and rules to a plan."""

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from assortopt.io.catalog import Rules
from assortopt.io.catalog_rows import read_rows
from assortopt.io.formats import Source
from assortopt.planning.demand import require_fit
from assortopt.planning.search import Search
from oracles.problem import Oracle

if TYPE_CHECKING:
    from assortopt.fitting.base import Fit


def plan(
    catalog: Source,
    model: "Fit | None" = None,
    *,
    max_items: int | None = None,
    rules: Rules = None,
    market_share: float | None = None,
    outside_weight: float = 1.0,
    oracle: Oracle | None = None,
    slots: ArrayLike | None = None,
    extrapolate: bool = False,
    time_limit: float | None = 60.0,
    by: str | None = None,
    n_jobs: int | None = None,
) -> Any:
    """Find the best set of a catalog, with demand from `model` or else from the catalog's own columns.

    The current range is the rows marked in a column `current`, or else the whole catalog. A new item is forecast from
    its features, or as the logged item that its cell in a column `like` names. See `read_catalog` for the parameters
    that are not listed here.

    Parameters
    ----------
    model
        Any fit.
    market_share
        The share of visits that buy from the current range. It sets the outside option, and is needed if over 99% of
        the model's visits bought.
    extrapolate
        Whether to consider a menu's prices beyond those that the model's log holds for the item, and to accept
        a materially new value of a feature, such as the price, that never changes for any item of the log.
    time_limit
        Seconds for each plan, or None for no limit. The search for the set may take three quarters of it, unless the
        oracle has a limit of its own. The plan's other solves share the rest.
    by
        A column, such as "store". Each of its values gets a plan of its own.
    n_jobs
        With `by`, the number of joblib workers; -1 is one per core. By default, every core once that is worth it.

    Returns
    -------
    A `Plan` or, with `by`, the `Plans`.

    Examples
    --------
    >>> model = ao.fit(ao.read_log("examples/visits.csv"))
    >>> plan = ao.plan("examples/catalog.csv", model, max_items=5)
    >>> len(plan.solution.labels), plan.solution.status
    (5, 'optimal')
    """
    if model is not None:
        require_fit(model)
    search = Search(model, max_items, rules, slots, market_share, outside_weight, extrapolate, oracle, time_limit)
    if by is not None:
        from assortopt.planning.stores import plan_each  # pandas and joblib are slow to import

        return plan_each(catalog, by, search, n_jobs)
    result = search.run(read_rows(catalog))
    result.sources = catalog, rules
    return result
