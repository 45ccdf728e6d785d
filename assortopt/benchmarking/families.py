"""Seeded families of instances."""

from typing import Any

import numpy as np
from numpy.random import Generator

from assortopt.simulation.mnl import FreshFeatures
from oracles.assortment.problem import Problem
from oracles.candidates.candidates import Candidates
from oracles.compiled import Floats


def pruned_candidates(rng: Generator, n_items: int, max_items: int) -> tuple[Candidates, Floats]:
    """Candidates after six of CB-MNL's prunings, on estimates that close in on θ, and widths to query them with."""
    environment = FreshFeatures(n_items=n_items, max_items=max_items)
    theta, (features, revenues) = environment.draw_theta(rng), next(environment.rounds(rng))
    sets = Candidates(n_items, max_items)
    for level in range(1, 7):
        estimate = theta + rng.normal(size=len(theta)) * 2.0**-level
        sets = sets.prune(revenues, utilities=features @ estimate, margin=2 * 2.0**-level)
    return sets, np.linalg.norm(features @ rng.normal(size=(len(theta), len(theta))), axis=1)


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
    return Problem(
        rng.uniform(1, 3, n_items), weights=rng.random((n_segments, n_items)), max_items=max_items,
        shares=np.full(n_segments, 1 / n_segments), outside_weight=outside_weight,
    )  # fmt: skip


def wide_mixture(rng: Generator, n_items: int, n_segments: int, max_items: int) -> Problem:
    """Segments that each have a few favourites, which makes bounds weak."""
    utilities, shares = rng.normal(-6, 3, (n_segments, n_items)), np.full(n_segments, 1 / n_segments)
    return Problem(rng.uniform(1, 9, n_items), utilities=utilities, shares=shares, max_items=max_items)


def published_mixture(case: dict[str, Any]) -> Problem:
    """An instance of Guo et al. (2025): the items before `split` share their weights, and so do the rest."""
    first = np.arange(len(case["revenues"])) < case["split"]
    weights = np.where(first, np.c_[case["weights_first"]], np.c_[case["weights_second"]])
    return Problem(case["revenues"], weights=weights, shares=case["shares"], max_items=case["max_items"])
