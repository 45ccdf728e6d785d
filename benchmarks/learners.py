"""The speed of candidate sets and of the MNL learners."""

import statistics
from collections.abc import Iterator
from itertools import islice

import numpy as np

from assortopt.benchmarking.baselines import PlainHighs, numpy_fixed_point
from assortopt.benchmarking.families import pruning_problem
from assortopt.benchmarking.timing import format_seconds, side_by_side, timed
from assortopt.learners.base import MNLLearner
from assortopt.learners.cb_mnl import CBMNL
from assortopt.learners.fisher_ucb import FisherUCB
from assortopt.learners.ofu_mnl_plus import OFUMNLPlus
from assortopt.learners.thompson import ThompsonMNL
from assortopt.learners.ucb_mnl import UCBMNL
from assortopt.simulation.mnl import FreshFeatures
from assortopt.simulation.runner import simulate
from benchmarks.race import Row, speed_row
from oracles.binary.through_backend import as_program
from oracles.compiled import Floats
from oracles.errors import SolverError


def rows() -> Iterator[Row]:
    for size, limit in [(100, 5), (1_000, 10)]:
        yield _widest(size, limit)
    for kind in (FisherUCB, UCBMNL):
        yield from _rounds(kind(5, 5, seed=0), [10_000, 1_000_000])
    for learner in (ThompsonMNL(5, 5, seed=0), OFUMNLPlus(5, 5)):
        yield from _rounds(learner, [10_000])
    run = simulate(FreshFeatures(n_items=1_000, max_items=10), [CBMNL], horizon=10_000, seeds=[2027]).runs[0]
    yield {"case": "CBMNL, N = 1,000, K = 10, 10,000 rounds", "assortopt": format_seconds(run.seconds)}


def _widest(size: int, limit: int) -> Row:
    times = []
    for seed in range(2027, 2047):
        problem = pruning_problem(np.random.default_rng(seed), size, limit)
        sets, widths = problem.pruned(), problem.widths
        possible = np.flatnonzero(sets.family.may_hold())
        program = as_program(sets.family.restricted(possible), widths[possible])
        seconds, (ours, theirs) = side_by_side(
            [
                lambda w, s=sets: w[s.widest(w)].sum(),
                lambda _, p=program: p.objective @ PlainHighs().solve(p).optimum(),
            ],
            [widths],
            repeats=1,
        )
        if not np.allclose(ours, theirs, rtol=1e-5):
            raise SolverError("widest and HiGHS disagree")
        times.append(seconds)
    our_time, their_time = map(statistics.geometric_mean, zip(*times, strict=True))
    return speed_row(f"widest after six prunings, N = {size:,}, K = {limit}", our_time, "HiGHS MIP", their_time)


def _rounds(learner: MNLLearner, horizons: list[int]) -> Iterator[Row]:
    """The mean round over stretches long enough to hold their share of refits, with a NumPy solve between blocks."""
    environment, rng = FreshFeatures(), np.random.default_rng(2027)
    theta = environment.draw_theta(rng)
    rounds = [(x, r, np.exp(x @ theta)) for x, r in islice(environment.rounds(rng), 500)]

    def play(draws: list[float]) -> None:
        for (features, revenues, weights), draw in zip(rounds, draws, strict=True):
            decision = learner.select(features, revenues)
            learner.update(decision, _pick(decision.items.tolist(), weights, draw))

    def solve_all() -> None:
        for _, revenues, weights in rounds:
            numpy_fixed_point(revenues, weights, 5)

    for horizon in horizons:
        times = []
        while learner.ledger.n_decisions < horizon:
            seconds = timed(play, rng.random(len(rounds)).tolist())[0]
            if learner.ledger.n_decisions > horizon / 2:
                times.append((seconds, timed(solve_all)[0]))
        ours, theirs = np.mean(times, axis=0) / len(rounds)
        yield speed_row(f"{type(learner).__name__} round, up to t = {horizon:,}", ours, "one NumPy solve", theirs)


def _pick(items: list[int], weights: Floats, draw: float) -> int | None:
    """A customer's choice, by inverting the distribution: cheap enough to leave inside the timing."""
    offered = [weights.item(item) for item in items]
    draw *= 1 + sum(offered)
    for item, weight in zip(items, offered, strict=True):
        if (draw := draw - weight) < 0:
            return item
    return None
