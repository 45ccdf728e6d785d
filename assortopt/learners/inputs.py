"""Checking what a contextual learner is shown."""

from typing import Any

import numpy as np

from oracles.checks import LARGEST_AMOUNT, as_floats, as_mask, require_amounts
from oracles.compiled import Bools, Floats, inner, lean_kernel
from oracles.errors import InputError
from oracles.labels import align, labels_on

#: One visitor's checked items: their features, revenues, availability and labels, and the features' names.
Visit = tuple[Floats, Floats, Bools | None, Any, list[str] | None]


def as_visit(features: Any, revenues: Any, available: Any, n_features: int, names: list[str] | None) -> Visit:
    """The arguments of `select`. Pandas objects are matched by label, and a frame's columns to the `names` so far."""
    labels = None
    if type(features) is not np.ndarray or type(revenues) is not np.ndarray or available is not None:
        labels = labels_on(features if hasattr(features, "iloc") else revenues, 0)
        revenues, available = align(revenues, labels, "revenues"), align(available, labels, "available")
        if hasattr(features, "columns"):
            names = names or [str(column) for column in features.columns]
            features = align(features.rename(columns=str), names, "the columns of features")
    features, revenues = as_floats(features, "features"), as_floats(revenues, "revenues")
    if revenues.ndim != 1 or features.shape != (len(revenues), n_features):
        raise InputError(
            f"features has shape {features.shape} and revenues has shape {revenues.shape}, "
            f"but they must be (items, {n_features}) and (items,)"
        )
    if not _in_range(features, revenues):
        require_amounts(features, "features")
        require_amounts(revenues, "revenues")
    mask = None if available is None else as_mask(available, "available", revenues.shape)
    return features, revenues, mask, labels, names


def as_visits(features: Any, revenues: Any, available: Any, n_features: int, names: list[str] | None) -> list[Visit]:
    """The arguments of `select_many`."""
    visits = []
    for visitor, arguments in enumerate(by_visitor(features, revenues, available)):
        try:
            visits.append(visit := as_visit(*arguments, n_features, names))
        except InputError as error:
            raise InputError(f"visitor {visitor}: {error}") from None
        *_, names = visit
    return visits


def by_visitor(features: Any, revenues: Any, available: Any) -> list[tuple[Any, Any, Any]]:
    """The arguments of `select_many` as those of each visitor's `select`, not yet checked."""
    if not isinstance(features, list | tuple) and np.ndim(features) != 3:
        raise InputError(f"features has shape {np.shape(features)}, but it must be (visitors, items, features)")
    revenues = _per_visitor(revenues, "revenues", len(features))
    available = _per_visitor(available, "available", len(features))
    return list(zip(features, revenues, available, strict=True))


def _per_visitor(values: Any, name: str, n_visitors: int) -> list[Any]:
    """A row of `values` for each visitor: their own, or the one that all share."""
    is_nested = isinstance(values, list | tuple) and len(values) > 0 and np.ndim(values[0]) > 0
    if not is_nested and np.ndim(values) < 2:
        return [values] * n_visitors
    if len(values) != n_visitors:
        raise InputError(f"{name} has {len(values)} rows, but features has {n_visitors} visitors")
    return [row for _, row in values.iterrows()] if hasattr(values, "iterrows") else list(values)


@lean_kernel
def _in_range(features: Floats, revenues: Floats) -> bool:
    return _count_in_range(features.reshape(-1)) + _count_in_range(revenues) == features.size + len(revenues)


@inner
def _count_in_range(values: Floats) -> int:
    count = 0
    for at in range(len(values)):
        count += abs(values[at]) <= LARGEST_AMOUNT
    return count
