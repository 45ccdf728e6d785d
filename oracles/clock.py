"""The clock that time limits run on. It stands still while numba loads or compiles, so a first run gets its time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

_paused_seconds = 0.0


def now() -> float:
    return time.monotonic() - _paused_seconds


@contextmanager
def paused() -> Iterator[None]:
    global _paused_seconds
    start = now()  # on this clock, so that a pause within a pause counts once
    try:
        yield
    finally:
        _paused_seconds += now() - start
