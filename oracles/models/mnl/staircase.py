"""The StaticMNL line sweep of Rusmevichientong, Shen and Shmoys (2010)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, overload

import numpy as np

from oracles.compiled import Floats, Ints, inner, kernel
from oracles.models.mnl.fixed_point import table_of, without_cheap_items
from oracles.models.mnl.top_k import PROBE, set_revenue
from oracles.problem import Problem
from oracles.run import Run

_MOST_PAIRS = 10**9


class Step(NamedTuple):
    """From λ = `start` to the next step, `items` have the largest positive scores, and earn `revenue`."""

    start: float
    items: Ints
    revenue: float


class Steps(Sequence[Step]):
    """The steps of a sweep, by rising λ. Only the swaps are stored; a step's set is rebuilt on access."""

    def __init__(self, problem: Problem) -> None:
        table = table_of(problem)
        scores = table[0] * table[1]
        first = np.lexsort((-table[0], -scores))[: problem.max_items]
        self._problem, self._first = problem, first[scores[first] > 0]
        self._starts, leaving, entering, self._revenues = _sweep(table, self._first.copy()).T
        self._leaving, self._entering = leaving.astype(np.intp), entering.astype(np.intp)

    def __len__(self) -> int:
        return len(self._starts)

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        if isinstance(index, slice):
            return [self[step] for step in range(len(self))[index]]
        done = range(len(self))[index] + 1
        held = np.zeros(self._problem.n_items + 1, np.intp)  # the spare last entry absorbs "no item", −1
        np.add.at(held, np.concatenate([self._first, self._entering[:done]]), 1)
        np.add.at(held, self._leaving[:done], -1)
        items = np.flatnonzero(held[:-1])
        return Step(float(self._starts[index]), items, self._problem.revenue(items))

    def __iter__(self) -> Iterator[Step]:
        return (self[step] for step in range(len(self)))

    def best(self) -> Step:
        return self[int(self._revenues.argmax())]


def solve(run: Run) -> None:
    run.offer(without_cheap_items(table_of(run.problem), Steps(run.problem).best().items), "staircase")
    run.bound = run.value * PROBE


def too_large(problem: Problem) -> str | None:
    n_pairs = problem.n_items * min(problem.max_items, problem.n_items)
    return f"it takes up to N × K = {_MOST_PAIRS:,}, not {n_pairs:,}" if n_pairs > _MOST_PAIRS else None


@kernel
def _sweep(table: Floats, members: Ints) -> Floats:
    """A row per step: its λ, the item that leaves, the item that enters (or −1), and the set's revenue."""
    revenues, weights = table[0], table[1]
    rivals = weights.copy()  # the weights of the items outside the set, and 0 for those inside
    size, level = len(members), 0.0
    for slot in range(size):
        rivals[members[slot]] = 0.0
    exits, causes = np.empty(size), np.empty(size, np.intp)
    for slot in range(size):
        exits[slot], causes[slot] = _exit(table, members[slot], rivals)
    steps = [(level, -1.0, -1.0, set_revenue(table, members))]
    while size:
        slot = 0
        for other in range(size):
            slot = other if exits[other] < exits[slot] else slot
        leaving, level = members[slot], max(level, exits[slot])
        # Crossings that round to the same λ cannot be ordered, but the heights there can.
        entering, height = -1, -np.inf
        for item in range(len(revenues)):
            score = rivals[item] * (revenues[item] - level)
            if (rivals[item] > 0) & (revenues[item] > revenues[leaving]) & (score > height):
                entering, height = item, score
        if entering < 0:
            size -= 1
            members[slot], exits[slot], causes[slot] = members[size], exits[size], causes[size]
        else:
            members[slot], causes[slot] = entering, entering
            rivals[leaving], rivals[entering] = weights[leaving], 0.0
            for other in range(size):
                crossing = _crossing(table, members[other], revenues[leaving], weights[leaving])
                if causes[other] == entering:
                    exits[other], causes[other] = _exit(table, members[other], rivals)
                elif crossing < exits[other]:
                    exits[other], causes[other] = crossing, leaving
        steps.append((level, float(leaving), float(entering), set_revenue(table, members[:size])))
    result = np.empty((len(steps), 4))
    for row, step in enumerate(steps):
        result[row, 0], result[row, 1], result[row, 2], result[row, 3] = step
    return result


@inner
def _exit(table: Floats, member: int, rivals: Floats) -> tuple[float, int]:
    """The λ at which a member is first overtaken, and by which rival; or its price and −1."""
    level, cause = table[0, member], -1
    for item in range(len(rivals)):
        crossing = _crossing(table, member, table[0, item], rivals[item])
        if crossing < level:
            level, cause = crossing, item
    return level, cause


@inner
def _crossing(table: Floats, member: int, revenue: float, weight: float) -> float:
    """The λ from which a rival's line is above a member's. Only a dearer rival gets there above zero."""
    price, lead = table[0, member], table[1, member] - weight
    crossing = price - weight * (revenue - price) / lead if lead > 0 else -np.inf
    return crossing if (weight > 0) & (revenue > price) else np.inf
