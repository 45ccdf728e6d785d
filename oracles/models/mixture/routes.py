"""The routes for mixtures. Their local search also serves one MNL, as a mixture of one segment."""

from functools import partial

from oracles.binary.searches import brief_search
from oracles.models.mixture import exact
from oracles.models.mixture.local_search import local_search
from oracles.models.mixture.model import Mixture
from oracles.models.mixture.segments import too_heavy
from oracles.models.mnl.model import MNL
from oracles.route import QUICK_CHECK, Route

ROUTES = [
    Route(("Auto",), exact.solve, (Mixture,), {"rules"}, too_heavy),
    Route((QUICK_CHECK,), partial(exact.start, general=brief_search), (Mixture,), {"rules"}, too_heavy),
    Route(("MIP",), exact.solve_on_backend, (Mixture,), {"rules"}, too_heavy),
    Route(("LocalSearch",), local_search, (MNL, Mixture), {"rules"}, too_heavy),
]
