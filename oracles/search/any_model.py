"""The routes that take any model, for a model's own route to lean on."""

from oracles.run import Run
from oracles.search import enumeration, local_search

ROUTES = [*enumeration.ROUTES, *local_search.ROUTES]


def solve_as_any_model(run: Run, oracle: str) -> None:
    """Give `run` the set and the bound of the first such route that `oracle` would take."""
    route = next(route for route in ROUTES if oracle in route.oracles and not route.refusal(run.problem))
    route.solve(other := run.child(run.problem))
    run.offer(other.items, other.solved_by)
    run.tighten(other.bound)
