"""The static assortment problem."""

import copy
import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oracles.binary.program import Family
from oracles.checks import FLOAT, as_count, as_floats, as_law, as_positive, read_only
from oracles.compiled import Floats, Ints
from oracles.errors import InfeasibleError, InputError
from oracles.labels import Index, LabelList, Labels, align, as_labels, given_or_own, labels_on
from oracles.models.mnl import working_weights
from oracles.models.mnl.top_k import set_revenue
from oracles.rules.kinds import Rule
from oracles.rules.rows import as_family, as_rules, rule_matrix
from oracles.solution import TOLERANCE, Solution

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
    rules
        Further limits on the set, such as `AtMost(2, among=items)`.
    shares : (segments,)
        Makes the problem a mixture: each customer segment's share of visits. The weights or utilities then have a
        row per segment, and `outside_weight` may have an entry per segment.
    """

    # `table` is what kernels read: revenues, then working weights, then the caller's values if they differ.
    # A mixture's has only the revenues: its weights are in `segments`, a plain problem each.
    __slots__ = (
        "_logs", "_rows", "is_faithful", "is_plain", "labels", "max_items", "n_items", "outside_weight", "rules",
        "segments", "shares", "table",
    )  # fmt: skip

    def __init__(
        self,
        revenues: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        utilities: ArrayLike | None = None,
        max_items: int | None = None,
        outside_weight: Any = 1.0,
        labels: Iterable[Hashable] | None = None,
        rules: Iterable[Rule] | None = None,
        shares: ArrayLike | None = None,
    ) -> None:
        self._logs = logs = weights is None
        if logs == (utilities is None):
            raise InputError("give exactly one of weights= and utilities=")
        name, values = ("utilities", utilities) if logs else ("weights", weights)
        self.labels: Labels | None = None
        self.rules: tuple[Rule, ...] = ()
        self.segments: tuple[Problem, ...] = ()
        self.shares: Floats | None = None
        self._rows: tuple[Family, Any, Floats, Ints] | None = None
        #: Whether there is one segment and no rule; and whether the working weights are the true ones.
        self.is_plain = self.is_faithful = True
        if not (  # plain float arrays skip the conversions, which would take a tenth of a small solve
            labels is None
            and type(revenues) is np.ndarray
            and type(values) is np.ndarray
            and revenues.dtype is values.dtype is FLOAT
        ):
            self.labels, values = _labelled(labels, revenues, values, name)
            revenues, values = as_floats(revenues, "revenues"), as_floats(values, name)
        if shares is not None:
            self._set_segments(revenues, values, outside_weight, shares, labels_on(utilities if logs else weights, 0))
        elif not revenues.ndim == 1 == values.ndim or len(revenues) != len(values):
            raise InputError(
                f"revenues has shape {revenues.shape} and {name} has shape {values.shape}, but both must have one "
                "entry per item" + (" (for a row per segment, give shares=)" if values.ndim == 2 else "")
            )
        self.n_items = n_items = len(revenues)
        if self.labels is not None and len(self.labels) != n_items:
            raise InputError(f"labels has {len(self.labels)} entries, but there are {n_items} items")
        self.max_items = n_items if max_items is None else as_count(max_items, "max_items")
        if shares is None:
            unit = type(outside_weight) is float and outside_weight == 1.0
            self.outside_weight: Any = 1.0 if unit else as_positive(outside_weight, "outside_weight")
            self.table = table = np.empty((2 if unit and not logs else 3, n_items))
            if not working_weights.load(revenues, values, logs, table) or not unit:
                working_weights.validate(revenues, values, logs, self.labels)
                self.table = table = table if len(table) == 3 else table[[0, 1, 1]]
                self.is_faithful = working_weights.fill_safe_weights(table, logs, self.outside_weight)
            elif logs:
                np.exp(table[2], table[1])
        if rules is not None and (rules := as_rules(rules)):
            self._set_rules(rules)

    def _set_segments(self, revenues: Floats, values: Floats, outside: Any, shares: Any, segments: Any) -> None:
        name = "utilities" if self._logs else "weights"
        shares, outside = align(shares, segments, "shares"), align(outside, segments, "outside_weight")
        if values.ndim != 2 or revenues.shape != values.shape[1:] or np.shape(outside) not in ((), values.shape[:1]):
            raise InputError(
                f"revenues has shape {revenues.shape}, {name} {values.shape} and outside_weight {np.shape(outside)}, "
                "but with shares= they must be (items,), (segments, items), and one number or (segments,)"
            )
        self.shares = as_law(shares, "shares", len(values))
        self.outside_weight = np.array(outside) if np.ndim(outside) else outside
        working_weights.validate(
            revenues, values, self._logs, self.labels if len(self.labels or ()) == len(revenues) else None
        )
        pairs = zip(values, np.broadcast_to(outside, len(values)).tolist(), strict=True)
        self.segments = tuple(Problem(revenues, outside_weight=weight, **{name: row}) for row, weight in pairs)
        self.table, self.is_plain = revenues[None].copy(), False

    def _set_rules(self, rules: Iterable[Rule]) -> None:
        self.rules = as_rules(rules)
        matrix, limits, origins = self._rule_matrix()
        self._rows = (as_family(matrix, limits, self.max_items), matrix, limits, origins) if len(limits) else None
        self.is_plain = not self.segments and self._rows is None

    def _rule_matrix(self) -> tuple[Any, Floats, Ints]:
        return rule_matrix(self.rules, self.item_index)

    @property
    def item_index(self) -> Index:
        """The items that rules and stock refer to. In a `PricingProblem` each has several entries."""
        return Index(self.n_items, self.labels)

    @property
    def item_of(self) -> Ints:
        """The item of each entry."""
        return np.arange(self.n_items)

    @property
    def has_rules(self) -> bool:
        return self._rows is not None

    @property
    def family(self) -> Family:
        """The feasible sets, as linear rows."""
        return Family.of_size(self.n_items, self.max_items) if self._rows is None else self._rows[0]

    @property
    def revenues(self) -> Floats:
        return read_only(self.table[0])

    @property
    def weights(self) -> Floats:
        """The weights v. They overflow to infinity where a utility is above 709."""
        if self.segments:
            return np.array([segment.weights for segment in self.segments])
        with np.errstate(over="ignore"):
            return read_only(np.exp(self.table[-1]) if self._logs else self.table[-1])

    @property
    def utilities(self) -> Floats:
        if self.segments:
            return np.array([segment.utilities for segment in self.segments])
        return read_only(self._utilities(slice(None)))

    def revenue(self, items: Items) -> float:
        """The expected revenue per visit when `items` are offered, whether or not that is allowed."""
        return self._revenue(self.positions(items))

    def probabilities(self, items: Items) -> tuple[Floats, float]:
        """The purchase probability of each of `items`, in their order, and that of no purchase."""
        return self._probabilities(self.positions(items, sort=False))

    def _probabilities(self, positions: Ints) -> tuple[Floats, float]:
        if self.shares is not None:
            bought, left = zip(*(segment._probabilities(positions) for segment in self.segments), strict=True)
            return self.shares @ np.array(bought), float(self.shares @ left)
        utilities, outside = self._utilities(positions), math.log(self.outside_weight)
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
        status: Any = "optimal" if proved else "feasible"
        return Solution(self, positions, revenue, max(float(bound), revenue), status, allowed_gap=gap)

    def with_limits(self, *, max_items: Any = ..., rules: Any = ...) -> Self:
        """The same items under another size limit (None for no limit), other rules, or both."""
        other = copy.copy(self)
        if max_items is not ...:
            other.max_items = self.n_items if max_items is None else as_count(max_items, "max_items")
        if rules is not ...:
            other._set_rules(rules or ())
        elif self._rows is not None:
            other._rows = (replace(self.family, max_items=min(other.max_items, self.n_items)), *self._rows[1:])
        return other

    def with_revenues(self, revenues: Floats) -> Self:
        """The same customers and limits, with other revenues."""
        name, values = ("utilities", self.utilities) if self._logs else ("weights", self.weights)
        options: dict[str, Any] = {name: values, "shares": self.shares, "outside_weight": self.outside_weight}
        return self.with_model_of(Problem(revenues, **options))

    def for_segment(self, segment: int) -> Self:
        """The problem of one segment alone, under the same limits."""
        return self.with_model_of(self.segments[segment]) if self.segments else self

    def with_model_of(self, other: "Problem") -> Self:
        """The same limits, with the revenues and customers of another problem on these items."""
        result = copy.copy(self)
        for name in ("table", "_logs", "is_faithful", "outside_weight", "segments", "shares"):
            setattr(result, name, getattr(other, name))
        result.labels, result.is_plain = self.labels or other.labels, not other.segments and self._rows is None
        return result

    def positions(self, items: Items, *, sort: bool = True) -> Ints:
        """The positions of `items`. Integers are positions already, unless they are a solution's `labels`."""
        if isinstance(items, str) or not isinstance(items, Iterable) or getattr(items, "ndim", 1) != 1:
            raise InputError(f"items must be a list of positions or labels, not {items!r}")
        listed = np.ascontiguousarray(items) if type(items) is np.ndarray else list(items)
        positions = Index(self.n_items, self.labels).positions(listed, isinstance(items, LabelList))
        ordered = np.sort(positions)
        if (repeats := ordered[1:] == ordered[:-1]).any():
            raise InputError(f"the item at position {ordered[repeats.argmax()]} is listed twice")
        return ordered if sort else positions

    def _utilities(self, index: Ints | slice) -> Floats:
        with np.errstate(divide="ignore"):
            return self.table[-1, index] if self._logs else np.log(self.table[-1, index])

    def _revenue(self, positions: Ints) -> float:
        if self.shares is not None:
            return float(self.shares @ [segment._revenue(positions) for segment in self.segments])
        if self.is_faithful:
            return set_revenue(self.table, positions)
        return float(self._probabilities(positions)[0] @ self.table[0, positions])

    def _breach(self, positions: Ints) -> str | None:
        if len(positions) > self.max_items:
            return f"max_items={self.max_items}: it has {len(positions)} items"
        if self._rows is not None:
            _, matrix, limits, origins = self._rows
            if (broken := matrix @ np.bincount(positions, minlength=self.n_items) > limits).any():
                origin = origins[broken.argmax()]
                return f"the rule {self.rules[origin]}" if origin >= 0 else "the limit of one price per item"
        return None

    def __repr__(self) -> str:
        extras = [
            f", {len(some)} {name}" for name, some in (("segments", self.segments), ("rules", self.rules)) if some
        ]
        return f"{type(self).__name__}({self.n_items} items, max_items={self.max_items}{''.join(extras)})"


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
    return given_or_own(labels, own), values
