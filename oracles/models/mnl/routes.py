"""The routes for one MNL."""

from functools import partial

from oracles.binary.searches import brief_search
from oracles.models.mnl import fixed_point, lp, slots, staircase
from oracles.models.mnl.model import MNL
from oracles.route import QUICK_CHECK, Route

ROUTES = [
    Route(("Auto", "FixedPoint"), fixed_point.solve, (MNL,), {"rules"}),
    Route((QUICK_CHECK,), partial(fixed_point.solve, general=brief_search), (MNL,), {"rules"}),
    Route(("Auto", "FixedPoint", QUICK_CHECK), slots.solve, (MNL,), {"slots", "rules"}, slots.refusal),
    Route(("MIP",), fixed_point.solve_on_backend, (MNL,), {"rules"}),
    Route(("LP",), lp.solve, (MNL,), {"rules"}),
    Route(("Staircase",), staircase.solve, (MNL,), limit=staircase.too_large),
]
