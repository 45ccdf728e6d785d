"""What a fit remembers of its log's sales, for reports."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from assortopt.fitting.prepare import Prepared
from assortopt.fitting.sales import Sales
from assortopt.fitting.tastes import Tastes
from assortopt.io.tables import column_key
from oracles.compiled import Floats, Ints

_PERIODS = ("hour", "day", "week", "month", "quarter", "year")  # of those that name a visit, the shortest is its length


@dataclass(eq=False)
class Totals:
    """Units sold and fitted, by item and by store.

    Attributes
    ----------
    by_item : (items, 2)
        The actual and the fitted units of each of `items`.
    by_store : (stores, 5)
        The same for each of `stores`, then its periods, its traffic, and the choices that the fit counts as its visits.
    n_periods
        How many periods the log had, counting each store's. None if its visits were single shoppers.
    period
        What the log calls one of them, such as "week".
    sold : (pairs, 2)
        The positions of each store and item that sold there.
    variances : (items,)
        The variance of each item's units under the fit, if they are a multinomial's.
    dispersion
        How many times as much as a multinomial's the sales vary.
    may_miss_effects
        Whether item effects were left out only because a test did not find them.
    unsold
        The log's `unsold`: what each store either did not stock, or could not sell.
    tastes
        How each store's sales of each item stand from the rest of the fit, if stores differ. Fitted units include them.
    """

    items: list[str]
    by_item: Floats
    store_column: str | None
    stores: list[str]
    by_store: Floats
    n_periods: int | None
    period: str
    sold: Ints
    variances: Floats
    dispersion: float
    may_miss_effects: bool
    unsold: dict[str, list[str]]
    tastes: Tastes | None = None

    @classmethod
    def of(cls, data: Prepared, expected: Floats, dispersion: float, may_miss_effects: bool) -> "Totals":
        """The totals of a log, given each row's `expected` purchases in `data.visits`."""
        log, visits = data.log, data.visits
        item_codes, items = log.table.codes(log.item_column)
        sales = Sales.of(visits, expected, item_codes)
        by_item, variances = np.column_stack([sales.observed, sales.expected]) * data.scale, sales.variance * data.scale
        stores: list[str] = []
        by_store, periods = np.empty((0, 5)), data.weights * data.scale
        sold = np.empty((0, 2), np.intp)
        if log.store_column is not None:
            codes, stores = log.table.codes(log.store_column)
            choices = visits.trials * data.scale
            traffic = choices if log.traffic is None else periods * log.traffic
            sums = [np.bincount(codes[log.starts[:-1]], values) for values in (periods, traffic, choices)]
            units = [np.bincount(codes, values) * data.scale for values in (visits.purchases, expected)]
            by_store = np.column_stack([*units, *sums])
            pairs = pd.unique(codes[log.chosen].astype(np.intp) * len(items) + item_codes[log.chosen])
            sold = np.column_stack(np.divmod(pairs, len(items)))
        keys = [log.visit_column] if isinstance(log.visit_column, str) else log.visit_column
        period = next((unit for unit in _PERIODS for key in keys if unit in column_key(key).split("_")), "period")
        n_periods = round(periods.sum()) + data.n_idle if log.has_periods else None
        return cls(
            items,
            by_item,
            log.store_column,
            stores,
            by_store,
            n_periods,
            period,
            sold,
            variances,
            dispersion,
            may_miss_effects,
            log.unsold,
        )

    @property
    def recounts_traffic(self) -> bool:
        """Whether any store's visits differ from its traffic, as they do if units exceeded traffic in some period."""
        return not np.allclose(self.by_store[:, 3], self.by_store[:, 4])

    def item_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.by_item, pd.Index(self.items, name="item"), ["actual", "fitted"])

    def store_frame(self) -> pd.DataFrame:
        index = pd.Index(self.stores, name=self.store_column)
        return pd.DataFrame(self.by_store[:, :4], index, ["actual", "fitted", "periods", "traffic"])
