"""A route solves one kind of problem, and can say why it will not take another."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from oracles.problem import Problem
from oracles.run import Run

#: Stands for an oracle. Its routes use compiled searches alone and give up early: they test other oracles' claims.
QUICK_CHECK = "quick check"


class Route(NamedTuple):
    """A method, the `oracles` that may use it, and what it takes.

    Attributes
    ----------
    solve
        Raises the run's incumbent and lowers its bound, until the run is over or the method can do no more.
    models
        The exact types of the models that it takes, or None for any.
    features
        The `Problem.features` that it handles.
    limit
        Says why a problem of that kind is still beyond it, or returns None.
    """

    oracles: tuple[str, ...]
    solve: Callable[[Run], object]
    models: tuple[type, ...] | None
    features: Collection[str] = ()
    limit: Callable[[Problem], str | None] | None = None

    def takes_model(self, problem: Problem) -> bool:
        return self.models is None or type(problem.model) in self.models

    def refusal(self, problem: Problem) -> str | None:
        if not self.takes_model(problem):
            return f"it does not take a {type(problem.model).__name__}"
        if unhandled := problem.features.difference(self.features):
            return f"it does not take {' or '.join(sorted(unhandled))} with a {type(problem.model).__name__}"
        return None if self.limit is None else self.limit(problem)
