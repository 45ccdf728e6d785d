"""Item labels: taken from pandas objects, checked, and used to line inputs up."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Any

from oracles.errors import InputError

Labels = tuple[Hashable, ...]


class LabelList(list[Hashable]):
    """A list that is known to hold labels, even if they are integers."""


def as_labels(labels: Iterable[Hashable], name: str = "labels") -> Labels:
    try:
        if isinstance(labels, str | set | frozenset):
            raise TypeError(f"a {type(labels).__name__} was given")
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
