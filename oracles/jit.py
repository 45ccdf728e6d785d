"""The one place that configures numba. Whatever goes wrong with its cache on disk only costs a recompile."""

import pickle
import threading
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from inspect import isfunction
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps
from numba.extending import intrinsic, register_jitable

from oracles import clock

IS_DISABLED = numba.config.DISABLE_JIT  # type: ignore[attr-defined]
# Options that are left unset would be inherited from whichever caller compiles a function first.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
_declared: set[Callable[..., Any]] = set()


def dispatcher(function: Callable[..., Any], allocates: bool) -> Any:
    # numba notices edits to a kernel's own file only. Naming the cache entry after the compiled code that
    # the module imports keeps a caller from outliving a change to its callee.
    function.__qualname__ += f"_{_imports_digest(function):x}"
    _declared.add(function)
    compiled = numba.njit(nogil=True, _nrt=allocates, **_OPTIONS)(function)  # type: ignore[call-overload]
    with suppress(RuntimeError, OSError):  # no folder is writable, so every process compiles for itself
        compiled._cache = KernelCache(function)  # what cache=True does, with numba's own class
    return compiled


def register_inner(function: Callable[..., Any], options: dict[str, Any]) -> None:
    _declared.add(function)
    register_jitable(_nrt=False, **(_OPTIONS | options))(function)


def _imports_digest(function: Callable[..., Any]) -> int:
    named = [getattr(value, "__wrapped__", value) for value in function.__globals__.values() if callable(value)]
    imported = [
        other for other in named if isfunction(other) and other in _declared and other.__module__ != function.__module__
    ]
    return sum(_file_digest(other.__code__.co_filename) + _imports_digest(other) for other in imported)


@cache
def _file_digest(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


@intrinsic
def trailing_zeros(_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.int64(word), generate


class _PauseTheClock(event.Listener):
    """Keeps compiling out of time limits."""

    def __init__(self) -> None:
        self._pauses: dict[int, list[ExitStack]] = {}

    def on_start(self, _: Any) -> None:
        self._pauses.setdefault(threading.get_ident(), []).append(pause := ExitStack())
        pause.enter_context(clock.paused())

    def on_end(self, _: Any) -> None:
        if pauses := self._pauses.get(threading.get_ident()):
            pauses.pop().close()


event.register("numba:compiler_lock", _PauseTheClock())


class KernelCache(FunctionCache):
    """Takes an entry that cannot be read for a missing one, and goes on when one cannot be written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedEntries(self._cache_file)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()  # saving reads the index, so a damaged one must go
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # the disk is full, or a damaged index could not be removed
            super().save_overload(sig, data)


class _CheckedEntries:
    """Stores each entry with its key and a checksum. Damaged machine code would unpickle well, and then crash."""

    def __init__(self, files: Any) -> None:
        self.files = files

    def save(self, key: Any, entry: Any) -> None:
        content = dumps((key, entry))
        self.files.save(key, (content, zlib.crc32(content)))

    def load(self, key: Any) -> Any:
        if (stored := self.files.load(key)) is None:
            return None
        content, checksum = stored
        if zlib.crc32(content) != checksum:
            return None
        stored_key, entry = pickle.loads(content)
        return entry if stored_key == key else None

    def flush(self) -> None:
        self.files.flush()
