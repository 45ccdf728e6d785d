"""Matching pandas inputs by label from one call to the next."""

from typing import Any

from oracles.labels import align, as_labels, labels_on

Names = list[str] | None


def by_name(values: Any, names: Names, what: str) -> tuple[Any, Names]:
    """`values` with its last axis in the order of `names`, and the names: its own labels, if there were none yet."""
    if (labels := labels_on(values)) is None:
        return values, names
    own = [str(label) for label in labels]
    as_labels(own, what)
    return align(values.set_axis(own, axis=values.ndim - 1), names, what), names or own
