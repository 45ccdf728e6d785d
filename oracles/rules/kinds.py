"""Business rules. Each reduces to linear rows on the 0/1 vector of the offer, which every oracle shares.

Rules name items by label where the problem has labels, and otherwise by position.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from oracles.checks import as_count, as_floats, as_number, require_amounts, require_sizes
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.labels import Index, as_items, look_up


class Rows(NamedTuple):
    """Rows Σ values × x[items] ≤ limit, laid end to end: row k has `sizes[k]` entries."""

    items: Ints
    values: Floats | float
    sizes: list[int]
    limits: list[float]


class Rule(ABC):
    """A limit on which sets may be offered. `name` replaces its description in messages and reports."""

    name: str | None

    @abstractmethod
    def rows(self, index: Index) -> Rows: ...

    @abstractmethod
    def _arguments(self) -> str: ...

    def __repr__(self) -> str:
        return self.name or f"{type(self).__name__}({self._arguments()})"


class _Count(Rule):
    _sign: float

    def __init__(
        self, count: int, among: Iterable[Hashable] | None = None, *, per: Any = None,
        name: str | None = None,
    ) -> None:  # fmt: skip
        self.count, self.name = as_count(count, "count"), name
        self.among = None if among is None else as_items(among)
        self.per: Any = per
        if hasattr(per, "iloc"):
            self.per = self.per.astype(object).where(self.per.notna(), None)
        elif per is not None:  # as objects, or NumPy would turn a NaN among strings into the text "nan"
            self.per = np.array(per, dtype=None if isinstance(per, np.ndarray) else object)

    def rows(self, index: Index) -> Rows:
        items = np.arange(index.n_items) if self.among is None else index.find(self.among)
        if self.per is None:
            return Rows(items, self._sign, [len(items)], [self._sign * self.count])
        groups = _per_item(self.per, index, "per")[items]
        if (groups.dtype.kind == "f" and np.isnan(groups).any()) or (
            groups.dtype == object and any(g is None or g != g for g in groups)
        ):
            raise InputError("per has a missing value: give every item a group, or leave some out with among=")
        groups = groups.astype(str) if groups.dtype == object else groups
        order = groups.argsort()
        sizes = np.diff(np.flatnonzero(groups[order][1:] != groups[order][:-1]), prepend=-1, append=len(items) - 1)
        return Rows(items[order], self._sign, sizes.tolist(), [self._sign * self.count] * len(sizes))

    def _arguments(self) -> str:
        among = "" if self.among is None else f", among={_brief(self.among)}"
        return f"{self.count}{among}" + ("" if self.per is None else f", per={_brief(self.per)}")


class AtMost(_Count):
    """At most `count` of the items `among` (by default, all). With `per` (N,), that many of each group.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8, 6], weights=[1, 1, 1], rules=[ao.AtMost(1, among=[1, 2])])).items
    array([1])
    """

    _sign = 1.0


class AtLeast(_Count):
    """At least `count` of the items `among` (by default, all). With `per` (N,), that many of each group.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8, 6], weights=[1, 1, 1], rules=[ao.AtLeast(1, among=[0])])).items
    array([0, 1, 2])
    """

    _sign = -1.0


class _Each(Rule):
    _value: float
    _limit: float

    def __init__(self, items: Iterable[Hashable] | Hashable, *, name: str | None = None) -> None:
        self.items, self.name = as_items(items), name

    def rows(self, index: Index) -> Rows:
        items = index.find(self.items)
        return Rows(items, self._value, [1] * len(items), [self._limit] * len(items))

    def _arguments(self) -> str:
        return _brief(self.items)


class Include(_Each):
    """All of `items` must be offered.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8, 6], weights=[1, 1, 1], rules=[ao.Include([0])])).items
    array([0, 1, 2])
    """

    _value, _limit = -1.0, -1.0


class Exclude(_Each):
    """None of `items` may be offered.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8, 6], weights=[1, 1, 1], rules=[ao.Exclude([1])])).items
    array([2])
    """

    _value, _limit = 1.0, 0.0


class Requires(Rule):
    """`item` may be offered only together with `other`.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8, 6], weights=[1, 1, 1], rules=[ao.Requires(1, 0)])).items
    array([0, 1, 2])
    """

    def __init__(self, item: Hashable, other: Hashable, *, name: str | None = None) -> None:
        self.item, self.other, self.name = item, other, name

    def rows(self, index: Index) -> Rows:
        items = np.concatenate([index.find([self.item]), index.find([self.other])])
        return Rows(items, np.array([1.0, -1.0]), [2], [0.0]) if items[0] != items[1] else Rows(items[:0], 0.0, [], [])

    def _arguments(self) -> str:
        return f"{self.item!r}, {self.other!r}"


class MaxChanges(Rule):
    """At most `count` additions and removals in all, from the `current` items.

    Examples
    --------
    >>> ao.solve(ao.Problem([1, 8, 9], weights=[1, 1, 1], rules=[ao.MaxChanges(3, current=[0])]))
    Solution(items=[1, 2], revenue=5.66667, status='optimal')
    """

    def __init__(self, count: int, current: Iterable[Hashable], *, name: str | None = None) -> None:
        self.count, self.current, self.name = as_count(count, "count"), as_items(current), name

    def rows(self, index: Index) -> Rows:
        current, signs = index.find(self.current), np.ones(index.n_items)
        signs[current] = -1.0
        return Rows(np.arange(index.n_items), signs, [index.n_items], [float(self.count - len(current))])

    def _arguments(self) -> str:
        return f"{self.count}, current={_brief(self.current)}"


class Linear(Rule):
    """The `coefficients` (N,) of the offered items must add up to between `lower` and `upper`.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8, 6], weights=[1, 1, 1], rules=[ao.Linear([1, -1, 0], lower=0)])).items
    array([0, 1, 2])
    """

    def __init__(
        self,
        coefficients: ArrayLike,
        lower: float | None = None,
        upper: float | None = None,
        *,
        name: str | None = None,
    ) -> None:
        values = as_floats(coefficients, "coefficients").copy()
        require_amounts(values, "coefficients")
        self.coefficients: Any = coefficients.astype(float) if hasattr(coefficients, "iloc") else values  # type: ignore[union-attr]
        self.lower = None if lower is None or np.array_equal(lower, -math.inf) else as_number(lower, "lower")
        self.upper = None if upper is None or np.array_equal(upper, math.inf) else as_number(upper, "upper")
        if lower is None and upper is None:
            raise InputError("Linear needs lower=, upper= or both")
        self.name = name

    def rows(self, index: Index) -> Rows:
        coefficients = _per_item(self.coefficients, index, "coefficients")
        items = np.flatnonzero(coefficients)
        values = coefficients[items]
        sides = [(sign, sign * side) for sign, side in ((1, self.upper), (-1, self.lower)) if side is not None]
        # Whole numbers add up exactly. Others get room for rounding, so that 0.1 + 0.2 fits under 0.3.
        whole, typical = (values == values.round()).all(), np.abs(values).min(initial=np.inf)
        limits = [
            float(math.floor(limit + 1e-9)) if whole else limit + 1e-12 * max(abs(limit), typical) for _, limit in sides
        ]
        signs = [sign for sign, _ in sides]
        return Rows(np.tile(items, len(sides)), np.outer(signs, values).ravel(), [len(items)] * len(sides), limits)

    def _arguments(self) -> str:
        sides = [
            f", {name}={side:g}" for name, side in (("lower", self.lower), ("upper", self.upper)) if side is not None
        ]
        return _brief(self.coefficients) + "".join(sides)


class Capacity(Linear):
    """The `sizes` (N,) of the offered items must add up to at most `limit`.

    Examples
    --------
    >>> ao.solve(ao.Problem([3, 8, 6], weights=[1, 1, 1], rules=[ao.Capacity([1, 3, 2], limit=2)])).items
    array([2])
    """

    def __init__(self, sizes: ArrayLike, limit: float, *, name: str | None = None) -> None:
        require_sizes(as_floats(sizes, "sizes"), "sizes")
        super().__init__(sizes, upper=as_number(limit, "limit"), name=name)

    def _arguments(self) -> str:
        return f"{_brief(self.coefficients)}, limit={self.upper:g}"


def _per_item(values: Any, index: Index, name: str) -> np.ndarray:
    advice = 'Give a Series that is indexed by item, such as catalog.set_index("item")["width"], or use a rules file'
    try:
        array = np.asarray(look_up(values, index.labels, name))
    except InputError as error:
        raise InputError(f"{error}. {advice}") from None
    if array.shape != (index.n_items,):
        found = f"it has values of shape {array.shape}" if array.ndim else f"{name} is the one value {array.item()!r}"
        raise InputError(f"{found}, but there are {index.n_items} items. {advice}")
    return array


def _brief(values: Any) -> str:
    shown = values.tolist() if hasattr(values, "tolist") else list(values)
    return repr(shown) if len(shown) <= 6 else f"{repr(shown[:4])[:-1]}, … {len(shown)} in all]"
