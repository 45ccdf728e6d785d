"""The static assortment problem: a choice model, what a sale earns, and the limits."""

import copy
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oracles.binary.program import Family
from oracles.checks import FLOAT, as_count, as_floats, read_only, require_amounts
from oracles.compiled import Floats, Ints
from oracles.errors import InfeasibleError, InputError, UnsupportedError
from oracles.labels import Index, Items, Labels, align, given_or_own, labels_on
from oracles.models.base import ChoiceModel, choices, require_model
from oracles.models.mixture.model import Mixture
from oracles.models.mnl.model import MNL, weights_or_utilities
from oracles.models.mnl.top_k import set_revenue
from oracles.models.mnl.working_weights import table_if_safe, working_table
from oracles.rules.kinds import Rule
from oracles.rules.rows import RuleRows, as_rules
from oracles.solution import TOLERANCE, Solution


class Problem:
    """Choose the set S of items that maximises the expected revenue per visit, Σ_S r_i P(i | S).

    The arrays are copied. Series are matched by their index, which becomes the labels.

    Parameters
    ----------
    revenues : (N,)
        What a sale of each item earns, r. May be negative.
    model
        How visitors choose: a built-in choice model, or any object with `n_items` and `probabilities(items)`.
    weights, utilities, outside_weight, shares
        In place of `model`: the arguments of an `MNL` or, with `shares`, of a `Mixture`.
    max_items
        The most items that may be offered. None sets no limit.
    rules
        Further limits on the set, such as `AtMost(2, among=items)`.
    labels : (N,)
        A distinct name for each item.

    Examples
    --------
    >>> problem = ao.Problem([3, 8, 6], model=ao.MNL(weights=[0.2, 0.2, 0.8]), max_items=2)
    >>> ao.solve(problem)
    Solution(items=[1, 2], revenue=3.2, status='optimal')
    """

    __slots__ = ("_model", "_revenues", "_rows", "is_plain", "labels", "max_items", "n_items", "rules", "table")

    def __init__(
        self,
        revenues: ArrayLike,
        *,
        model: ChoiceModel | None = None,
        weights: ArrayLike | None = None,
        utilities: ArrayLike | None = None,
        outside_weight: Any = None,
        shares: ArrayLike | None = None,
        max_items: int | None = None,
        rules: Iterable[Rule] | None = None,
        labels: Iterable[Hashable] | None = None,
    ) -> None:
        self.labels: Labels | None = None
        self.rules: tuple[Rule, ...] = ()
        self._rows: RuleRows | None = None
        self._model: Any = None
        #: Whether it is one MNL under a size limit alone.
        self.is_plain = True
        #: For an MNL whose weights are safe to multiply, the rows that its kernels read.
        self.table: Floats | None = None
        # Building and checking a model would double the time of a small solve, so bare arrays go straight to a table.
        values = utilities if weights is None else weights
        if (
            model is shares is outside_weight is labels is None
            and type(revenues) is np.ndarray
            and type(values) is np.ndarray
            and revenues.dtype is values.dtype is FLOAT
            and (weights is None or utilities is None)
        ):
            self.table, self.n_items = table_if_safe(revenues, values, weights is None), revenues.size
        if self.table is None:
            keywords = {"weights": weights, "utilities": utilities, "outside_weight": outside_weight, "shares": shares}
            self._read(revenues, model, {name: value for name, value in keywords.items() if value is not None}, labels)
        self.max_items = self.n_items if max_items is None else as_count(max_items, "max_items")
        if rules is not None and (rules := as_rules(rules)):
            self._set_rules(rules)

    def _read(self, revenues: Any, model: Any, keywords: dict[str, Any], labels: Any) -> None:
        """Set the labels, the revenues and the model. Items go in the order of `model`, or else of `revenues`."""
        if model is None:
            name, values = weights_or_utilities(keywords.get("weights"), keywords.get("utilities"))
            own = labels_on(values if labels_on(revenues) is None else revenues)
            keywords[name] = align(values, own, name)
            shape = as_floats(keywords[name], name).shape
            if len(shape) == 2 and "shares" not in keywords:
                raise InputError(f"{name} has shape {shape}: for a row per segment, give shares=")
        else:
            if keywords:
                raise InputError(f"give either model= or {next(iter(keywords))}=, not both")
            require_model(model)
            name, shape = "the model", (int(model.n_items),)
            own = model.labels if getattr(model, "labels", None) is not None else labels_on(revenues)
        revenues = as_floats(align(revenues, own, "revenues"), "revenues")
        if revenues.ndim != 1 or revenues.shape != shape[-1:]:
            raise InputError(
                f"revenues has shape {revenues.shape} and {name} has shape {shape}, but both need one entry per item"
            )
        self.n_items, self.labels = len(revenues), given_or_own(labels, own, len(revenues))
        require_amounts(revenues, "revenues", self.labels)
        if model is None:
            kind = Mixture if "shares" in keywords else MNL
            model = kind(**keywords, labels=self.labels)
        self._model, self._revenues, self.is_plain = model, read_only(revenues.copy()), type(model) is MNL
        table, is_faithful = working_table(revenues, model) if self.is_plain else (None, False)
        self.table = table if is_faithful else None

    def _set_rules(self, rules: Iterable[Rule]) -> None:
        self.rules = as_rules(rules)
        self._rows = rows if len((rows := self._rule_rows()).limits) else None
        self.is_plain = self._rows is None and (self._model is None or type(self._model) is MNL)

    def _rule_rows(self) -> RuleRows:
        return RuleRows.of(self.rules, self.item_index)

    @property
    def model(self) -> Any:
        if self._model is None:
            assert self.table is not None
            return MNL.of_checked(self.table[-1], len(self.table) == 3, self.labels)
        return self._model

    @property
    def revenues(self) -> Floats:
        return self._revenues if self.table is None else read_only(self.table[0])

    @property
    def weights(self) -> Floats:
        """The model's weights. They overflow to infinity where a utility is above 709."""
        return self._of_model("weights")

    @property
    def utilities(self) -> Floats:
        return self._of_model("utilities")

    @property
    def outside_weight(self) -> Any:
        return self._of_model("outside_weight")

    @property
    def shares(self) -> Floats | None:
        """The segments' shares, if the model has any."""
        return getattr(self.model, "shares", None)

    def _of_model(self, name: str) -> Any:
        if not hasattr(self.model, name):
            raise UnsupportedError(f"a {type(self.model).__name__} has no {name}: use problem.probabilities(items)")
        return getattr(self.model, name)

    @property
    def item_index(self) -> Index:
        """The items that rules and stock refer to. In a `PricingProblem` each has several entries."""
        return Index(self.n_items, self.labels)

    @property
    def item_of(self) -> Ints:
        """The item of each entry."""
        return np.arange(self.n_items)

    @property
    def features(self) -> set[str]:
        """What a route must be able to handle, beyond the model and a size limit."""
        return set() if self._rows is None else {"rules"}

    @property
    def family(self) -> Family:
        """The feasible sets, as linear rows."""
        return Family.of_size(self.n_items, self.max_items) if self._rows is None else self._rows.family(self.max_items)

    def positions(self, items: Items) -> Ints:
        """The positions of `items`, in their order. Integers are positions, unless they are a solution's `labels`."""
        return Index(self.n_items, self.labels).offer(items)

    def probabilities(self, items: Items) -> tuple[Floats, float]:
        """The purchase probability of each of `items`, in their order, and that of no purchase."""
        bought, no_purchase = choices(self.model, self.positions(items))
        return bought, float(no_purchase)

    def revenue(self, items: Items) -> float:
        """The expected revenue per visit when `items` are offered, whether or not that is allowed."""
        return self.value(np.sort(self.positions(items)))

    def value(self, positions: Ints) -> float:
        """The objective of the items at these sorted positions, which are not checked."""
        return float(self.values(positions)) if self.table is None else set_revenue(self.table, positions)

    def values(self, offers: Ints) -> Floats:
        """`value`, for many sets (..., k) at once."""
        return (choices(self.model, offers)[0] * self.revenues[offers]).sum(axis=-1)

    def is_feasible(self, items: Items) -> bool:
        """Whether `items` may be offered together."""
        return self._breach(self.positions(items)) is None

    def solution(self, items: Items, *, bound: float | None = None, gap: float = TOLERANCE) -> Solution:
        """The `Solution` that offers `items`: what an oracle returns.

        Pass as `bound` an upper bound on the optimum that you have proved. The status is "optimal" if the
        revenue is within the relative `gap` of it.
        """
        positions = np.sort(self.positions(items))
        if breach := self._breach(positions):
            raise InfeasibleError(f"the set breaks {breach}")
        value = self.value(positions)
        if bound is None:
            bound = self.revenues.max(initial=0.0)
        elif not bound >= value - TOLERANCE * abs(value):
            raise InputError(f"the bound {bound} is below the set's own revenue, {value}")
        status: Any = "optimal" if bound - value <= max(gap, TOLERANCE) * abs(value) else "feasible"
        return Solution(self, positions, value, max(float(bound), value), status, allowed_gap=gap)

    def _breach(self, positions: Ints) -> str | None:
        if len(positions) > self.max_items:
            return f"max_items={self.max_items}: it has {len(positions)} items"
        return None if self._rows is None else self._rows.breach(positions)

    def with_limits(self, *, max_items: Any = ..., rules: Any = ...) -> Self:
        """The same items under another size limit (None for no limit), other rules, or both."""
        other = copy.copy(self)
        if max_items is not ...:
            other.max_items = self.n_items if max_items is None else as_count(max_items, "max_items")
        if rules is not ...:
            other._set_rules(rules or ())
        return other

    def with_demand(self, *, revenues: ArrayLike | None = None, model: ChoiceModel | None = None) -> Self:
        """The same limits, with other revenues, another model, or both."""
        other = copy.copy(self)
        other._read(self.revenues if revenues is None else revenues, self.model if model is None else model, {}, None)
        if other.n_items != self.n_items:
            raise InputError(f"revenues has {other.n_items} entries, but there are {self.n_items} items")
        other.labels, other.is_plain = self.labels or other.labels, other.is_plain and self._rows is None
        return other

    def __repr__(self) -> str:
        rules = f", {len(self.rules)} rules" if self.rules else ""
        return f"{type(self).__name__}({self.model!r}, max_items={self.max_items}{rules})"


#: An oracle is any callable from a problem to its solution.
Oracle = Callable[[Problem], Solution]
