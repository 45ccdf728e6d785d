"""Running a solver library on a thread of its own.

The caller then sees Ctrl-C at once. It also gives each solve its own pool of HiGHS workers, since HiGHS keeps one for
each calling thread: a lasting pool would hang a forked child, and refuse any other number of `threads`.
"""

import threading
from collections.abc import Callable
from typing import Any

_SECONDS_TO_STOP = 0.5


def on_own_thread(solve: Callable[[], Any], stop: Callable[[], None] | None = None) -> None:
    """Run `solve`. On Ctrl-C, call `stop`, and leave the solver to finish in the background if it is slow to."""
    errors: list[BaseException] = []
    finished = threading.Event()

    def work() -> None:
        try:
            solve()
        except BaseException as error:
            errors.append(error)
        finished.set()

    try:
        threading.Thread(target=work, daemon=True).start()
        while not finished.wait(0.2):  # on Windows, Ctrl-C does not end a wait
            pass
    except BaseException:
        if stop is not None:
            stop()
            finished.wait(_SECONDS_TO_STOP)
        raise
    if errors:
        raise errors[0]
