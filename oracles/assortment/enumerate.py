"""Plain enumeration: the reference oracle for small problems."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from oracles.assortment.problem import Problem
from oracles.assortment.solution import Solution
from oracles.assortment.top_k import PROBE
from oracles.assortment.working_weights import FLOOR
from oracles.compiled import Floats, Ints
from oracles.errors import UnsupportedError

MOST_SETS = 5_000_000
_CHUNK = 20_000


@dataclass(frozen=True)
class Enumerate:
    """Evaluate every set. Refuses problems with more than five million."""

    def __call__(self, problem: Problem) -> Solution:
        best, items = -np.inf, np.empty(0, np.intp)
        for sets in all_sets(problem.n_items, problem.max_items, instead="Auto()"):
            merits = _merits(problem, sets)
            if merits.max() > best:
                best, items = merits.max(), sets[merits.argmax()]
        return problem.solution(items, bound=problem.revenue(items) * PROBE)


def all_sets(n_items: int, max_items: int, instead: str) -> Iterator[Ints]:
    """Every set of at most `max_items` items, smallest first, as the rows of arrays."""
    sizes = range(min(max_items, n_items) + 1)
    if any(total > MOST_SETS for total in itertools.accumulate(math.comb(n_items, size) for size in sizes)):
        raise UnsupportedError(
            f"{n_items} items with max_items={max_items} make over {MOST_SETS:,} sets, too many to list: use {instead}"
        )
    for size in sizes:
        combinations = itertools.combinations(range(n_items), size)
        while chunk := list(itertools.islice(combinations, _CHUNK)):
            yield np.array(chunk, dtype=np.intp)


def _merits(problem: Problem, sets: Ints) -> Floats:
    """Numbers that rank `sets` as their revenues do, even where those underflow."""
    utilities = problem.utilities
    outside = math.log(problem.outside_weight)
    if (top := utilities.max(initial=-np.inf)) > -np.inf:
        outside = min(outside, top - FLOOR)
    shift = utilities[sets].max(axis=1, initial=outside)
    weights = np.exp(utilities[sets] - shift[:, None])
    return (weights * problem.revenues[sets]).sum(axis=1) / (np.exp(outside - shift) + weights.sum(axis=1))
