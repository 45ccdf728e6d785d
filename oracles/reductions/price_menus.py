"""Joint assortment and pricing, from a menu of prices per item."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oracles.checks import as_floats, require
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.labels import Index, align, given_or_own, labels_on
from oracles.problem import Problem
from oracles.rules.rows import RuleRows


class PricingProblem(Problem):
    """Choose items, and one price for each. Any oracle that takes rules solves it.

    It is a `Problem` with an entry per item and price, labelled `(item, price)`, and at most one entry per item.
    Rules name the items.

    Parameters
    ----------
    prices : (N, P)
        Each item's menu. NaN pads a shorter one.
    weights, utilities : (N, P), or (segments, N, P) with `shares`
        At each of those prices.
    revenues : (N, P)
        What a sale earns at each price, if not the price itself.
    fixed_costs, labels : (N,)
        The items' costs, at any price, and their names.

    See `Problem` for the other parameters. A `model` has an item for each listed price, row by row.

    Examples
    --------
    >>> prices = np.array([[4.0, 5.0, 6.0], [7.0, 9.0, np.nan]])  # NaN pads a shorter menu
    >>> ao.solve(ao.PricingProblem(prices, utilities=2 - 0.5 * prices, labels=["tea", "coffee"])).labels
    [('tea', 5.0), ('coffee', 7.0)]
    """

    __slots__ = ("_item_of", "_items", "prices")

    def __init__(
        self,
        prices: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        utilities: ArrayLike | None = None,
        revenues: ArrayLike | None = None,
        fixed_costs: ArrayLike | None = None,
        labels: Iterable[Hashable] | None = None,
        **options: Any,
    ) -> None:
        menu, own = as_floats(prices, "prices"), labels_on(prices, 0)
        if menu.ndim != 2:
            raise InputError(f"prices has shape {menu.shape}, but it must have a row of prices per item")
        names = given_or_own(labels, own, len(menu))
        require(~np.isinf(menu), menu, "prices", "finite, or NaN where a menu is shorter")
        listed, ordered = ~np.isnan(menu), np.sort(menu, axis=1)
        if len(repeats := np.argwhere(ordered[:, 1:] == ordered[:, :-1])):
            item, at = repeats[0]
            raise InputError(f"prices[{item}] lists {ordered[item, at]:g} twice")

        def entries(values: Any, name: str) -> Floats | None:
            values = align(align(values, own, name, axis=0), labels_on(prices), name)
            array = None if values is None else as_floats(values, name)
            if array is not None and array.shape[-2:] != menu.shape:
                raise InputError(f"{name} has shape {array.shape}, but prices has shape {menu.shape}")
            return None if array is None else array[..., listed]

        item_of, earned = np.nonzero(listed)[0], entries(revenues, "revenues")
        costs = None if fixed_costs is None else as_floats(align(fixed_costs, own, "fixed_costs"), "fixed_costs")
        if costs is not None and costs.shape not in ((), (len(menu),)):
            raise InputError(f"fixed_costs has shape {costs.shape}, but there are {len(menu)} items")
        options |= {"weights": entries(weights, "weights"), "utilities": entries(utilities, "utilities")}
        options["fixed_costs"] = None if costs is None else np.broadcast_to(costs, len(menu))[item_of]
        self._set_up(
            Index(len(menu), names), item_of, menu[listed], menu[listed] if earned is None else earned, options
        )

    @classmethod
    def of_entries(cls, items: Index, item_of: Ints, prices: Floats, revenues: Floats, **options: Any) -> Self:
        """From each entry's item, price and revenue. The `options` are those of a `Problem` on the entries."""
        problem = cls.__new__(cls)
        problem._set_up(items, item_of, prices, revenues, options)
        return problem

    def _set_up(self, items: Index, item_of: Ints, prices: Floats, revenues: Floats, options: dict[str, Any]) -> None:
        self._items, self._item_of, self.prices = items, item_of, prices
        names = range(items.n_items) if items.labels is None else items.labels
        labels = [(names[item], price) for item, price in zip(item_of.tolist(), prices.tolist(), strict=True)]
        rules = options.pop("rules", None) or ()
        super().__init__(revenues, labels=labels, **options)
        self._set_rules(rules)

    @property
    def item_index(self) -> Index:
        return self._items

    @property
    def item_of(self) -> Ints:
        return self._item_of

    def _rule_rows(self) -> RuleRows:
        return RuleRows.of(self.rules, self._items).on_entries(self.item_of)
