"""The choice model of a catalog's entries: from a fit, or from the catalog's own columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from assortopt.io.catalog import Catalog
from assortopt.io.catalog_models import own_model
from assortopt.io.tables import Table
from assortopt.planning.history import may_not_sell
from oracles.checks import as_positive
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError
from oracles.models.base import BuiltInModel
from oracles.models.mnl.model import MNL

if TYPE_CHECKING:
    from assortopt.fitting.base import Fit


@dataclass(eq=False)
class Demand:
    """How visitors choose among the catalog's `rows`, of which those at the positions `current` are on offer today."""

    catalog: Catalog
    fit: "Fit | None"
    rows: Ints
    current: Ints | None
    market_share: float | None
    outside_weight: float
    slots: Floats | None

    def __post_init__(self) -> None:
        name, fit = self.catalog.table.name, self.fit
        if fit is not None and self.catalog.has_segments:
            raise InputError(f"{name} has segments, which do not go with a fitted model")
        if self.slots is not None and self.current is not None and len(self.current) > len(self.slots):
            raise InputError(
                f"{name} has {len(self.current):,} current items, but there are {len(self.slots):,} slots: "
                "mark only those that are on show today in a column 'current'"
            )
        if self.market_share is None:
            if fit is not None and fit.n_no_purchase < 0.01 * fit.n_visits:  # a few such visits may be stray rows
                raise InputError(
                    "all or nearly all visits of the model's log bought, so it cannot speak for those who leave: state "
                    "the share of visits that buy from the current range, with market_share= (--market-share)"
                )
        elif not as_positive(self.market_share, "market_share") < 1:
            raise InputError(f"market_share must be between 0 and 1, not {self.market_share:g}: write 30% as 0.3")
        elif self.outside_weight != 1:
            raise InputError("market_share replaces outside_weight: give only one of them")
        elif self.current is None or not len(self.current):
            raise InputError(f"a market share needs the current range: mark its rows in a column 'current' of {name}")

    @cached_property
    def table(self) -> Table:
        return seen_by(self.fit, self.catalog.table)

    @cached_property
    def may_not_sell(self) -> Bools:
        """Whether the log leaves open that each entry was stocked and never sold."""
        return may_not_sell(self.table, self.fit)[self.rows]

    def only(self, entries: Ints) -> "Demand":
        """The demand for these sorted entries, which include the current ones."""
        current = None if self.current is None else entries.searchsorted(self.current)
        return replace(self, rows=self.rows[entries], current=current)

    def model(self) -> BuiltInModel:
        if self.fit is not None:
            return self._with_outside_option(self.fit.choice_model(self.table, self.rows, self._share))
        model = own_model(self.catalog, self.outside_weight)
        return self._at_share(
            model, f"a market share goes with one MNL, but {self.table.name} has segments, nests or a chain"
        )

    def draws(self, n: int, rng: np.random.Generator) -> Iterator[BuiltInModel]:
        """Models that the log leaves possible."""
        assert self.fit is not None
        return map(self._with_outside_option, self.fit.draws(self.table, self.rows, n, rng, self._share))

    def perturbations(self, n: int, rng: np.random.Generator, scale: float) -> Iterator[BuiltInModel]:
        """Models whose estimates have `scale` times their sampling error added."""
        assert self.fit is not None
        return map(self._with_outside_option, self.fit.perturbations(self.table, self.rows, n, rng, self._share, scale))

    @property
    def _share(self) -> tuple[float, Ints] | None:
        return None if self.market_share is None or self.current is None else (self.market_share, self.current)

    def _with_outside_option(self, model: BuiltInModel) -> BuiltInModel:
        """A fit's model with what the fit does not know of: the slots of the current range, or an outside weight."""
        if self.outside_weight == 1:
            return (
                model
                if self.slots is None
                else self._at_share(model, "a market share with slots needs a fit of one MNL")
            )
        if not isinstance(model, MNL):
            raise InputError("outside_weight goes with a fit of one MNL: use market_share= (--market-share)")
        return MNL(utilities=model.utilities, outside_weight=self.outside_weight)

    def _at_share(self, model: BuiltInModel, refusal: str) -> BuiltInModel:
        """The MNL under which the current range, in its slots, wins any stated market share."""
        if self.market_share is None:
            return model
        if not isinstance(model, MNL):
            raise InputError(refusal)
        from assortopt.fitting.base import outside_utility  # pandas is slow to import

        shown = model.utilities[self.current]
        if self.slots is not None:
            shown = shown + np.log(self.slots[: len(shown)])
        return MNL(utilities=model.utilities - outside_utility(shown, self.market_share))


def seen_by(fit: "Fit | None", table: Table) -> Table:
    """The table as a fit sees it: a new item bears the id of the logged one that it is like."""
    if fit is None:
        return table
    from assortopt.fitting.offers import as_logged  # pandas is slow to import

    return as_logged(table, fit.design, fit.ranges)


def require_fit(model: object) -> None:
    from assortopt.fitting.base import Fit

    if not isinstance(model, Fit):
        raise InputError(f"the model must come from fit, but this is a {type(model).__name__}")
    if model.design.item_column != "item":
        raise InputError(
            "the model has a feature named 'item', but a catalog keeps its labels in that column: "
            "rename the feature in the log, and fit again"
        )
