"""The oracles and baselines that the benchmark knows by name."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from assortopt.benchmarking import baselines
from assortopt.benchmarking.baselines import Glop, PlainHighs
from assortopt.benchmarking.big_m import big_m
from assortopt.benchmarking.presolve import without_dominated_actions
from assortopt.benchmarking.pruning import PruningProblem
from assortopt.benchmarking.recheck import AnyProblem
from oracles.backends import BACKENDS, Backend
from oracles.compiled import Ints
from oracles.errors import SolverError, UnsupportedError
from oracles.models.mixture.model import Mixture
from oracles.models.mnl.model import MNL
from oracles.named import LP, MIP, Auto, Enumerate, LocalSearch, Staircase
from oracles.policy.column_generation import ColumnGeneration
from oracles.policy.lp import PolicyLP
from oracles.policy.problem import Policy, PolicyProblem
from oracles.problem import Problem
from oracles.solution import Solution

Named = dict[str, Callable[[Any], Any]]

_USUAL: dict[type, list[str]] = {MNL: ["fixed-point-mip", "big-m"], Mixture: ["local-search", "big-m"]}


def _everything(problem: AnyProblem) -> Named:
    if isinstance(problem, PruningProblem):
        return {name: partial(PruningProblem.widest, solver=solver) for name, solver in _solvers().items()}
    backends: dict[str, Backend] = {name: kind() for name, kind in BACKENDS.items()}
    plain = backends | {"highs": PlainHighs()} | ({"glop": Glop()} if find_spec("ortools") else {})
    if isinstance(problem, PolicyProblem):
        plain["highs-ipm"] = PlainHighs(solver="ipm", presolve="off")
        textbook = {f"textbook-{name}": partial(_textbook_policy, backend=backend) for name, backend in plain.items()}
        return {"auto": ColumnGeneration(), **textbook}
    named: Named = {"auto": Auto(), "staircase": Staircase(), "enumerate": Enumerate(), "local-search": LocalSearch()}
    named |= {f"{kind.__name__.lower()}-{name}": kind(name) for kind in (LP, MIP) for name in backends}
    named |= {f"textbook-{name}": partial(_textbook, backend=backend) for name, backend in plain.items()}
    return named | {"numpy": _numpy, "big-m": _big_m, "fixed-point-mip": _fixed_point_mip}


def contenders(problem: AnyProblem, everything: bool = False) -> Named:
    """By name: "auto", which is assortopt's default, and the usual baselines for this kind of problem, or all.

    Examples
    --------
    >>> "auto" in ao.contenders(ao.Problem([3, 8], weights=[1, 1]))
    True
    """
    named = _everything(problem)
    if everything:
        return named
    if isinstance(problem, PruningProblem):
        wanted = ["mip-highs"]
    elif isinstance(problem, PolicyProblem):
        wanted = ["textbook-highs", "textbook-highs-ipm", "textbook-glop"]
    elif problem.is_plain:
        wanted = ["numpy", *(name for name in named if name.startswith("textbook"))]
    elif problem.slots is not None:
        wanted = ["local-search", "mip-highs"]
    else:
        wanted = _USUAL.get(type(problem.model), ["local-search"])
        wanted = _USUAL[Mixture] if problem.fixed_costs is not None and "big-m" in wanted else wanted
    return {name: named[name] for name in ["auto", *wanted] if name in named}


def _solvers() -> dict[str, str | None]:
    return {"auto": None, "enumerate": "enumerate"} | {f"mip-{name}": name for name in BACKENDS}


def _unproved(problem: Problem, items: Ints, revenue: float | None = None) -> Solution:
    """A baseline's answer. It skips `Problem.solution`, whose checks would count against the baseline's time."""
    if problem.fixed_costs is not None:
        return problem.solution(items)
    return Solution(problem, items, problem.value(items) if revenue is None else revenue, np.inf, "feasible")


def _require_model(problem: Problem, baseline: str, *models: type) -> None:
    if problem.slots is not None or (problem.fixed_costs is not None and Mixture not in models):
        raise UnsupportedError(
            f"{baseline} does not take {' or '.join(sorted(problem.features - {'rules'}))}: use auto"
        )
    if type(problem.model) not in models:
        raise UnsupportedError(f"{baseline} does not take a {type(problem.model).__name__}: use auto")


def _numpy(problem: Problem) -> Solution:
    if (table := problem.table) is None or not (problem.is_plain and problem.max_items > 0 and problem.n_items):
        raise UnsupportedError("the NumPy fixed point takes a positive size limit and moderate weights only")
    return _unproved(problem, *baselines.numpy_fixed_point(table[0], table[1], min(problem.max_items, problem.n_items)))


def _textbook(problem: Problem, backend: Backend) -> Solution:
    _require_model(problem, "the textbook LP", MNL)
    return _unproved(problem, baselines.textbook_lp(problem, backend))


def _textbook_policy(problem: PolicyProblem, backend: Backend) -> Policy:
    return PolicyLP(backend)(without_dominated_actions(problem))


def _fixed_point_mip(problem: Problem) -> Solution:
    _require_model(problem, "the fixed point", MNL)
    return _unproved(problem, baselines.mip_fixed_point(problem, PlainHighs()))


def _big_m(problem: Problem) -> Solution:
    _require_model(problem, "big-M", MNL, Mixture)
    if (values := big_m(problem).values) is None:
        raise SolverError("HiGHS found no set")
    return _unproved(problem, np.flatnonzero(values > 0.5))
