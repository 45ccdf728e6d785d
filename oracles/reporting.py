"""What a long search shows while it runs, and what it leaves behind on Ctrl-C."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from oracles.progress import status_line


@contextmanager
def reporting(describe: Callable[[], str], best: Callable[[], object], progress: bool | None) -> Iterator[None]:
    """Show a status line. On Ctrl-C, `best()` becomes the `.solution` of the interrupt, unless it is None."""
    try:
        with status_line(describe, progress):
            yield
    except KeyboardInterrupt as interrupt:
        vars(interrupt).clear()  # an inner solve leaves its own set there, which answers another question
        if (solution := best()) is not None:
            vars(interrupt).update(solution=solution, __notes__=[f"Its .solution is the best so far: {describe()}"])
        raise
