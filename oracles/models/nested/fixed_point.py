"""The fixed point for a nested logit under size limits: raise λ to the revenue of the inner step's set."""

import math

import numpy as np

from oracles.compiled import Ints
from oracles.models.nested.envelope import Levels
from oracles.models.nested.inner_step import InnerStep
from oracles.run import Run

NAME = "nested fixed point"

#: Added to each level. A revenue under this has lost its digits to underflow, and counts as 0.
_UNDERFLOW = 1e-305


class FixedPoint:
    """The best revenue, less a constant `cost`, over the sets of an inner step. The run is offered each set found.

    Attributes
    ----------
    items, value
        The best set so far, and its value. Those that cannot beat the run's incumbent are not looked for.
    bound
        What no set of the inner step exceeds.
    """

    def __init__(self, run: Run, step: InnerStep, cost: float) -> None:
        self.run, self.step, self.cost = run, step, cost
        self.items, self.value, self.bound = step.forced, -math.inf, math.inf
        self.is_solved = False
        self._consider(step.forced)

    def _consider(self, items: Ints) -> None:
        value = float(self.run.problem.model.choices(items)[0] @ self.step.revenues[items]) - self.cost
        if value > self.value:
            self.items, self.value = items, value
        if value > self.run.value:
            self.run.offer(items, NAME)

    def _probe(self, low: float, high: float, most_work: float) -> tuple[bool, bool]:
        """Return whether a set worth over `low` was found, and whether it is proved that none is over `high`."""
        levels = Levels(float(low + self.cost + _UNDERFLOW), float(high + self.cost + _UNDERFLOW))
        step = self.step(levels, most_work, self.run.deadline)
        if step.is_better:
            self._consider(step.items)
        is_proved = step.bound <= levels.bounds
        self.bound = min(self.bound, high if is_proved else step.bound - self.cost)
        return step.is_better, is_proved

    def ascend(self, most_work: float) -> None:
        """Take steps with this much work for each nest, until they find nothing better."""
        margin = 0.0
        while not (self.is_solved or self.run.is_late):
            best = max(self.value, self.run.value)
            gap = max(0.9 * self.run.search_gap * abs(best), margin)
            is_better, self.is_solved = self._probe(best + gap / 2, best + gap, most_work)
            if not is_better:
                return
            if self.value <= best:  # the gain is lost in rounding, so aim higher
                margin = 16 * max(gap, float(np.spacing(abs(best) + abs(self.cost))), _UNDERFLOW)

    def bisect_bound(self) -> None:
        """Bring the bound down towards the relaxation's, so that a long search has a good one if it is stopped."""
        best = max(self.value, self.run.value)
        gap = min(self.bound, self.step.revenues.max(initial=0.0) - self.cost) - best
        while (gap := gap / 2) > self.run.search_gap * abs(best) + _UNDERFLOW and not self.run.is_late:
            if not self._probe(best + gap, best + gap, 0)[1]:
                return
