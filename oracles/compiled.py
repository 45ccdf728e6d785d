"""The one place that configures numba, and the array types that kernels share."""

import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic, is_jitted
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function, **options: Any) -> _Function:
    """Compile `function` on its first call, release the GIL while it runs, and cache it on disk.

    Kernels do not check indices: their callers validate shapes first.
    """
    # numba notices edits to a kernel's own file only. Naming the cache entry after the kernels that the
    # module imports keeps a caller from outliving a change to its callee.
    function.__qualname__ += f"_{_imports_digest(function):x}"
    options = {"fastmath": False, "_nrt": True} | options  # unset options are inherited from the caller
    jit = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return cast(_Function, jit(cache=True)(function))
    except RuntimeError:  # no folder is writable, so every process compiles for itself
        return cast(_Function, jit()(function))


def lean_kernel(function: _Function, **options: Any) -> _Function:
    """A kernel that allocates nothing. It skips reference counts, which would dominate small calls."""
    return kernel(function, _nrt=False, **options)


def summing_kernel(function: _Function) -> _Function:
    """A lean kernel that may reorder its sums, so that they vectorise. NaN keeps its meaning."""
    return lean_kernel(function, fastmath={"reassoc", "contract"})


@intrinsic
def trailing_zeros(_context: Any, word: Any) -> Any:
    """Inside a kernel: the position of the lowest set bit of a non-zero 64-bit word."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.int64(word), generate


def _imports_digest(function: Callable[..., Any]) -> int:
    kernels = [value for value in function.__globals__.values() if is_jitted(value)]
    imported = [other.py_func for other in kernels if other.__module__ != function.__module__]
    return sum(_file_digest(other.__code__.co_filename) + _imports_digest(other) for other in imported)


@cache
def _file_digest(path: str) -> int:
    return zlib.crc32(Path(path).read_bytes())
