"""A status line for long solves."""

import sys
import threading
from typing import Self


class Progress:
    """Shows the time, the best revenue and its bound on standard error, once a solve has run for a second.

    With `enabled` None, it shows only on a terminal.
    """

    def __init__(self, enabled: bool | None) -> None:
        self._enabled = (sys.stderr is not None and sys.stderr.isatty()) if enabled is None else enabled
        self._text = "solving"

    def show(self, revenue: float, bound: float) -> None:
        self._text = f"best {revenue:.6g}, bound {bound:.6g}"

    def __enter__(self) -> Self:
        if self._enabled:  # a thread, because solvers hold the caller for long stretches
            self._done, self._thread = threading.Event(), threading.Thread(target=self._tick, daemon=True)
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._enabled:
            self._done.set()
            self._thread.join()

    def _tick(self) -> None:
        if self._done.wait(1):
            return
        from tqdm import tqdm

        with tqdm(desc=self._text, bar_format="{elapsed} {desc} (Ctrl-C stops)", leave=False) as line:
            while not self._done.wait(0.25):
                line.set_description_str(self._text)
