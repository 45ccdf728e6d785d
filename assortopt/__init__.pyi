# The public names. `__init__.py` reads this list, and imports each on first use.

from assortopt.io.catalog import read_catalog
from assortopt.learners.base import Decision, MNLLearner
from assortopt.learners.ucb_mnl import UCBMNL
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

__version__: str
__all__ = [
    "LP",
    "MIP",
    "UCBMNL",
    "AssortoptError",
    "Auto",
    "Backend",
    "Batch",
    "CvxpyBackend",
    "Decision",
    "Enumerate",
    "FixedPoint",
    "HighsBackend",
    "InfeasibleError",
    "InputError",
    "MNLLearner",
    "Problem",
    "Program",
    "PulpBackend",
    "Result",
    "Solution",
    "SolverError",
    "Staircase",
    "UnsupportedError",
    "frontier",
    "read_catalog",
    "solve",
    "solve_batch",
]
