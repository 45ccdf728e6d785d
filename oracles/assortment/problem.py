"""The static assortment problem."""

import copy
import math
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oracles.assortment import working_weights
from oracles.assortment.labels import LabelList, Labels, align, as_labels, labels_on
from oracles.assortment.solution import TOLERANCE, Solution
from oracles.assortment.top_k import set_revenue
from oracles.checks import FLOAT, as_count, as_floats, as_positive, read_only
from oracles.compiled import Floats, Ints
from oracles.errors import InfeasibleError, InputError

Items = Iterable[Hashable]


class Problem:
    """Choose the set S of items that maximises Σ_S r_i v_i / (v_0 + Σ_S v_i).

    The arrays are copied. Series are matched by their index, which becomes the labels.

    Parameters
    ----------
    revenues : (N,)
        What a sale of each item earns, r. May be negative.
    weights, utilities : (N,)
        Exactly one of the MNL weights v and their logarithms.
    max_items
        The most items that may be offered. None sets no limit.
    outside_weight
        The weight v_0 of buying nothing.
    labels : (N,)
        A distinct name for each item.
    """

    # `table` is what kernels read: revenues, then working weights, then the caller's values if they differ.
    __slots__ = ("_faithful", "_logs", "labels", "max_items", "n_items", "outside_weight", "table")

    def __init__(
        self,
        revenues: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        utilities: ArrayLike | None = None,
        max_items: int | None = None,
        outside_weight: float = 1.0,
        labels: Iterable[Hashable] | None = None,
    ) -> None:
        self._logs = logs = weights is None
        if logs == (utilities is None):
            raise InputError("give exactly one of weights= and utilities=")
        name, values = ("utilities", utilities) if logs else ("weights", weights)
        self.labels: Labels | None = None
        if not (  # plain float arrays skip the conversions, which would take a tenth of a small solve
            labels is None
            and type(revenues) is np.ndarray
            and type(values) is np.ndarray
            and revenues.dtype is values.dtype is FLOAT
        ):
            self.labels, values = _labelled(labels, revenues, values, name)
            revenues, values = as_floats(revenues, "revenues"), as_floats(values, name)
        if not revenues.ndim == 1 == values.ndim or len(revenues) != len(values):
            raise InputError(
                f"revenues has shape {revenues.shape} and {name} has shape {values.shape}, "
                "but both must have one entry per item"
            )
        self.n_items = n_items = len(revenues)
        if self.labels is not None and len(self.labels) != n_items:
            raise InputError(f"labels has {len(self.labels)} entries, but there are {n_items} items")
        self.max_items = n_items if max_items is None else as_count(max_items, "max_items")
        unit = type(outside_weight) is float and outside_weight == 1.0
        self.outside_weight = 1.0 if unit else as_positive(outside_weight, "outside_weight")
        self._faithful = True
        self.table = table = np.empty((2 if unit and not logs else 3, n_items))
        if not working_weights.load(revenues, values, logs, table) or not unit:
            working_weights.validate(revenues, values, logs, self.labels)
            self.table = table = table if len(table) == 3 else table[[0, 1, 1]]
            self._faithful = working_weights.fill_safe_weights(table, logs, self.outside_weight)
        elif logs:
            np.exp(table[2], table[1])

    @property
    def revenues(self) -> Floats:
        return read_only(self.table[0])

    @property
    def weights(self) -> Floats:
        """The weights v. They overflow to infinity where a utility is above 709."""
        with np.errstate(over="ignore"):
            return read_only(np.exp(self.table[-1]) if self._logs else self.table[-1])

    @property
    def utilities(self) -> Floats:
        return read_only(self._utilities(slice(None)))

    def revenue(self, items: Items) -> float:
        """The expected revenue per visit when `items` are offered, whether or not that is allowed."""
        return self._revenue(self.positions(items))

    def probabilities(self, items: Items) -> tuple[Floats, float]:
        """The purchase probability of each of `items`, in their order, and that of no purchase."""
        utilities, outside = self._utilities(self.positions(items, sort=False)), math.log(self.outside_weight)
        shift = utilities.max(initial=outside)
        weights, outside_weight = np.exp(utilities - shift), math.exp(outside - shift)
        total = outside_weight + weights.sum()
        return weights / total, float(outside_weight / total)

    def is_feasible(self, items: Items) -> bool:
        """Whether `items` may be offered together."""
        return self._breach(self.positions(items)) is None

    def solution(self, items: Items, *, bound: float | None = None, gap: float = TOLERANCE) -> Solution:
        """The `Solution` that offers `items`: what an oracle returns.

        Pass as `bound` an upper bound on the optimum that you have proved. The status is "optimal" if the
        revenue is within the relative `gap` of it.
        """
        positions = self.positions(items)
        if breach := self._breach(positions):
            raise InfeasibleError(f"the set breaks {breach}")
        revenue = self._revenue(positions)
        if bound is None:
            bound = self.table[0].max(initial=0.0)
        elif not bound >= revenue - TOLERANCE * abs(revenue):
            raise InputError(f"the bound {bound} is below the set's own revenue, {revenue}")
        proved = bound - revenue <= max(gap, TOLERANCE) * abs(revenue)
        return Solution(self, positions, revenue, max(float(bound), revenue), "optimal" if proved else "feasible")

    def with_limits(self, *, max_items: int | None) -> "Problem":
        """The same items under another size limit."""
        other = copy.copy(self)
        other.max_items = self.n_items if max_items is None else as_count(max_items, "max_items")
        return other

    def positions(self, items: Items, *, sort: bool = True) -> Ints:
        """The positions of `items`. Integers are positions already, unless they are a solution's `labels`."""
        if type(items) is np.ndarray and items.dtype.kind in "iu" and items.ndim == 1:
            positions = items.astype(np.intp)
        elif isinstance(items, str) or not isinstance(items, Iterable):
            raise InputError(f"items must be a list of positions or labels, not {items!r}")
        else:
            positions = self._look_up(list(items), isinstance(items, LabelList))
        ordered = np.sort(positions)
        if len(ordered) and not 0 <= ordered[0] <= ordered[-1] < self.n_items:
            stray = ordered[0] if ordered[0] < 0 else ordered[-1]
            raise InputError(f"there is no item at position {stray}: the problem has {self.n_items} items")
        if (repeats := ordered[1:] == ordered[:-1]).any():
            raise InputError(f"the item at position {ordered[repeats.argmax()]} is listed twice")
        return ordered if sort else positions

    def _look_up(self, items: list[Any], are_labels: bool) -> Ints:
        if not are_labels and all(isinstance(item, int | np.integer) and not isinstance(item, bool) for item in items):
            return np.array(items, dtype=np.intp)
        index = {label: position for position, label in enumerate(self.labels or ())}
        for item in items:
            if isinstance(item, bool | np.bool_) or not isinstance(item, Hashable) or item not in index:
                raise InputError(f"unknown item {item!r}: give integer positions, or labels of the problem")
        return np.array([index[item] for item in items], dtype=np.intp)

    def _utilities(self, index: Ints | slice) -> Floats:
        with np.errstate(divide="ignore"):
            return self.table[-1, index] if self._logs else np.log(self.table[-1, index])

    def _revenue(self, positions: Ints) -> float:
        if self._faithful:
            return set_revenue(self.table, positions)
        return float(self.probabilities(positions)[0] @ self.table[0, positions])

    def _breach(self, positions: Ints) -> str | None:
        if len(positions) > self.max_items:
            return f"max_items={self.max_items}: it has {len(positions)} items"
        return None

    def __repr__(self) -> str:
        return f"Problem({self.n_items} items, max_items={self.max_items})"


#: An oracle is any callable from a problem to its solution.
Oracle = Callable[[Problem], Solution]


def _labelled(labels: Any, revenues: Any, values: Any, name: str) -> tuple[Labels | None, Any]:
    """The problem's labels, and `values` in the order of `revenues`."""
    own = labels_on(revenues)
    if own is not None:
        own = as_labels(own, "revenues")
        values = align(values, own, name)
    elif labels_on(values) is not None:
        own = as_labels(labels_on(values), name)
    if labels is None:
        return own, values
    labels = as_labels(labels)
    if own is not None and own != labels and set(own) == set(labels):
        raise InputError("labels= lists the Series' own labels in another order: leave it out, or reindex")
    return labels, values
