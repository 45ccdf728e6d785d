"""Whether a model with one purchase rate would take a difference between stores for the effect of their ranges."""

import numpy as np

from assortopt.fitting.fit import estimate_mnl
from assortopt.fitting.prepare import Prepared
from oracles.errors import InputError

_MOST_BIAS = 0.05  # about the error in the share of a dropped item's buyers who stay
_CRITICAL = 3.0  # standard errors


def require_comparable_stores(data: Prepared) -> None:
    """Raise if the stores' purchase rates go with their ranges. `data` has item effects, and nothing else.

    Under an MNL, the log odds of a purchase rise one for one with the log of the offer's weight. The lower that slope,
    the more of a missing item's buyers seem to stay. The bias is the part of it that is due to the stores' own rates.
    """
    log, visits = data.log, data.visits
    if log.store_column is None or not visits.has_outside:
        return
    stores = log.groups(log.store_column)
    if not stores.any():
        return
    mnl = estimate_mnl(data, True, 0.0)[0]
    actual, fitted = (np.add.reduceat(units, visits.starts[:-1]) for units in (visits.purchases, mnl.expected))
    rates = (fitted / visits.trials).clip(1e-12, 1 - 1e-12)
    variances, log_odds = fitted * (1 - rates), np.log(rates / (1 - rates))
    log_odds -= np.average(log_odds, weights=variances)
    if (information := variances @ log_odds**2) < 1e-12 * variances.sum():  # every offer is the same
        return
    store_variances = np.bincount(stores, variances)
    usual = np.bincount(stores, variances * log_odds) / store_variances
    score = abs(usual @ np.bincount(stores, actual - fitted))
    if score > max(_MOST_BIAS * information, _CRITICAL * np.sqrt(mnl.dispersion * store_variances @ usual**2)):
        store = log.store_column
        raise InputError(
            f"in {log.table.name}, how often a {store}'s visitors buy goes with the size of its range. A Markov chain "
            f"has one purchase rate, so it cannot tell a difference between one {store} and another from substitution. "
            f"Use fit, fit_nested or fit_classes, which give each {store} its own rate, or fit the chain to one {store}"
        )
