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
from oracles.models.mixture.segments import Segments


class Cuts(NamedTuple):
    """What a round of cuts is rebuilt from, over all N items: an LP point, and the entries of z that it got wrong."""

    x: Floats  # (N,)
    z_over_y: Floats  # (segments, N)
    too_low: Bools  # (segments, N)
    too_high: Bools
    slot_prices: Floats  # (segments, N): the multiplier on the size limit in the cut against a low z


class Formulation:
    """The variables are x (n,), then y (segments,), then z (segments, n).

    Each segment's weights are divided by its denominator at the set `near`, so that y is about 1.
    """

    def __init__(self, mixture: Segments, family: Family, before: Ints, near: Ints) -> None:
        self.free = free = np.flatnonzero(family.allowed > family.forced)
        self._family, self._before = family, before
        forced, scale = family.forced, 1 + mixture.weights[near].sum(axis=0)
        self._weights = (mixture.weights[free] / scale).T
        self._base = (1 + mixture.weights[forced].sum(axis=0)) / scale
        self._slots = min(family.max_items - int(forced.sum()), len(free))
        n_segments, n = self._weights.shape
        self._x, self._y = np.arange(n), n + np.arange(n_segments)[:, None]
        self._z = n + n_segments + np.arange(n_segments * n).reshape(n_segments, n)
        # The range of y given x_j (Şen, Atamtürk and Kaminsky).
        weights, base = self._weights, self._base[:, None]
        self._y_if_in = 1 / (base + weights + _top_others(weights, self._slots - 1)), 1 / (base + weights)
        self._y_if_out = 1 / (base + _top_others(weights, self._slots)), 1 / base
        fixed_revenue = mixture.revenues[forced] @ mixture.weights[forced] / scale
        gains = mixture.shares[:, None] * self._weights * mixture.revenues[free]
        on_y, forced_costs = mixture.shares * fixed_revenue, mixture.costs[forced].sum()
        # A program has no constant, so the forced items' costs are charged on the first segment's D y, which is 1.
        on_y[0] -= forced_costs * self._base[0]
        gains[0] -= forced_costs * self._weights[0]
        self._objective = np.concatenate([-mixture.costs[free], on_y, gains.ravel()])

    @property
    def is_well_scaled(self) -> bool:
        """Whether the weights and the range of y stand clear of a solver's tolerances, so that its bound holds."""
        least, most = self._weights.min(initial=1.0, where=self._weights > 0), self._weights.sum(axis=1).max()
        return bool(least >= 1e-6 and most <= 1e3 and self._base.min() >= 1e-3)

    def program(self, cuts: list[Cuts], unit: float, *, integer: bool) -> Program:
        """The program, with its objective in multiples of `unit`."""
        from scipy import sparse

        weights, base, x, y, z = self._weights, self._base[:, None], self._x, self._y, self._z
        (low_in, high_in), (low_out, high_out) = self._y_if_in, self._y_if_out
        blocks = [  # D y = 1, then McCormick's rows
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

    def restrict(self, program: Program, core: Bools) -> tuple[Program, Ints, Ints]:
        """`program` with the items outside `core` (n,) left out, and the rows and variables that it keeps."""
        kept = np.concatenate([core, np.ones(len(self._y), dtype=bool), np.tile(core, len(self._y))])
        rows = np.ones(len(program.row_upper), dtype=bool)
        rows[len(self._y) : len(self._y) + 4 * self._z.size] = np.tile(core, 4 * len(self._y))
        rows, columns = np.flatnonzero(rows), np.flatnonzero(kept)
        return Program(
            program.objective[columns], program.matrix[rows][:, columns], program.row_lower[rows],
            program.row_upper[rows], program.lower[columns], program.upper[columns],
        ), rows, columns  # fmt: skip

    def dual_bound(self, program: Program, duals: Floats) -> tuple[float, Floats]:
        """The bound that any duals prove, whatever the solver's tolerances, and what each item adds to it.

        The rows that tie z_j to x_j alone are kept exact, not priced. That charges an item with all that it costs.
        """
        duals = np.where(program.row_lower == program.row_upper, duals, np.maximum(duals, 0.0))
        duals[len(self._y) : len(self._y) + 2 * self._z.size] = 0.0
        reduced = program.objective - duals @ program.matrix
        gains = reduced[self._x] + np.maximum(*(reduced[self._z] * end for end in self._y_if_in)).sum(axis=0)
        on_y = np.maximum(reduced[self._y], 0.0) * self._y_if_out[1]
        return float(duals @ program.row_upper + on_y.sum() + np.maximum(gains, 0.0).sum()), gains

    def separate(self, values: Floats) -> Cuts:
        """The cuts that the LP point `values` breaks. They come from x_j = z_j D, with each product z_j x_t bounded.

        The products are at least z_j + z_t − y and 0, at most z_j and z_t, and at most (K − 1) z_j in all.
        """
        x, y, z = values[self._x], values[self._y], values[self._z]
        shape = (len(y), len(self._before))
        cuts = Cuts(
            self._family.forced.astype(float),
            np.zeros(shape),
            np.zeros(shape, bool),
            np.zeros(shape, bool),
            np.zeros(shape),
        )
        cuts.x[self.free], cuts.z_over_y[:, self.free] = x, z / y
        support = np.flatnonzero(x > 1e-5)
        for segment in range(len(y) if len(support) else 0):
            some = support[np.argsort(-self._weights[segment, support])]
            weights, own, items = self._weights[segment, some], z[segment, some], self.free[some]
            others, alone = 1 - np.eye(len(some)), own * (self._base[segment] + weights)
            most = np.minimum(own[:, None], own) * others
            least = np.maximum(own[:, None] + own - y[segment], 0) * others
            is_full = most.cumsum(axis=1) > (self._slots - 1) * own[:, None]
            prices = (is_full * weights).max(axis=1)  # the weight of the item that takes the last slot
            largest = prices * (self._slots - 1) * own + (most * np.maximum(weights - prices[:, None], 0)).sum(axis=1)
            cuts.slot_prices[segment, items], cuts.too_low[segment, items] = prices, alone + largest < x[some] - 1e-4
            cuts.too_high[segment, items] = alone + least @ weights > x[some] + 1e-4
        return cuts

    def _cut_rows(self, cuts: Cuts) -> list[tuple[Any, Floats]]:
        blocks = [self._tangents(self._base + self._weights @ cuts.x[self.free])]
        for sign, broken in ((-1.0, cuts.too_low), (1.0, cuts.too_high)):
            segments, items = np.nonzero(broken[:, self.free])
            ratios = cuts.z_over_y[:, self.free][segments]
            weights = self._weights[segments]
            each = np.arange(len(items))
            own, others = ratios[each, items][:, None], self._x != items[:, None]
            if sign < 0:
                prices = cuts.slot_prices[:, self.free][segments, items]
                surplus = np.maximum(weights - prices[:, None], 0) * others
                on_z = surplus * (ratios < own)
                on_own, on_y = (surplus - on_z).sum(axis=1) + prices * max(self._slots - 1, 0), np.zeros(len(items))
            else:
                on_z = weights * ((ratios + own > 1) & others)
                on_own, on_y = on_z.sum(axis=1), -on_z.sum(axis=1)
            on_z[each, items] = on_own + self._base[segments] + weights[each, items]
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
