"""The baselines of Agrawal, Avadhanula, Goyal and Zeevi, which learn one weight per item and use no features."""

import math
from abc import abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from assortopt.learners.base import CallsOracle, Seed, as_generator
from assortopt.learners.decision import Decision, offered_slot
from assortopt.learners.ledger import Ledger
from assortopt.learners.locking import locked
from oracles.checks import as_count, as_floats, as_mask, as_oracle
from oracles.compiled import Floats
from oracles.errors import InputError
from oracles.labels import align, labels_on
from oracles.problem import Oracle, Problem

#: Decisions after which silence counts even if no later offer has reported: offers that never sell send no news.
_PATIENCE = 2_000
#: The standard deviations by which an item's purchases must outnumber its epochs to show a weight above 1.
_REFUTING_EXCESS = 7


class _EpochLearner(CallsOracle):
    """Repeats an offer until a visitor buys nothing. An item's purchases in such an epoch have its weight as mean.

    A silent offer counts as no purchase once a later one has reported, until its own report comes.
    """

    def __init__(self, n_items: int, max_items: int, oracle: Oracle | None = None, seed: Seed = None) -> None:
        self.n_items, self.max_items = as_count(n_items, "n_items", least=1), as_count(max_items, "max_items")
        self.oracle, self.rng, self.n_repairs = as_oracle(oracle), as_generator(seed), 0
        self.ledger: Ledger[list[int]] = Ledger(100_000)
        self.n_epochs, self.epochs, self.purchases = 0, np.zeros(self.n_items), np.zeros(self.n_items)
        self._offer: list[int] | None = None

    @locked
    def select(self, features: object, revenues: ArrayLike, available: ArrayLike | None = None) -> Decision:
        """The current epoch's offer, less any item that is not `available`. `features` are ignored."""
        revenues, available = as_floats(revenues, "revenues"), align(available, labels_on(revenues), "available")
        if revenues.shape != (self.n_items,):
            raise InputError(f"revenues has shape {revenues.shape}, but this learner has {self.n_items} fixed items")
        positions = (
            np.arange(self.n_items)
            if available is None
            else np.flatnonzero(as_mask(available, "available", revenues.shape))
        )
        if self.ledger.pending:
            self._presume_refusals(self.ledger.n_decisions - _PATIENCE)
        if self._offer is None or (available is not None and not np.isin(self._offer, positions).any()):
            problem = Problem(revenues[positions], weights=self._weights()[positions], max_items=self.max_items)
            self._offer = positions[self._solve(problem).items].tolist()
        items = np.array(self._offer, dtype=np.intp)
        items = items if available is None else np.intersect1d(items, positions)
        self.ledger.open(decision := Decision(items), items.tolist())
        return decision

    @locked
    def update(self, decision: Decision | int, chosen: int | None) -> None:
        """Learn what came of a decision: the position of the item bought, or None."""
        key, _, items = self.ledger.find(decision)
        was_presumed = self.ledger.has_lapsed(key)
        if chosen is not None:
            self.purchases[items[offered_slot(items, chosen, key)]] += 1
            if was_presumed:
                self._count_epochs(items, -1)
        elif not was_presumed:
            self._count_epochs(items, 1)
        del self.ledger.pending[key]
        if self.ledger.pending:
            self._presume_refusals(key)

    @locked
    def cancel(self, decision: Decision | int) -> None:
        """Withdraw an offer that was never shown, or whose outcome was lost, so that its silence means nothing."""
        key, _, items = self.ledger.close(decision)
        if self.ledger.has_lapsed(key):
            self._count_epochs(items, -1)

    def _presume_refusals(self, end: int) -> None:
        for key in self.ledger.lapse_before(end):
            _, items = self.ledger.pending[key]
            self._count_epochs(items, 1)

    def _count_epochs(self, items: list[int], count: int) -> None:
        self.epochs[items] += count
        self.n_epochs, self._offer = self.n_epochs + count, None

    @abstractmethod
    def _weights(self) -> Floats:
        """The weights to plan the next epoch with."""


class EpochUCB(_EpochLearner):
    """Upper confidence bounds on `n_items` fixed weights, capped at 1 until some item's sales refute that.

    References
    ----------
    Agrawal, Avadhanula, Goyal and Zeevi, "MNL-Bandit: A Dynamic Learning Approach to Assortment Selection".

    Examples
    --------
    >>> learner = ao.EpochUCB(n_items=3, max_items=2)
    >>> learner.update(learner.select(None, revenues=[3, 8, 6]), chosen=None)
    """

    def _weights(self) -> Floats:
        epochs = np.maximum(self.epochs, 1)
        mean, bonus = self.purchases / epochs, 48 * math.log1p(math.sqrt(self.n_items) * (self.n_epochs + 1)) / epochs
        # At a weight of 1, a purchase of the item and the end of an epoch are the two sides of a fair coin.
        if (self.purchases - self.epochs > _REFUTING_EXCESS * np.sqrt(self.purchases + self.epochs)).any():
            return mean + np.sqrt(np.maximum(mean, mean**2) * bonus) + bonus  # the variance is v + v²
        return np.minimum(1.0, mean + np.sqrt(mean * bonus) + bonus)


class EpochThompson(_EpochLearner):
    """Thompson sampling on `n_items` fixed weights, each with 1/(1 + v) drawn from a beta posterior.

    References
    ----------
    Agrawal, Avadhanula, Goyal and Zeevi, "Thompson Sampling for the MNL-Bandit".

    Examples
    --------
    >>> learner = ao.EpochThompson(n_items=3, max_items=2)
    >>> learner.update(learner.select(None, revenues=[3, 8, 6]), chosen=None)
    """

    def _weights(self) -> Floats:
        return 1 / self.rng.beta(self.epochs + 1, self.purchases + 1) - 1
