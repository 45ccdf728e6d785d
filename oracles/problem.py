"""The static assortment problem: a choice model, what a sale earns, and the limits."""

import copy
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oracles.binary.program import Family
from oracles.checks import FLOAT, as_count, as_floats, as_slots, read_only, require_amounts
from oracles.compiled import Bools, Floats, Ints, is_uncompiled
from oracles.errors import InfeasibleError, InputError, UnsupportedError
from oracles.labels import Index, Items, Labels, align, as_labels, given_or_own, labels_on
from oracles.models.base import BuiltInModel, ChoiceModel, choices, require_model
from oracles.models.mixture.model import Mixture
from oracles.models.mnl.model import MNL, weights_or_utilities
from oracles.models.mnl.top_k import set_revenue
from oracles.models.mnl.working_weights import table_if_safe, working_table
from oracles.rules.kinds import Rule
from oracles.rules.rows import RuleRows, as_rules
from oracles.solution import TOLERANCE, Solution


class Problem:
    """Choose the set S of items that maximises the expected revenue per visit, Σ_S r_i P(i | S), less any costs.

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
    fixed_costs : (N,)
        What offering each item costs per visit, whether or not it sells.
    slots : (K,)
        Positions of different visibility, for an MNL or a mixture: an item in slot j has its weight multiplied by
        `slots[j]`. An offer fills them from the first, so wherever items are listed, their order counts.
    labels : (N,)
        A distinct name for each item.

    Examples
    --------
    >>> problem = ao.Problem([3, 8, 6], model=ao.MNL(weights=[0.2, 0.2, 0.8]), max_items=2)
    >>> ao.solve(problem)
    Solution(items=[1, 2], revenue=3.2, status='optimal')
    """

    __slots__ = (
        "_model", "_revenues", "_rows", "fixed_costs", "is_plain", "labels", "max_items", "n_items", "rules", "slots",
        "table",
    )  # fmt: skip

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
        fixed_costs: ArrayLike | None = None,
        slots: ArrayLike | None = None,
        labels: Iterable[Hashable] | None = None,
    ) -> None:
        self.fixed_costs: Floats | None = None
        self.slots: Floats | None = None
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
            (model is None and shares is None and outside_weight is None and labels is None)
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
        if fixed_costs is not None:
            self._set_fixed_costs(fixed_costs)
        if slots is not None:
            self._set_slots(slots)
        if rules is not None and (rules := as_rules(rules)):
            self._set_rules(rules)

    def _read(self, revenues: Any, model: Any, keywords: dict[str, Any], labels: Any) -> None:
        """Set the labels, the revenues and the model. Labelled items go in the order of `revenues`."""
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
            own, models_own = labels_on(revenues), model.labels if isinstance(model, BuiltInModel) else None
            if own is not None and models_own is not None and tuple(own) != models_own:
                align(revenues, models_own, "revenues")  # it names a label that only one of them has
                model = model.in_order(as_labels(own))
            own = models_own if own is None else own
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
        self._model, self._revenues, self.is_plain = model, revenues.copy(), type(model) is MNL
        table, is_faithful = working_table(revenues, model) if self.is_plain else (None, False)
        self.table = table if is_faithful else None

    def _set_fixed_costs(self, fixed_costs: ArrayLike) -> None:
        costs = as_floats(align(fixed_costs, self.labels, "fixed_costs"), "fixed_costs")
        if costs.shape not in ((), (self.n_items,)):
            raise InputError(f"fixed_costs has shape {costs.shape}, but there are {self.n_items} items")
        require_amounts(costs := np.full(self.n_items, costs), "fixed_costs", self.labels)
        if costs.any():
            self.fixed_costs, self.is_plain = read_only(costs), False

    def _set_slots(self, slots: ArrayLike) -> None:
        self.slots = slots = as_slots(slots)
        self._require_slots_fit_model()
        self.max_items, self.is_plain = min(self.max_items, len(slots)), False

    def _require_slots_fit_model(self) -> None:
        if self.slots is not None and self._model is not None and type(self._model) not in (MNL, Mixture):
            raise UnsupportedError(f"slots go with an MNL or a Mixture, not with a {type(self._model).__name__}")

    def _set_rules(self, rules: Iterable[Rule]) -> None:
        self.rules = as_rules(rules)
        self._rows = rows if len((rows := self._rule_rows()).limits) else None
        self.is_plain = not self.features and (self._model is None or type(self._model) is MNL)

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
        return read_only(self._revenues if self.table is None else self.table[0])

    @property
    def costs(self) -> Floats:
        """`fixed_costs`, or zeros if there are none."""
        return np.zeros(self.n_items) if self.fixed_costs is None else self.fixed_costs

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
        parts = {"rules": self._rows, "fixed costs": self.fixed_costs, "slots": self.slots}
        return {name for name, part in parts.items() if part is not None}

    @property
    def family(self) -> Family:
        """The feasible sets, as linear rows."""
        return Family.of_size(self.n_items, self.max_items) if self._rows is None else self._rows.family(self.max_items)

    def positions(self, items: Items) -> Ints:
        """The positions of `items`, in their order. Integers are positions, unless they are a solution's `labels`."""
        return Index(self.n_items, self.labels).offer(items)

    def probabilities(self, items: Items) -> tuple[Floats, float]:
        """The purchase probability of each of `items`, in their order, and that of no purchase."""
        bought, no_purchase = self._choices(self.positions(items))
        return bought, float(no_purchase)

    def _choices(self, offers: Ints) -> tuple[Floats, Floats]:
        if self.slots is None:
            return choices(self.model, offers)
        if (size := offers.shape[-1]) > len(self.slots):
            raise InputError(f"{size} items do not fit in {len(self.slots)} slots")
        return self.model.choices(offers, np.log(self.slots[:size]))

    def _offer(self, items: Items) -> Ints:
        """The positions of `items`: sorted, unless their order counts."""
        return np.sort(self.positions(items)) if self.slots is None else self.positions(items).copy()

    def revenue(self, items: Items) -> float:
        """The expected revenue per visit when `items` are offered, whether or not that is allowed."""
        return self._revenue(self._offer(items))

    def profit(self, items: Items) -> float:
        """`revenue`, less the fixed costs: what is maximised."""
        return self.value(self._offer(items))

    def _revenue(self, offer: Ints) -> float:
        if self.table is not None and self.slots is None and not is_uncompiled():
            return set_revenue(self.table, offer)
        return float(self._choices(offer)[0] @ self.revenues[offer])

    def value(self, offer: Ints) -> float:
        """`profit`, for positions that need no checks."""
        return self._revenue(offer) - (0.0 if self.fixed_costs is None else float(self.fixed_costs[offer].sum()))

    def values(self, offers: Ints) -> Floats:
        """`value`, for many offers (..., k) at once."""
        earned = self._choices(offers)[0] * self.revenues[offers]
        return (earned if self.fixed_costs is None else earned - self.fixed_costs[offers]).sum(axis=-1)

    def least_cost(self, forced: Bools, allowed: Bools) -> float:
        """What any set between these two pays at least, rounded down where costs and subsidies cancel."""
        paid = self.costs[forced | (allowed & (self.costs < 0))]
        return float(paid.sum() - 1e-15 * min(paid.clip(min=0).sum(), -paid.clip(max=0).sum()))

    @property
    def trivial_bound(self) -> float:
        """The bound that needs no proof: every visitor buys the dearest item, and only negative costs are paid."""
        subsidies = 0.0 if self.fixed_costs is None else -self.fixed_costs.clip(max=0).sum()
        return float(self.revenues.max(initial=0.0) + subsidies)

    def is_feasible(self, items: Items) -> bool:
        """Whether `items` may be offered together."""
        return self._breach(self.positions(items)) is None

    def solution(self, items: Items, *, bound: float | None = None, gap: float = TOLERANCE) -> Solution:
        """The `Solution` that offers `items`: what an oracle returns.

        Pass as `bound` an upper bound on the optimum that you have proved. The status is "optimal" if the
        profit is within the relative `gap` of it.
        """
        if breach := self._breach(offer := self._offer(items)):
            raise InfeasibleError(f"the set breaks {breach}")
        value, bound = self.value(offer), self.trivial_bound if bound is None else bound
        if not bound >= value - TOLERANCE * abs(value):
            raise InputError(f"the bound {bound} is below what the set itself earns, {value}")
        return self.solution_of(offer, value, bound, gap)

    def solution_of(self, offer: Ints, value: float, bound: float, gap: float) -> Solution:
        """`solution`, for a feasible offer whose value is known."""
        status: Any = "optimal" if bound - value <= max(gap, TOLERANCE) * abs(value) else "feasible"
        revenue = value if self.fixed_costs is None else self._revenue(offer)
        solution = Solution(self, np.sort(offer), revenue, max(float(bound), value), status, allowed_gap=gap)
        solution.slot_order = None if self.slots is None else offer
        return solution

    def _breach(self, positions: Ints) -> str | None:
        if len(positions) > self.max_items:
            return f"max_items={self.max_items}: it has {len(positions)} items"
        return None if self._rows is None else self._rows.breach(positions)

    def with_limits(self, *, max_items: Any = ..., rules: Any = ...) -> Self:
        """The same items under another size limit (None for no limit), other rules, or both."""
        other = copy.copy(self)
        if max_items is not ...:
            other.max_items = self.n_items if max_items is None else as_count(max_items, "max_items")
            other.max_items = other.max_items if self.slots is None else min(other.max_items, len(self.slots))
        if rules is not ...:
            other._set_rules(rules or ())
        return other

    def with_demand(self, *, revenues: ArrayLike | None = None, model: ChoiceModel | None = None) -> Self:
        """The same limits, with other revenues, another model, or both."""
        other, revenues = copy.copy(self), self.revenues if revenues is None else revenues
        if self.labels is not None and isinstance(model, BuiltInModel) and model.labels not in (None, self.labels):
            model = model.in_order(self.labels)
        other._read(
            as_floats(align(revenues, self.labels, "revenues"), "revenues"),
            self.model if model is None else model,
            {},
            None,
        )
        if other.n_items != self.n_items:
            raise InputError(f"revenues has {other.n_items} entries, but there are {self.n_items} items")
        other._require_slots_fit_model()
        other.labels, other.is_plain = self.labels or other.labels, other.is_plain and not self.features
        return other

    def __repr__(self) -> str:
        rules = "".join(f", with {feature}" for feature in sorted(self.features))
        return f"{type(self).__name__}({self.model!r}, max_items={self.max_items}{rules})"


#: An oracle is any callable from a problem to its solution.
Oracle = Callable[[Problem], Solution]
