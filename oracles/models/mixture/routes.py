"""The routes for mixtures. One MNL counts as a mixture of one segment, where its own routes do not take it."""

from oracles.models.mixture import exact, on_backend, searches
from oracles.models.mixture.local_search import local_search
from oracles.models.mixture.model import Mixture
from oracles.models.mixture.segments import too_heavy
from oracles.models.mnl.model import MNL
from oracles.route import QUICK_CHECK, Route

_METHODS = {
    "Auto": exact.solve,
    QUICK_CHECK: searches.solve_briefly,
    "MIP": on_backend.solve,
    "LocalSearch": local_search,
}
ROUTES = [
    Route((oracle,), solve, (MNL, Mixture), {"rules", "fixed costs"}, too_heavy) for oracle, solve in _METHODS.items()
]
