"""What every fit does first: check its arguments, pick the columns, and encode the log."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from assortopt.estimation.likelihood import Visits
from assortopt.fitting import needs
from assortopt.fitting.columns import Columns, pick_columns
from assortopt.fitting.design import Design, Factor
from assortopt.fitting.encoding import encode
from assortopt.io.log import Log
from assortopt.io.tables import column_key
from oracles.compiled import Ints
from oracles.errors import InputError

MOST_COEFFICIENTS = 10_000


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
    """

    log: Log
    design: Design
    visits: Visits
    notes: list[str]
    scale: float
    are_counts: bool
    clusters: Ints | None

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
    design = _design(log, columns.features, coded, bool(item_effects), bool(constant))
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
    return Prepared(log, design, visits, [*log.notes, *columns.notes], scale, are_counts, _clusters(log, cluster))


def _clusters(log: Log, column: str | None) -> Ints | None:
    if column is not None:
        return log.per_visit(log.table.codes(column)[0], column)
    return np.arange(log.n_visits) if log.has_counts and log.n_visits > 1 else None


def _as_names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _design(log: Log, columns: list[str], categorical: list[str], item_effects: bool, constant: bool) -> Design:
    """With an outside option the first factor keeps all its levels, which sets how often visitors buy at all."""
    item, coded = column_key(log.item_column), {column_key(name): name for name in categorical}
    used = {column_key(name): name for name in [log.item_column] * item_effects + columns} | coded
    design = Design([], [], constant, log.item_column if item != "item" and "item" in used else "item")
    for key, name in used.items():
        if key == item or key in coded or log.table.is_text(name):
            codes, labels = log.table.codes(name)
            if len(labels) > MOST_COEFFICIENTS:
                raise InputError(
                    f"{name!r} has {len(labels):,} categories, but fit takes {MOST_COEFFICIENTS:,} at most"
                )
            chosen = [labels[code] for code in np.unique(codes[log.chosen])]
            has_base = bool(design.factors or constant or not log.has_outside)
            column = design.item_column if key == item else name
            design.factors.append(Factor.of(column, list(labels), chosen, has_base, key == item))
        else:
            design.numeric.append(name)
    if len(design.names) > MOST_COEFFICIENTS:
        raise InputError(
            f"fit takes {MOST_COEFFICIENTS:,} coefficients at most, not {len(design.names):,}: name fewer features"
        )
    return design
