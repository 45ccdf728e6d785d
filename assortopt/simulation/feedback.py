"""When the outcomes of a run reach the learner, if they do."""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from oracles.checks import as_count, as_flag, as_positive

Delay = int | Callable[[Generator], float]


@dataclass(frozen=True)
class ExponentialDelay:
    """A `delay=` for `simulate`: exponential, with this `mean` in rounds.

    Examples
    --------
    >>> traces = ao.simulate(ao.ShopWorld(), [ao.FisherUCB], horizon=20, seeds=1, delay=ao.ExponentialDelay(5))
    """

    mean: float

    def __post_init__(self) -> None:
        as_positive(self.mean, "the mean delay", or_zero=True)

    def __call__(self, rng: Generator) -> float:
        return rng.exponential(self.mean)


class Feedback:
    """The outcomes of one run that are on their way. See `simulate` for the parameters."""

    def __init__(self, delay: Delay, only_buyers: bool, batch: int, rng: Generator) -> None:
        self.delay = delay if callable(delay) else as_count(delay, "delay (or a function of an rng)")
        self.only_buyers, self.batch = as_flag(only_buyers, "only_buyers"), as_count(batch, "batch", least=1)
        self.is_immediate = self.delay == 0 and not self.only_buyers and self.batch == 1
        self._rng, self._round = rng, 0
        self._on_the_way: list[tuple[int, int, Callable[[], Any]]] = []

    def end_round(self, report: Callable[[], Any], bought: bool) -> None:
        """Send this round's `report`, and at the end of a batch call those that have arrived."""
        # Silent rounds draw a delay too, so that every learner meets the same ones.
        delay = as_positive(self.delay(self._rng), "a delay", or_zero=True) if callable(self.delay) else self.delay
        if bought or not self.only_buyers:
            heapq.heappush(self._on_the_way, (self._round + math.ceil(delay), self._round, report))
        self._round += 1
        if self._round % self.batch == 0:
            while self._on_the_way and self._on_the_way[0][0] < self._round:
                heapq.heappop(self._on_the_way)[2]()
