"""A reconstruction of Li and Stoltz's loan experiment. Its details could not be checked against their paper."""

import os
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from assortopt.estimation.likelihood import Visits
from assortopt.estimation.newton import minimise
from assortopt.simulation.conversion import ConversionEnvironment, Market
from oracles.checks import as_positive
from oracles.compiled import Floats

_DISCOUNTS = np.array([0.10, 0.20, 0.35, 0.55, 0.80])
_INTERCEPT, _RATE_EFFECT = 0.8177, -13.1101
_LEVEL_EFFECTS = [
    [-0.3045, -0.0383, 0.0515, 0.1261, 0.1636],  # risk quintile
    [0.7093, 0.4703, 0.1113, -0.2748, -1.0179],  # amount quintile
    [-0.1837, -0.1392, -0.0476, 0.1096, 0.2592],  # age quintile
    [0.1836, 0.0126, -0.0896, -0.1084],  # education: other, high school, university, graduate
    [0.0799, 0.0102, -0.0918],  # marital status: other, single, married
]
_UCI_COLUMNS = ["LIMIT_BAL", "AGE", "EDUCATION", "MARRIAGE", "SEX", *(f"PAY_{month}" for month in (0, 2, 3, 4, 5, 6))]
_UCI_COLUMNS += [f"{kind}_AMT{month}" for kind in ("BILL", "PAY") for month in range(1, 7)]


class _Clients(NamedTuple):
    """Credit limits, ages, the UCI codes for education and marriage, and predicted default probabilities."""

    limit: Floats
    age: Floats
    education: Floats
    marriage: Floats
    risk: Floats


@dataclass(kw_only=True)
class Loans(ConversionEnvironment):
    """A bank offers discounts on loan rates, within a budget on the discounts and one on the interest forgone.

    Parameters
    ----------
    path
        The UCI "Default of Credit Card Clients" table (Yeh and Lien 2009). Without it, the clients are synthetic.
    budget
        B, for both budgets. By default 1,600 per 50,000 rounds.

    References
    ----------
    Li and Stoltz (2022), "Contextual Bandits with Knapsacks for a Conversion Model".

    Examples
    --------
    >>> traces = ao.simulate(ao.Loans(), [ao.ConversionCBwK], horizon=50, seeds=2)
    """

    path: str | os.PathLike[str] | None = None
    budget: float | None = None

    def __post_init__(self) -> None:
        if self.budget is not None:
            as_positive(self.budget, "budget", or_zero=True)
        self._market = _market(_synthetic_clients() if self.path is None else _uci_clients(self.path))

    def market(self, rng: Generator, horizon: int) -> Market:
        return self._market._replace(budgets=np.full(2, 0.032 * horizon if self.budget is None else float(self.budget)))


def _market(clients: _Clients) -> Market:
    """A context is a cell of five categories, and carries the mean rate and amount of its clients."""
    risk, amount = np.minimum(clients.risk / 4, 0.2), np.minimum(0.2 * clients.limit, 100_000)
    levels = [
        np.searchsorted(np.quantile(risk, [0.2, 0.4, 0.6, 0.8]), risk),  # a value on a cut goes below
        np.searchsorted([10_000, 20_000, 36_000, 54_000], amount),
        np.searchsorted([27, 31, 37, 43], clients.age),
        np.select([clients.education == code for code in (3, 2, 1)], [1, 2, 3]),
        np.select([clients.marriage == code for code in (2, 1)], [1, 2]),
    ]
    cells, cell_of, sizes = np.unique(np.column_stack(levels), axis=0, return_inverse=True, return_counts=True)
    rate, amount = (
        np.bincount(cell_of, values)[:, None] / sizes[:, None] for values in ((0.9 * risk).clip(0.01, 0.18), amount)
    )
    ones = np.ones((len(cells), len(_DISCOUNTS)))
    dummies = np.hstack([np.eye(len(effects))[level] for effects, level in zip(_LEVEL_EFFECTS, cells.T, strict=True)])
    return Market(
        features=np.dstack([ones, rate * (1 - _DISCOUNTS), ones[..., None] * dummies[:, None]]),
        rewards=ones * amount / 100_000,
        costs=np.dstack([ones * _DISCOUNTS / 7, _DISCOUNTS * rate * amount / 9_996]),
        budgets=np.zeros(2),
        context_probs=sizes / sizes.sum(),
        theta=np.concatenate([[_INTERCEPT, _RATE_EFFECT], *_LEVEL_EFFECTS]),
    )


def _uci_clients(path: str | os.PathLike[str]) -> _Clients:
    from assortopt.io.formats import read_table

    table = read_table(path, required=_UCI_COLUMNS)
    target = "default.payment.next.month" if "default.payment.next.month" in table else "default payment next month"
    columns = np.column_stack([*map(table.numbers, _UCI_COLUMNS), np.ones(len(table))])
    defaults = table.numbers(target)
    table.require((defaults == 0) | (defaults == 1), target, "must be 0 or 1")
    table.require(columns[:, 0] > 0, "LIMIT_BAL", "must be positive")
    visits = Visits(columns, np.arange(len(table) + 1), defaults, np.ones(len(table)))
    size = columns.shape[1]
    fit = minimise(visits.expand, np.zeros(size), np.zeros((size, size)))
    return _Clients(columns[:, 0], columns[:, 1], columns[:, 2], columns[:, 3], expit(columns @ fit.theta))


def _synthetic_clients(size: int = 30_000) -> _Clients:
    """Made-up clients with about the margins of the UCI ones. Those with higher limits default less."""
    rng = np.random.default_rng(0)
    wealth = rng.standard_normal(size)
    return _Clients(
        limit=np.exp(11.7 + 0.9 * wealth).clip(10_000, 1_000_000),
        age=np.round(21 + rng.gamma(2.5, 5.8, size)),
        education=rng.choice([1.0, 2, 3, 4], size, p=[0.35, 0.47, 0.16, 0.02]),
        marriage=rng.choice([1.0, 2, 3], size, p=[0.455, 0.532, 0.013]),
        risk=expit(-1.4 - 0.35 * wealth + 0.8 * rng.standard_normal(size)),
    )
