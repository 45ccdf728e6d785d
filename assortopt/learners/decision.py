"""What an assortment learner answers."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from oracles.checks import as_count
from oracles.compiled import Ints
from oracles.errors import InputError

_Visit = TypeVar("_Visit")


@dataclass(slots=True, eq=False)
class Decision:
    """An offer that awaits feedback.

    Attributes
    ----------
    items : (k,)
        The sorted positions of the items to offer.
    id
        What `update` needs, if this object is not kept.
    step
        The step of the algorithm that made it: "pilot" or "optimise"; for `CBMNL`, "pilot", "explore" or "exploit".
    level
        The level at which `CBMNL` made it.
    slot_order
        `ranking`, if the learner ranks its offers.
    """

    items: Ints
    id: int = -1
    step: str = "optimise"
    level: int | None = None
    slot_order: Ints | None = None

    @property
    def ranking(self) -> Ints:
        """The items in the order to show them. With no slots, those that add most to the revenue come first."""
        return self.items if self.slot_order is None else self.slot_order

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and self.id == other.id and np.array_equal(self.items, other.items)


def decide_for_all(
    visits: Iterable[_Visit], select: Callable[[_Visit], Decision], cancel: Callable[[Decision], None]
) -> list[Decision]:
    """A decision for each visit. After an error the caller never sees the earlier ones, so they are cancelled."""
    decisions: list[Decision] = []
    try:
        for visit in visits:
            decisions.append(select(visit))
    except BaseException:
        for decision in decisions:
            cancel(decision)
        raise
    return decisions


def offered_slot(items: list[int], chosen: int, key: int) -> int:
    """Where `chosen` stands among the `items` of decision `key`."""
    if type(chosen) is not int or chosen < 0:
        chosen = as_count(chosen, "chosen (a position, or None for no purchase)")
    if chosen not in items:
        raise InputError(f"item {chosen} was not offered in decision {key}: choose from {sorted(items)}, or None")
    return items.index(chosen)
