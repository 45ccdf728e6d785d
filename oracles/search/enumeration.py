"""Plain enumeration: the reference oracle for small problems."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from oracles.binary.listing import best_listed
from oracles.compiled import Floats, Ints
from oracles.conflicts import conflict_error
from oracles.models.mnl.top_k import PROBE
from oracles.models.mnl.working_weights import FLOOR
from oracles.problem import Problem
from oracles.solution import Solution


@dataclass(frozen=True)
class Enumerate:
    """Evaluate every set. Refuses problems with more than five million."""

    def __call__(self, problem: Problem) -> Solution:
        items = best_listed(problem.family, partial(_merits, problem), -np.inf, instead="Auto()")
        if items is None:
            raise conflict_error(problem)
        revenue = problem.revenue(items)
        return Solution(problem, items, revenue, revenue + (PROBE - 1) * abs(revenue), "optimal", "enumeration")


def _merits(problem: Problem, sets: Ints) -> Floats:
    """Numbers that rank `sets` as their revenues do, even where those underflow."""
    utilities = np.atleast_2d(problem.utilities) - np.log(np.reshape(problem.outside_weight, (-1, 1)))
    top = utilities.max(initial=-np.inf)
    outside, merits = min(0.0, top - FLOOR) if top > -np.inf else 0.0, np.zeros(len(sets))
    for share, row in zip([1.0] if problem.shares is None else problem.shares, utilities, strict=True):
        shift = row[sets].max(axis=1, initial=outside)
        weights = np.exp(row[sets] - shift[:, None])
        merits += (
            share * (weights * problem.revenues[sets]).sum(axis=1) / (np.exp(outside - shift) + weights.sum(axis=1))
        )
    return merits
