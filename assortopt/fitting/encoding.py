"""A log as the arrays that a likelihood takes."""

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.fitting.design import Design
from assortopt.io.log import Log
from assortopt.io.traffic import no_purchases
from oracles.compiled import Floats


def encode(log: Log, design: Design, weights: Floats | None = None, has_outside: bool | None = None) -> Visits:
    """The log's features under `design`, with the purchases of each row and the trials of each visit.

    Each unit sold is a trial, and so is each visitor who bought nothing: a visit's purchases never exceed its trials.
    `weights` says how many visits each one stands for. With `has_outside` False only purchases are trials, so a visit
    that bought nothing has none. None follows the log.
    """
    weights = np.ones(log.n_visits) if weights is None else weights
    has_outside = log.has_outside if has_outside is None else has_outside
    trials = weights * log.totals
    if has_outside and log.traffic is not None:
        trials += no_purchases(log.traffic, log.totals, weights)
    features, levels = design.encode(log.table, log.item_column)
    return Visits(features, log.starts, log.units * weights.repeat(np.diff(log.starts)), trials, levels, has_outside)
