"""The hardware and the versions behind a measurement."""

import os
import platform
from functools import cache
from importlib.metadata import version

from llvmlite.binding import get_host_cpu_name

from assortopt import __version__


@cache
def describe_machine() -> str:
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "highspy", "cvxpy", "pulp"))
    return (
        f"Measured on {os.cpu_count()} cores ({platform.machine()}, {get_host_cpu_name()}), {platform.system()}, "
        f"Python {platform.python_version()}, assortopt {__version__}, {libraries}."
    )
