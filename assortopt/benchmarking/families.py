"""Seeded families of instances, and instance files."""

import difflib
import inspect
import json
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from assortopt.benchmarking.markov import markov_problem
from assortopt.benchmarking.nested import nested_problem
from assortopt.benchmarking.pruning import PruningProblem
from assortopt.benchmarking.recheck import AnyProblem
from assortopt.io.catalog import read_catalog
from assortopt.learners.fisher_ucb import FisherUCB
from assortopt.simulation.mnl import FreshFeatures, choose
from oracles.checks import as_count
from oracles.errors import InputError
from oracles.models.mnl.model import MNL
from oracles.policy.problem import PolicyProblem
from oracles.problem import Problem
from oracles.rules.kinds import AtMost, Capacity
from oracles.solution import Solution
from oracles.solve import solve


def instances(
    source: str, sizes: Iterable[int] | int | None = None, count: int = 3, seed: int = 0
) -> dict[str, AnyProblem]:
    """Named problems for `benchmark`: `count` per size from a built-in family, or those in a file.

    A file is a catalog, or `.jsonl` with the arguments of a `Problem` or a `PolicyProblem` on each line.

    Examples
    --------
    >>> list(ao.instances("easy", sizes=[10, 100], count=1))
    ['easy/10-0', 'easy/100-0']
    """
    if source not in FAMILIES:
        if not Path(source).is_file():
            raise InputError(f"{source!r} is neither a file nor one of the families {', '.join(FAMILIES)}")
        path = Path(source)
        found = _read_lines(path) if path.suffix.lower() == ".jsonl" else {"catalog": read_catalog(path)}
        return {f"{path.name}/{name}": problem for name, problem in found.items()}
    draw, usual = FAMILIES[source]
    sizes = [sizes] if isinstance(sizes, int) else sizes
    return {
        f"{source}/{size}-{number}": draw(
            np.random.default_rng([seed, zlib.crc32(source.encode()), size, number]), size
        )
        for size in [as_count(size, "a size", least=1) for size in (usual if sizes is None else sizes)]
        for number in range(as_count(count, "count"))
    }


def _read_lines(path: Path) -> dict[str, AnyProblem]:
    problems: dict[str, AnyProblem] = {}
    for number, line in enumerate(path.read_bytes().splitlines(), start=1):
        try:
            if line.strip():
                case = dict(json.loads(line))
                kind: Any = PolicyProblem if "rewards" in case else Problem
                known = list(inspect.signature(kind).parameters)
                for key in case.keys() - {*known}:
                    if near := difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.85):
                        raise InputError(f"unknown key {key!r}: did you mean {near[0]!r}?")
                arguments = {key: case[key] for key in known if key in case}
                problems[f"{number} {case.get('name', '')}".strip().replace("/", "-")] = kind(**arguments)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    return problems


def _limit(size: int) -> int:
    return max(5, round(size**0.5 / 2))


def _easy(rng: Generator, size: int) -> Problem:
    return Problem(rng.uniform(1, 10, size), weights=rng.random(size), max_items=_limit(size))


def _tied(rng: Generator, size: int) -> Problem:
    return Problem(rng.integers(1, 6, size), weights=rng.integers(1, 4, size) / 16, max_items=_limit(size))


def _badly_scaled(rng: Generator, size: int) -> Problem:
    revenues = rng.uniform(1, 10, size) * 10.0 ** rng.integers(-9, 10)
    return Problem(revenues, weights=10 ** rng.uniform(-12, 12, size), max_items=_limit(size))


def _with_rules(rng: Generator, size: int) -> Problem:
    rules = [AtMost(2, per=rng.integers(0, 10, size)), Capacity(rng.uniform(1, 10, size), 3 * _limit(size))]
    return _easy(rng, size).with_limits(rules=rules)


def _with_slots(rng: Generator, size: int) -> Problem:
    return Problem(rng.uniform(1, 10, size), weights=rng.random(size), slots=1 / np.sqrt(1 + np.arange(_limit(size))))


def _recorded(rng: Generator, size: int) -> Problem:
    """A problem that `FisherUCB` hands its oracle, at a random point of its first 300 rounds."""
    problems = []

    def recording(problem: Problem) -> Solution:
        problems.append(problem)
        return solve(problem)

    environment, learner = FreshFeatures(n_items=size), FisherUCB(5, _limit(size), recording)
    theta = environment.draw_theta(rng)
    for features, revenues in environment.checked_rounds(rng, int(rng.integers(1, 300)), len(theta)):
        problems.clear()
        decision = learner.select(features, revenues)
        learner.update(decision, choose(MNL(utilities=features @ theta), decision.items, rng))
    return problems[0]


def pruning_problem(rng: Generator, n_items: int, max_items: int) -> PruningProblem:
    """Six of CB-MNL's prunings on the field's benchmark, with estimates that close in on θ."""
    environment, steps = FreshFeatures(n_items=n_items, max_items=max_items), 2.0 ** -np.arange(1, 7)
    theta, (features, revenues) = environment.draw_theta(rng), next(environment.rounds(rng))
    estimates = theta + rng.normal(size=(len(steps), len(theta))) * steps[:, None]
    widths = np.linalg.norm(features @ rng.normal(size=(len(theta), len(theta))), axis=1)
    return PruningProblem(max_items, revenues, estimates @ features.T, 2 * steps, widths)


def policy_arguments(rng: Generator, n_contexts: int, n_budgets: int = 2) -> dict[str, Any]:
    """The arguments of a `PolicyProblem` with five actions, uniform rewards and costs, and budgets that bind."""
    law = rng.uniform(0.5, 1, n_contexts)
    return {
        "rewards": rng.random((n_contexts, 5)),
        "costs": rng.random((n_contexts, 5, n_budgets)),
        "context_probs": law / law.sum(),
        "budgets": rng.uniform(1_500, 2_500, n_budgets),
        "horizon": 10_000,
    }


def sen_mixture(rng: Generator, n_items: int, n_segments: int, max_items: int, outside_weight: float) -> Problem:
    """The family of Şen, Atamtürk and Kaminsky: weights U(0, 1), revenues U(1, 3), and equal shares."""
    revenues, weights = rng.uniform(1, 3, n_items), rng.random((n_segments, n_items))
    shares = np.full(n_segments, 1 / n_segments)
    return Problem(revenues, weights=weights, shares=shares, max_items=max_items, outside_weight=outside_weight)


def wide_mixture(rng: Generator, n_items: int, n_segments: int, max_items: int) -> Problem:
    """Segments that each have a few favourites, which makes bounds weak."""
    utilities, shares = rng.normal(-6, 3, (n_segments, n_items)), np.full(n_segments, 1 / n_segments)
    return Problem(rng.uniform(1, 9, n_items), utilities=utilities, shares=shares, max_items=max_items)


def random_tastes(rng: Generator, n_items: int, n_segments: int, max_items: int) -> Problem:
    """Each segment is a draw from a random-coefficients logit, with five traits and a price."""
    prices, sensitivities = rng.uniform(1, 9, n_items), rng.lognormal(-1, 0.5, (n_segments, 1))
    utilities = rng.normal(size=(n_segments, 5)) @ rng.normal(size=(5, n_items)) - sensitivities * prices - 2.5
    return Problem(prices, utilities=utilities, shares=np.full(n_segments, 1 / n_segments), max_items=max_items)


def few_classes(rng: Generator, n_items: int, n_segments: int, max_items: int, has_rules: bool = False) -> Problem:
    """The shape of a fitted latent-class model. Its rules are 20 groups and a capacity, all of which can bind."""
    revenues, sensitivities = rng.lognormal(2, 0.5, n_items), rng.uniform(0.02, 0.2, (n_segments, 1))
    utilities = rng.normal(-3, 1, n_items) + rng.normal(size=(n_segments, n_items)) - sensitivities * revenues
    problem = Problem(revenues, utilities=utilities, shares=np.full(n_segments, 1 / n_segments), max_items=max_items)
    groups, sizes = rng.integers(0, 20, n_items), rng.uniform(1, 10, n_items)
    rules = [AtMost(1 + max_items // 20, per=groups), Capacity(sizes, 4 * max_items)]
    return problem.with_limits(rules=rules) if has_rules else problem


def listing_costs(rng: Generator, n_items: int) -> Problem:
    """After Kunnumkal and Martínez-de-Albéniz: each cost is up to a half, or all, of what the item earns alone."""
    no_purchase, dearness = rng.choice([0.25, 0.75]), rng.choice([0.5, 1.0])
    revenues, weights = rng.uniform(0, 2000, n_items), rng.random(n_items)
    weights *= (1 / no_purchase - 1) / weights.sum()
    costs = rng.uniform(0, dearness * revenues * weights / (1 + weights))
    return Problem(revenues, weights=weights, fixed_costs=costs)


def published_mixture(case: dict[str, Any]) -> Problem:
    """An instance of Guo et al. (2025): the items before `split` share their weights, and so do the rest."""
    first = np.arange(len(case["revenues"])) < case["split"]
    weights = np.where(first, np.c_[case["weights_first"]], np.c_[case["weights_second"]])
    return Problem(case["revenues"], weights=weights, shares=case["shares"], max_items=case["max_items"])


#: name: (what draws an instance of a size, the usual sizes)
FAMILIES: dict[str, tuple[Callable[[Generator, int], AnyProblem], tuple[int, ...]]] = {
    "easy": (_easy, (100, 1000)),
    "tied": (_tied, (100, 1000)),
    "badly-scaled": (_badly_scaled, (100, 1000)),
    "recorded": (_recorded, (100, 1000)),
    "rules": (_with_rules, (30, 100)),
    "mixtures": (lambda rng, size: sen_mixture(rng, size, max(2, size // 10), _limit(size), 5), (20, 40)),
    "favourites": (lambda rng, size: wide_mixture(rng, size, max(2, size // 3), _limit(size)), (20, 40)),
    "random-tastes": (lambda rng, size: random_tastes(rng, size, max(2, size // 2), _limit(size)), (20, 40)),
    "few-classes": (lambda rng, size: few_classes(rng, size, 3, _limit(size)), (50, 200)),
    "nested": (nested_problem, (100, 1000)),
    "markov": (lambda rng, size: markov_problem(rng, size, _limit(size)), (20, 40)),
    "fixed-costs": (listing_costs, (20, 50)),
    "slots": (_with_slots, (30, 100)),
    "candidates": (lambda rng, size: pruning_problem(rng, size, min(10, _limit(size))), (100, 300)),
    "policy": (lambda rng, size: PolicyProblem(**policy_arguments(rng, size)), (100, 1000)),
}
