"""Instances on a Markov chain."""

import numpy as np
from numpy.random import Generator

from oracles.compiled import Floats
from oracles.models.markov.model import MarkovChain
from oracles.problem import Problem


def markov_arrays(rng: Generator, n_items: int, n_substitutes: int | None = None) -> tuple[Floats, Floats, Floats]:
    """Revenues U(1, 10), arrivals and transitions. Between 10% and 50% of those who miss an item leave.

    The others move to one of its `n_substitutes` random substitutes, or by default to any other item.
    """
    transitions = rng.random((n_items, n_items)) * (1 - np.eye(n_items))
    if n_substitutes is not None:
        is_substitute = (-transitions).argsort(axis=1).argsort(axis=1) < n_substitutes
        transitions *= is_substitute * rng.random(transitions.shape)
    transitions *= rng.uniform(0.5, 0.9, (n_items, 1)) / transitions.sum(axis=1, keepdims=True).clip(min=1e-300)
    return rng.uniform(1, 10, n_items), rng.dirichlet(np.ones(n_items)), transitions


def markov_problem(
    rng: Generator, n_items: int, max_items: int | None = None, n_substitutes: int | None = 5
) -> Problem:
    revenues, arrivals, transitions = markov_arrays(rng, n_items, n_substitutes)
    return Problem(revenues, model=MarkovChain(arrivals, transitions), max_items=max_items)
