"""Running tasks through joblib, and so on whichever engine it is set to."""

from collections.abc import Iterable, Sequence
from typing import Any

from joblib import Parallel
from tqdm.auto import tqdm

from oracles.errors import InputError


def in_parallel(tasks: Sequence[Any], n_jobs: int | None, progress: bool | None, unit: str) -> Iterable[Any]:
    """The results of joblib's delayed `tasks`, in their order, as they come."""
    if n_jobs is not None and (not isinstance(n_jobs, int) or n_jobs == 0):
        raise InputError(f"n_jobs must be a number of workers, or -1 for one per core, not {n_jobs!r}")
    results = Parallel(n_jobs, return_as="generator")(tasks)
    return tqdm(results, total=len(tasks), unit=unit, disable=None if progress is None else not progress)
