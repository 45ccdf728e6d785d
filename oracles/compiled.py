"""The one place that configures numba, and the array types that kernels share."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from inspect import isfunction
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic, is_jitted, register_jitable
from numpy.typing import NDArray

from oracles.kernel_cache import KernelCache

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


# Options that are left unset would be inherited from whichever caller compiles a function first.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
_PLAIN_PYTHON = numba.config.DISABLE_JIT  # type: ignore[attr-defined]
_compiled: set[Callable[..., Any]] = set()


def kernel(function: _Function, allocates: bool = True) -> _Function:
    """Compile `function` on its first call, release the GIL while it runs, and cache it on disk.

    Kernels do not check indices: their callers validate shapes first.
    """
    if _PLAIN_PYTHON:
        return _as_if_compiled(function)
    # numba notices edits to a kernel's own file only. Naming the cache entry after the compiled code that
    # the module imports keeps a caller from outliving a change to its callee.
    function.__qualname__ += f"_{_imports_digest(function):x}"
    _compiled.add(function)
    dispatcher = numba.njit(nogil=True, _nrt=allocates, **_OPTIONS)(function)  # type: ignore[call-overload]
    with suppress(RuntimeError, OSError):  # no folder is writable, so every process compiles for itself
        dispatcher._cache = KernelCache(function)  # what cache=True does, with numba's own class
    return cast(_Function, dispatcher)


def lean_kernel(function: _Function) -> _Function:
    """A kernel that allocates nothing. It skips reference counts, which would dominate small calls."""
    return kernel(function, allocates=False)


def inner(function: _Function, **options: Any) -> _Function:
    """A function that only kernels call, and that allocates nothing. It compiles faster than a kernel."""
    _compiled.add(function)
    return cast(_Function, register_jitable(_nrt=False, **(_OPTIONS | options))(function))


def inner_sum(function: _Function) -> _Function:
    """An inner function that may reorder its sums, so that they vectorise. NaN keeps its meaning."""
    return inner(function, fastmath={"reassoc", "contract"})


def _trailing_zeros(_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.int64(word), generate


def _plain_trailing_zeros(word: np.uint64) -> int:
    return (int(word) & -int(word)).bit_length() - 1


#: Inside a kernel: the position of the lowest set bit of a non-zero 64-bit word.
trailing_zeros: Any = _plain_trailing_zeros if _PLAIN_PYTHON else intrinsic(_trailing_zeros)


def _as_if_compiled(function: _Function) -> _Function:
    """For NUMBA_DISABLE_JIT=1. Compiled code overflows and divides by zero in silence, as NumPy's floats can."""

    @wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*(np.float64(value) if type(value) is float else value for value in arguments))

    return cast(_Function, run)


def _imports_digest(function: Callable[..., Any]) -> int:
    named = [value.py_func if is_jitted(value) else value for value in function.__globals__.values()]
    imported = [
        other for other in named if isfunction(other) and other in _compiled and other.__module__ != function.__module__
    ]
    return sum(_file_digest(other.__code__.co_filename) + _imports_digest(other) for other in imported)


@cache
def _file_digest(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())


@inner_sum
def dot(left: Floats, right: Floats) -> float:
    """The dot product over the length of `left`, without the cost of a BLAS call."""
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total
