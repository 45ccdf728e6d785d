"""Item labels: taken from pandas objects, checked, and used to line inputs up."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

from oracles.errors import InputError

Labels = tuple[Hashable, ...]


def as_labels(labels: Iterable[Hashable], name: str = "labels") -> Labels:
    try:
        if isinstance(labels, str):
            raise TypeError("a single string was given")
        result = tuple(labels.tolist() if hasattr(labels, "tolist") else labels)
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


def item_axis(values: Any) -> Any:
    """The index of a Series, the columns of a data frame, and None for anything else."""
    return values.axes[-1] if hasattr(values, "iloc") else None


def align(values: Any, labels: Labels, name: str) -> Any:
    """`values` in the order of `labels`, if it carries labels of its own."""
    axis = item_axis(values)
    if axis is None or (own := as_labels(axis, name)) == labels:
        return values
    if strays := set(own).symmetric_difference(labels):
        stray = next(label for label in own + labels if label in strays)
        raise InputError(f"{name} must have the same labels as the items, but only one of them has {stray!r}")
    return values.take(axis.get_indexer(list(labels)), axis=values.ndim - 1)
