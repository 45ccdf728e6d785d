"""How well a model predicts a log."""

from typing import NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Visits
from oracles.compiled import Floats


class Score(NamedTuple):
    """How well a model predicts a log: the mean log-likelihood of a visit, and that of guessing uniformly."""

    n_visits: float
    log_likelihood: float
    uniform: float


def log_logit(utilities: Floats, starts: np.ndarray, has_outside: bool) -> tuple[Floats, Floats]:
    """The MNL log-probability of each row, and of no purchase at each visit, which is 0 with no outside option."""
    totals = np.logaddexp.reduceat(utilities, starts[:-1])
    totals = np.logaddexp(totals, 0.0) if has_outside else totals
    return utilities - totals.repeat(np.diff(starts)), -totals * has_outside


def summarise_score(visits: Visits, bought: Floats, left: Floats) -> Score:
    n_left = visits.trials - np.add.reduceat(visits.purchases, visits.starts[:-1])
    total, choices = float(visits.trials.sum()), np.log(np.diff(visits.starts) + visits.has_outside)
    return Score(
        total, float(visits.purchases @ bought + n_left @ left) / total, float(-visits.trials @ choices / total)
    )
