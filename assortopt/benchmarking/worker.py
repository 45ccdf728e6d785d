"""Runs oracles in a child process, so that one which hangs or crashes can be stopped and the run can go on."""

import contextlib
import os
import pickle
import queue
import signal
import statistics
import subprocess
import sys
import threading
import time
from typing import IO, Any, NamedTuple

import cloudpickle

from assortopt.benchmarking.timing import timed

#: A quick oracle is called again until a sample has lasted this long, or has this many calls.
_SAMPLE_SECONDS, _SAMPLE_CALLS = 0.01, 50
#: How long loading an oracle, or one bout of compiling, may take.
_SETUP_SECONDS = 300


class Outcome(NamedTuple):
    """The median seconds of a call and its answer; or `failure`, the name of what went wrong, and the `reason`."""

    seconds: float = float("nan")
    answer: Any = None
    failure: str | None = None
    reason: str = ""


class Worker:
    """A child process, started on demand and again after each time-out or crash."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def call(self, oracle: Any, problem: Any, time_limit: float) -> Outcome:
        """Time `oracle(problem)`. The limit's clock stops while numba compiles."""
        try:
            request = cloudpickle.dumps(oracle), cloudpickle.dumps(problem)
        except Exception as error:
            return Outcome(failure=type(error).__name__, reason=f"cannot be sent to another process: {error}")
        process = self._process or self._start()
        with contextlib.suppress(BrokenPipeError):  # the reader reports the death
            _send(process.stdin, request)
        left, resumed = time_limit, None
        while True:
            try:
                message = self._messages.get(timeout=_SETUP_SECONDS if resumed is None else max(left, 0) + 0.1)
            except queue.Empty:
                self.close()
                return Outcome(failure="timeout")
            if isinstance(message, Outcome):
                return message
            if message is None:
                reason = f"its process died with exit code {process.wait()}"
                self.close()
                return Outcome(failure="crash", reason=reason)
            left -= 0.0 if resumed is None else time.monotonic() - resumed
            resumed = time.monotonic() if message == "running" else None

    def close(self) -> None:
        if (process := self._process) is not None:
            self._process = None
            with contextlib.suppress(OSError):
                if sys.platform == "win32":
                    process.kill()
                else:
                    os.killpg(process.pid, signal.SIGKILL)  # with any solver that it started
            with contextlib.suppress(OSError):
                process.stdin.close()  # type: ignore[union-attr]
            process.wait()

    def _start(self) -> "subprocess.Popen[bytes]":
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._process = process = subprocess.Popen(
            [sys.executable, "-c", f"from {__name__} import serve; serve()"], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}, start_new_session=True,
        )  # fmt: skip
        threading.Thread(target=_forward, args=(process.stdout, self._messages), daemon=True).start()
        return process


def _send(stream: Any, message: Any) -> None:
    stream.write(cloudpickle.dumps(message))
    stream.flush()


def _forward(stream: IO[bytes], messages: "queue.SimpleQueue[Any]") -> None:
    """Queue each message of a stream, and then None."""
    with stream, contextlib.suppress(Exception):
        while True:
            messages.put(pickle.load(stream))
    messages.put(None)


def serve() -> None:
    """The child's loop. It ends, even in the middle of a call, when the parent closes its end of the pipe."""
    from numba.core import event

    replies, requests = os.fdopen(os.dup(1), "wb"), queue.SimpleQueue[Any]()
    os.dup2(2, 1)  # what an oracle prints must not mix with the replies

    class CompileClock(event.Listener):
        depth = 0

        def on_start(self, _: Any) -> None:
            self.depth += 1
            if self.depth == 1:
                _send(replies, "compiling")

        def on_end(self, _: Any) -> None:
            self.depth -= 1
            if self.depth == 0:
                _send(replies, "running")

    def listen() -> None:
        _forward(sys.stdin.buffer, requests)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    event.register("numba:compiler_lock", CompileClock())
    while request := requests.get():
        try:
            _send(replies, _sample(request[0], request[1], replies))
        except Exception as error:
            _send(replies, Outcome(failure=type(error).__name__, reason=str(error)))


def _sample(pickled_oracle: bytes, pickled_problem: bytes, replies: IO[bytes]) -> Outcome:
    problem, times = pickle.loads(pickled_problem), list[float]()
    while sum(times) < _SAMPLE_SECONDS and len(times) < _SAMPLE_CALLS:
        oracle = pickle.loads(pickled_oracle)  # a fresh copy, so that no call starts warm from this problem's answer
        if not times:
            _send(replies, "running")
        seconds, answer = timed(oracle, problem)
        times.append(seconds)
    return Outcome(statistics.median(times), answer)
