"""Moving a column with a large offset, such as a year, to around zero."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from oracles.compiled import Bools, Floats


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
        means, spreads, ones = features.mean(axis=0), features.std(axis=0), columns_of_one(features)
        # A visitor's own feature has no spread yet, so only its size can tell.
        is_offset = ~_is_dummy(features) & (np.abs(means) > np.where(np.ptp(features, axis=0) > 0, 4 * spreads, 10))
        return cls(ones, means * is_offset) if is_offset.any() and ones.any() else None

    def features(self, features: Floats) -> Floats:
        """Centred rows, (N, d)."""
        return features - (features @ self.ones)[:, None] * self.offsets

    def centred_information(self, information: Floats) -> Floats:
        return self.features(self.features(information).T)

    def original_information(self, information: Floats) -> Floats:
        return Centring(self.ones, -self.offsets).centred_information(information)

    def centred_theta(self, theta: Floats) -> Floats:
        return theta + self.ones * (self.offsets @ theta)

    def original_theta(self, theta: Floats) -> Floats:
        return theta - self.ones * (self.offsets @ theta)


def columns_of_one(features: Floats) -> Floats:
    """A 0/1 mask of columns that sum to 1 in every row: a constant, or else one effect per item. Zeros if none do."""
    is_dummy, ones = _is_dummy(features), np.zeros(features.shape[1])
    constants = np.flatnonzero(is_dummy & features.all(axis=0))
    ones[constants[0] if len(constants) else is_dummy] = 1.0
    return ones * (features @ ones == 1).all()


def _is_dummy(features: Floats) -> Bools:
    return ((features == 0) | (features == 1)).all(axis=0)
