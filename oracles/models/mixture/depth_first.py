"""What the compiled searches for mixtures share: their data, their stack of open nodes, and running them in turns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oracles.binary.program import Family
from oracles.compiled import Bools, Floats, Ints, inner
from oracles.models.mixture.segments import Segments, predecessors
from oracles.run import Run

#: An item's status. A basic one is free, and was in the basis of the parent's LP.
OUT, IN, FREE, BASIC = range(4)
Statuses = NDArray[np.int8]


class Instance(NamedTuple):
    """A mixture under the rows entries' x ≤ limits, of which the last is the size limit."""

    revenues: Floats  # (N,)
    weights: Floats  # (N, segments)
    shares: Floats  # (segments,)
    costs: Floats  # (N,)
    entries: Floats  # (N, rows)
    limits: Floats  # (rows,)
    links: Ints  # (pairs, 2): an item and its predecessor in a chain of interchangeable ones, by falling revenue


class Stack(NamedTuple):
    """The open nodes, and the best set that the search has met."""

    statuses: Statuses  # (capacity, N)
    notes: Floats  # (capacity, width): what a search hands from a node to its children
    size: Ints  # (1,)
    best: Bools  # (N,)
    target: Floats  # the value of `best`, what a set must earn to be worth finding, and the gap between them


class Node(NamedTuple):
    """What follows from a node's statuses."""

    free: Ints  # (N,), led by the free items
    earned: Floats  # (segments,): Σ r v over the items that are in
    totals: Floats  # (segments,): 1 + Σ v
    room: Floats  # (rows,)
    relief: Floats  # (rows,): the sum of the free items' negative entries


class DepthFirst:
    """A search of `family` for sets that beat a run's incumbent. It can be paused.

    `kernel(instance, stack, node, work)` works on the stack, whose root has `notes`.
    """

    def __init__(
        self, run: Run, mixture: Segments, family: Family, name: str, kernel: Callable[..., None], notes: Floats
    ) -> None:
        n_items = len(mixture.revenues)
        self._run, self._family, self._name, self._kernel, self._notes = run, family, name, kernel, notes
        entries, limits = np.ones((n_items, len(family.limits) + 1)), np.append(family.limits, family.max_items)
        entries[:, :-1] = family.dense().T
        self._instance = Instance(*mixture, entries, limits, np.empty((0, 2), np.intp))
        self._mixture, self._n_turns = mixture, 0
        self._node = Node(np.empty(n_items, np.intp), *np.empty((2, len(mixture.shares))), *np.empty((2, len(limits))))
        statuses = np.empty((64, n_items), np.int8)
        self._stack = Stack(
            statuses, np.empty((64, len(notes))), np.zeros(1, np.intp), family.forced.copy(), np.empty(3)
        )
        self.restart(run.search_gap)

    def restart(self, gap: float) -> None:
        """Begin again, to prove the incumbent to within `gap`."""
        family, stack, self._gap = self._family, self._stack, gap
        stack.statuses[0] = np.where(family.forced, IN, FREE * family.allowed)
        stack.notes[0], stack.size[0] = self._notes, not (family.forced > family.allowed).any()

    def turn(self, work: int) -> float | None:
        """Read about `work` entries. Once the search has ended, return the bound that it has proved."""
        run, stack, self._n_turns = self._run, self._stack, self._n_turns + 1
        if self._n_turns == 2:  # most searches end sooner than their chains could be found
            before, by_revenue = (
                predecessors(run.problem, self._mixture),
                np.argsort(-self._mixture.revenues, kind="stable"),
            )
            linked = by_revenue[before[by_revenue] >= 0]
            self._instance = self._instance._replace(links=np.column_stack([linked, before[linked]]))
        stack.target[:] = run.value, run.value + self._gap * abs(run.value), self._gap
        self._kernel(self._instance, stack, self._node, work)
        if stack.target[0] > run.value and not run.offer(np.flatnonzero(stack.best), self._name):
            return np.inf  # the set is on the very edge of a row, where the kernel's sums and ours differ
        if stack.size[0] == len(stack.notes):
            statuses, notes = np.tile(stack.statuses, (2, 1)), np.tile(stack.notes, (2, 1))
            self._stack = stack._replace(statuses=statuses, notes=notes)
        return None if stack.size[0] else run.value + self._gap * abs(run.value)


@inner
def has_work(stack: Stack) -> bool:
    """Whether there is a node, and room for one more."""
    return 0 < stack.size[0] < len(stack.notes)


@inner
def open_node(instance: Instance, stack: Stack, node: Node) -> tuple[int, float]:
    """Fill `node` from the top of the stack, and rule out the items that do not fit.

    Returns the number of free items, or −1 if no set is feasible, and the fixed costs of the items that are in.
    """
    status, n_rows = stack.statuses[stack.size[0] - 1], len(instance.limits)
    if not _follow_chains(instance.links, status):
        return -1, 0.0
    cost, n_free = _add_up(instance, status, node), 0
    consider(instance, stack, node, status, cost)
    for row in range(n_rows):
        node.relief[row] = 0.0
    for item in range(len(status)):
        if status[item] >= FREE:
            node.free[n_free], n_free = item, n_free + 1
            for row in range(n_rows):
                node.relief[row] += min(instance.entries[item, row], 0.0) * (1 + 1e-12)
    for row in range(n_rows):
        if node.relief[row] > node.room[row] + 1e-13 * abs(instance.limits[row]):
            return -1, cost
    n_kept = 0
    for slot in range(n_free):
        item, fits = node.free[slot], True
        for row in range(n_rows):
            fits &= instance.entries[item, row] + node.relief[row] <= node.room[row] + 1e-13 * abs(instance.limits[row])
        status[item], node.free[n_kept] = status[item] if fits else OUT, item
        n_kept += fits
    return n_kept, cost


@inner
def _follow_chains(links: Ints, status: Statuses) -> bool:
    """An item may be in only if its predecessor is. Fix what follows from that, and return whether it can hold."""
    for link in range(len(links)):
        item, before = links[link, 0], links[link, 1]
        if status[before] == OUT:
            if status[item] == IN:
                return False
            status[item] = OUT
    for link in range(len(links) - 1, -1, -1):
        if status[links[link, 0]] == IN:
            status[links[link, 1]] = IN
    return True


@inner
def _add_up(instance: Instance, status: Statuses, node: Node) -> float:
    """Set the node's sums and room from the items that are in. Return their fixed costs."""
    cost = 0.0
    for segment in range(len(instance.shares)):
        node.earned[segment], node.totals[segment] = 0.0, 1.0
    for row in range(len(instance.limits)):
        node.room[row] = instance.limits[row]
    for item in range(len(status)):
        if status[item] == IN:
            cost += take(instance, node, item)
    return cost


@inner
def take(instance: Instance, node: Node, item: int) -> float:
    """Add an item to the node's sums, and return its fixed cost."""
    for segment in range(len(instance.shares)):
        node.earned[segment] += instance.weights[item, segment] * instance.revenues[item]
        node.totals[segment] += instance.weights[item, segment]
    for row in range(len(instance.limits)):
        node.room[row] -= instance.entries[item, row]
    return instance.costs[item]


@inner
def consider(instance: Instance, stack: Stack, node: Node, status: Statuses, cost: float) -> None:
    """Keep the items that are in, whose sums `node` holds, if they are feasible and the best so far."""
    value = -cost
    for segment in range(len(instance.shares)):
        value += instance.shares[segment] * node.earned[segment] / node.totals[segment]
    for row in range(len(instance.limits)):
        if node.room[row] < 0:
            return
    if value > stack.target[0]:
        stack.target[0], stack.target[1] = value, value + stack.target[2] * abs(value)
        for item in range(len(status)):
            stack.best[item] = status[item] == IN


@inner
def push_copy(stack: Stack) -> int:
    """Put a copy of the top node on the stack, to be searched first. Return its place."""
    top = stack.size[0]
    for item in range(stack.statuses.shape[1]):
        stack.statuses[top, item] = stack.statuses[top - 1, item]
    for note in range(stack.notes.shape[1]):
        stack.notes[top, note] = stack.notes[top - 1, note]
    stack.size[0] += 1
    return top


@inner
def branch_on(stack: Stack, item: int) -> None:
    """Split the top node: first with `item`, then without."""
    top = push_copy(stack)
    stack.statuses[top, item], stack.statuses[top - 1, item] = IN, OUT
