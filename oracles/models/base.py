"""What a choice model is: how visitors choose, and nothing else."""

from abc import ABC, abstractmethod
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from oracles.backends import name_of
from oracles.checks import as_count, as_floats
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.labels import Index, Items, Labels


class ChoiceModel(Protocol):
    """All that your own model needs: `n_items`, and the purchase probability of each of the offered `items`, in order.

    Examples
    --------
    >>> class Uniform:
    ...     n_items = 2
    ...     def probabilities(self, items):
    ...         return np.ones(len(items)) / (1 + len(items))
    >>> ao.solve(ao.Problem([3, 8], model=Uniform())).items
    array([1])
    """

    @property
    def n_items(self) -> int: ...

    def probabilities(self, items: Ints) -> ArrayLike: ...


class BuiltInModel(ABC):
    """A model that can also evaluate many offers at once. It has `labels` if it was made from pandas objects."""

    n_items: int
    labels: Labels | None = None

    def probabilities(self, items: Items) -> Floats:
        """The purchase probability of each of `items`, in their order. What they leave of 1 is no purchase."""
        return self.choices(Index(self.n_items, self.labels).offer(items))[0]

    @abstractmethod
    def choices(self, offers: Ints) -> tuple[Floats, Floats]:
        """For positions (..., k): each item's purchase probability (..., k), and that of no purchase (...)."""

    @abstractmethod
    def in_order(self, labels: Labels) -> Self:
        """The same model, with its items in the order of `labels`."""

    def segments(self) -> list[tuple[float, "BuiltInModel"]]:
        """Each kind of customer's share of the visits, and their own model."""
        return [(1.0, self)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.n_items} items)"


def require_model(model: Any) -> None:
    if isinstance(model, type) or not hasattr(model, "n_items") or not callable(getattr(model, "probabilities", None)):
        hint = ". For a fit, use plan(catalog, fit)" if hasattr(model, "predict") else ""
        raise InputError(f"a choice model has n_items and probabilities(items), but a {name_of(model)} has not{hint}")
    as_count(model.n_items, "the model's n_items")


def choices(model: Any, offers: Ints) -> tuple[Floats, Floats]:
    """`BuiltInModel.choices`, for any model. The answers of a user's own are checked."""
    if getattr(type(model), "probabilities", None) is BuiltInModel.probabilities:
        return model.choices(offers)
    bought = np.zeros(offers.shape)
    for row in np.ndindex(offers.shape[:-1]) if offers.size else ():
        answer = model.probabilities(offers[row].copy())
        if hasattr(answer, "iloc") and set(answer.index) == set(offers[row]):  # a Series by item, in any order
            answer = answer.loc[offers[row]]
        answer = as_floats(answer, "the model's probabilities")
        if answer.shape != offers.shape[-1:] or not (answer.min() >= -1e-12 and answer.sum() <= 1 + 1e-9):
            raise InputError(
                f"{type(model).__name__}.probabilities({offers[row].tolist()}) gave {answer.tolist()}, but it must "
                "give one probability for each offered item, and they may sum to at most 1"
            )
        bought[row] = answer
    return bought, np.maximum(1 - bought.sum(axis=-1), 0.0)
