"""A fitted MNL model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from assortopt.estimation.likelihood import Visits
from assortopt.estimation.logit import log_logit
from assortopt.fitting.base import Builder, Fit, MarketShare, outside_utility
from assortopt.fitting.fixed_features import fixed_price_doubts
from assortopt.fitting.missed_effects import at_other_spreads
from assortopt.fitting.offers import read_offer
from assortopt.io.formats import Source
from assortopt.io.tables import Table
from oracles.compiled import Floats, Ints
from oracles.models.mnl.model import MNL


@dataclass(eq=False, repr=False, kw_only=True)
class Model(Fit):
    """The MNL, with utilities that are linear in a table's columns. Make one with `fit`. See `Fit` for its methods.

    Attributes
    ----------
    information
        The Hessian of the penalised loss at the estimate.

    Examples
    --------
    >>> model = ao.fit(ao.read_log("examples/visits.csv"))
    >>> offer = pd.DataFrame({"item": ["gift-box", "decaf-250g"], "price": [25, 7]})
    >>> model.predict(offer).index.tolist()
    ['gift-box', 'decaf-250g']
    """

    information: Floats

    @cached_property
    def doubts(self) -> Sequence[str]:  # type: ignore[override]
        return fixed_price_doubts(self)

    def utilities(self, table: Table) -> Floats:
        """The utility of each row of a table."""
        return self._as_visit(table).utilities(self.theta)

    def features(self, offer: Source | Iterable[str]) -> pd.DataFrame:
        """The features of a table's items, with a column per coefficient: what a learner's `select` takes."""
        table, labels = read_offer(offer, self.design.item_column)
        return pd.DataFrame(self.design.matrix(table), index=labels, columns=self.names)

    def _builder(self, offer: Visits, table: Table, rows: Ints) -> Builder:
        def build(theta: Floats, effects: Floats | float, market_share: MarketShare | None) -> MNL:
            utilities = offer.utilities(theta) + effects
            if market_share is not None:
                share, current = market_share
                utilities -= outside_utility(utilities[current], share)
            return MNL.of_checked(utilities, True, None)

        return build

    def _missed_effects(self, table: Table, rows: Ints, rng: np.random.Generator) -> Iterator[Floats | float]:
        for factor, at, _ in self.design.level_places(self.design.encode(table)[1]):
            if factor.is_item and factor.spread is not None:
                places = factor.row_places(table, None, may_be_new=True)[rows]
                shifts = at_other_spreads(self.theta[at], self.information[at, at], factor.spread, rng)
                return (np.append(shift, 0.0)[places] for shift in shifts)  # −1 is an item with no coefficient
        return super()._missed_effects(table, rows, rng)

    def _used(self, offer: Visits) -> Ints:
        dense = np.arange(self.design.n_dense)
        return dense if offer.levels is None else np.union1d(dense, offer.levels[offer.levels >= 0])

    def _log_chances(self, visits: Visits, table: Table, item_column: str) -> tuple[Floats, Floats]:
        return log_logit(visits.utilities(self.theta), visits.starts, self.has_outside)
