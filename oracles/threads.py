"""Using the cores well."""

import os
from contextlib import AbstractContextManager
from functools import cache
from typing import Any


def n_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def one_blas_thread() -> AbstractContextManager[Any]:
    """Small matrices gain nothing from BLAS threads, which are several times slower when the other cores are busy."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
