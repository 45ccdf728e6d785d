"""A status line for long solves."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def status_line(describe: Callable[[], str], enabled: bool | None) -> Iterator[None]:
    """Show the time and `describe()` on standard error, once a second has passed. By default, only on a terminal."""
    if not ((sys.stderr is not None and sys.stderr.isatty()) if enabled is None else enabled):
        yield
        return
    done = threading.Event()

    def tick() -> None:
        if done.wait(1):
            return
        from tqdm import tqdm

        with tqdm(desc=describe(), bar_format="{elapsed} {desc} (Ctrl-C stops)", leave=False) as line:
            while not done.wait(0.25):
                line.set_description_str(describe())

    thread = threading.Thread(target=tick, daemon=True)  # solvers hold the caller for long stretches
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
