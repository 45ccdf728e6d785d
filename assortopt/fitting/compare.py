"""Models side by side, scored on visits that they were not fitted to."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from assortopt.estimation.likelihood import Visits
from assortopt.estimation.logit import log_logit
from assortopt.fitting.base import Fit
from assortopt.fitting.design import Design
from assortopt.fitting.encoding import encode
from assortopt.fitting.score import share_utilities
from assortopt.fitting.substitution import FitWarning
from assortopt.io.log import Log
from oracles.checks import as_count
from oracles.compiled import Floats, Ints
from oracles.errors import AssortoptError, InputError

_NOISE = 2.0  # a model within this many standard errors of the best may be as good


def compare(
    log: Log,
    models: Mapping[str, Callable[[Log], Fit]],
    *,
    by: str | None = None,
    folds: int = 5,
    weights: str | None = None,
    seed: int | np.random.Generator | None = 0,
) -> pd.DataFrame:
    """Cross-validate models: each visit is scored by a fit to the folds that it is not in.

    Parameters
    ----------
    models
        By name, a function that fits a log.
    by
        A column, such as a week or a household, whose visits are held out together. By default each visit or period is
        held out on its own.
    weights
        The column that weighs the scores. Give it to the models' functions too.

    Returns
    -------
    A row per model: the pick first, and then the rest from the best down.

    - `log_likelihood`: the mean of a held-out visit.
    - `by_share`, `gain`: that of guessing by each item's overall share, and the model's lead over it.
    - `behind_best`, `standard_error`: its distance from the best score, and the standard error of that difference.
    - `parameters`, `picked`: the pick has the fewest parameters of those within two standard errors of the best.
    - `note`: why the model could not be fitted, or its doubts.

    Examples
    --------
    >>> table = ao.compare(ao.read_log("examples/visits.csv"), {"MNL": ao.fit, "chain": ao.fit_markov})
    >>> table.index[0]
    'MNL'
    """
    if not isinstance(log, Log):
        raise InputError(f"compare takes a log from read_log(...), not {type(log).__name__}")
    if not isinstance(models, Mapping) or not models or not all(map(callable, models.values())):
        raise InputError('models must be a dict of functions that fit a log, such as {"MNL": ao.fit}')
    groups = np.arange(log.n_visits) if by is None else log.groups(by)
    n_groups = groups.max() + 1
    if min(folds := as_count(folds, "folds"), n_groups) < 2:
        raise InputError(f"to hold some out, compare needs at least two folds and two values of {by or 'visit'!r}")
    fold_of = (np.random.default_rng(seed).permutation(n_groups) % folds)[groups]

    visits = encode(log, Design([], []), log.weights(weights))
    trials = np.bincount(groups, visits.trials).astype(float)
    by_share = _share_scores(visits, log.table.codes(log.item_column)[0], fold_of).sum() / trials.sum()
    scores, sizes, notes = {}, {}, {}
    for name, fitter in models.items():
        try:
            by_visit, sizes[name], notes[name] = _cross_validate(log, fitter, fold_of, weights)
            scores[name] = np.bincount(groups, by_visit).astype(float)
        except Exception as error:  # the function is the user's own, and the other models still deserve their rows
            notes[name] = f"Failed: {error if isinstance(error, AssortoptError) else repr(error)}"

    table = pd.DataFrame(index=pd.Index(list(models), name="model"))
    means = pd.Series({name: own.sum() / trials.sum() for name, own in scores.items()}, dtype=float)
    errors = {name: _standard_error(own - scores[means.idxmax()], trials) for name, own in scores.items()}
    table = table.assign(
        log_likelihood=means,
        by_share=by_share,
        gain=means - by_share,
        behind_best=means.max() - means,
        standard_error=pd.Series(errors, dtype=float),
        parameters=pd.Series(sizes, dtype=float),
    ).sort_values("behind_best", kind="stable")
    as_good = table[table["behind_best"] <= _NOISE * table["standard_error"] + 1e-9]
    pick = as_good.sort_values("parameters", kind="stable").index[:1]
    table = table.assign(picked=table.index.isin(pick), note=pd.Series(notes))
    return table.sort_values("picked", ascending=False, kind="stable")


def _cross_validate(
    log: Log, fitter: Callable[[Log], Fit], fold_of: Ints, weights: str | None
) -> tuple[Floats, int, str]:
    """Each visit's held-out log-likelihood, the most parameters of any fold's fit, and the first doubts."""
    scores, size, doubts = np.zeros(log.n_visits), 0, ""
    for fold in np.unique(fold_of):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FitWarning)  # the table has them
            fit = fitter(log.take(fold_of != fold))
        if not isinstance(fit, Fit):
            raise InputError(f"the function must return a fit, not a {type(fit).__name__}")
        if fit.has_outside != log.has_outside:
            raise InputError("only one of the log and the fit has visits with no purchase, so scores do not compare")
        scores[fold_of == fold] = fit.score_visits(log.take(fold_of == fold), weights)[1]
        size, doubts = max(size, len(fit.theta)), doubts or " ".join(fit.doubts)
    return scores, size, doubts


def _share_scores(visits: Visits, items: Ints, fold_of: Ints) -> Floats:
    """Each visit's log-likelihood under the items' shares in the other folds."""
    scores = np.zeros(len(fold_of))
    for fold in np.unique(fold_of):
        is_kept = fold_of != fold
        purchases = visits.purchases * is_kept.repeat(np.diff(visits.starts))
        utilities = share_utilities(replace(visits, purchases=purchases, trials=visits.trials * is_kept), items)
        guesses = log_logit(utilities[items], visits.starts, visits.has_outside)
        scores[~is_kept] = visits.log_likelihoods(*guesses)[~is_kept]
    return scores


def _standard_error(differences: Floats, trials: Floats) -> float:
    """That of Σ differences / Σ trials, over independent groups."""
    residuals = differences - trials * differences.sum() / trials.sum()
    return float(np.sqrt(residuals @ residuals * len(trials) / (len(trials) - 1)) / trials.sum())
