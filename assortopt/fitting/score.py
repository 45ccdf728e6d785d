"""How well a model predicts a log, and the yardstick that it is held to."""

from typing import Any, NamedTuple, Self

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.estimation.logit import log_logit
from oracles.compiled import Floats, Ints

_MOST_STEPS = 50
_PRIOR_SALES = 0.5  # Jeffreys' prior, which keeps an item that never sold possible


class _Totals(NamedTuple):
    n_visits: float
    log_likelihood: float
    uniform: float


class Score(_Totals):
    """How well a model predicts a log. It unpacks as (n_visits, log_likelihood, uniform).

    Attributes
    ----------
    log_likelihood
        The model's mean log-likelihood of a visit.
    by_share
        That of guessing by each item's overall share of the scored log: the yardstick to beat.
    uniform
        That of guessing uniformly.
    """

    by_share: float = np.nan

    def __new__(cls, n_visits: float, log_likelihood: float, uniform: float, by_share: float = np.nan) -> Self:
        score = super().__new__(cls, n_visits, log_likelihood, uniform)
        score.by_share = by_share
        return score

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | {"by_share": self.by_share}

    def __repr__(self) -> str:
        return f"Score({', '.join(f'{name}={value:.6g}' for name, value in self._asdict().items())})"


def summarise_score(visits: Visits, items: Ints, log_likelihoods: Floats) -> Score:
    """The score from each visit's log-likelihood. `items` has the item of each row."""
    total, n_choices = float(visits.trials.sum()), np.diff(visits.starts) + visits.has_outside
    by_share = log_logit(share_utilities(visits, items)[items], visits.starts, visits.has_outside)
    sums = log_likelihoods.sum(), -visits.trials @ np.log(n_choices), visits.log_likelihoods(*by_share).sum()
    return Score(total, *(float(value) / total for value in sums))


def share_utilities(visits: Visits, items: Ints) -> Floats:
    """A utility for each item, such that an MNL with nothing else gives it its overall share of the visits.

    An item with no trials gets the mean weight. The steps are those of Hunter's MM algorithm for Luce's model.
    """
    sales, sizes = np.bincount(items, visits.purchases), np.diff(visits.starts)
    weights, outside, n_left = np.ones(len(sales)), float(visits.has_outside), visits.no_purchases.sum()
    for _ in range(_MOST_STEPS):
        rates = visits.trials / (outside + np.add.reduceat(weights[items], visits.starts[:-1]))
        exposures, last = np.bincount(items, rates.repeat(sizes)), weights
        mean_weight = (sales.sum() + _PRIOR_SALES) / exposures.sum()
        weights = (sales + _PRIOR_SALES) / (exposures + _PRIOR_SALES / mean_weight)
        weights /= (n_left + _PRIOR_SALES) / rates.sum() if visits.has_outside else weights.mean()
        if np.abs(weights / last - 1).max() < 1e-3:
            break
    return np.log(weights)
