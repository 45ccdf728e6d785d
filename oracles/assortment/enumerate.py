"""Plain enumeration: the reference oracle for small problems."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from oracles.assortment.problem import Problem
from oracles.assortment.solution import Solution
from oracles.assortment.top_k import PROBE
from oracles.assortment.working_weights import FLOOR
from oracles.binary.listing import best_listed
from oracles.binary.program import Family
from oracles.compiled import Floats, Ints


@dataclass(frozen=True)
class Enumerate:
    """Evaluate every set. Refuses problems with more than five million."""

    def __call__(self, problem: Problem) -> Solution:
        family = Family.of_size(problem.n_items, problem.max_items)
        items = best_listed(family, partial(_merits, problem), -np.inf, instead="Auto()")
        assert items is not None
        return problem.solution(items, bound=problem.revenue(items) * PROBE)


def _merits(problem: Problem, sets: Ints) -> Floats:
    """Numbers that rank `sets` as their revenues do, even where those underflow."""
    utilities = problem.utilities
    outside = math.log(problem.outside_weight)
    if (top := utilities.max(initial=-np.inf)) > -np.inf:
        outside = min(outside, top - FLOOR)
    shift = utilities[sets].max(axis=1, initial=outside)
    weights = np.exp(utilities[sets] - shift[:, None])
    return (weights * problem.revenues[sets]).sum(axis=1) / (np.exp(outside - shift) + weights.sum(axis=1))
