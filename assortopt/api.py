"""The public names, all reached as `assortopt.<name>`."""

from oracles.assortment.batch import Batch, solve_batch
from oracles.assortment.enumerate import Enumerate
from oracles.assortment.fixed_point import FixedPoint
from oracles.assortment.frontier import frontier
from oracles.assortment.problem import Problem
from oracles.assortment.solution import Solution
from oracles.assortment.solve import Auto, solve
from oracles.assortment.solvers import LP, MIP
from oracles.assortment.staircase import Staircase
from oracles.backends import Backend, CvxpyBackend, HighsBackend, Program, PulpBackend, Result
from oracles.errors import AssortoptError, InfeasibleError, InputError, SolverError, UnsupportedError

__all__ = [
    "LP",
    "MIP",
    "AssortoptError",
    "Auto",
    "Backend",
    "Batch",
    "CvxpyBackend",
    "Enumerate",
    "FixedPoint",
    "HighsBackend",
    "InfeasibleError",
    "InputError",
    "Problem",
    "Program",
    "PulpBackend",
    "Result",
    "Solution",
    "SolverError",
    "Staircase",
    "UnsupportedError",
    "frontier",
    "solve",
    "solve_batch",
]
