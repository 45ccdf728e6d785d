"""What a round costs against N and K: Oh and Iyengar's case for bounding items and not sets."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from assortopt.benchmarking.timing import format_seconds, three_digits, timed
from assortopt.learners.base import MNLLearner
from assortopt.learners.explore_then_commit import ExploreThenCommit
from assortopt.learners.mle_ucb import MLEUCB, MOST_LISTED
from assortopt.learners.ucb_mnl import UCBMNL
from assortopt.simulation.mnl import FreshFeatures, choose
from benchmarks.race import Row
from oracles.binary.listing import too_many_sets
from oracles.binary.program import Family

_SIZES = [(10, 3), (30, 3), (100, 5), (1_000, 5), (10_000, 5), (1_000, 10), (1_000, 20)]
_ROUNDS = 400


def rows() -> Iterator[Row]:
    for n_items, max_items in _SIZES:
        environment = FreshFeatures(n_items=n_items, max_items=max_items)
        shape = environment.n_features, max_items
        by_item = _round_seconds(UCBMNL(*shape, seed=0), environment)
        by_set = _round_seconds(MLEUCB(*shape, seed=0), environment)
        committed = _round_seconds(ExploreThenCommit(*shape, seed=0, horizon=_ROUNDS), environment)
        yield {
            "N": f"{n_items:,}",
            "K": str(max_items),
            "sets": f"{sum(math.comb(n_items, size) for size in range(max_items + 1)):.3g}",
            "UCBMNL": format_seconds(by_item),
            "ExploreThenCommit": format_seconds(committed),
            "MLEUCB": format_seconds(by_set),
            "its search": "swaps" if too_many_sets(Family.of_size(n_items, max_items), MOST_LISTED) else "every set",
            "MLEUCB / UCBMNL": f"{three_digits(by_set / by_item)}×",
        }


def _round_seconds(learner: MNLLearner, environment: FreshFeatures) -> float:
    """The mean time of `select` and `update` over the second half of a run."""
    rng, times = np.random.default_rng(2027), []
    theta = environment.draw_theta(rng)
    for features, revenues in islice(environment.rounds(rng), _ROUNDS):
        seconds, decision = timed(learner.select, features, revenues)
        chosen = choose(environment.truth(features, revenues, theta).model, decision.items, rng)
        times.append(seconds + timed(learner.update, decision, chosen)[0])
    return float(np.mean(times[_ROUNDS // 2 :]))
