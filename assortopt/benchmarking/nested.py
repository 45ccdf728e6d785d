"""Nested logit instances."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator

from oracles.models.nested.model import NestedLogit
from oracles.problem import Problem
from oracles.rules.kinds import AtMost


def nested_problem(
    rng: Generator, n_items: int, dissimilarities: tuple[float, float] = (0.25, 2.0), nest_outside_weight: float = 1.0
) -> Problem:
    """About √N / 2 nests, in which dearer items sell less. Each nest's outside weight is up to the one given."""
    n_nests, dearness = max(2, round(n_items**0.5 / 2)), rng.random(n_items)
    model = NestedLogit(
        weights=10 * (1 - dearness) * rng.uniform(0.75, 1.25, n_items),
        nests=rng.integers(0, n_nests, n_items),
        dissimilarities=rng.uniform(*dissimilarities, n_nests),
        outside_weight=10,
        nest_outside_weights=rng.uniform(0, nest_outside_weight, n_nests),
    )
    return Problem(10 * dearness**2 * rng.uniform(0.75, 1.25, n_items), model=model)


def published_nested(table: Path, arrays: Path) -> Iterator[tuple[Problem, float, float]]:
    """The instances of Guo et al. (2025), each with its optimum and its published upper bound."""
    import pandas as pd

    with np.load(arrays) as stored:
        for case in pd.read_csv(table).to_dict("records"):
            name, limit = case["name"], case["max_per_nest"]
            weights = stored[f"{name}/weights"]
            nests = np.arange(len(weights)).repeat(weights.shape[1])
            model = NestedLogit(
                weights=weights.ravel(),
                nests=nests,
                dissimilarities=stored[f"{name}/dissimilarities"],
                outside_weight=10,
                nest_outside_weights=stored[f"{name}/nest_outside_weights"],
            )
            rules = [] if np.isnan(limit) else [AtMost(limit, per=nests)]
            problem = Problem(stored[f"{name}/revenues"].ravel(), model=model, rules=rules)
            yield problem, case["optimum"], case["published_bound"]
