"""Seeded families of instances."""

import numpy as np
from numpy.random import Generator

from assortopt.simulation.mnl import FreshFeatures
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
