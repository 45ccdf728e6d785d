"""The nested logit model."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from oracles.checks import LARGEST_AMOUNT, as_floats, as_positive, read_only, require
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.labels import Index, LabelList, Labels, align, as_labels, given_or_own, labels_on
from oracles.models.mnl.model import Weighted, logit

_MOST_CELLS = 1 << 18


class NestedLogit(Weighted):
    """Items in nests of close substitutes. A visitor picks a nest, and then an item within it.

    Nest m has the weight V_m = its outside weight + Σ v_i over its offered items. It is picked with probability
    V_m^γ_m / (v_0 + Σ_l V_l^γ_l), and then its item i with probability v_i / V_m.

    Parameters
    ----------
    weights, utilities : (N,)
        Exactly one of the weights v and the utilities u, where v = exp(u / γ).
    nests : (N,)
        Each item's nest: a position in `dissimilarities` or, if that is a Series or a dict, one of its labels.
    dissimilarities : (nests,)
        Each nest's γ, above 0. At 1 its items compete as in an MNL, and the lower it is the more alike they are.
    outside_weight
        The weight v_0 of picking no nest.
    nest_outside_weights : one number, or (nests,)
        The weight of buying nothing after picking the nest. By default, 0.
    labels : (N,)
        A distinct name for each item. A Series brings its own.

    Attributes
    ----------
    nests : (N,)
        The position of each item's nest.
    nest_labels
        The nests' names, if they have any.

    Examples
    --------
    >>> model = ao.NestedLogit(weights=[1, 3, 1], nests=["bus", "bus", "car"], dissimilarities={"bus": 0.5, "car": 1})
    >>> model.probabilities([0, 1, 2])
    array([0.125, 0.375, 0.25 ])
    """

    def __init__(
        self,
        weights: ArrayLike | None = None,
        nests: Any = None,
        dissimilarities: Any = None,
        *,
        utilities: ArrayLike | None = None,
        outside_weight: float = 1.0,
        nest_outside_weights: Any = None,
        labels: Any = None,
    ) -> None:
        self._read(weights, utilities, labels, ("items",))
        if nests is None or dissimilarities is None:
            raise InputError("a nested logit needs nests=, one for each item, and dissimilarities=, one for each nest")
        self.outside_weight = as_positive(outside_weight, "outside_weight")
        if self.has_utilities:
            require(self._values <= LARGEST_AMOUNT, self._values, "utilities", "at most 1e100", self.labels)

        self.nest_labels, gammas = _by_nest(dissimilarities, "dissimilarities")
        if gammas.ndim != 1:
            raise InputError(f"dissimilarities has shape {gammas.shape}, but it must list one number for each nest")
        is_valid = (gammas >= 1e-20) & (gammas <= 1e20)
        self._require(is_valid, gammas, "dissimilarities", "above 0 (between 1e-20 and 1e20)")
        self.dissimilarities = read_only(gammas)
        self.nest_outside_weights = read_only(self._read_nest_outside_weights(nest_outside_weights))

        own = labels_on(utilities if weights is None else weights)
        self.nests = self._read_nests(align(nests, own, "nests"))
        self.nests.flags.writeable = False
        if own is None:
            self.labels = given_or_own(labels, labels_on(nests), self.n_items)

    def _require(self, holds: Any, values: Floats, name: str, rule: str) -> None:
        """`require`, for an array with an entry per nest."""
        if not holds.all():
            nest = int(holds.argmin())
            place = nest if self.nest_labels is None else self.nest_labels[nest]
            raise InputError(f"{name}[{place!r}] is {values[nest]:g}, but {name} must be {rule}")

    def _read_nest_outside_weights(self, given: Any) -> Floats:
        name, n_nests = "nest_outside_weights", len(self.dissimilarities)
        own, weights = _by_nest(0.0 if given is None else given, name)
        if own is not None:
            wanted = tuple(range(n_nests)) if self.nest_labels is None else self.nest_labels
            if strays := [nest for nest in own + wanted if nest not in own or nest not in wanted]:
                raise InputError(f"{name} must have the same nests as dissimilarities, but only one has {strays[0]!r}")
            weights = weights[[own.index(nest) for nest in wanted]]
        if weights.shape not in ((), (n_nests,)):
            raise InputError(f"{name} has shape {weights.shape}, but there are {n_nests} nests")
        weights = np.full(n_nests, weights)
        self._require((weights >= 0) & (weights < np.inf), weights, name, "finite and not negative")
        return weights

    def _read_nests(self, nests: Any) -> Ints:
        listed = np.asarray(nests, dtype=object)
        if listed.shape != (self.n_items,):
            raise InputError(f"nests has shape {listed.shape}, but there are {self.n_items} items")
        n_nests = len(self.dissimilarities)
        codes = {nest: code for code, nest in enumerate(self.nest_labels or range(n_nests))}
        found = np.array([codes.get(nest, -1) if nest.__hash__ else -1 for nest in listed], dtype=np.intp)
        if (found < 0).any():
            item = int(found.argmin())
            label = "" if self.labels is None else f" (item {self.labels[item]!r})"
            known = "a label of dissimilarities"
            if self.nest_labels is None:
                known = f"a position among the {n_nests} dissimilarities (to name nests, give a Series or a dict)"
            raise InputError(f"nests[{item}]{label} is {listed[item]!r}, but it must be {known}")
        return found

    @property
    def log_weights(self) -> Floats:
        """The logarithms of the weights v."""
        return self.log_weights_of(slice(None))

    @property
    def weights(self) -> Floats:
        """The weights v. They overflow to infinity where u / γ is above 709."""
        with np.errstate(over="ignore"):
            return read_only(np.exp(self.log_weights) if self.has_utilities else self._values)

    def log_weights_of(self, items: Ints | slice) -> Floats:
        values = self._values[items]
        with np.errstate(divide="ignore", over="ignore"):
            return values / self.dissimilarities[self.nests[items]] if self.has_utilities else np.log(values)

    def utilities_of(self, items: Ints | slice) -> Floats:
        if self.has_utilities:
            return self._values[items]
        return self.log_weights_of(items) * self.dissimilarities[self.nests[items]]

    def in_order(self, labels: Labels) -> Self:
        other = super().in_order(labels)
        other.nests = self.nests[Index(self.n_items, self.labels).offer(LabelList(labels))]
        return other

    def choices(self, offers: Ints) -> tuple[Floats, Floats]:
        batch, n_nests = offers.shape[:-1], len(self.dissimilarities)
        n_offers = int(np.prod(batch))
        if offers.ndim == 2 and n_offers > 1 and n_offers * n_nests > _MOST_CELLS:
            halves = map(self.choices, np.array_split(offers, 2))
            bought, left = map(np.concatenate, zip(*halves, strict=True))
            return bought, left
        # Each offer has a cell for each nest. Weights are taken relative to the largest in their cell.
        cells = (self.nests[offers] + n_nests * np.arange(n_offers).reshape(*batch, 1)).ravel()
        log_weights = self.log_weights_of(offers).ravel()
        with np.errstate(divide="ignore", over="ignore"):
            log_outside = np.tile(np.log(self.nest_outside_weights), n_offers)
            shifts = log_outside.copy()
            np.maximum.at(shifts, cells, log_weights)
            shifts[shifts == -np.inf] = 0.0
            weights, outside = np.exp(log_weights - shifts[cells]), np.exp(log_outside - shifts)
            totals = outside + np.bincount(cells, weights, minlength=len(shifts))
            nest_utilities = self.dissimilarities * (shifts + np.log(totals)).reshape(*batch, n_nests)
        picked, left = logit(nest_utilities, np.log(self.outside_weight))
        per_weight = picked.ravel() / np.maximum(totals, 1.0)  # a total is 0, in an empty nest, or at least 1
        left_in_nests = (per_weight * outside).reshape(picked.shape).sum(axis=-1)
        return (per_weight[cells] * weights).reshape(offers.shape), left + left_in_nests

    def __repr__(self) -> str:
        return f"NestedLogit({self.n_items} items, {len(self.dissimilarities)} nests)"


def _by_nest(values: Any, name: str) -> tuple[Labels | None, Floats]:
    """The labels of a Series or a dict, and a copy of its numbers."""
    if isinstance(values, Mapping):
        return tuple(values), as_floats(list(values.values()), name)
    labels = labels_on(values)
    return None if labels is None else as_labels(labels, name), as_floats(values, name).copy()
