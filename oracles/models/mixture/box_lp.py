"""The LP that bounds a mixture within a box.

A segment's revenue R and denominator D have the product W = Σ r v x, and D and W are linear in x. Within a box
[R₀, R₁] × [D₀, D₁], McCormick's inequalities (R − R₀)(D − D₀) ≥ 0 and (R₁ − R)(D₁ − D) ≥ 0 are linear too. Their error
shrinks with the square of the box's width.

The variables are the free items, then each segment's (R − R₀) / (R₁ − R₀). Each segment has four rows: those two
inequalities, D ≥ D₀ and D ≤ D₁. The rules that can still bind follow.
"""

from typing import NamedTuple

import numpy as np

from oracles.binary.dual_simplex import Simplex, new_simplex, start_from
from oracles.compiled import Floats, Ints, inner, kernel
from oracles.models.mixture.depth_first import BASIC, FREE, Instance, Node, Statuses

#: The entries of a segment's box, and the rows that go with them.
LOW_R, HIGH_R, LOW_D, HIGH_D = range(4)
ROUNDING = 1e-13


class BoxLP(NamedTuple):
    simplex: Simplex
    room: Floats  # (rows,)
    units: Floats  # (rows,): what each was divided by
    row_ids: Ints  # (rows,): its place among the rows that the LP would have if every rule could bind


@kernel
def box_lp(instance: Instance, node: Node, n_free: int, box: Floats) -> BoxLP:
    """`box` is (segments, 4). The objective leaves out Σ share × R₀, and the costs of the items that are in."""
    n_segments = len(instance.shares)
    first_rule, row_ids = 4 * n_segments, np.arange(4 * n_segments + len(instance.limits))
    n_rows = first_rule
    for rule in range(len(instance.limits)):
        most = 0.0
        for slot in range(n_free):
            most += max(instance.entries[node.free[slot], rule], 0.0)
        row_ids[n_rows] = first_rule + rule
        n_rows += most > node.room[rule]
    columns, costs, room = np.zeros((n_free + n_segments, n_rows)), np.empty(n_free + n_segments), np.empty(n_rows)
    for slot in range(n_free):
        item = node.free[slot]
        costs[slot], revenue = -instance.costs[item], instance.revenues[item]
        for segment in range(n_segments):
            weight, row = instance.weights[item, segment], 4 * segment
            columns[slot, row + LOW_R] = weight * (box[segment, LOW_R] - revenue)
            columns[slot, row + HIGH_R] = weight * (box[segment, HIGH_R] - revenue)
            columns[slot, row + LOW_D], columns[slot, row + HIGH_D] = -weight, weight
        for row in range(first_rule, n_rows):
            columns[slot, row] = instance.entries[item, row_ids[row] - first_rule]
    for segment in range(n_segments):
        low_r, high_r, low_d, high_d = sides(box, segment)
        earned, total, row, width = node.earned[segment], node.totals[segment], 4 * segment, high_r - low_r
        costs[n_free + segment] = instance.shares[segment] * width
        columns[n_free + segment, row + LOW_R], columns[n_free + segment, row + HIGH_R] = low_d * width, high_d * width
        margin = ROUNDING / 10 * (abs(earned) + max(abs(low_r), abs(high_r)) * total)
        room[row + LOW_R] = earned - low_r * total + margin
        room[row + HIGH_R] = earned - high_r * total + high_d * width + margin
        room[row + LOW_D], room[row + HIGH_D] = total * (1 + ROUNDING) - low_d, high_d - total * (1 - ROUNDING)
    for row in range(first_rule, n_rows):
        rule = row_ids[row] - first_rule
        room[row] = node.room[rule] + ROUNDING * abs(instance.limits[rule])
    units = np.empty(n_rows)
    _scale_rows(columns, room, units)
    return BoxLP(new_simplex(columns, costs), room, units, row_ids[:n_rows])


@inner
def sides(box: Floats, segment: int) -> tuple[float, float, float, float]:
    return box[segment, LOW_R], box[segment, HIGH_R], box[segment, LOW_D], box[segment, HIGH_D]


@inner
def _scale_rows(columns: Floats, room: Floats, units: Floats) -> None:
    for row in range(len(room)):
        units[row] = 1e-200
    for slot in range(len(columns)):
        for row in range(len(room)):
            units[row] = max(units[row], abs(columns[slot, row]))
    for slot in range(len(columns)):
        for row in range(len(room)):
            columns[slot, row] /= units[row]
    for row in range(len(room)):
        room[row] /= units[row]


@inner
def load_basis(lp: BoxLP, node: Node, n_free: int, status: Statuses, is_tight: Floats) -> None:
    """Start from the parent's basis. From the slacks alone, where items have no costs, the simplex would stall."""
    simplex, n_variables = lp.simplex, len(lp.simplex.costs)
    for slot in range(n_variables):
        simplex.is_free[slot], simplex.x[slot] = True, 0.0
        simplex.is_basic[slot] = slot >= n_free or status[node.free[slot]] == BASIC
    for row in range(len(lp.room)):
        simplex.is_basic[n_variables + row] = not is_tight[lp.row_ids[row]]
    start_from(simplex)


@inner
def save_basis(lp: BoxLP, node: Node, n_free: int, status: Statuses, is_tight: Floats) -> None:
    for slot in range(n_free):
        status[node.free[slot]] = BASIC if lp.simplex.is_basic[slot] else FREE
    for row in range(len(lp.room)):
        is_tight[lp.row_ids[row]] = not lp.simplex.is_basic[len(lp.simplex.costs) + row]


@inner
def spare(lp: BoxLP, row: int, slack: float) -> float:
    """The most that a row can leave unused, if the bound may fall by no more than `slack`."""
    return slack * lp.units[row] / lp.simplex.prices[row]
