"""Environments like a live shop: real prices, few buyers, and tastes that may move."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.random import Generator

from assortopt.simulation.environment import Streams
from assortopt.simulation.mnl import MNLEnvironment, OneHotItems, Rounds
from assortopt.simulation.stock import Shelf, StockEnvironment
from oracles.checks import as_count
from oracles.compiled import Floats
from oracles.errors import InputError

_N_TRAITS = 4
_YEAR, _YEAR_SPREAD = 2020.0, 3.0


@dataclass(kw_only=True)
class ShopWorld(MNLEnvironment):
    """Each visit is one of `n_contexts` equally likely ones, each with its own items.

    The features are 1, a price U(5, 50) that is also the revenue, and four N(0, 1) traits. Their effects are −2.5,
    −0.06 and four draws of N(0, 0.4²).

    Parameters
    ----------
    drift
        "abrupt" redraws the traits' effects at half the horizon. "slow" moves them there evenly, over the whole of it.
    year
        Show the last trait x as 2020 + 3x. The customers are the same.
    slots
        The visibility of each slot, as in `Problem`.

    Examples
    --------
    >>> traces = ao.simulate(ao.ShopWorld(drift="abrupt"), [ao.FisherUCB], horizon=20, seeds=1)
    """

    n_items: int = 40
    n_features: int = field(default=2 + _N_TRAITS, init=False)
    n_contexts: int = 100
    drift: Literal["abrupt", "slow"] | None = None
    year: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        as_count(self.n_contexts, "n_contexts", least=1)
        if self.drift not in (None, "abrupt", "slow"):
            raise InputError(f'drift must be "abrupt", "slow" or None, not {self.drift!r}')

    def draw_theta(self, rng: Generator) -> Floats:
        theta = np.append([-2.5, -0.06], rng.normal(0, 0.4, _N_TRAITS))
        if self.year:
            theta[-1] /= _YEAR_SPREAD
            theta[0] -= _YEAR * theta[-1]
        return theta

    def thetas(self, rng: Generator, horizon: int) -> Iterator[Floats]:
        first, last = self.draw_theta(rng), self.draw_theta(rng)
        for t in range(horizon):
            moved = {None: 0, "abrupt": t >= horizon // 2, "slow": t / horizon}[self.drift]
            yield first + moved * (last - first)

    def rounds(self, rng: Generator) -> Rounds:
        shape = (self.n_contexts, self.n_items)
        prices, traits = rng.uniform(5, 50, shape), rng.standard_normal((*shape, _N_TRAITS))
        if self.year:
            traits[..., -1] = _YEAR + _YEAR_SPREAD * traits[..., -1]
        features = np.dstack([np.ones(shape), prices, traits])
        while True:
            context = rng.integers(self.n_contexts)
            yield features[context], prices[context]


@dataclass(kw_only=True)
class OneHotShop(OneHotItems):
    """Fixed items that share nothing, with utilities N(−3, 1) and revenues U(10, 30). A batch must explore here.

    Examples
    --------
    >>> traces = ao.simulate(ao.OneHotShop(n_items=10), [ao.FisherUCB], horizon=20, seeds=1, batch=10)
    """

    def draw_theta(self, rng: Generator) -> Floats:
        return rng.normal(-3, 1, self.n_items)

    def rounds(self, rng: Generator) -> Rounds:
        return itertools.repeat((np.eye(self.n_items), rng.uniform(10, 30, self.n_items)))


@dataclass(kw_only=True)
class StockedShop(StockEnvironment):
    """One context of `ShopWorld`, with `units` of each item in stock.

    Examples
    --------
    >>> traces = ao.simulate(ao.StockedShop(units=2), [ao.FisherUCB], horizon=20, seeds=1)
    """

    n_items: int = 40
    units: int = 40

    def shelf(self, streams: Streams, horizon: int) -> Shelf:
        shop = ShopWorld(n_items=self.n_items, n_contexts=1)
        features, revenues = next(shop.rounds(streams.contexts))
        units = as_count(self.units, "units", least=1)
        return Shelf(features, revenues, shop.draw_theta(streams.world), np.arange(self.n_items), self.n_items, units)
