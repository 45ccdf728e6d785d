"""What the runner needs of an environment."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from oracles.compiled import Floats


class Streams(NamedTuple):
    """Separate random streams, so that every learner meets the same world and the same customers."""

    world: np.random.Generator
    contexts: np.random.Generator
    choices: np.random.Generator


@runtime_checkable
class Environment(Protocol):
    """Anything that can play one learner for `horizon` rounds."""

    def play(self, build: Callable[..., Any], horizon: int, streams: Streams) -> dict[str, Floats]:
        """Return named amounts per round, each (horizon,), among them "regret" and "reward".

        `build(**facts)` makes the learner, passing it those of the `facts` that it has parameters for.
        """
        ...
