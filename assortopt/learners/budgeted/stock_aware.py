"""Stock limits around any contextual MNL learner."""

from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from assortopt.learners.base import MNLLearner
from assortopt.learners.budgeted.pacer import Pacer
from assortopt.learners.budgeted.reserving import ReservingLearner
from assortopt.learners.decision import Decision, decide_for_all, offered_slot
from assortopt.learners.inputs import as_visits, by_visitor
from assortopt.learners.ledger import Window
from assortopt.learners.locking import locked
from oracles.checks import as_floats, as_mask
from oracles.compiled import Bools, Floats, Ints
from oracles.errors import InfeasibleError, InputError
from oracles.labels import align, labels_on
from oracles.policy.stock import as_stock

#: The inner learner's decision, and the items and their revenues.
Record = tuple[Decision | None, list[int], Floats]


class StockAware(ReservingLearner):
    """Shows `learner` each revenue less the bid prices of the stock that it uses, and hides what has run out.

    The prices follow sales towards an even pace over the horizon. An offer that awaits feedback reserves a sale of
    any of its items, so by default stock is never oversold. If the learner's rules need an item that has run out, the
    offer is empty.

    Parameters
    ----------
    learner
        Any contextual MNL learner. It must always be shown the same N items.
    stock, uses
        As in `solve_stock`.
    step_size
        How fast the prices move.
    window, risk
        As in `ConversionCBwK`.

    Examples
    --------
    >>> learner = ao.StockAware(ao.FisherUCB(n_features=3, max_items=2), stock=[10, 0, 8], horizon=100)
    >>> 1 in learner.select(np.eye(3), revenues=[3, 8, 6]).items
    False
    """

    def __init__(
        self, learner: Any, *, stock: ArrayLike, horizon: int, uses: ArrayLike | None = None, step_size: float = 0.15,
        max_pending: int = 100_000, window: Window = None, risk: float = 0.0,
    ) -> None:  # fmt: skip
        if isinstance(learner, type) or not hasattr(learner, "select"):
            raise InputError(f"learner must be an instance such as FisherUCB(...), not {learner!r}")
        self.learner = learner
        labels = labels_on(stock if uses is None else uses, 0)
        self.labels = None if labels is None else labels.tolist()
        self._stock, self.uses = as_stock(stock, uses)
        self._stock = self._stock.copy()  # less what is sold or reserved
        super().__init__(len(self._stock), horizon, max_pending, window, risk)
        self.pacer = Pacer(len(self._stock), step_size)

    @property
    def bid_prices(self) -> Floats:
        return self.pacer.prices.copy()

    @property
    def n_repairs(self) -> int:
        return getattr(self.learner, "n_repairs", 0)

    @locked
    def select(
        self, features: ArrayLike, revenues: ArrayLike, available: ArrayLike | None = None, at: datetime | None = None
    ) -> Decision:
        """Choose an offer, as `MNLLearner.select` does."""
        labels = labels_on(features if hasattr(features, "iloc") else revenues, 0)
        if self.labels is not None and labels is not None and labels.tolist() != self.labels:
            raise InputError("the items must have the stock's labels, in the same order")
        revenues = align(revenues, labels, "revenues")
        n_items = len(self._stock if self.uses is None else self.uses)
        values = as_floats(revenues, "revenues")
        if values.shape != (n_items,):
            raise InputError(f"revenues has shape {values.shape}, but the stock is for {n_items} items")
        mask = True if available is None else as_mask(align(available, labels, "available"), "available", values.shape)
        self._pass_time(at)
        prices, uses, in_stock = self.pacer.prices, self.uses, self._in_stock()
        net = np.subtract(revenues if hasattr(revenues, "iloc") else values, prices if uses is None else uses @ prices)
        try:
            inner = self.learner.select(features, net, available=in_stock & mask, **_time(at))
        except InfeasibleError:
            if in_stock.all():
                raise
            inner = None
        decision = Decision(np.empty(0, np.intp) if inner is None else np.array(inner.items))
        if (order := getattr(inner, "slot_order", None)) is not None:
            decision.slot_order = np.array(order)
        self._open(decision, (inner, decision.items.tolist(), values[decision.items]), at)
        return decision

    @locked
    def select_many(
        self, features: Any, revenues: Any, available: Any = None, at: datetime | None = None
    ) -> list[Decision]:
        """`select` for B visitors, as `MNLLearner.select_many` does. Each offer fits beside the ones before it."""
        if isinstance(self.learner, MNLLearner):  # check first, because a cancelled offer still uses up a round
            as_visits(features, revenues, available, self.learner.n_features, self.learner.feature_names)
        visits = by_visitor(features, revenues, available)
        if hasattr(self.learner, "expect_batch"):
            self.learner.expect_batch(len(visits))
        return decide_for_all(visits, lambda visit: self.select(*visit, at), self.cancel)

    @locked
    def update(self, decision: Decision | int, chosen: int | None, at: datetime | None = None) -> None:
        """Learn what came of a decision, and release the stock that it did not sell."""
        key, _, record = self.ledger.find(decision)
        inner, items, revenues = record
        reward = 0.0 if chosen is None else revenues[offered_slot(items, chosen, key)]
        if self._is_remembered(inner):
            self.learner.update(inner, chosen, **_time(at))
        sold = self._use([] if chosen is None else [int(chosen)])
        self._close(key, record, sold, chosen is not None)
        self.pacer.step(reward, sold, self._pace(), is_new=key >= self._n_presumed)

    def _is_remembered(self, inner: Decision | None) -> bool:
        """Whether the learner inside can still hear of its decision. The stock must be settled even if it cannot."""
        return inner is not None and (not isinstance(self.learner, MNLLearner) or self.learner.remembers(inner))

    def _in_stock(self) -> Bools:
        """Which items may be offered."""
        uses, room = self.uses, self._stock
        if self.risk:
            room = self._room(np.ones(len(room)) if uses is None else uses.max(axis=0, initial=0.0))
        in_stock = self._fit_in(room)
        if (
            self.forecast.n_open
            and not in_stock.all()
            and (self._fit_in(self._stock + self._reserved) > in_stock).any()
        ):
            self._require_refusals()
        return in_stock

    def _fit_in(self, room: Floats) -> Bools:
        return room >= 1 if self.uses is None else np.asarray((self.uses <= np.maximum(room, 0.0)).all(axis=1))

    def _pace(self) -> Floats:
        rounds_left = max(self._rounds_left, 1)
        pace = np.minimum(self._expected_left() / rounds_left, 1e100)
        if self.risk:
            # The last units sell slowly, as few offers of them may be open at once. Run ahead by about their number:
            # twice the normal tail bound on the sales that are on their way.
            variance = pace * self.forecast.delays.mean * self.forecast.largest
            pace += 2 * np.sqrt(-2 * np.log(self._risk_per_check) * variance) / rounds_left
        return pace

    def _left(self) -> Floats:
        return self._stock

    def _take(self, amounts: Floats) -> None:
        self._stock -= amounts

    def _give_back(self, amounts: Floats) -> None:
        self._stock += amounts

    def _reservation(self, record: Record) -> Floats | None:
        return self._use(record[1]) if record[1] else None

    def _presume_refusal(self, key: int, record: Record) -> None:
        """The learner inside allows for silence by itself, so only the prices move."""
        self.pacer.step(0.0, self._use([]), self._pace())

    def _withdraw(self, key: int, record: Record) -> None:
        if self._is_remembered(record[0]) and hasattr(self.learner, "cancel"):
            self.learner.cancel(record[0])

    def _use(self, items: Ints | list[int]) -> Floats:
        """The most of each resource that one sale among `items` could take."""
        if self.uses is not None:
            return self.uses[items].max(axis=0, initial=0.0)
        use = np.zeros(len(self._stock))
        use[items] = 1.0
        return use


def _time(at: datetime | None) -> dict[str, datetime]:
    """A user's own learner need not take `at`."""
    return {} if at is None else {"at": at}
