"""One time limit for all the solves behind a plan."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from oracles.checks import as_positive
from oracles.clock import now


class Allowance:
    """The seconds that are left. They pass only while some are being spent, since a plan's extras come on demand."""

    def __init__(self, time_limit: float | None) -> None:
        self.seconds = math.inf if time_limit in (None, math.inf) else as_positive(time_limit, "time_limit")

    @contextmanager
    def spending(self, share: float, most: float = math.inf) -> Iterator[float]:
        """The deadline of work that may take this share of what is left, and at `most` these seconds."""
        start = now()
        try:
            yield start + min(share * self.seconds, most)
        finally:
            self.seconds -= now() - start
