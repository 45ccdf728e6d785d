"""Moving a column with a large offset, such as a year, to around zero."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oracles.compiled import Floats


@dataclass(eq=False)
class Centring:
    """The map x → x − (x·ones) offsets, where x·ones = 1 for the items seen first.

    It is linear and invertible, so the model is the same whatever later items hold. Only the prior and the rounding
    errors change.
    """

    ones: Floats
    offsets: Floats

    @classmethod
    def of(cls, features: Floats) -> Self | None:
        """The centring for items like these. None if no column needs it, or if nothing can take up the offsets."""
        is_dummy = ((features == 0) | (features == 1)).all(axis=0)
        means, spreads = features.mean(axis=0), features.std(axis=0)
        # A visitor's own feature has no spread yet, so only its size can tell.
        is_offset = ~is_dummy & (np.abs(means) > np.where(np.ptp(features, axis=0) > 0, 4 * spreads, 10))
        ones, constants = np.zeros(len(means)), np.flatnonzero(is_dummy & (means == 1))
        ones[constants[0] if len(constants) else is_dummy] = 1.0  # a constant, or else one effect per item
        return cls(ones, means * is_offset) if is_offset.any() and (features @ ones == 1).all() else None

    def features(self, features: Floats) -> Floats:
        """Centred rows, (N, d)."""
        return features - (features @ self.ones)[:, None] * self.offsets

    def centred_theta(self, theta: Floats) -> Floats:
        return theta + self.ones * (self.offsets @ theta)

    def original_theta(self, theta: Floats) -> Floats:
        return theta - self.ones * (self.offsets @ theta)
