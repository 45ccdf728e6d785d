"""Every route. An oracle takes the first of its own that accepts the problem."""

from oracles.errors import UnsupportedError
from oracles.models.markov import routes as markov
from oracles.models.mixture import routes as mixture
from oracles.models.mnl import routes as mnl
from oracles.models.nested import routes as nested
from oracles.problem import Problem
from oracles.reductions import slots
from oracles.route import QUICK_CHECK, Route
from oracles.search import any_model

ROUTES: list[Route] = [
    *mnl.ROUTES,
    *mixture.ROUTES,
    *markov.ROUTES,
    *nested.ROUTES,
    *any_model.ROUTES,
]


def route_for(problem: Problem, oracle: str) -> Route | None:
    route = next((route for route in ROUTES if oracle in route.oracles and not route.refusal(problem)), None)
    if route is None and problem.slots is not None:
        placements = slots.Placements(problem)
        return None if (route := route_for(placements, oracle)) is None else slots.through(placements, route)
    return route


def unsupported(problem: Problem, oracle: str) -> UnsupportedError:
    """The error for an oracle that has no route for a problem. It says why, and names the oracles that have one."""
    asked = problem if problem.slots is None else slots.Placements(problem)
    own = [route for route in ROUTES if oracle in route.oracles]
    nearest = next((route for route in own if route.takes_model(problem)), own[0])
    able = {name for route in ROUTES for name in route.oracles} - {QUICK_CHECK}
    able = {name for name in able if route_for(problem, name)}
    advice = f": use {' or '.join(f'{name}()' for name in sorted(able))}" if able else ""
    return UnsupportedError(f"{oracle} cannot solve this problem, because {nearest.refusal(asked)}{advice}")
