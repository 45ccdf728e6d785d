"""The multinomial logit model."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oracles.checks import as_floats, as_positive, read_only, require
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.labels import Index, LabelList, Labels, given_or_own, labels_on
from oracles.models.base import BuiltInModel


def logit(utilities: Floats, outside_utility: Floats | float) -> tuple[Floats, Floats]:
    """The purchase probabilities of items with `utilities` (..., k), and that of no purchase (...)."""
    shift = np.maximum(utilities.max(axis=-1, initial=-np.inf), outside_utility)
    weights, outside_weight = np.exp(utilities - shift[..., None]), np.exp(outside_utility - shift)
    total = outside_weight + weights.sum(axis=-1)
    return weights / total[..., None], outside_weight / total


def weights_or_utilities(weights: Any, utilities: Any) -> tuple[str, Any]:
    """The name and the value of the one that was given."""
    if (weights is None) == (utilities is None):
        raise InputError("give exactly one of weights= and utilities=")
    return ("utilities", utilities) if weights is None else ("weights", weights)


def require_valid(values: Floats, name: str, labels: Labels | None = None) -> None:
    """Raise if "weights" or "utilities" hold a value that no model has."""
    if name == "utilities":
        require(values < np.inf, values, name, "finite, or -inf for an item that never sells", labels)
    else:
        require((values >= 0) & (values < np.inf), values, name, "finite and not negative", labels)


class Weighted(BuiltInModel):
    """A model with weights along its last axis. It keeps them as they were given, since either form can overflow."""

    def _read(self, weights: Any, utilities: Any, labels: Any, axes: tuple[str, ...]) -> None:
        name, given = weights_or_utilities(weights, utilities)
        self._values, self.has_utilities = read_only(as_floats(given, name).copy()), weights is None
        if self._values.ndim != len(axes):
            raise InputError(f"{name} has shape {self._values.shape}, but it must be ({', '.join(axes)})")
        self.n_items, self.labels = (
            self._values.shape[-1],
            given_or_own(labels, labels_on(given), self._values.shape[-1]),
        )
        require_valid(self._values, name, self.labels)

    @property
    def weights(self) -> Floats:
        """The weights v. They overflow to infinity where a utility is above 709."""
        with np.errstate(over="ignore"):
            return read_only(np.exp(self._values) if self.has_utilities else self._values)

    @property
    def utilities(self) -> Floats:
        return read_only(self.utilities_of(slice(None)))

    def in_order(self, labels: Labels) -> Self:
        other, order = copy.copy(self), Index(self.n_items, self.labels).offer(LabelList(labels))
        other._values, other.labels = self._values[..., order], labels
        return other

    def utilities_of(self, items: Ints | slice) -> Floats:
        with np.errstate(divide="ignore"):
            return self._values[..., items] if self.has_utilities else np.log(self._values[..., items])


class MNL(Weighted):
    """The multinomial logit: a visitor who is offered S buys item i with probability v_i / (v_0 + Σ_S v_j).

    Parameters
    ----------
    weights, utilities : (N,)
        Exactly one of the weights v and their logarithms.
    outside_weight
        The weight v_0 of buying nothing.
    labels : (N,)
        A distinct name for each item. A Series brings its own.

    Examples
    --------
    >>> ao.MNL(weights=[1, 2, 3]).probabilities([0, 1])
    array([0.25, 0.5 ])
    """

    def __init__(
        self,
        weights: ArrayLike | None = None,
        *,
        utilities: ArrayLike | None = None,
        outside_weight: float = 1.0,
        labels: Any = None,
    ) -> None:
        self._read(weights, utilities, labels, ("items",))
        self.outside_weight = as_positive(outside_weight, "outside_weight")

    @classmethod
    def of_checked(cls, values: Floats, has_utilities: bool, labels: Labels | None) -> Self:
        """The model over an outside weight of 1, with no copy and no checks."""
        model = cls.__new__(cls)
        model._values, model.has_utilities, model.labels = read_only(values), has_utilities, labels
        model.n_items, model.outside_weight = len(values), 1.0
        return model

    def choices(self, offers: Ints, boosts: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """`boosts` (k,) are added to the utilities of each offer's items."""
        return logit(self.utilities_of(offers) + boosts, np.log(self.outside_weight))
