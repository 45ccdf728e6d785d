"""The one place that configures numba, and the array types that kernels share."""

import zlib
from collections.abc import Callable
from functools import cache, partial
from inspect import isfunction
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic, is_jitted, register_jitable
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


# Options that are left unset would be inherited from whichever caller compiles a function first.
_OPTIONS = {"error_model": "numpy", "fastmath": False, "no_cfunc_wrapper": True}
_compiled: set[Callable[..., Any]] = set()


def kernel(function: _Function, allocates: bool = True) -> _Function:
    """Compile `function` on its first call, release the GIL while it runs, and cache it on disk.

    Kernels do not check indices: their callers validate shapes first.
    """
    # numba notices edits to a kernel's own file only. Naming the cache entry after the compiled code that
    # the module imports keeps a caller from outliving a change to its callee.
    function.__qualname__ += f"_{_imports_digest(function):x}"
    _compiled.add(function)
    jit: Any = partial(numba.njit, nogil=True, _nrt=allocates, **_OPTIONS)
    try:
        return cast(_Function, jit(cache=True)(function))
    except RuntimeError:  # no folder is writable, so every process compiles for itself
        return cast(_Function, jit()(function))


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


#: Inside a kernel: the position of the lowest set bit of a non-zero 64-bit word.
trailing_zeros: Any = intrinsic(_trailing_zeros)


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
