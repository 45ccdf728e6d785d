"""Item labels: taken from pandas objects, checked, and used to line inputs up."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np

from oracles.compiled import Ints
from oracles.errors import InputError

Labels = tuple[Hashable, ...]
Items = Iterable[Hashable]

_NUMBER = re.compile(r"\s*[+-]?\d+(\.\d*)?\s*")


class LabelList(list[Hashable]):
    """A list that is known to hold labels, even if they are integers."""


class _Distinct(tuple[Hashable, ...]):
    """Labels that are known to be distinct. Checking a million of them again takes longer than reading them."""


class TableIds(_Distinct):
    """The distinct ids of a table. A text file has no types, so an id that reads as a number counts as one."""


class Index:
    """Finds the positions of items that are named by position or by label."""

    def __init__(self, n_items: int, labels: Labels | None) -> None:
        self.n_items, self.labels = n_items, labels

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {label: position for position, label in enumerate(self.labels or ())}

    @cached_property
    def _places_by_text(self) -> dict[str, int]:
        return {str(label).strip(): position for position, label in enumerate(self.labels or ())}

    @cached_property
    def _has_numbers(self) -> bool:
        if isinstance(self.labels, TableIds):
            return any(_NUMBER.fullmatch(str(label)) for label in self.labels)
        return any(map(_is_integer, self.labels or ()))

    def place(self, item: object) -> int | None:
        """The position of a label. The id 1 and the text "1" stand in for each other, but neither for "001"."""
        if isinstance(item, bool | np.bool_) or not isinstance(item, Hashable):
            return None
        if item in self._places:
            return self._places[item]
        if not (isinstance(item, str) or _is_integer(item)):
            return None
        return self._places.get(str(item), self._places_by_text.get(str(item)))

    def positions(self, items: Any, integers_are_labels: bool = False) -> Ints:
        """The positions of a list or an array of items, in their order."""
        if not integers_are_labels and (
            items.dtype.kind in "iu" if type(items) is np.ndarray else all(map(_is_integer, items))
        ):
            positions = np.asarray(items, dtype=np.intp)
            if len(positions) and (stray := int(positions.view(np.uintp).max())) >= self.n_items:  # negatives wrap
                stray = int(np.uintp(stray).astype(np.intp))
                raise InputError(f"there is no item at position {stray}: there are {self.n_items} items")
            return positions
        items = items.tolist() if type(items) is np.ndarray else list(items)
        places = list(map(self.place, items))
        if None in places:
            kinds = "one of the labels" if integers_are_labels else "integer positions, or labels if there are any"
            raise InputError(f"unknown item {items[places.index(None)]!r}: give {kinds}")
        return np.array(places, dtype=np.intp)

    def offer(self, items: Items) -> Ints:
        """The positions of distinct items, in their order. Integers are positions, except in a `LabelList`."""
        if isinstance(items, str) or not isinstance(items, Iterable) or getattr(items, "ndim", 1) != 1:
            raise InputError(f"items must be a list of positions or labels, not {items!r}")
        listed = np.ascontiguousarray(items) if type(items) is np.ndarray else list(items)
        positions = self.positions(listed, isinstance(items, LabelList))
        ordered = np.sort(positions)
        if (repeats := ordered[1:] == ordered[:-1]).any():
            raise InputError(f"the item at position {ordered[repeats.argmax()]} is listed twice")
        return positions

    def find(self, items: Any) -> Ints:
        """The distinct positions of the items that `as_items` gave. Where labels are numbers, integers are labels."""
        is_numbered = type(items) is np.ndarray and items.dtype == np.intp and not self._has_numbers
        if is_numbered and len(items) and items[0] >= 0 and items[-1] < self.n_items:
            return items
        return np.unique(self.positions(items, self._has_numbers))


def _is_integer(item: object) -> bool:
    return type(item) is int or isinstance(item, np.integer)


def as_items(items: Any) -> Any:
    """The items that a rule names: integers as a sorted array of distinct ones, anything else as a list."""
    if type(items) is not np.ndarray or items.ndim != 1 or items.dtype.kind not in "iu":
        items = items.tolist() if hasattr(items, "tolist") else items
        items = list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
        if not all(map(_is_integer, items)):
            return items
    ordered = np.array(items, dtype=np.intp)
    ordered.sort()
    return np.unique(ordered) if np.count_nonzero(ordered[1:] == ordered[:-1]) else ordered


def as_labels(labels: Iterable[Hashable], name: str = "labels") -> Labels:
    if isinstance(labels, _Distinct):
        return labels
    try:
        if isinstance(labels, str | set | frozenset):
            raise TypeError(f"a {type(labels).__name__} was given")
        result = _Distinct(labels.tolist() if hasattr(labels, "tolist") else labels)
        distinct = len(set(result))
    except TypeError as error:
        raise InputError(f"{name} must be a sequence of names, one per item: {error}") from None
    if distinct < len(result):
        label = next(label for label, count in Counter(result).items() if count > 1)
        first = result.index(label)
        raise InputError(
            f"{name} has the duplicate label {label!r}, at positions {first} and {result.index(label, first + 1)}"
        )
    return result


def given_or_own(labels: Any, own: Any, n_items: int) -> Labels | None:
    """The `labels` argument if there is one, and otherwise those that a pandas input carries."""
    labels, own = (None if some is None else as_labels(some) for some in (labels, own))
    if labels is not None and own is not None and own != labels and set(own) == set(labels):
        raise InputError("labels= lists the input's own labels in another order: leave it out, or reindex")
    if labels is not None and len(labels) != n_items:
        raise InputError(f"labels has {len(labels)} entries, but there are {n_items} items")
    return own if labels is None else labels


def labels_on(values: Any, axis: int = -1) -> Any:
    """The labels along an axis of a Series or a data frame, and None for anything else."""
    return values.axes[axis] if hasattr(values, "iloc") else None


def align(values: Any, labels: Any, name: str, axis: int = -1) -> Any:
    """`values` with `axis` in the order of `labels`, if both are labelled."""
    index = labels_on(values, axis)
    if labels is None or index is None or index.tolist() == list(labels):
        return values
    own, wanted = as_labels(index, name), as_labels(labels)
    if strays := set(own).symmetric_difference(wanted):
        stray = next(label for label in own + wanted if label in strays)
        raise InputError(f"{name} must have the same labels as the other inputs, but only one has {stray!r}")
    return values.take(index.get_indexer(list(wanted)), axis=axis % values.ndim)


def look_up(values: Any, labels: Labels | None, name: str) -> Any:
    """`align`, for a Series that may cover more items than these, and whose id 1 stands for "1".

    Whole numbers may just number the rows, so they must match exactly, unless they are a table's ids or a named index.
    """
    index = labels_on(values)
    if not labels or index is None:
        return align(values, labels, name)
    if (index.dtype.kind in "iu" and index.name is None) or (
        _is_integer(labels[0]) and not isinstance(labels, TableIds)
    ):
        return align(values, labels, name)
    if (own := as_labels(index, name)) == labels:
        return values
    places = list(map(Index(len(own), own).place, labels))
    if None in places:
        raise InputError(f"{name} has no entry for the item {labels[places.index(None)]!r}")
    return values.take(places)
