"""The mixture of MNL models."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oracles.checks import as_floats, as_law, read_only, require
from oracles.compiled import Floats, Ints
from oracles.errors import InputError
from oracles.labels import align, labels_on
from oracles.models.base import BuiltInModel
from oracles.models.mnl.model import MNL, Weighted, logit


class Mixture(Weighted):
    """Customer segments, each with an MNL of its own. All of them are shown the same set.

    Parameters
    ----------
    weights, utilities : (segments, N)
        Exactly one of the weights and their logarithms.
    shares : (segments,)
        Each segment's share of the visits.
    outside_weight : one number, or (segments,)
        The weight of buying nothing.
    labels : (N,)
        A distinct name for each item. A data frame brings its own.

    Examples
    --------
    >>> ao.Mixture(weights=[[1, 0], [0, 3]], shares=[0.5, 0.5]).probabilities([0, 1])
    array([0.25 , 0.375])
    """

    def __init__(
        self,
        weights: ArrayLike | None = None,
        shares: ArrayLike | None = None,
        *,
        utilities: ArrayLike | None = None,
        outside_weight: ArrayLike = 1.0,
        labels: Any = None,
    ) -> None:
        self._read(weights, utilities, labels, ("segments", "items"))
        if shares is None:
            raise InputError("a mixture needs shares=: each segment's share of the visits")
        segments, n_segments = labels_on(utilities if weights is None else weights, 0), len(self._values)
        if (
            segments is not None
            and hasattr(shares, "iloc")
            and set(self.labels or ()) == set(labels_on(shares)) != set(segments)
        ):
            raise InputError("the data frame must have a row per segment and a column per item: transpose it")
        self.shares = read_only(as_law(align(shares, segments, "shares"), "shares", n_segments))
        outside = as_floats(align(outside_weight, segments, "outside_weight"), "outside_weight").copy()
        if outside.shape not in ((), (n_segments,)):
            raise InputError(f"outside_weight has shape {outside.shape}, but it must be one number or ({n_segments},)")
        require((outside > 0) & (outside < np.inf), outside, "outside_weight", "finite and above 0")
        self.outside_weight: Any = read_only(outside) if outside.ndim else float(outside)
        self.outside_utilities = np.log(np.broadcast_to(outside, n_segments))

    def segments(self) -> list[tuple[float, BuiltInModel]]:
        utilities = self.utilities - self.outside_utilities[:, None]
        return [(share, MNL(utilities=row)) for share, row in zip(self.shares.tolist(), utilities, strict=True)]

    def choices(self, offers: Ints, boosts: Floats | float = 0.0) -> tuple[Floats, Floats]:
        bought, left = logit(np.moveaxis(self.utilities_of(offers) + boosts, 0, -2), self.outside_utilities)
        return self.shares @ bought, left @ self.shares

    def __repr__(self) -> str:
        return f"Mixture({self.n_items} items, {len(self.shares)} segments)"
