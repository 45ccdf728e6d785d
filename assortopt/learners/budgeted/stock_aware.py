"""Stock limits around any contextual MNL learner."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assortopt.learners.budgeted.pacer import Pacer
from assortopt.learners.decision import Decision, offered_slot
from assortopt.learners.ledger import Ledger
from assortopt.learners.locking import Lockable, locked
from oracles.checks import as_count, as_floats, as_mask
from oracles.compiled import Floats, Ints
from oracles.errors import InfeasibleError, InputError
from oracles.labels import align, labels_on
from oracles.policy.stock import as_stock


class StockAware(Lockable):
    """Shows `learner` each revenue less the bid prices of the stock that it uses, and hides what has run out.

    The prices follow sales towards an even pace over the horizon. An offer that awaits feedback reserves a sale of
    any of its items, so stock is never oversold. If the learner's rules need an item that has run out, the offer is
    empty.

    Parameters
    ----------
    learner
        Any contextual MNL learner. It must always be shown the same N items.
    stock, uses
        As in `solve_stock`.
    step_size
        How fast the prices move.

    Examples
    --------
    >>> learner = ao.StockAware(ao.FisherUCB(n_features=3, max_items=2), stock=[10, 0, 8], horizon=100)
    >>> 1 in learner.select(np.eye(3), revenues=[3, 8, 6]).items
    False
    """

    def __init__(
        self, learner: Any, *, stock: ArrayLike, horizon: int, uses: ArrayLike | None = None, step_size: float = 0.15,
        max_pending: int = 100_000,
    ) -> None:  # fmt: skip
        if isinstance(learner, type) or not hasattr(learner, "select"):
            raise InputError(f"learner must be an instance such as FisherUCB(...), not {learner!r}")
        self.learner, self.horizon = learner, as_count(horizon, "horizon", least=1)
        labels = labels_on(stock if uses is None else uses, 0)
        self.labels = None if labels is None else labels.tolist()
        #: The stock less what is sold or reserved.
        self.remaining, self.uses = as_stock(stock, uses)
        self.pacer = Pacer(len(self.remaining), step_size)
        self.ledger: Ledger[tuple[Decision | None, list[int], Floats]] = Ledger(max_pending)

    @property
    def bid_prices(self) -> Floats:
        return self.pacer.prices.copy()

    @property
    def n_repairs(self) -> int:
        return getattr(self.learner, "n_repairs", 0)

    @locked
    def select(self, features: ArrayLike, revenues: ArrayLike, available: ArrayLike | None = None) -> Decision:
        """Choose an offer, as `MNLLearner.select` does."""
        labels = labels_on(features if hasattr(features, "iloc") else revenues, 0)
        if self.labels is not None and labels is not None and labels.tolist() != self.labels:
            raise InputError("the items must have the stock's labels, in the same order")
        prices, uses = self.pacer.prices, self.uses
        revenues = align(revenues, labels, "revenues")
        in_stock = self.remaining >= 1 if uses is None else (uses <= self.remaining).all(axis=1)
        values = as_floats(revenues, "revenues")
        if values.shape != in_stock.shape:
            raise InputError(f"revenues has shape {values.shape}, but the stock is for {in_stock.size} items")
        mask = True if available is None else as_mask(align(available, labels, "available"), "available", values.shape)
        net = np.subtract(revenues if hasattr(revenues, "iloc") else values, prices if uses is None else uses @ prices)
        try:
            inner = self.learner.select(features, net, available=in_stock & mask)
        except InfeasibleError:
            if in_stock.all():
                raise
            inner = None
        decision = Decision(np.empty(0, np.intp) if inner is None else np.array(inner.items))
        self.remaining = self.remaining - self._use(decision.items)  # a new array: another thread may be reading
        self.ledger.open(decision, (inner, decision.items.tolist(), values[decision.items]))
        return decision

    @locked
    def update(self, decision: Decision | int, chosen: int | None) -> None:
        """Learn what came of a decision, and release the stock that it did not sell."""
        key, _, (inner, items, revenues) = self.ledger.find(decision)
        reward = 0.0 if chosen is None else revenues[offered_slot(items, chosen, key)]
        if inner is not None:
            self.learner.update(inner, chosen)
        del self.ledger.pending[key]
        sold = self._use([] if chosen is None else [int(chosen)])
        self.remaining = self.remaining + (self._use(items) - sold)
        self.pacer.step(
            reward, sold, np.minimum(self.remaining / max(self.horizon - self.ledger.n_decisions, 1), 1e100)
        )

    def _use(self, items: Ints | list[int]) -> Floats:
        """The most of each resource that one sale among `items` could take."""
        if self.uses is not None:
            return self.uses[items].max(axis=0, initial=0.0)
        use = np.zeros(len(self.remaining))
        use[items] = 1.0
        return use
