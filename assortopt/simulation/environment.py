"""What the runner needs of an environment."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from assortopt.simulation.feedback import Feedback
from oracles.checks import as_count, as_flag, as_number
from oracles.compiled import Floats


class Streams(NamedTuple):
    """Separate random streams, so that every learner meets the same world and the same customers and delays."""

    world: np.random.Generator
    contexts: np.random.Generator
    choices: np.random.Generator
    feedback: Feedback


@runtime_checkable
class Environment(Protocol):
    """Anything that can play one learner for `horizon` rounds."""

    def play(self, build: Callable[..., Any], horizon: int, streams: Streams) -> dict[str, Floats]:
        """Return named amounts per round, each (horizon,), among them "regret" and "reward".

        `build(**facts)` makes the learner, passing it those of the `facts` that it has parameters for. Outcomes go
        to it through `streams.feedback`. An amount "best", the best expected revenue, gives the share lost.
        """
        ...


def require_settings(environment: Any) -> None:
    """Check that each field of a dataclass that is declared as a flag, a count or a number holds one."""
    for field in dataclasses.fields(environment):
        value = getattr(environment, field.name)
        if field.type is bool:
            as_flag(value, field.name)
        elif field.type is int:
            as_count(value, field.name)
        elif field.type is float:
            as_number(value, field.name)
