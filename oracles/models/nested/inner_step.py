"""The fixed point's inner step, which splits by nest.

With V_m a nest's weight and R_m its revenue per visitor who picks it, a set earns over λ exactly when
Σ_m V_m^γ_m (R_m − λ) > λ v_0. Each nest maximises its own term, its surplus. Under an overall size limit it does so
for each size, and a multiple-choice knapsack shares the places out.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from oracles.clock import now
from oracles.compiled import Bools, Floats, Ints
from oracles.models.nested.envelope import Levels, Nest
from oracles.models.nested.limits import SizeLimits
from oracles.models.nested.model import NestedLogit
from oracles.models.nested.nest_search import NestResult, search_nest
from oracles.models.nested.scaled import NO_WEIGHT, Scaled, add_nest, plus, surplus, with_item


class Step(NamedTuple):
    """The best set found, whether it earns over `Levels.sets`, and a bound on any revenue, at least `Levels.bounds`."""

    items: Ints
    is_better: bool
    bound: float


class InnerStep:
    """The step over the sets within `limits` that have all the `forced` items and only `allowed` ones."""

    def __init__(self, model: NestedLogit, revenues: Floats, limits: SizeLimits, forced: Bools, allowed: Bools) -> None:
        self.revenues = revenues
        log_weights, n_nests = model.log_weights, len(model.dissimilarities)
        self.forced, self.log_outside = np.flatnonzero(forced), math.log(model.outside_weight)
        rooms = limits.per_nest - np.bincount(model.nests[forced], minlength=n_nests)
        self.room = limits.overall - len(self.forced)
        self.is_feasible = self.room >= 0 and (rooms >= 0).all() and not (forced > allowed).any()

        bases = [(math.log(weight), 1.0, 0.0) if weight else NO_WEIGHT for weight in model.nest_outside_weights]
        sells = log_weights > -np.inf
        for item in np.flatnonzero(forced & sells):
            nest = model.nests[item]
            bases[nest] = with_item(bases[nest], float(log_weights[item]), float(revenues[item]))
        free = np.flatnonzero(allowed & sells & ~forced)
        free = free[np.lexsort((-revenues[free], model.nests[free]))]
        starts = model.nests[free].searchsorted(np.arange(n_nests + 1))
        self.members = [free[start:end] for start, end in pairwise(starts)]
        self.rooms: list[int] = np.minimum(rooms, np.diff(starts)).clip(max=self.room).tolist()
        self.nests = [
            Nest(revenues[members], log_weights[members], gamma, base)
            for members, gamma, base in zip(self.members, model.dissimilarities.tolist(), bases, strict=True)
        ]
        nest_utilities = [surplus(nest.base, nest.dissimilarity, 0.0)[1] for nest in self.nests if nest.base[1]]
        self.log_least_denominator = float(np.logaddexp.reduce([self.log_outside, *nest_utilities]))

    def __call__(self, levels: Levels, most_work: float, deadline: float) -> Step:
        """`most_work` limits each search of a nest: at 0 it does not branch."""
        results = [
            search_nest(nest, room, levels, most_work, deadline)
            for nest, room in zip(self.nests, self.rooms, strict=True)
        ]
        bound = reduce(plus, (result.bound for result in results), (0.0, 0.0))
        if sum(np.count_nonzero(result.chosen) for result in results) > self.room:
            tables = [self._by_size(nest, result, levels, most_work, deadline) for nest, result in enumerate(results)]
            if now() >= deadline:
                return Step(self.forced, False, self._revenue_bound(bound, levels))
            bound, _ = _share_out([[result.bound for result in table] for table in tables], self.room)
            _, sizes = _share_out([[result.best for result in table] for table in tables], self.room)
            results = [table[size] for table, size in zip(tables, sizes, strict=True)]
        chosen = [members[result.chosen] for members, result in zip(self.members, results, strict=True)]
        excess = reduce(plus, (result.best for result in results), (-levels.sets, self.log_outside))
        return Step(np.sort(np.concatenate([self.forced, *chosen])), excess[0] > 0, self._revenue_bound(bound, levels))

    def _by_size(
        self, nest: int, largest: NestResult, levels: Levels, most_work: float, deadline: float
    ) -> list[NestResult]:
        """A nest's result for each room, from 0 up. A set serves, with its bound, for every room that it fits."""
        table = [largest]
        for room in reversed(range(self.rooms[nest])):
            if now() >= deadline:
                break
            fits = np.count_nonzero(table[-1].chosen) <= room
            table.append(table[-1] if fits else search_nest(self.nests[nest], room, levels, most_work, deadline))
        return table[::-1]

    def _revenue_bound(self, surpluses: Scaled, levels: Levels) -> float:
        """A set earns λ + (its surpluses − λ v_0) / its denominator."""
        excess, exponent = plus(surpluses, (-levels.bounds, self.log_outside))
        if excess <= 0:
            return levels.bounds
        log_gain = math.log(excess) + exponent - self.log_least_denominator
        return levels.bounds + math.exp(log_gain) if log_gain < 700 else math.inf


def _share_out(tables: Sequence[Sequence[Scaled]], room: int) -> tuple[Scaled, list[int]]:
    """The greatest total of one entry from each table, with positions that sum to at most `room`; and the positions."""
    totals, choices = np.zeros((room + 1, 2)), np.empty((len(tables), room + 1), dtype=np.intp)
    for table, choice in zip(tables, choices, strict=True):
        add_nest(totals, np.array(table), choice)
    sizes = []
    for choice in choices[::-1]:
        sizes.append(int(choice[room]))
        room -= sizes[-1]
    return (float(totals[-1, 0]), float(totals[-1, 1])), sizes[::-1]
