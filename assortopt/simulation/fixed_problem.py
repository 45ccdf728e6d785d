"""Any static problem as an environment."""

import itertools
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from assortopt.simulation.mnl import MNLEnvironment, Rounds
from oracles.checks import as_floats
from oracles.compiled import Floats
from oracles.errors import InputError, UnsupportedError
from oracles.problem import Problem
from oracles.rules.kinds import Exclude, Include, Linear, Rule
from oracles.solve import require_problem


@dataclass
class FixedProblem(MNLEnvironment):
    """Customers who follow a problem's choice model, which may be your own. Learners get its revenues and its limits.

    `features` (N, d) is what they see of the items: by default, one feature for each.

    Examples
    --------
    >>> problem = ao.Problem([3, 8], weights=[[9, 0], [1, 1]], shares=[0.5, 0.5])
    >>> ao.simulate(ao.FixedProblem(problem), [ao.FisherUCB], horizon=10, seeds=1).horizon
    10
    """

    problem: Problem
    features: ArrayLike | None = None
    n_items: int = field(init=False)
    n_features: int = field(init=False)
    max_items: int = field(init=False)

    def __post_init__(self) -> None:
        require_problem(problem := self.problem)
        if problem.fixed_costs is not None:
            raise UnsupportedError("learners maximise revenue, so a simulation takes no fixed_costs: leave them out")
        self._features = np.eye(problem.n_items) if self.features is None else as_floats(self.features, "features")
        if self._features.ndim != 2 or len(self._features) != problem.n_items:
            raise InputError(f"features has shape {self._features.shape}, but it must be ({problem.n_items}, features)")
        (self.n_items, self.n_features), self.max_items = self._features.shape, problem.max_items
        # Learners see no labels, so they get the rules as rows over positions.
        family = problem.family
        rules: list[Rule] = [Linear(row, upper=limit) for row, limit in zip(family.dense(), family.limits, strict=True)]
        if family.forced.any() or not family.allowed.all():
            rules += [Include(np.flatnonzero(family.forced)), Exclude(np.flatnonzero(~family.allowed))]
        self.rules, self.slots = rules, None if problem.slots is None else problem.slots.tolist()

    def rounds(self, rng: Generator) -> Rounds:
        return itertools.repeat((self._features, self.problem.revenues))

    def truth(self, features: Floats, revenues: Floats, theta: Floats) -> Problem:
        return self.problem
