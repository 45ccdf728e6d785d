# The public names. `__init__.py` reads this list, and imports each on first use.

from assortopt.benchmarking.contenders import contenders
from assortopt.benchmarking.families import instances
from assortopt.benchmarking.harness import benchmark
from assortopt.benchmarking.pruning import PruningProblem
from assortopt.fitting.base import Fit
from assortopt.fitting.classes import fit_classes
from assortopt.fitting.compare import compare
from assortopt.fitting.fit import fit
from assortopt.fitting.markov import fit_markov
from assortopt.fitting.model import Model
from assortopt.fitting.nested import fit_nested
from assortopt.fitting.substitution import FitWarning
from assortopt.io.catalog import read_catalog
from assortopt.io.log import read_log
from assortopt.learners.base import Decision, MNLLearner
from assortopt.learners.budgeted.base import ActionDecision
from assortopt.learners.budgeted.conversion import ConversionCBwK
from assortopt.learners.budgeted.dual_pacing import DualPacing
from assortopt.learners.budgeted.linear import LinearCBwK, LinearConversion
from assortopt.learners.budgeted.policies import PolicyCBwK
from assortopt.learners.budgeted.stock_aware import StockAware
from assortopt.learners.cb_mnl import CBMNL
from assortopt.learners.epochs import EpochThompson, EpochUCB
from assortopt.learners.explore_then_commit import ExploreThenCommit
from assortopt.learners.fisher_ucb import FisherUCB
from assortopt.learners.mle_ucb import MLEUCB
from assortopt.learners.ofu_mnl_plus import OFUMNLPlus
from assortopt.learners.thompson import ThompsonMNL
from assortopt.learners.ucb_mnl import UCBMNL
from assortopt.learners.warm_start import warm_start
from assortopt.planning.plan import plan
from assortopt.simulation.conversion import ConversionEnvironment, HiddenGems, Market, ScarceBudget, SeveralBudgets
from assortopt.simulation.feedback import ExponentialDelay
from assortopt.simulation.fixed_problem import FixedProblem
from assortopt.simulation.loans import Loans
from assortopt.simulation.mnl import (
    FixedCatalog,
    FreshFeatures,
    MNLEnvironment,
    OneHotItems,
    RarePurchases,
    UserItemFeatures,
)
from assortopt.simulation.observed import LinearWorld, PolicyWorld
from assortopt.simulation.runner import simulate
from assortopt.simulation.shop import OneHotShop, ShopWorld, StockedShop
from assortopt.simulation.stock import LimitedStock
from assortopt.storage.files import load, save
from oracles.backends import Backend, CvxpyBackend, HighsBackend, Program, PulpBackend, Result
from oracles.candidates.candidates import Candidates
from oracles.errors import AssortoptError, InfeasibleError, InputError, SolverError, UnsupportedError
from oracles.models.base import ChoiceModel
from oracles.models.markov.model import MarkovChain
from oracles.models.mixture.model import Mixture
from oracles.models.mnl.batch import solve_batch
from oracles.models.mnl.model import MNL
from oracles.models.nested.model import NestedLogit
from oracles.named import LP, MIP, Auto, Enumerate, FixedPoint, LocalSearch, Staircase
from oracles.policy.column_generation import ColumnGeneration
from oracles.policy.lp import PolicyLP
from oracles.policy.problem import Policy, PolicyProblem
from oracles.policy.solve import solve_policy
from oracles.policy.stock import solve_stock
from oracles.pricing.solve import solve_prices
from oracles.problem import Problem
from oracles.reductions.price_menus import PricingProblem
from oracles.rules.kinds import AtLeast, AtMost, Capacity, Exclude, Include, Linear, MaxChanges, Requires
from oracles.solution import Solution
from oracles.solve import solve
from oracles.what_if import frontier, rule_costs

__version__: str
__all__ = [
    "CBMNL",
    "LP",
    "MIP",
    "MLEUCB",
    "MNL",
    "UCBMNL",
    "ActionDecision",
    "AssortoptError",
    "AtLeast",
    "AtMost",
    "Auto",
    "Backend",
    "Candidates",
    "Capacity",
    "ChoiceModel",
    "ColumnGeneration",
    "ConversionCBwK",
    "ConversionEnvironment",
    "CvxpyBackend",
    "Decision",
    "DualPacing",
    "Enumerate",
    "EpochThompson",
    "EpochUCB",
    "Exclude",
    "ExploreThenCommit",
    "ExponentialDelay",
    "FisherUCB",
    "Fit",
    "FitWarning",
    "FixedCatalog",
    "FixedPoint",
    "FixedProblem",
    "FreshFeatures",
    "HiddenGems",
    "HighsBackend",
    "Include",
    "InfeasibleError",
    "InputError",
    "LimitedStock",
    "Linear",
    "LinearCBwK",
    "LinearConversion",
    "LinearWorld",
    "Loans",
    "LocalSearch",
    "MNLEnvironment",
    "MNLLearner",
    "Market",
    "MarkovChain",
    "MaxChanges",
    "Mixture",
    "Model",
    "NestedLogit",
    "OFUMNLPlus",
    "OneHotItems",
    "OneHotShop",
    "Policy",
    "PolicyCBwK",
    "PolicyLP",
    "PolicyProblem",
    "PolicyWorld",
    "PricingProblem",
    "Problem",
    "Program",
    "PruningProblem",
    "PulpBackend",
    "RarePurchases",
    "Requires",
    "Result",
    "ScarceBudget",
    "SeveralBudgets",
    "ShopWorld",
    "Solution",
    "SolverError",
    "Staircase",
    "StockAware",
    "StockedShop",
    "ThompsonMNL",
    "UnsupportedError",
    "UserItemFeatures",
    "benchmark",
    "compare",
    "contenders",
    "fit",
    "fit_classes",
    "fit_markov",
    "fit_nested",
    "frontier",
    "instances",
    "load",
    "plan",
    "read_catalog",
    "read_log",
    "rule_costs",
    "save",
    "simulate",
    "solve",
    "solve_batch",
    "solve_policy",
    "solve_prices",
    "solve_stock",
    "warm_start",
]
