"""Each store's own tastes: how far its sales of each item stand from what the rest of the fit predicts.

A store's true sales of an item are its fitted sales times a gamma factor. The factors' spread is estimated by moments,
and each is shrunk by empirical Bayes. The fit's own estimates are held as they are.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from assortopt.estimation.likelihood import Visits
from assortopt.fitting.design import Factor
from assortopt.fitting.dispersion import dispersions
from assortopt.fitting.prepare import Prepared
from assortopt.io.tables import Table
from oracles.compiled import Floats, Ints

_CRITICAL = 2.33  # of a one-sided test at 1%
_MOST_STEPS, _SETTLED = 30, 0.01
_WIDEST = 2.0  # past this spread, a draw of the factor is often too small for a float


@dataclass(frozen=True, eq=False)
class ShiftedVisits(Visits):
    """Visits whose rows have `shifts` added to their utilities, whatever the parameters."""

    shifts: Floats | None = None

    @classmethod
    def of(cls, visits: Visits, shifts: Floats) -> "ShiftedVisits":
        own = visits.features, visits.starts, visits.purchases, visits.trials, visits.levels, visits.has_outside
        return cls(*own, shifts)

    def utilities(self, theta: Floats, rows: slice = slice(None)) -> Floats:
        assert self.shifts is not None
        return super().utilities(theta, rows) + self.shifts[rows]


@dataclass(eq=False)
class Tastes:
    """The factor of each store and item that the log has a row for.

    Attributes
    ----------
    pairs
        The store's position times the number of items, plus the item's, in rising order.
    effects, shapes
        The log of each factor's mean, and the shape of its gamma posterior.
    means
        The log of each store's mean factor, which keeps its total sales.
    spread
        The standard deviation of a factor of which nothing is known.
    """

    stores: Factor
    items: list[str]
    pairs: Ints
    effects: Floats
    shapes: Floats
    means: Floats
    spread: float

    def of(self, table: Table, item_column: str) -> Floats:
        """The effect of each row, or its store's mean if the log lacks the pair. A new store has none."""
        places, stores = self._places(table, item_column), self.stores.row_places(table, None, may_be_new=True)
        return np.where(places < 0, np.append(self.means, 0.0)[stores], self.effects[places])

    def errors(self, table: Table, item_column: str, rng: np.random.Generator) -> Iterator[Floats]:
        """Endless draws of how far each row's true effect is from that. An item's prices share a draw."""
        shapes = np.append(self.shapes, self.spread**-2)[self._places(table, item_column)]
        keys = np.column_stack([table.codes(column)[0] for column in (self.stores.column, item_column)])
        _, firsts, pair_of = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        shapes = shapes[firsts]
        while True:
            yield np.log(rng.standard_gamma(shapes) / shapes)[pair_of.ravel()]

    def _places(self, table: Table, item_column: str) -> Ints:
        """The position of each row among the pairs, or −1."""
        stores, (codes, labels) = self.stores.row_places(table, None, may_be_new=True), table.codes(item_column)
        items = pd.Index(self.items).get_indexer(labels)[codes]
        pairs = np.where((stores < 0) | (items < 0), -1, stores * len(self.items) + items)
        return pd.Index(self.pairs).get_indexer(pairs)


def fit_tastes(data: Prepared, expect: Callable[[Floats], Floats]) -> tuple[Tastes, Floats] | None:
    """The tastes, and each row's expected purchases with them. None if the log does not show that its stores differ.

    `expect` gives those purchases from an effect for each row.
    """
    log, visits = data.log, data.visits
    assert log.store_column is not None
    (store_of, names), (item_of, items) = log.table.codes(log.store_column), log.table.codes(log.item_column)
    stores = Factor.of(log.store_column, names, [], has_base=False, is_item=False)
    stores.is_store = True
    pair_of, pairs = pd.factorize(stores.places(names)[store_of] * len(items) + item_of, sort=True)
    if len(stores.levels) < 2 or len(pair_of) < 2 * len(pairs):  # only repeats tell a taste from a busy week
        return None
    expected = expect(np.zeros(len(pair_of)))
    actual, fitted, item = _sums(pair_of, visits.purchases), _sums(pair_of, expected), pairs % len(items)
    noise = np.ones(len(pairs))
    if log.has_counts:
        common, excess = dispersions(visits, expected, pair_of, data.weights)
        noise = common * _ratio(_sums(item, excess * actual), _sums(item, actual))[item].clip(1)
    if not (spread := _spread(actual, fitted, noise, item)):
        return None

    # An item that gains takes sales from the others, so the factors are found together, as in Hunter's MM algorithm.
    prior, effects, store = noise / spread**2, np.zeros(len(pairs)), pairs // len(items)
    for _ in range(_MOST_STEPS):
        plain, last = _sums(pair_of, expected) / np.exp(effects), effects
        means = _store_means(actual, plain, prior, store)
        effects = _coarse(np.log((actual + prior) / (plain + prior / means[store])))
        expected = expect(effects[pair_of])
        if np.abs(effects - last).max() < _SETTLED:
            break
    shapes = _coarse((actual + prior) / noise)
    return Tastes(stores, list(items), pairs, effects, shapes, np.log(means), spread), expected


def _store_means(actual: Floats, plain: Floats, prior: Floats, store: Ints) -> Floats:
    """The mean to shrink each store's factors to, so that shrinking keeps its total. `plain` sales have no factor.

    One more sale, actual and fitted, keeps a mean above 0. The total is concave in it, so Newton's steps rise to it.
    """
    targets = _sums(store, actual) + 1
    means = np.zeros(len(targets))
    for _ in range(_MOST_STEPS):
        below = plain * means[store] + prior
        rates = plain * (actual + prior) / below
        misses = targets - means * (_sums(store, rates) + 1)
        means += misses / (_sums(store, rates * prior / below) + 1)
        if (misses < 1e-4 * targets).all():
            break
    return means


def _spread(actual: Floats, fitted: Floats, noise: Floats, item: Ints) -> float:
    """The factors' standard deviation, or 0 if a test does not find it. Sales vary `noise` times as much as Poisson's.

    Misses are taken around each item's own rate, so that a missing item effect does not pass for a taste.
    """
    shares = _ratio(fitted, _sums(item, fitted)[item])
    means = shares * _sums(item, actual)[item]
    # What fitting that rate leaves of a miss's variance: from the noise, and for each unit of the factors' variance.
    by_noise = noise * means * (1 - shares)
    by_taste = means**2 * (1 - 2 * shares + _sums(item, shares**2)[item])
    excess, variance = (actual - means) ** 2 - by_noise, 0.0
    for _ in range(10):  # each miss is weighted by its precision, which depends on the answer
        weights = _ratio(by_taste, (by_noise + variance * by_taste) ** 2) * (shares < 1 - 1e-9)
        if (evidence := weights @ excess) <= 0:
            return 0.0
        variance = float(evidence / (weights @ by_taste))
    by_chance = np.sqrt(weights**2 @ (2 * by_noise**2 + noise**2 * by_noise))
    return min(float(np.sqrt(variance)), _WIDEST) if evidence > _CRITICAL * by_chance else 0.0


def _sums(groups: Ints, values: Floats) -> Floats:
    return np.bincount(groups, values).astype(float, copy=False)


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)


def _coarse(values: Floats) -> Floats:
    """The values to about three digits, which is more than is known of them, so that a saved model compresses."""
    fractions, exponents = np.frexp(values)
    return np.ldexp((fractions * 1024).round() / 1024, exponents)
