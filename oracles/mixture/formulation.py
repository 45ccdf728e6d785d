"""The strengthened 0/1 program for a mixture, over the items that are still free.

For each segment, y = 1/D is the inverse of its denominator and z_j = x_j y. The objective and
D y = 1 are then linear. The other rows hold z to x y where x is whole, and tighten the relaxation.
"""

from typing import Any, NamedTuple

import numpy as np

from oracles.backends import Program
from oracles.binary.program import Family
from oracles.binary.through_backend import as_program
from oracles.compiled import Bools, Floats, Ints
from oracles.mixture.segments import Mixture


class Cuts(NamedTuple):
    """What a round of cuts is rebuilt from, over all N items: an LP point, and the entries of z that it got wrong."""

    x: Floats  # (N,)
    z_over_y: Floats  # (segments, N)
    too_low: Bools  # (segments, N)
    too_high: Bools


class Formulation:
    """The variables are x (n,), then y (segments,), then z (segments, n).

    Each segment's weights are divided by its denominator at the set `near`, so that y is about 1.
    """

    def __init__(self, mixture: Mixture, family: Family, before: Ints, near: Ints) -> None:
        self.free = free = np.flatnonzero(family.allowed > family.forced)
        self._family, self._before = family, before
        forced, scale = family.forced, 1 + mixture.weights[near].sum(axis=0)
        self._weights = (mixture.weights[free] / scale).T
        self._base = (1 + mixture.weights[forced].sum(axis=0)) / scale
        self._slots = min(family.max_items - int(forced.sum()), len(free))
        n_segments, n = self._weights.shape
        self._x, self._y = np.arange(n), n + np.arange(n_segments)[:, None]
        self._z = n + n_segments + np.arange(n_segments * n).reshape(n_segments, n)
        fixed_revenue = mixture.revenues[forced] @ mixture.weights[forced] / scale
        gains = mixture.shares[:, None] * self._weights * mixture.revenues[free]
        self._objective = np.concatenate([np.zeros(n), mixture.shares * fixed_revenue, gains.ravel()])

    def program(self, cuts: list[Cuts], unit: float, *, integer: bool) -> Program:
        """The program, with its objective in multiples of `unit`."""
        from scipy import sparse

        weights, base, x, y, z = self._weights, self._base[:, None], self._x, self._y, self._z
        # McCormick's rows, with the range of y given x_j (Şen, Atamtürk and Kaminsky).
        low_in, high_in = 1 / (base + weights + _top_others(weights, self._slots - 1)), 1 / (base + weights)
        low_out, high_out = 1 / (base + _top_others(weights, self._slots)), 1 / base
        blocks = [
            self._rows(np.ones(len(y)), (y, base), (z, weights)),
            self._each(0.0, (z, 1), (x, -high_in)),
            self._each(0.0, (z, -1), (x, low_in)),
            self._each(-low_out, (z, 1), (y, -1), (x, -low_out)),
            self._each(high_out, (z, -1), (y, 1), (x, high_out)),
            *self._rule_rows(),
            *(self._tangents(np.full(len(y), level)) for level in (0.7, 0.85, 0.95, 1.0, 1.05, 1.15, 1.4)),
            *(block for round_of_cuts in cuts for block in self._cut_rows(round_of_cuts)),
        ]
        limits = np.concatenate([limit for _, limit in blocks])
        upper = np.concatenate([np.ones(len(x)), high_out.ravel(), high_in.ravel()])
        return Program(
            self._objective / unit, sparse.vstack([matrix for matrix, _ in blocks], format="csr"),
            np.where(np.arange(len(limits)) < len(y), 1.0, -np.inf), limits, np.zeros(len(upper)), upper,
            (np.arange(len(upper)) < len(x)) & integer,
        )  # fmt: skip

    def separate(self, values: Floats) -> Cuts:
        """The cuts that the LP point `values` breaks, from x_j = z_j D with each product z_j x_t bounded."""
        x, y, z = values[self._x], values[self._y], values[self._z]
        shape = (len(y), len(self._before))
        cuts = Cuts(self._family.forced.astype(float), np.zeros(shape), np.zeros(shape, bool), np.zeros(shape, bool))
        cuts.x[self.free], cuts.z_over_y[:, self.free] = x, z / y
        some = np.flatnonzero(x > 1e-6)
        for segment, (weights, own) in enumerate(zip(self._weights[:, some], z[:, some], strict=True)):
            most, least = np.minimum(own[:, None], own), np.maximum(own[:, None] + own - y[segment], 0)
            np.fill_diagonal(least, own)
            cuts.too_low[segment, self.free[some]] = own * self._base[segment] + most @ weights < x[some] - 1e-5
            cuts.too_high[segment, self.free[some]] = own * self._base[segment] + least @ weights > x[some] + 1e-5
        return cuts

    def _cut_rows(self, cuts: Cuts) -> list[tuple[Any, Floats]]:
        blocks = [self._tangents(self._base + self._weights @ cuts.x[self.free])]
        for sign, broken in ((-1.0, cuts.too_low), (1.0, cuts.too_high)):
            segments, items = np.nonzero(broken[:, self.free])
            ratios, weights, each = (
                cuts.z_over_y[:, self.free][segments],
                self._weights[segments],
                np.arange(len(items)),
            )
            own, others = ratios[each, items][:, None], self._x != items[:, None]
            if sign < 0:  # z_j x_t ≤ min(z_j, z_t)
                on_z = weights * (ratios < own)
                on_own, on_y = (weights - on_z).sum(axis=1), np.zeros(len(items))
            else:  # z_j x_t ≥ max(0, z_j + z_t − y)
                on_z = weights * ((ratios + own > 1) & others)
                on_own, on_y = on_z.sum(axis=1) + weights[each, items], -on_z.sum(axis=1)
            on_z[each, items] = on_own + self._base[segments]
            terms = (self._z[segments], sign * on_z), (self._y[segments], sign * on_y[:, None]), (items[:, None], -sign)
            blocks.append(self._rows(np.zeros(len(items)), *terms))
        return blocks

    def _tangents(self, at: Floats) -> tuple[Any, Floats]:
        """y ≥ 1/D, by its tangent where D is `at`."""
        return self._rows((self._base - 2 * at) / at, (self._y, -at[:, None]), (self._x, -self._weights / at[:, None]))

    def _rule_rows(self) -> list[tuple[Any, Floats]]:
        """The rules and chains on x, then each rule times each segment's y."""
        from scipy import sparse

        family, n_variables, n_segments = self._family, len(self._objective), len(self._y)
        rules = as_program(family, np.zeros(len(self._before)))
        matrix, limits = rules.matrix[:, self.free], rules.row_upper - rules.matrix @ family.forced
        binding = matrix.maximum(0).sum(axis=1) > limits
        matrix, limits = matrix[binding], limits[binding]
        on_x = sparse.hstack([matrix, sparse.csr_array((len(limits), n_variables - len(self.free)))])
        identity = sparse.eye_array(n_segments)
        no_x = sparse.csr_array((n_segments * len(limits), len(self.free)))
        on_z = sparse.hstack([no_x, sparse.kron(identity, -limits[:, None]), sparse.kron(identity, matrix)])
        places = np.full(len(self._before) + 1, -1)
        places[self.free] = self._x
        later = np.flatnonzero(places[self._before[self.free]] >= 0)[:, None]
        chains = self._rows(np.zeros(len(later)), (later, 1), (places[self._before[self.free]][later], -1))
        return [(on_x, limits), (on_z, np.zeros(on_z.shape[0])), chains]

    def _each(self, limit: Any, *terms: tuple[Any, Any]) -> tuple[Any, Floats]:
        """A row per segment and item."""

        def column(values: Any) -> Any:
            return np.broadcast_to(values, self._z.shape).reshape(-1, 1)

        return self._rows(column(limit).ravel(), *((column(at), column(values)) for at, values in terms))

    def _rows(self, limits: Floats, *terms: tuple[Any, Any]) -> tuple[Any, Floats]:
        """Rows from terms (variables, coefficients), each of which broadcasts to a row per limit."""
        from scipy import sparse

        parts = [np.broadcast_arrays(np.arange(len(limits))[:, None], at, values) for at, values in terms]
        rows, columns, data = (np.concatenate([part[k].ravel() for part in parts]) for k in range(3))
        matrix = sparse.csr_array((data * 1.0, (rows, columns)), shape=(len(limits), len(self._objective)))
        matrix.eliminate_zeros()
        return matrix, limits


def _top_others(weights: Floats, count: int) -> Floats:
    """For each entry, the sum of the `count` largest others in its row."""
    count = max(count, 0)
    ordered = np.pad(-np.sort(-weights, axis=1), ((0, 0), (0, 1)))
    top, following = ordered[:, :count].sum(axis=1, keepdims=True), ordered[:, count : count + 1]
    return top - np.maximum(weights - following, 0) if count else np.zeros_like(weights)
