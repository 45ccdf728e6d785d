"""Back ends translate a sparse `Program` for a solver library. Each imports its library on first use."""

from oracles.backends.asking import ask, name_of
from oracles.backends.cvxpy import CvxpyBackend
from oracles.backends.highs import HighsBackend
from oracles.backends.program import Backend, Program, Result
from oracles.backends.pulp import PulpBackend
from oracles.errors import InputError

__all__ = [
    "BACKENDS",
    "Backend",
    "CvxpyBackend",
    "HighsBackend",
    "Program",
    "PulpBackend",
    "Result",
    "as_backend",
    "ask",
    "name_of",
]

BACKENDS = {"highs": HighsBackend, "cvxpy": CvxpyBackend, "pulp": PulpBackend}


def as_backend(backend: str | Backend) -> Backend:
    if isinstance(backend, str) and backend.lower() in BACKENDS:
        return BACKENDS[backend.lower()]()
    if isinstance(backend, type) or not isinstance(backend, Backend):
        raise InputError(f"backend must be one of {list(BACKENDS)} or a Backend object, not {backend!r}")
    return backend
