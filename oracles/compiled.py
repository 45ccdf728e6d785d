"""Declaring kernels, and the array types that they share.

numba is imported when a kernel is first called. A short-lived process can put that off with `start_uncompiled`.
"""

import math
import sys
import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from oracles import clock

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])

#: Reading this many array entries in plain Python takes about as long as loading numba and its cache.
_SMALL_JOB = 150_000


class _Compiler:
    """Holds what has been declared until numba is needed."""

    def __init__(self) -> None:
        self.jit: Any = None
        self.allowance: float = 0  # how many more entries may be read in plain Python
        self.kernels: list[_Kernel] = []
        self.inner_functions: list[tuple[Callable[..., Any], dict[str, Any]]] = []
        self.lock = threading.RLock()

    def start(self) -> None:
        """Load numba, and put compiled code in place of each kernel, wherever our modules have imported it."""
        with self.lock, clock.paused():
            if self.jit is not None:
                return
            from oracles import jit

            if jit.IS_DISABLED:
                self.allowance = math.inf
                return
            for function, options in self.inner_functions:
                jit.register_inner(function, options)
            swaps = {id(trailing_zeros): jit.trailing_zeros}
            swaps |= {id(each): each.compile(jit) for each in self.kernels}
            ours = [vars(module) for name, module in list(sys.modules.items()) if name.startswith(_PACKAGES)]
            for names in ours + [each.function.__globals__ for each in self.kernels]:
                names.update({name: swaps[id(value)] for name, value in list(names.items()) if id(value) in swaps})
            self.jit, self.allowance = jit, 0


_PACKAGES = ("oracles.", "assortopt.")
_compiler = _Compiler()


class _Kernel:
    """Stands for a kernel until numba is loaded."""

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        self.function, self.allocates, self.compiled = function, allocates, function
        update_wrapper(self, function)

    def compile(self, jit: Any) -> Any:
        self.compiled = jit.dispatcher(self.function, self.allocates)
        return self.compiled

    def __call__(self, *arguments: Any) -> Any:
        if _compiler.jit is None:
            named = dict(zip(self.function.__code__.co_varnames, arguments, strict=False))
            # A search is told how much `work` it may do, and mostly needs far less.
            _compiler.allowance -= 1 + _n_entries(arguments) + named.get("work", 0) / 4
            if _compiler.allowance < 0:
                _compiler.start()
        if _compiler.jit is not None:
            return self.compiled(*arguments)
        with np.errstate(all="ignore"):  # compiled code overflows and divides by zero in silence, as NumPy's floats can
            return self.function(*(np.float64(value) if type(value) is float else value for value in arguments))


def _n_entries(value: Any) -> int:
    return sum(map(_n_entries, value)) if isinstance(value, tuple) else getattr(value, "size", 0)


def start_uncompiled() -> None:
    """Run kernels as plain Python for as long as the job stays small.

    Sums may then differ in their last bit, and a tie between sets may go the other way.
    """
    if _compiler.jit is None:
        _compiler.allowance = max(_compiler.allowance, _SMALL_JOB)


def is_uncompiled() -> bool:
    return _compiler.allowance > 0


def kernel(function: _Function, allocates: bool = True) -> _Function:
    """Compile `function` on its first call, release the GIL while it runs, and cache it on disk.

    Kernels do not check indices: their callers validate shapes first.
    """
    with _compiler.lock:
        _compiler.kernels.append(declared := _Kernel(function, allocates))
        return cast(_Function, declared if _compiler.jit is None else declared.compile(_compiler.jit))


def lean_kernel(function: _Function) -> _Function:
    """A kernel that allocates nothing. It skips reference counts, which would dominate small calls."""
    return kernel(function, allocates=False)


def inner(function: _Function, **options: Any) -> _Function:
    """A function that only kernels call, and that allocates nothing. It compiles faster than a kernel."""
    with _compiler.lock:
        _compiler.inner_functions.append((function, options))
        if _compiler.jit is not None:
            _compiler.jit.register_inner(function, options)
    return function


def inner_sum(function: _Function) -> _Function:
    """An inner function that may reorder its sums, so that they vectorise. NaN keeps its meaning."""
    return inner(function, fastmath={"reassoc", "contract"})


def trailing_zeros(word: np.uint64) -> int:
    """The position of the lowest set bit of a non-zero 64-bit word. Compiled, it is one instruction."""
    return (int(word) & -int(word)).bit_length() - 1


@inner_sum
def dot(left: Floats, right: Floats) -> float:
    """The dot product over the length of `left`, without the cost of a BLAS call."""
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total
