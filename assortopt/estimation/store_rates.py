"""A Markov chain's likelihood when each store has its own purchase rate.

A store's shift is added to the chain's log odds of a purchase, as its effect is in an MNL. The shifts are profiled out,
so a store that buys more is no evidence of substitution, whatever its range.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Expansion, Visits
from assortopt.estimation.markov import ChainLikelihood, Walks, blocks, moves_of, offer_chances
from oracles.compiled import Floats, Ints

_PRECISION = 1e-3  # of a prior that only keeps the shift of a store with no sales finite
_MOST_STEPS = 100


class _Profile(NamedTuple):
    """The chain's log odds of a purchase by offer, the best shifts by store, and the purchase rates by cell."""

    log_odds: Floats
    shifts: Floats
    rates: Floats


class StoreChainLikelihood(ChainLikelihood):
    """The visits have an outside option, and these `stores`. A cell holds one store's visits with one offer."""

    def __init__(self, visits: Visits, items: Ints, n_items: int, stores: Ints) -> None:
        from scipy.special import exprel

        super().__init__(visits, items, n_items)
        cells, self._cell_of = np.unique(stores * np.int64(len(self.offers)) + self._offer_of, return_inverse=True)
        self._stores, self._offers = np.divmod(cells, len(self.offers))
        self._visits, self._visit_buyers = visits, visits.trials - visits.no_purchases
        self._trials, self._buyers = (np.bincount(self._cell_of, part) for part in (visits.trials, self._visit_buyers))
        buyers, others = (np.bincount(stores, part) + 0.5 for part in (self._visit_buyers, visits.no_purchases))
        self._start = np.log(buyers / others) - np.log(buyers.sum() / others.sum())
        # The shifts have a weighted mean of 0. With these weights (logarithmic means of a store's shares of the buyers
        # and of the others), a shift of 0 stands for all the stores together.
        self._weights = others / others.sum() * exprel(self._start)

    def expand(self, theta: Floats) -> Expansion:
        from scipy.special import expit, log_expit

        log_odds, shifts, rates = profile = self._profile(theta)
        pooled = expit(log_odds)
        # These many visits of the plain chain have the same gradient, and the same information on which item sells.
        trials = np.bincount(self._offers, self._trials * rates) / pooled
        sales = self.sales.copy()
        sales[:, -1] = trials - sales[:, :-1].sum(axis=1)
        left = expit(-log_odds)
        on_odds = np.bincount(self._offers, self._variances(rates)) - trials * pooled * left
        plain = self._expand(theta, sales, on_odds / (pooled * left) ** 2)

        which_item = plain.loss + sales[:, :-1].sum(axis=1) @ log_expit(log_odds) + sales[:, -1] @ log_expit(-log_odds)
        own_odds = log_odds[self._offers] + shifts[self._stores]
        whether = -self._buyers @ log_expit(own_odds) - (self._trials - self._buyers) @ log_expit(-own_odds)
        loss = float(which_item + whether + _PRECISION * shifts @ shifts / 2)
        cross = self._cross_information(theta, profile)
        return Expansion(loss, plain.gradient, plain.hessian - cross.T @ self._solve(rates, cross))

    def chances(self, theta: Floats) -> Floats:
        return super().chances(theta) * self._gains(self._profile(theta)).repeat(np.diff(self._visits.starts))

    def _visit_gradients(self, theta: Floats) -> Callable[[Ints], Floats]:
        """Each is net of what its store's shift takes up."""
        profile, moves, trials = self._profile(theta), moves_of(theta, self.is_possible), self._visits.trials
        responses = self._solve(profile.rates, self._cross_information(theta, profile))
        left = trials * self._gains(profile) - self._visit_buyers
        surprises = self._visit_buyers - trials * profile.rates[self._cell_of]

        def of(some: Ints) -> Floats:
            sales = self._visit_sales[some].toarray()
            sales[:, -1] = left[some]
            taken_up = surprises[some, None] * responses[self._stores[self._cell_of[some]]]
            return self._sales_gradients(moves, some, sales) + taken_up

        return of

    def _profile(self, theta: Floats) -> _Profile:
        from scipy.special import expit

        chances = offer_chances(moves_of(theta, self.is_possible), self.offers).clip(1e-100)
        log_odds, shifts = np.log(chances[:, :-1].sum(axis=1) / chances[:, -1]), self._start
        for _ in range(_MOST_STEPS):
            profile = _Profile(log_odds, shifts, expit(log_odds[self._offers] + shifts[self._stores]))
            surprises = np.bincount(self._stores, self._buyers - self._trials * profile.rates)
            step = self._solve(profile.rates, (surprises - _PRECISION * shifts)[:, None])[:, 0]
            if (length := np.abs(step).max()) < 1e-10:
                break
            shifts = shifts + step / max(length, 1)
        return profile

    def _variances(self, rates: Floats) -> Floats:
        return self._trials * rates * (1 - rates)

    def _gains(self, profile: _Profile) -> Floats:
        """Each visit's purchase rate, as a multiple of the chain's."""
        return (profile.rates * (1 + np.exp(-profile.log_odds))[self._offers])[self._cell_of]

    def _solve(self, rates: Floats, pulls: Floats) -> Floats:
        """The Newton step of the shifts for each column of `pulls`, which keeps their weighted mean."""
        information = np.bincount(self._stores, self._variances(rates)) + _PRECISION
        free, along = pulls / information[:, None], self._weights / information
        return free - np.outer(along, self._weights @ free) / (self._weights @ along)

    def _cross_information(self, theta: Floats, profile: _Profile) -> Floats:
        """That between the shifts and θ, (stores, parameters)."""
        from scipy import sparse

        moves, cross = moves_of(theta, self.is_possible), np.zeros((len(profile.shifts), len(theta)))
        variances = sparse.csc_array((self._variances(profile.rates), (self._stores, self._offers)))
        for block in blocks(len(self.offers), moves):
            walks = Walks.of(moves, self.offers[block])
            sales = np.zeros(walks.chances.shape)  # whose log-likelihood has the gradient of the log odds
            sales[:, -1] = -1 - np.exp(-profile.log_odds[block])
            cross += variances[:, block] @ walks.gradients(moves, sales)[:, self.is_possible]
        return cross
