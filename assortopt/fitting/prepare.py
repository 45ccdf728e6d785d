"""What every fit does first: check its arguments, pick the columns, and encode the log."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.fitting import needs
from assortopt.fitting.columns import Columns, pick_columns
from assortopt.fitting.design import Design
from assortopt.fitting.encoding import encode
from assortopt.fitting.terms import MOST_STORES, design_of, store_factor
from assortopt.io.log import Log
from oracles.compiled import Floats, Ints
from oracles.errors import InputError


class Prepared(NamedTuple):
    """A log that is ready for a likelihood.

    Attributes
    ----------
    log
        The visits that have trials, row for row as in `visits`.
    scale
        What turns trials, and so the log-likelihood, into the log's own visits. It is 1 except under survey weights.
    are_counts
        Whether a visit's weight stands for that many independent visits.
    clusters : (visits,)
        The groups that standard errors should be clustered by, if any: those asked for, or else periods or baskets.
    weights : (visits,)
        How many visits each one stands for.
    n_idle
        How many visits were left out because they had no trials, as a period with no traffic and no sales has none.
    """

    log: Log
    design: Design
    visits: Visits
    notes: list[str]
    scale: float
    are_counts: bool
    clusters: Ints | None
    weights: Floats
    n_idle: int

    @property
    def n_visits(self) -> float:
        return float(self.visits.trials.sum()) * self.scale

    @property
    def n_no_purchase(self) -> float:
        return self.n_visits - float(self.visits.purchases.sum()) * self.scale if self.visits.has_outside else 0.0


def prepare(
    log: Log,
    features: Iterable[str] | None = None,
    *,
    item_effects: bool | None = None,
    constant: bool | None = None,
    categorical: Iterable[str] = (),
    weights: str | None = None,
    cluster: str | None = None,
    used: Iterable[str | None] = (),
) -> Prepared:
    """The arguments are those of `fit`. `used` names further columns that have a use, and so are not features."""
    if not isinstance(log, Log):
        raise InputError(f"a fit takes a log from read_log(...), not {type(log).__name__}")
    counts = log.weights(weights)
    if not (counts * log.totals).any():
        raise InputError(f"no visit of {log.table.name} chose an item")
    has_trials = (counts > 0) & (log.bought if log.traffic is None else log.bought | (log.traffic > 0))
    n_idle = np.count_nonzero(counts[~has_trials])
    log, counts = log.take(has_trials), counts[has_trials]
    scale, are_counts = 1.0, bool((counts == counts.round()).all())
    if not are_counts:
        # Scaled to sum to Kish's effective number of visits, so that the likelihood is as sure as the sample allows.
        counts = counts / counts.max()
        counts *= counts.sum() / (counts @ counts)
        scale = len(counts) / float(counts.sum())

    coded = _as_names(categorical)
    if features is None:
        columns = pick_columns(log, weights, cluster, *coded, *used)
    else:
        columns = Columns(_as_names(features), [])
    design = design_of(log, columns.features, coded, bool(item_effects), bool(constant))
    try:
        visits = encode(log, design, counts)
    except InputError as error:
        hint = "To leave the column out, name the features (--features); if it holds categories, say so (--categorical)"
        raise InputError(f"{error}. {hint}" if features is None else str(error)) from None
    if visits.has_outside and not (design.has_constant or design.factors or needs.holds_constant(visits)):
        if constant is None and (item_effects is None or columns.had_constant):
            design.has_constant, visits = True, visits.with_features(np.ones((len(log.table), 1)))
        else:
            columns.notes.append("There is no constant to set how often visitors buy: see constant= (--constant).")
    if item_effects is not None and not design.names:
        raise InputError("there is nothing to fit: name the features, or use item_effects=True (--item-effects)")
    notes = [*log.notes, *columns.notes]
    wants_stores = visits.has_outside and item_effects is not False and constant is not False
    if wants_stores and (stores := store_factor(log, design)):
        if len(stores.levels) > MOST_STORES:
            notes.append(f"The over {MOST_STORES:,} values of {stores.column!r} share one purchase rate.")
        else:
            design.has_constant |= not (design.factors or needs.holds_constant(visits))
            design.factors.append(stores)
            visits = encode(log, design, counts)
            notes.append(f"Each {stores.column} has its own purchase rate. A table without one gets the typical rate.")
    return Prepared(log, design, visits, notes, scale, are_counts, _clusters(log, cluster), counts, int(n_idle))


def _clusters(log: Log, column: str | None) -> Ints | None:
    if column is not None:
        return log.per_visit(log.table.codes(column)[0], column)
    return np.arange(log.n_visits) if log.has_counts and log.n_visits > 1 else None


def _as_names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]
