"""What every fitted model predicts: forecasts, scores, and a choice model for a catalog."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from itertools import repeat

import numpy as np
import pandas as pd

from assortopt.estimation.likelihood import Visits
from assortopt.fitting.fixed_features import on_changed_values
from assortopt.fitting.held_out import encode_held_out
from assortopt.fitting.missed_effects import missed_effects
from assortopt.fitting.offers import as_logged, on_unknown_stores, read_offer
from assortopt.fitting.prepare import Prepared
from assortopt.fitting.score import Score, summarise_score
from assortopt.fitting.summary import FitSummary
from assortopt.fitting.taste_errors import taste_covariance, varies_within_items
from assortopt.fitting.tastes import ShiftedVisits, Tastes, fit_tastes
from assortopt.fitting.totals import Totals
from assortopt.io.cells import joint_codes
from assortopt.io.formats import Source
from assortopt.io.log import Log
from assortopt.io.tables import Table
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InputError
from oracles.models.base import BuiltInModel

#: A share of the visits, and the positions of the items that together win it.
MarketShare = tuple[float, Ints]
#: From the parameters, an amount to add to each row's utility, and perhaps a market share, to a choice model.
Builder = Callable[[Floats, Floats | float, MarketShare | None], BuiltInModel]

_BATCH = 100


class Fit(FitSummary, ABC):
    """A choice model that was fitted to a log. Any of them goes into `plan`, `save` and `compare`.

    Attributes
    ----------
    theta, covariance
        The estimate and its covariance, in the order of `names`.
    n_visits, n_no_purchase
        How many visits the log had, and how many bought nothing. If none did, the model predicts
        only which item a buyer picks.
    errors
        The kind of standard errors: "plain", "robust", "clustered", or "scaled" by the dispersion.
    ranges
        The values that the log held for each item's numeric features. None for a model saved in format 1.
    notes
        What the summary says about the log and the estimate.
    doubts
        The reasons not to trust the fit: it did not converge, or the log does not identify it.

    Examples
    --------
    >>> isinstance(ao.fit(ao.read_log("examples/visits.csv")), ao.Fit)
    True
    """

    @abstractmethod
    def _builder(self, offer: Visits, table: Table, rows: Ints) -> Builder:
        """What makes the choice model of these `rows` of `table`, which `offer` holds as one visit."""

    @abstractmethod
    def _log_chances(self, visits: Visits, table: Table, item_column: str) -> tuple[Floats, Floats]:
        """The log-probability of each row, and of no purchase at each visit. The last is 0 with no outside option."""

    def _used(self, offer: Visits) -> Ints:
        """The positions of the parameters that an offer's choice model depends on."""
        return np.arange(len(self.theta))

    def _taste_scales(self, table: Table, item_column: str) -> Floats:
        """The rise in each row's utility that raises the log of its sales by 1, against its closest rivals."""
        return np.ones(len(table))

    def _by_parameter(self, marks: Bools) -> Bools:
        """A mask of the design's coefficients, as one of θ. It marks any parameters that follow them."""
        return np.pad(marks, (0, len(self.theta) - len(marks)), constant_values=True)

    def _add_tastes(self, data: Prepared, visits: Visits, inverse_hessian: Floats, cluster: str | None) -> None:
        """The last step of a fit: give each store its own tastes, if they differ. `visits` is the encoded log.

        The covariance then allows for them, unless the user chose the `cluster`.
        """
        if data.log.store_column is None or self.totals is None:
            return
        table, column, shown = data.log.table, data.log.item_column, data.visits.shown
        scales = self._taste_scales(table, column)

        def expect(effects: Floats) -> Floats:
            return np.exp(self._log_chances(ShiftedVisits.of(visits, scales * effects), table, column)[0]) * shown

        if found := fit_tastes(data, expect):
            tastes, expected = found
            totals = Totals.of(data, expected, self.totals.dispersion, self.totals.may_miss_effects)
            self.totals = replace(totals, tastes=tastes)
            self.notes.append(
                f"Each {data.log.store_column} has its own tastes, with a spread of {tastes.spread:.2g}. "
                "The estimates and the log-likelihood are those without them."
            )
            if cluster is None:
                added = tastes.spread**2 * self._taste_covariance(data, visits, inverse_hessian)
                self.covariance = self.covariance + added

    def _taste_covariance(self, data: Prepared, visits: Visits, inverse_hessian: Floats) -> Floats:
        assert data.log.store_column is not None
        table, column, moved = data.log.table, data.log.item_column, copy(self)
        items = table.codes(column)[0]
        pairs = joint_codes(table.codes(data.log.store_column)[0], items)

        def fitted(step: Floats) -> Floats:
            moved.theta = self.theta + step
            units = np.exp(moved._log_chances(visits, table, column)[0]) * data.visits.shown
            return np.bincount(pairs, units).astype(float, copy=False)

        is_exposed = self._by_parameter(varies_within_items(self.design, visits, items))
        return taste_covariance(fitted, inverse_hessian, is_exposed)

    def _tastes_for(self, table: Table) -> Tastes | None:
        """The stores' tastes, if there are any and the table names its stores."""
        tastes = None if self.totals is None else self.totals.tastes
        return tastes if tastes is not None and tastes.stores.column in table else None

    def _with_tastes(self, visits: Visits, table: Table, item_column: str, rows: Ints | slice = slice(None)) -> Visits:
        if (tastes := self._tastes_for(table)) is None:
            return visits
        return ShiftedVisits.of(visits, (tastes.of(table, item_column) * self._taste_scales(table, item_column))[rows])

    def choice_model(
        self, table: Table, rows: Ints | None = None, market_share: MarketShare | None = None
    ) -> BuiltInModel:
        """The choice model whose items are these `rows` of a catalog, by default all.

        `market_share` is (share, positions among `rows`). It sets the outside option so that those items, offered
        alone, win that share of the visits.
        """
        rows = np.arange(len(table)) if rows is None else rows
        return self._builder(self._as_visit(table, rows), table, rows)(self.theta, 0.0, market_share)

    def draws(
        self, table: Table, rows: Ints | None, n: int, rng: np.random.Generator, market_share: MarketShare | None = None
    ) -> Iterator[BuiltInModel]:
        """`n` of `choice_model`, with normal draws of the parameters and draws of the item effects that have none."""
        rows = np.arange(len(table)) if rows is None else rows
        offer = self._as_visit(table, rows)
        build, used = self._builder(offer, table, rows), self._used(offer)
        root, spreads = covariance_root(self.covariance[np.ix_(used, used)]), self.unseen_spreads(table)[rows]
        unseen = np.flatnonzero(spreads)
        new_items, item_of = np.unique(table.codes(self.design.item_column)[0][rows[unseen]], return_inverse=True)
        theta, effects = self.theta.copy(), np.zeros(len(rows))
        missed, tastes = self._missed_effects(table, rows, rng), self._taste_errors(table.take(rows), rng)
        for done in range(0, n, _BATCH):
            for noise in rng.standard_normal((min(_BATCH, n - done), len(used))) @ root.T:
                theta[used] = self.theta[used] + noise
                effects[unseen] = rng.standard_normal(len(new_items))[item_of] * spreads[unseen]
                yield build(theta, effects + next(missed) + next(tastes), market_share)

    def _missed_effects(self, table: Table, rows: Ints, rng: np.random.Generator) -> Iterator[Floats | float]:
        """Endless draws of what else may be missing from the utilities of these rows."""
        if self.totals is not None and self.totals.may_miss_effects:
            codes, items = table.take(rows).codes(self.design.item_column)
            return (effects[codes] for effects in missed_effects(self.totals, items, rng))
        return repeat(0.0)

    def _taste_errors(self, table: Table, rng: np.random.Generator) -> Iterator[Floats | float]:
        if (tastes := self._tastes_for(table)) is None:
            return repeat(0.0)
        scales = self._taste_scales(table, self.design.item_column)
        return (scales * errors for errors in tastes.errors(table, self.design.item_column, rng))

    def _is_shrunk(self) -> Bools:
        """Whether each parameter has a prior whose spread was estimated from the log."""
        starts = [f": {factor.column}[" for factor in self.design.factors if factor.spread is not None]
        return np.array([any(start in f": {name}" for start in starts) for name in self.names])

    def perturbations(
        self, table: Table, rows: Ints, n: int, rng: np.random.Generator, market_share: MarketShare | None, scale: float
    ) -> Iterator[BuiltInModel]:
        """`n` of `choice_model`, in opposite pairs, with `scale` times the error of the estimates that are not shrunk.

        Those are the errors that flatter whichever items look best. Shrinking an effect already allows for that.
        """
        offer = self._as_visit(table, rows)
        build, used = self._builder(offer, table, rows), self._used(offer)
        free = used[~self._is_shrunk()[used]]
        # Each parameter follows the errors of the free ones by regression.
        inverse_root = np.linalg.pinv(covariance_root(self.covariance[np.ix_(free, free)]), 1e-12)
        root = self.covariance[np.ix_(used, free)] @ inverse_root.T
        for done in range(n):
            if done % 2 == 0:
                noise = scale * root @ rng.standard_normal(root.shape[1])
            theta = self.theta.copy()
            theta[used] += -noise if done % 2 else noise
            yield build(theta, 0.0, market_share)

    def unseen_spreads(self, table: Table) -> Floats:
        """For each row, the prior's standard deviation if its item effect has no coefficient, or else 0."""
        spreads = np.array([factor.spread or 0.0 for factor in self.design.factors])
        levels = self.design.encode(table)[1]
        return np.zeros(len(table)) if levels is None else (levels < 0) @ spreads

    def _as_visit(self, table: Table, rows: Ints | slice = slice(None)) -> Visits:
        features, levels = self.design.encode(table)
        features, levels = features[rows], None if levels is None else levels[rows]
        size = len(features)
        visit = Visits(features, np.array([0, size]), np.zeros(size), np.ones(1), levels, self.has_outside)
        return self._with_tastes(visit, table, self.design.item_column, rows)

    def predict(self, offer: Source | Iterable[str]) -> pd.Series:
        """The purchase probability of each item of an offer, by label. What they leave of 1 is no purchase.

        `offer` is a table with `item` and the features, or just the labels if the model has no features.
        As in a catalog, it may name its store, and the logged item that a new one is `like`.
        """
        table, labels = read_offer(offer, self.design.item_column)
        table.require(~labels.duplicated(), self.design.item_column, "is listed twice")
        if note := on_unknown_stores(table, self.totals):
            warnings.warn(note, stacklevel=2)
        if problem := on_changed_values(self, table):
            warnings.warn(f"{problem}.", stacklevel=2)
        table = as_logged(table, self.design, self.ranges)
        return pd.Series(self._chances(table), index=labels, name="probability")

    def _chances(self, offer: Table) -> Floats:
        return np.exp(self._log_chances(self._as_visit(offer), offer, self.design.item_column)[0])

    def score(self, log: Log, weights: str | None = None) -> Score:
        """Score a held-out log. A model of purchases only is scored on the visits that bought.

        An item or a category that the fit has no effect for is scored as the one with the median effect.
        """
        visits, log_likelihoods = self.score_visits(log, weights)
        if not visits.trials.any():
            raise InputError("this model predicts which item a buyer picks, but no visit of the log bought")
        return summarise_score(visits, log.table.codes(log.item_column)[0], log_likelihoods)

    def score_visits(self, log: Log, weights: str | None = None) -> tuple[Visits, Floats]:
        """The log as this fit encodes it, and the log-likelihood of each visit."""
        if not isinstance(log, Log):
            raise InputError(f"a score takes a log from read_log(...), not {type(log).__name__}")
        if self.has_outside and log.traffic is None:
            raise InputError("this model predicts how many visitors buy, but the log has no traffic: give traffic=")
        visits = encode_held_out(log, self, weights)
        visits = self._with_tastes(visits, log.table, log.item_column)
        return visits, self._log_likelihoods(visits, log, weights)

    def _log_likelihoods(self, visits: Visits, log: Log, weights: str | None) -> Floats:
        return visits.log_likelihoods(*self._log_chances(visits, log.table, log.item_column))


def outside_utility(utilities: Floats, share: float) -> Floats:
    """The utility of buying nothing that gives choices with these `utilities` (..., k) this share of the visits."""
    return np.logaddexp.reduce(utilities, axis=-1) + np.log(1 / share - 1)


def covariance_root(covariance: Floats) -> Floats:
    """A matrix R with RR' = covariance."""
    scale = np.sqrt(covariance.diagonal()).clip(1e-150)
    correlations = covariance / scale / scale[:, None]
    try:
        return np.linalg.cholesky(correlations + 1e-12 * np.eye(len(scale))) * scale[:, None]
    except np.linalg.LinAlgError:  # singular, as it is with fewer clusters than parameters
        values, vectors = np.linalg.eigh(correlations)
        return vectors * np.sqrt(values.clip(0)) * scale[:, None]
